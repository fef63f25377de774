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

TENSORRT_PLACES = 1000
_PROFILE = (  # The least, the usual and the most.
    {"T": 1, "N": 1, "L": 1},
    {"T": 24, "N": 128, "L": 24},
    {"T": MAX_TEXT_TOKENS, "N": TENSORRT_PLACES, "L": MAX_VIEWS + MAX_WAYPOINTS + MAX_BOX_TOKENS},
)
# Of the trial's largest logit, or of 1. A GPU's fp32 is TF32, whose mantissa is fp16's.
_TOLERANCES = {"fp32": 0.02, "fp16": 0.05, "int8": 0.5}


def onnx_runtime(folder: Path, manifest: Manifest, provider: Provider) -> Runtime:
    """The trial is also the warm-up, so TensorRT's engines are built before any goal."""
    if manifest.precision == "int8" and provider not in ("auto", "cpu"):
        raise PolicyError(f"{folder} is int8, which is for CPUs: export it with --precision fp16")
    provider = "cpu" if manifest.precision == "int8" else provider
    return on_first_provider(provider, partial(_checked, folder, manifest))


def engine(manifest: Manifest, stage: str) -> Engine:
    profile = [shapes(manifest.network, stage, sizes) for sizes in _PROFILE]
    used = manifest.inputs[stage]  # Export drops the others, and TensorRT refuses their profiles.
    ranges = {name: [(1, *bounds[name]) for bounds in profile] for name in used}
    return Engine(manifest.files[f"{stage}.onnx"], ranges, manifest.precision == "fp16")


def _checked(folder: Path, manifest: Manifest, provider: Provider) -> Runtime:
    config, precision = manifest.network, manifest.precision
    models = [
        open_model(folder / f"{s}.onnx", provider, engine(manifest, s)) for s in config.stages
    ]
    name = f"ONNX Runtime {models[-1].get_providers()[0]}" + f" {precision}" * (precision != "fp32")
    runtime = Runtime(name, *(_stage(model, provider) for model in models))
    expected, actual = np.array(manifest.trial_logits), trial(config, runtime)
    gap = np.abs(actual - expected).max() if actual.shape == expected.shape else np.inf
    if not gap <= _TOLERANCES[precision] * max(np.abs(expected).max(initial=0), 1):
        raise PolicyError(f"on {name}, the logits differ from PyTorch's in fp32 by {gap:.2g}")
    # int8 scales all tokens together, and a TensorRT engine has room for one panorama.
    apart = config.reads == "captions" and not config.panorama_layers and precision != "int8"
    return replace(runtime, joins=apart and provider != "tensorrt")


def _stage(model: Any, provider: Provider) -> Stage:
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
