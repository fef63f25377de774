"""The base of the methods that change a policy's scores, and not its weights."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from scipy.special import expit, logit

from vln_copilot_ros.core.records import Observation, Scores
from vln_copilot_ros.language.words import words_of
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy

_MAX_SHORT_WORDS = 9


class BuildingHistory(Protocol):
    """What the agent has done in one building, as a memory bank holds it."""

    @property
    def map(self) -> TopoMap:
        """The graph of every place that it has seen."""

    @property
    def seen(self) -> Mapping[str, Observation]:
        """The latest observation of each mapped place."""

    @property
    def trips(self) -> Sequence[tuple[str, Sequence[Observation]]]:
        """Each past episode's instruction, and what was observed at its decisions."""


class Reranker(ABC):
    """Wraps a policy and adjusts its logits. No weight changes.

    It is both a `Policy` and an adaptation method, so its `policy` attribute is itself.
    """

    def __init__(self, inner: Policy) -> None:
        self.policy: Policy = self
        self.info = inner.info
        self._inner = inner
        self._instruction = ""

    def learn(self, bank: BuildingHistory) -> None:  # noqa: B027
        """Learn from the building's history, after an episode. By default this does nothing."""

    def forget(self) -> None:
        self._inner.forget()

    def instruct(self, instruction: str) -> None:
        self._inner.instruct(instruction)
        self._instruction = instruction

    def observe(self, *observations: Observation) -> None:
        self._inner.observe(*observations)

    def score(self, topo_map: TopoMap, visits: Sequence[str], guidance: str = "") -> Scores:
        return self._rerank(self._inner.score(topo_map, visits, guidance), topo_map, visits)

    @abstractmethod
    def _rerank(self, scores: Scores, topo_map: TopoMap, visits: Sequence[str]) -> Scores:
        """Return the inner policy's scores, adjusted."""


def _is_short(instruction: str) -> bool:
    """Whether it says too little to tell routes apart, as "take me to the kitchen" does."""
    return len(words_of(instruction)) <= _MAX_SHORT_WORDS


def add_log_odds(confidence: float, gain: float) -> float:
    """Return sigmoid(logit(confidence) + gain)."""
    return float(expit(logit(np.clip(confidence, 1e-9, 1 - 1e-9)) + gain))
