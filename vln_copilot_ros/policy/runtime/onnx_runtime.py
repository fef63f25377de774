"""Runs a bundle in ONNX Runtime, on the first provider that gives the right numbers."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.limits import MAX_VIEWS, MAX_WAYPOINTS
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.inference.sessions import on_first_provider, open_model
from vln_copilot_ros.inference.tensorrt import Engine
from vln_copilot_ros.policy.model.config import MAX_BOX_TOKENS, MAX_TEXT_TOKENS
from vln_copilot_ros.policy.runtime.bundle import Manifest
from vln_copilot_ros.policy.runtime.stages import Runtime, Stage, shapes, trial

TENSORRT_PLACES = 1000  # The largest map that a TensorRT engine is built for.
_PROFILE = (  # TensorRT's minimum, optimal and maximum sizes.
    {"T": 1, "N": 1, "L": 1},
    {"T": 24, "N": 128, "L": 24},
    {"T": MAX_TEXT_TOKENS, "N": TENSORRT_PLACES, "L": MAX_VIEWS + MAX_WAYPOINTS + MAX_BOX_TOKENS},
)
# The error allowed in the trial, as a fraction of its largest logit, or of 1 if that is more.
# A GPU's fp32 is TF32, whose mantissa is fp16's.
_TOLERANCES = {"fp32": 0.02, "fp16": 0.05, "int8": 0.5}


def onnx_runtime(folder: Path, manifest: Manifest, provider: Provider) -> Runtime:
    """Open a bundle's graphs, and check them against the manifest's trial logits.

    The check is also the warm-up, so TensorRT's engines are built before any goal.
    """
    if manifest.precision == "int8" and provider not in ("auto", "cpu"):
        raise PolicyError(f"{folder} is int8, which is for CPUs: export it with --precision fp16")
    provider = "cpu" if manifest.precision == "int8" else provider
    return on_first_provider(provider, partial(_open_and_check, folder, manifest))


def engine(manifest: Manifest, stage: str) -> Engine:
    """Describe a stage's TensorRT engine: its hash, its inputs' ranges and its precision."""
    profile = [shapes(manifest.network, stage, sizes) for sizes in _PROFILE]
    used = manifest.inputs[stage]  # Export drops the others, and TensorRT refuses their profiles.
    ranges = {name: [(1, *bounds[name]) for bounds in profile] for name in used}
    return Engine(manifest.files[f"{stage}.onnx"], ranges, manifest.precision == "fp16")


def _open_and_check(folder: Path, manifest: Manifest, provider: Provider) -> Runtime:
    config = manifest.network
    precision = manifest.precision
    models = [
        open_model(folder / f"{s}.onnx", provider, engine(manifest, s)) for s in config.stages
    ]
    name = f"ONNX Runtime {models[-1].get_providers()[0]}"
    if precision != "fp32":
        name += f" {precision}"
    runtime = Runtime(name, *(_wrap_session(model, provider) for model in models))
    expected = np.array(manifest.trial_logits)
    actual = trial(config, runtime)
    gap = np.abs(actual - expected).max() if actual.shape == expected.shape else np.inf
    if not gap <= _TOLERANCES[precision] * max(np.abs(expected).max(initial=0), 1):
        raise PolicyError(f"on {name}, the logits differ from PyTorch's in fp32 by {gap:.2g}")
    # int8 scales all tokens together, and a TensorRT engine has room for one panorama.
    independent = config.reads == "captions" and not config.panorama_layers and precision != "int8"
    return replace(runtime, joins=independent and provider != "tensorrt")


def _wrap_session(model: Any, provider: Provider) -> Stage:
    names = [argument.name for argument in model.get_inputs()]

    def run(**arrays: Array) -> list[Array]:
        if provider == "tensorrt" and len(arrays.get("places", ())) > TENSORRT_PLACES:
            raise PolicyError(f"TensorRT's engine takes {TENSORRT_PLACES} places: set a `window`")
        try:
            outputs = model.run(None, {name: arrays[name][None] for name in names})
        except Exception as error:  # The runtime's exceptions share no base class.
            raise PolicyError(f"ONNX Runtime failed: {error}") from error
        return [output[0] for output in outputs]

    return run
