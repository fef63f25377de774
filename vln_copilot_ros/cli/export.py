"""Write a checkpoint as an ONNX bundle, which runs without PyTorch."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from vln_copilot_ros.core.extras import require


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint",
        type=Path,
        metavar="CHECKPOINT",
        help="a published DUET or GR-DUET checkpoint, or one that `train` wrote",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument(
        "--trainable", action="store_true", help="add the weights that `train --init` reads"
    )


def run(arguments: Namespace) -> None:
    for module in ("torch", "onnx", "onnxruntime", "safetensors"):
        require(module, "export")
    from vln_copilot_ros.policy.export import export_bundle

    export_bundle(arguments.checkpoint, arguments.out, arguments.trainable)
    print(f"wrote the bundle {arguments.out}; use it with --policy {arguments.out}")
