"""The names and shapes of each stage's arrays, and made arrays of those shapes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language import sentence_encoder
from vln_copilot_ros.policy.model import context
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

    If it `joins`, a panorama's tokens do not affect each other, so that several panoramas
    can go through as one.
    """

    name: str
    text: Stage
    panorama: Stage
    planner: Stage
    guided_text: Stage | None = None
    joins: bool = field(default=False, kw_only=True)


def signature(config: NetworkConfig, stage: str) -> dict[str, Axes]:
    """A stage's inputs in the order of its arguments. Those with one axis are integers."""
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
    return signatures[stage.removeprefix("guided_")]


def shapes(config: NetworkConfig, stage: str, sizes: Mapping[str, int]) -> dict[str, list[int]]:
    known = {**sizes, **{f"{axis}_and_stop": size + 1 for axis, size in sizes.items()}}
    return {
        name: [known[axis] if isinstance(axis, str) else axis for axis in axes]
        for name, axes in signature(config, stage).items()
    }


def example(config: NetworkConfig, stage: str, scale: int) -> dict[str, Array]:
    """The same on every machine: RandomState's numbers are frozen."""
    sizes, random = {"T": 3 * scale, "N": 4 * scale, "L": 5 * scale}, np.random.RandomState(scale)
    return {
        name: random.rand(*shape).astype(np.float32)
        if len(shape) > 1
        else np.arange(shape[0], dtype=np.int64) % 3 * bool(name != "words" or config.vocabulary)
        for name, shape in shapes(config, stage, sizes).items()
    }


def trial(config: NetworkConfig, runtime: Runtime) -> Array:
    """The logits of a made step through every stage, with a place that cannot be reached."""
    logits = []
    for reading in (stage for stage in config.stages if stage.endswith("text")):
        (text,) = getattr(runtime, reading)(**example(config, reading, 7))
        tokens, _ = runtime.panorama(**example(config, "panorama", 7))
        inputs = example(config, "planner", 7)
        inputs["fusion"] = np.eye(*inputs["fusion"].shape, dtype=np.float32)
        inputs["pair_lengths"][-1, 1:-1] = inputs["pair_lengths"][1:-1, -1] = UNREACHABLE_M
        inputs |= {"text": text, "tokens": tokens, "places": tokens[: len(inputs["places"])]}
        logits.append(runtime.planner(**inputs)[0])
    return np.concatenate(logits)
