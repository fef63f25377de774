"""The names and shapes of each stage's arrays, and synthetic inputs of those shapes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language import sentence_encoder
from vln_copilot_ros.policy.model import context
from vln_copilot_ros.policy.model._route_inputs import GEOMETRY_WIDTH
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.model.inputs import UNREACHABLE_M

Axes = tuple[str | int, ...]
Stage = Callable[..., Sequence[Array]]

# The sizes that vary are T text tokens, N places and L panorama tokens.
OUTPUTS: dict[str, dict[str, Axes]] = {
    "text": {"text": ("T",)},
    "guided_text": {"text": ("T",)},
    "panorama": {"tokens": ("L",), "place": ()},
    "planner": {"logits": ("N_and_stop",), "token_logits": ("L",), "goal_logits": ("N_and_stop",)},
}


@dataclass(frozen=True)
class Runtime:
    """The network's stages as functions of named arrays, without a batch axis.

    `joins` is true if a panorama's tokens do not affect each other, so that several panoramas can
    be concatenated and encoded in one call.
    """

    name: str
    text: Stage
    panorama: Stage
    planner: Stage
    guided_text: Stage | None = None
    joins: bool = field(default=False, kw_only=True)


def signature(config: NetworkConfig, stage: str) -> dict[str, Axes]:
    """Return the axes of a stage's inputs, in the order of its arguments.

    An input with one axis holds integers, and the others hold floats.
    """
    width = config.token_width
    signatures: dict[str, dict[str, Axes]] = {
        "text": {"tokens": ("T", sentence_encoder.WIDTH) if config.reads == "captions" else ("T",)},
        "panorama": {
            "features": ("L", config.feature_width),
            "locations": ("L", 7),
            "kinds": ("L",),
        },
        "planner": {
            "text": ("T", config.hidden * (1 + 2 * (config.global_layers + config.local_layers))),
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
    if config.routes:
        signatures["planner"] = {
            "text": ("T", config.hidden),
            **{
                name: signatures["planner"][name] for name in ("words", "places", "tokens", "kinds")
            },
            "geometry": ("N", GEOMETRY_WIDTH),
            "gaps": ("N", "N"),
            "parents": ("N",),
            "surroundings": ("N", "N"),
            "states": ("N",),
        }
    return signatures[stage.removeprefix("guided_")]


def shapes(config: NetworkConfig, stage: str, sizes: Mapping[str, int]) -> dict[str, list[int]]:
    """Return the shapes of a stage's inputs, given the `sizes` of T, N and L."""
    known = {**sizes, **{f"{axis}_and_stop": size + 1 for axis, size in sizes.items()}}
    return {
        name: [known[axis] if isinstance(axis, str) else axis for axis in axes]
        for name, axes in signature(config, stage).items()
    }


def example(config: NetworkConfig, stage: str, scale: int) -> dict[str, Array]:
    """Make synthetic inputs for a stage, whose sizes grow with `scale`.

    They are the same on every machine, since NumPy never changes RandomState's numbers.
    """
    sizes = {"T": 3 * scale, "N": 4 * scale, "L": 5 * scale}
    random = np.random.RandomState(scale)
    return {
        name: random.rand(*shape).astype(np.float32)
        if len(shape) > 1
        else np.arange(shape[0], dtype=np.int64) % 3 * bool(name != "words" or config.vocabulary)
        for name, shape in shapes(config, stage, sizes).items()
    }


def trial(config: NetworkConfig, runtime: Runtime) -> Array:
    """Run a synthetic step through every stage, and return its logits.

    One place is unreachable, since its huge distance is what overflows in low precision.
    """
    logits = []
    for text_stage in (stage for stage in config.stages if stage.endswith("text")):
        (text,) = getattr(runtime, text_stage)(**example(config, text_stage, 7))
        tokens, _ = runtime.panorama(**example(config, "panorama", 7))
        inputs = example(config, "planner", 7)
        if config.routes:
            inputs["gaps"] = np.where(np.tri(len(inputs["gaps"])), inputs["gaps"], np.float32(-1))
            inputs["surroundings"] /= inputs["surroundings"].sum(axis=1, keepdims=True)
        else:
            inputs["fusion"] = np.eye(*inputs["fusion"].shape, dtype=np.float32)
            inputs["pair_lengths"][-1, 1:-1] = inputs["pair_lengths"][1:-1, -1] = UNREACHABLE_M
        inputs |= {"text": text, "tokens": tokens, "places": tokens[: len(inputs["places"])]}
        logits.append(runtime.planner(**inputs)[0])
    return np.concatenate(logits)
