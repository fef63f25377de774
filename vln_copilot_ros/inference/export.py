"""Exports PyTorch modules to ONNX, and quantises ONNX models to int8."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

OPSET = 17  # The newest that TensorRT 8.6 reads, and the first with a fused layer norm.


def write_graph(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    varying: Mapping[str, Mapping[int, str]],
    path: Path,
) -> None:
    """Traces a module in evaluation mode, and writes it to `path` as an ONNX model.

    Args:
        module: What to export.
        inputs: An example of each input by its name, in the order of `forward`'s arguments.
        outputs: The outputs' names, in order.
        varying: For each input or output, the axes whose size may vary, with a name for each.
        path: The file to write.
    """
    with warnings.catch_warnings():
        # Only the TorchScript exporter writes opset 17, and it warns of its own age.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "Converting a tensor to a Python")
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=varying,
            opset_version=OPSET,
            dynamo=False,
        )


def quantise(path: Path, chosen: Callable[[str], bool]) -> None:
    """Gives int8 weights to some matrix products of the ONNX model at `path`, in place.

    `chosen` is given each MatMul node's name, and says whether to quantise it. The weights use
    seven bits, since eight overflow on x86 processors without VNNI.
    """
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load(path)
    if names := [n.name for n in model.graph.node if n.op_type == "MatMul" and chosen(n.name)]:
        logging.disable(logging.WARNING)  # It advises a preprocessing that changes nothing here.
        try:
            quantize_dynamic(
                model,
                path,
                ["MatMul"],
                per_channel=True,
                reduce_range=True,
                nodes_to_quantize=names,
            )
        finally:
            logging.disable(logging.NOTSET)
