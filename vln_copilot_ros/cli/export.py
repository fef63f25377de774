"""Convert a checkpoint to an ONNX bundle, which runs without PyTorch."""

from argparse import ArgumentParser, Namespace

from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.user_input import user_path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint",
        type=user_path,
        metavar="CHECKPOINT",
        help="a published DUET or GR-DUET checkpoint, one that `train` wrote, or default",
    )
    parser.add_argument(
        "--out", type=user_path, required=True, metavar="DIR", help="a new folder for the bundle"
    )
    parser.add_argument(
        "--precision",
        type=str.lower,
        choices=("fp32", "fp16", "int8"),
        default="fp32",
        help="fp16 is for a GPU, and int8 for a CPU (default: fp32)",
    )
    parser.add_argument(
        "--trainable", action="store_true", help="add the weights that `train --init` reads"
    )


def run(arguments: Namespace) -> None:
    for module in ("torch", "onnx", "onnxruntime", "safetensors"):
        require(module, "export")
    from vln_copilot_ros.policy.loading import DEFAULT_BUNDLE
    from vln_copilot_ros.policy.runtime.export import export_bundle

    source = (
        DEFAULT_BUNDLE if str(arguments.checkpoint).lower() == "default" else arguments.checkpoint
    )
    export_bundle(source, arguments.out, arguments.trainable, arguments.precision)
    print(f"wrote the bundle {arguments.out}; use it with --policy {arguments.out}")
