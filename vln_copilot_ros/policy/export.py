"""Writes a checkpoint as an ONNX bundle."""

import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from vln_copilot_ros import __version__
from vln_copilot_ros.core.errors import InputError, PolicyError
from vln_copilot_ros.core.files import make_folder, sha256, write_json
from vln_copilot_ros.core.terms import MATTERPORT_TERMS
from vln_copilot_ros.perception import sentences
from vln_copilot_ros.perception.hub import model_file
from vln_copilot_ros.policy import context
from vln_copilot_ros.policy.bundle import (
    MANIFEST,
    TOKENIZER,
    WEIGHTS,
    Manifest,
    bundle_files,
    onnx_runtime,
)
from vln_copilot_ros.policy.checkpoints import build_network, read_checkpoint
from vln_copilot_ros.policy.config import BERT, NetworkConfig
from vln_copilot_ros.policy.network import Network
from vln_copilot_ros.policy.torch_runtime import torch_runtime

Axes = tuple[str | int, ...]

OPSET = 17  # The newest that TensorRT 8.6 reads, and the first with a fused layer norm.
_TOLERANCE = 1e-3
_ORIGIN = ("recipe", "updates", "ranks", "init", "guidance")

# Each graph's outputs, and the sizes of its arrays that vary: T text tokens, N places and
# L panorama tokens, each with stop where it says so.
_OUTPUTS: dict[str, dict[str, Axes]] = {
    "text": {"text": ("T",)},
    "panorama": {"tokens": ("L",), "place": ()},
    "planner": {"logits": ("N_and_stop",), "token_logits": ("L",), "goal_logits": ("N_and_stop",)},
}


def export_bundle(checkpoint: Path, folder: Path, trainable: bool = False) -> Manifest:
    """The folder appears only once its graphs have been found to agree with PyTorch.

    A `trainable` bundle also holds the weights by name, for `train --init`.
    """
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; remove it or choose another folder")
    content = read_checkpoint(checkpoint)
    network = build_network(content, checkpoint)
    make_folder(folder.parent)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=folder.parent) as scratch:
        draft = Path(scratch) / "bundle"
        draft.mkdir()
        for stage in network.config.stages:
            _export_stage(network, stage, draft / f"{stage}.onnx")
        _check_agreement(network, draft)
        config = network.config
        if config.reads == "features":
            shutil.copyfile(model_file(BERT, TOKENIZER), draft / TOKENIZER)
        if trainable:
            save_file({k: v.clone() for k, v in network.state_dict().items()}, draft / WEIGHTS)
            shutil.copymode(draft / "text.onnx", draft / WEIGHTS)  # It is born private.
        files = bundle_files(config) + [WEIGHTS] * trainable
        manifest = Manifest(
            written_by=f"vln_copilot_ros {__version__}",
            terms=f"Weights trained on Matterport3D fall under its terms: {MATTERPORT_TERMS}",
            source={"checkpoint": checkpoint.name, "sha256": sha256([checkpoint])}
            | {key: content[key] for key in _ORIGIN if content.get(key)},
            text_model=BERT if config.reads == "features" else sentences.MODEL,
            files={name: sha256([draft / name]) for name in files},
            network=config,
        )
        write_json(draft / MANIFEST, manifest.model_dump())
        draft.replace(folder.resolve())
    return manifest


def _signature(config: NetworkConfig, stage: str) -> dict[str, Axes]:
    """A stage's inputs in the order of its arguments. Those with one axis are integers."""
    width = config.token_width
    signatures: dict[str, dict[str, Axes]] = {
        "text": {"tokens": ("T", sentences.WIDTH) if config.reads == "captions" else ("T",)},
        "panorama": {
            "features": ("L", config.feature_width),
            "locations": ("L", 7),
            "kinds": ("L",),
        },
        "planner": {
            "text": ("T", config.hidden),
            "words": ("T",),
            "places": ("N", width),
            "tokens": ("L", width),
            "kinds": ("L",),
            "place_steps": ("N_and_stop",),
            "place_positions": ("N_and_stop", 7 + config.context * context.WIDTH),
            "pair_lengths": ("N_and_stop", "N_and_stop"),
            "token_positions": ("L_and_stop", 14),
            "fusion": ("N_and_stop", "L_and_stop"),
        },
    }
    return signatures[stage.removeprefix("guided_")]


def _example(config: NetworkConfig, stage: str, scale: int) -> dict[str, Tensor]:
    sizes = {"T": 3 * scale, "N": 4 * scale, "L": 5 * scale}
    sizes |= {f"{axis}_and_stop": size + 1 for axis, size in sizes.items()}
    generator = torch.Generator().manual_seed(scale)
    example = {}
    for name, axes in _signature(config, stage).items():
        shape = [sizes[axis] if isinstance(axis, str) else axis for axis in axes]
        values = torch.rand(1, *shape, generator=generator)
        example[name] = values if len(axes) > 1 else (3 * values).long()
    return example


def _export_stage(network: Network, stage: str, path: Path) -> None:
    inputs, outputs = _signature(network.config, stage), _OUTPUTS[stage.removeprefix("guided_")]
    varying = {
        name: {i: axis for i, axis in enumerate(axes, 1) if isinstance(axis, str)}
        for name, axes in (inputs | outputs).items()
    }
    with warnings.catch_warnings():
        # Only the TorchScript exporter writes opset 17, and it warns of its own age.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            getattr(network, stage),
            tuple(_example(network.config, stage, scale=2).values()),
            str(path),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=varying,
            opset_version=OPSET,
            dynamo=False,
        )


def _check_agreement(network: Network, folder: Path) -> None:
    """At other sizes than were traced, so that a size frozen into a graph shows."""
    runtimes = torch_runtime(network, "cpu"), onnx_runtime(folder, network.config, "cpu")
    for stage in network.config.stages:
        arrays = {k: v[0].numpy() for k, v in _example(network.config, stage, scale=7).items()}
        outputs = (getattr(runtime, stage)(**arrays) for runtime in runtimes)
        for expected, actual in zip(*outputs, strict=True):
            if not np.allclose(actual, expected, rtol=_TOLERANCE, atol=_TOLERANCE):
                gap = np.abs(actual - expected).max()
                raise PolicyError(f"the exported {stage} graph differs from PyTorch by {gap:.2g}")
