"""The frozen multilingual encoder through which the parser reads."""

from pathlib import Path
from typing import Any, cast

import numpy as np
from safetensors import SafetensorError, safe_open

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.inference.hub import load_tokenizer, model_file
from vln_copilot_ros.inference.sessions import open_model

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_TOKENS = 44
WIDTH = 384
_LAYERS = 12
_MIDDLE_LAYER = 4  # Its output still tells words apart. The last layer's is mostly the sentence's.
_PRODUCTS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "up": "intermediate.dense",
    "down": "output.dense",
}
_NORMS = {"first": "attention.output.LayerNorm", "second": "output.LayerNorm"}


class MultilingualEncoder:
    """The maker's weights, rounded to int8 as they load, and run by ONNX Runtime.

    Args:
        layer_graph: An ONNX graph of one BERT layer, which takes its weights as inputs.
    """

    def __init__(self, layer_graph: Path) -> None:
        self.tokenizer = load_tokenizer(model_file(MODEL, "tokenizer.json"), MAX_TOKENS)
        self._layer = open_model(layer_graph, "cpu")
        path = model_file(MODEL, "model.safetensors")
        try:
            self._file = cast(Any, safe_open(path, "numpy"))
            # Four fifths of the file, so its rows are read only as they are needed.
            self._words = self._file.get_slice("embeddings.word_embeddings.weight")
            self._weights = [self._read_layer(index) for index in range(_LAYERS)]
        except SafetensorError as error:
            raise InputError(f"{path} does not hold the weights of {MODEL}: {error}") from error
        positions, types, self._gain, self._bias = (
            self._file.get_tensor(f"embeddings.{name}")
            for name in (
                "position_embeddings.weight",
                "token_type_embeddings.weight",
                "LayerNorm.weight",
                "LayerNorm.bias",
            )
        )
        self._positions = positions[:MAX_TOKENS] + types[0]

    def encode(self, ids: list[list[int]]) -> Array:
        """A middle layer's and the last layer's vectors, as (sentences, tokens, 2 * WIDTH).

        Args:
            ids: The tokens of sentences of one length.
        """
        x = np.array([[self._words[i : i + 1][0] for i in row] for row in ids])
        x += self._positions[: x.shape[1]]
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True) * self._gain + self._bias
        outputs = []
        for weights in self._weights:
            (x,) = self._layer.run(None, {"x": x, **weights})
            outputs.append(x)
        return np.concatenate([outputs[_MIDDLE_LAYER], outputs[-1]], axis=-1)

    def _read_layer(self, index: int) -> dict[str, Array]:
        """Weights get seven bits, since eight overflow on x86 processors without VNNI."""
        weights = {}
        for name, theirs in (_PRODUCTS | _NORMS).items():
            weight = self._file.get_tensor(f"encoder.layer.{index}.{theirs}.weight")
            if name in _PRODUCTS:
                scale = weights[f"{name}_scale"] = np.abs(weight).max(axis=1) / np.float32(63)
                weight = np.ascontiguousarray(np.rint(weight.T / scale).astype(np.int8))
            weights[name] = weight
            weights[f"{name}_bias"] = self._file.get_tensor(f"encoder.layer.{index}.{theirs}.bias")
        return weights
