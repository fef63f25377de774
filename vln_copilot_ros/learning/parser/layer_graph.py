"""Writes the ONNX graph of one BERT layer, with its int8 weights as inputs."""

from pathlib import Path

import onnx
import onnx.parser

from vln_copilot_ros.language.multilingual_encoder import WIDTH

_HEADS = 12
_PRODUCTS = ("query", "key", "value", "mix", "up", "down")


def write_layer_graph(path: Path) -> None:
    """The graph holds no weights, so `MultilingualEncoder` runs it once for each layer."""
    inputs = [f"float[batch, tokens, {WIDTH}] x"]
    inputs += [f"int8[?, ?] {n}, float[?] {n}_scale, float[?] {n}_bias" for n in _PRODUCTS]
    inputs += [f"float[?] {n}, float[?] {n}_bias" for n in ("first", "second")]

    def linear(name: str, x: str) -> str:
        return f'com.microsoft.DynamicQuantizeMatMul({x}, {name}, {name}_scale, "", {name}_bias)'

    graph = f"""
        <ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
        layer ({", ".join(inputs)}) => (float[batch, tokens, {WIDTH}] y) {{
            q = {linear("query", "x")}
            k = {linear("key", "x")}
            v = {linear("value", "x")}
            attended = com.microsoft.MultiHeadAttention<num_heads = {_HEADS}>(q, k, v)
            mixed = {linear("mix", "attended")}
            first_sum = Add(x, mixed)
            middle = LayerNormalization<epsilon = 1e-12>(first_sum, first, first_bias)
            wide = {linear("up", "middle")}
            active = com.microsoft.Gelu(wide)
            narrow = {linear("down", "active")}
            second_sum = Add(middle, narrow)
            y = LayerNormalization<epsilon = 1e-12>(second_sum, second, second_bias)
        }}
    """
    onnx.save(onnx.parser.parse_model(graph), path)
