"""The base of the methods that change a policy's scores, and not its weights."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from scipy.special import expit, logit

from vln_copilot_ros.core.records import Observation, Scores
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy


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
    """A method that is its own policy."""

    def __init__(self, inner: Policy) -> None:
        self.policy: Policy = self
        self.info, self._inner, self._instruction = inner.info, inner, ""

    def learn(self, bank: BuildingHistory) -> None:  # noqa: B027
        """By default, all that is needed has been observed."""

    def forget(self) -> None:
        self._inner.forget()

    def instruct(self, instruction: str) -> None:
        self._inner.instruct(instruction)
        self._instruction = instruction

    def observe(self, *observations: Observation) -> None:
        self._inner.observe(*observations)

    def score(self, topo_map: TopoMap, visits: Sequence[str], guidance: str = "") -> Scores:
        return self._rescored(self._inner.score(topo_map, visits, guidance), topo_map, visits)

    @abstractmethod
    def _rescored(self, scores: Scores, topo_map: TopoMap, visits: Sequence[str]) -> Scores: ...


def add_log_odds(confidence: float, gain: float) -> float:
    """With `gain` added to its log-odds."""
    return float(expit(logit(np.clip(confidence, 1e-9, 1 - 1e-9)) + gain))
