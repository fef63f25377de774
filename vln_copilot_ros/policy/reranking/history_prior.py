"""Half of `auto`: requests that were worded alike probably meant the same place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, softmax

from vln_copilot_ros.core.records import Array, Scores
from vln_copilot_ros.language.patterns import gives_directions
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.reranking.base import Reranker, add_log_odds

WEIGHT, _TEMPERATURE, _REACH_M, _OWN_SHARE, _FLOOR = 4.0, 0.1, 2.0, 0.3, 0.003


class HistoryPrior(Reranker):
    """logit + WEIGHT log(floor + sum over requests of likeness x belief that the goal is near).

    A request's belief is the inner policy's at its first step, so that no guess feeds on itself.
    The places stood on keep the chance that they had together.
    Where directions lead depends on their start, so they neither have nor set a precedent.
    """

    def __init__(self, inner: Policy, encoder: SentenceEncoder) -> None:
        super().__init__(inner)
        self._encoder, self._requests = encoder, list[tuple[Array, Array]]()

    def forget(self) -> None:
        super().forget()
        self._requests = []

    def instruct(self, instruction: str) -> None:
        super().instruct(instruction)
        self._is_directions = gives_directions(instruction)
        self._pooled: Array | None = None

    def _rescored(self, scores: Scores, topo_map: TopoMap, visits: Sequence[str]) -> Scores:
        if self._is_directions:
            return scores
        logits = {visits[-1]: scores.stop, **scores.places}
        rows, values = np.array([topo_map.index[p] for p in logits]), np.array([*logits.values()])
        judged, is_first = topo_map.stood_on[rows], self._pooled is None
        if self._pooled is None:
            belief = np.bincount(rows, softmax(values) * judged)
            self._pooled = self._pool(belief, len(topo_map.places))
        if len(self._requests) == 1:  # Its own alone.
            return scores
        lengths = topo_map.all_pairs().lengths[rows[judged], : len(self._pooled)]
        gains = WEIGHT * np.log(_FLOOR + np.exp(-lengths / _REACH_M) @ self._pooled)
        level = logsumexp(gains + values[judged]) - logsumexp(values[judged])
        if is_first:
            self._first_level = level
        values[judged] += gains - level
        confidence = add_log_odds(scores.confidence, gains[0] - self._first_level)
        places = dict(zip(scores.places, values[1:].tolist(), strict=True))
        return replace(scores, stop=float(values[0]), places=places, confidence=confidence)

    def _pool(self, belief: Array, size: int) -> Array:
        (words,), pooled = self._encoder.embed([self._instruction], keep=False), np.zeros(size)
        for other, theirs in self._requests:
            pooled[: len(theirs)] += np.exp((words @ other - 1) / _TEMPERATURE) * theirs
        pooled[: len(belief)] += _OWN_SHARE * belief
        self._requests.append((words, belief))
        return pooled
