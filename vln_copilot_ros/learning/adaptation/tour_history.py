"""As TourHAMT (Krantz et al., 2023): earlier episodes' steps are extra history, and no map."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.learning.adaptation.memory_bank import MemoryBank
from vln_copilot_ros.learning.adaptation.online_learner import OnlineLearner

MAX_HISTORY_STEPS = 50


class TourHistory:
    """Each such step is a token that all places attend to, and that cannot be chosen."""

    def __init__(self, student: OnlineLearner) -> None:
        self._student, self._plan = student, student.runtime.planner
        student.runtime = replace(student.runtime, planner=self._plan_with_history)
        self.policy, self.history = student.policy(), list[Array]()
        self._read = 0

    def learn(self, bank: MemoryBank) -> None:
        for seen in bank.observations[self._read :][-MAX_HISTORY_STEPS:]:
            inputs = self._student.reader.panorama(seen)._asdict()
            self.history.append(self._student.runtime.panorama(**inputs)[1])
        self.history, self._read = self.history[-MAX_HISTORY_STEPS:], len(bank.observations)

    def _plan_with_history(self, **arrays: Array) -> Sequence[Array]:
        size, more = len(arrays["place_steps"]), (0, len(self.history))
        arrays["places"] = np.vstack([arrays["places"], *self.history])
        arrays["place_steps"] = np.pad(arrays["place_steps"], more, constant_values=1)
        arrays["pair_lengths"] = np.pad(arrays["pair_lengths"], more)
        for name in ("place_positions", "fusion"):
            arrays[name] = np.pad(arrays[name], (more, (0, 0)))
        logits, token_logits, goal_logits = self._plan(**arrays)
        return logits[:size], token_logits, goal_logits[:size]
