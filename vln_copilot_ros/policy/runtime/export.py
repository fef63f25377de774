"""Writes a network as an ONNX bundle."""

import json
import shutil
import tempfile
import warnings
from copy import deepcopy
from pathlib import Path

import numpy as np
import onnx
import torch
from pydantic import JsonValue
from safetensors.torch import save_file
from torch import Tensor, nn

from vln_copilot_ros import __version__
from vln_copilot_ros.core.errors import InputError, PolicyError
from vln_copilot_ros.core.files import make_folder, sha256, write_json
from vln_copilot_ros.core.terms import MATTERPORT_TERMS
from vln_copilot_ros.inference.export import quantise, write_graph
from vln_copilot_ros.inference.hub import model_file
from vln_copilot_ros.language import sentence_encoder
from vln_copilot_ros.policy.model.config import BERT
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.runtime.bundle import (
    MANIFEST,
    TOKENIZER,
    WEIGHTS,
    Manifest,
    Precision,
    bundle_files,
    read_manifest,
)
from vln_copilot_ros.policy.runtime.checkpoints import (
    build_network,
    bundled_network,
    read_checkpoint,
)
from vln_copilot_ros.policy.runtime.onnx_runtime import onnx_runtime
from vln_copilot_ros.policy.runtime.stages import OUTPUTS, Runtime, example, signature, trial
from vln_copilot_ros.policy.runtime.torch_runtime import torch_runtime

_TOLERANCE = 1e-3  # Between an fp32 graph's outputs and PyTorch's, absolute and relative.
_ORIGIN_KEYS = ("recipe", "updates", "ranks", "init", "guidance")
_MAX_HALF_INPUT = 1e4  # fp16 ends at 65,504, and the length to an unreachable place is 1e8.


class Half(nn.Module):
    """Wraps a stage so that it computes in fp16, with inputs and outputs in fp32."""

    def __init__(self, stage: nn.Module) -> None:
        super().__init__()
        self.stage = deepcopy(stage).half()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        halved = (
            x.clamp(max=_MAX_HALF_INPUT).half() if x.is_floating_point() else x for x in inputs
        )
        return tuple(output.float() for output in self.stage(*halved))


def export_bundle(
    checkpoint: Path, folder: Path, trainable: bool = False, precision: Precision = "fp32"
) -> Manifest:
    """Export a checkpoint, or a trainable bundle, as a new bundle.

    Args:
        checkpoint: A checkpoint file, or the folder of a trainable bundle.
        folder: Where to write. It must be empty or absent.
        trainable: Also store the weights by name, so that training can start from the bundle.
        precision: "fp16" is meant for GPUs, and "int8" for CPUs.
    """
    refuse_if_taken(folder)
    if checkpoint.is_dir():
        network = bundled_network(checkpoint)
        source = read_manifest(checkpoint).source
    else:
        content = read_checkpoint(checkpoint)
        network = build_network(content, checkpoint)
        source = {"checkpoint": checkpoint.name, "sha256": sha256([checkpoint])}
        origin = {key: content[key] for key in _ORIGIN_KEYS if content.get(key)}
        source |= json.loads(json.dumps(origin))  # A recipe's tuples become lists.
    return write_bundle(network, source, folder, trainable, precision)


def refuse_if_taken(folder: Path) -> None:
    """Raise `InputError` unless the folder is empty or absent."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; remove it or choose another folder")


def write_bundle(
    network: Network,
    source: dict[str, JsonValue],
    folder: Path,
    trainable: bool = False,
    precision: Precision = "fp32",
) -> Manifest:
    """Write a network as a bundle, with `source` in its manifest.

    The folder appears only once its graphs have been found to agree with PyTorch.
    """
    config = network.config
    reference = torch_runtime(network, "cpu")
    make_folder(folder.parent)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=folder.parent) as scratch:
        (draft := Path(scratch) / "bundle").mkdir()
        inputs = {s: _export(network, s, precision, draft / f"{s}.onnx") for s in config.stages}
        if config.reads == "features":
            shutil.copyfile(model_file(BERT, TOKENIZER), draft / TOKENIZER)
        if trainable:
            save_file({k: v.clone() for k, v in network.state_dict().items()}, draft / WEIGHTS)
            shutil.copymode(
                draft / "text.onnx", draft / WEIGHTS
            )  # Else only its owner can read it.
        files = bundle_files(config) + ([WEIGHTS] if trainable else [])
        manifest = Manifest(
            written_by=f"vln_copilot_ros {__version__}",
            terms=f"Weights trained on Matterport3D fall under its terms: {MATTERPORT_TERMS}",
            source=source,
            text_model=BERT if config.reads == "features" else sentence_encoder.MODEL,
            files={name: sha256([draft / name]) for name in files},
            network=config,
            precision=precision,
            inputs=inputs,
            trial_logits=trial(config, reference).tolist(),
        )
        exported = onnx_runtime(draft, manifest, "cpu")
        if precision == "fp32":
            _check_agreement(network, reference, exported)
        write_json(draft / MANIFEST, manifest.model_dump())
        draft.replace(folder.resolve())
    return manifest


def _export(network: Network, stage: str, precision: Precision, path: Path) -> list[str]:
    """Write one stage's graph, and return the names of the inputs that it uses."""
    varying = {
        name: {i: axis for i, axis in enumerate(axes, 1) if isinstance(axis, str)}
        for name, axes in (signature(network.config, stage) | OUTPUTS[stage]).items()
    }
    module = Half(network.stage(stage)) if precision == "fp16" else network.stage(stage)
    inputs = {k: torch.tensor(v[None]) for k, v in example(network.config, stage, 2).items()}
    with warnings.catch_warnings():  # The batch is always 1, which is what an LSTM asks for.
        warnings.filterwarnings("ignore", "Exporting a model to ONNX with a batch_size other")
        write_graph(module, inputs, list(OUTPUTS[stage]), varying, path)
    if precision == "int8":  # Elsewhere an unreachable place's 1e8 would take the whole range.
        quantise(path, lambda name: "/layers." in name)
    return [argument.name for argument in onnx.load(path).graph.input]


def _check_agreement(network: Network, *runtimes: Runtime) -> None:
    """Compare the runtimes at other sizes than were traced, to catch a size fixed in a graph."""
    for stage in network.config.stages:
        arrays = example(network.config, stage, 7)
        outputs = (getattr(runtime, stage)(**arrays) for runtime in runtimes)
        for expected, actual in zip(*outputs, strict=True):
            if not np.allclose(actual, expected, rtol=_TOLERANCE, atol=_TOLERANCE):
                gap = np.abs(actual - expected).max()
                raise PolicyError(f"the exported {stage} graph differs from PyTorch by {gap:.2g}")
