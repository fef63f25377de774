"""Adaptation by a longer history, after TourHAMT (Krantz et al., 2023)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.learning.adaptation.memory_bank import MemoryBank
from vln_copilot_ros.learning.adaptation.online_learner import OnlineLearner

MAX_HISTORY_STEPS = 50
_LONG_AGO_M = 1000


class TourHistory:
    """Shows the network the last steps of earlier episodes, with no map of them.

    Each such step is an extra token on the planner's map, which all places attend to and
    which cannot be chosen. No weight changes.
    """

    def __init__(self, student: OnlineLearner) -> None:
        self._learner = student
        self._plan = student.runtime.planner
        student.runtime = replace(student.runtime, planner=self._plan_with_history)
        self.policy = student.policy()
        self.history = list[Array]()
        self._observations_read = 0

    def learn(self, bank: MemoryBank) -> None:
        for observation in bank.observations[self._observations_read :][-MAX_HISTORY_STEPS:]:
            inputs = self._learner.reader.panorama(observation)._asdict()
            self.history.append(self._learner.runtime.panorama(**inputs)[1])
        self.history = self.history[-MAX_HISTORY_STEPS:]
        self._observations_read = len(bank.observations)

    def _plan_with_history(self, **arrays: Array) -> Sequence[Array]:
        size = 1 + len(arrays["places"])
        arrays["places"] = np.vstack([arrays["places"], *self.history])
        pad = _pad_routes if self._learner.network.config.routes else _pad_map
        pad(arrays, (0, len(self.history)))
        logits, token_logits, goal_logits = self._plan(**arrays)
        return logits[:size], token_logits, goal_logits[:size]


def _pad_map(arrays: dict[str, Array], padding: tuple[int, int]) -> None:
    arrays["place_steps"] = np.pad(arrays["place_steps"], padding, constant_values=1)
    arrays["pair_lengths"] = np.pad(arrays["pair_lengths"], padding)
    for name in ("place_positions", "fusion"):
        arrays[name] = np.pad(arrays[name], (padding, (0, 0)))


def _pad_routes(arrays: dict[str, Array], padding: tuple[int, int]) -> None:
    """Put the history on every route, so long ago that it earns the route no credit."""
    arrays["gaps"] = np.pad(arrays["gaps"], padding, constant_values=-1)
    first = len(arrays["gaps"]) - padding[1]
    arrays["gaps"][:, first:] = 0
    arrays["gaps"][first:, first:] = _LONG_AGO_M
    arrays["geometry"] = np.pad(arrays["geometry"], (padding, (0, 0)))
    for name in ("parents", "surroundings", "states"):
        arrays[name] = np.pad(arrays[name], padding)
