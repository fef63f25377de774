"""Half of `--adapt auto`: similar instructions probably meant the same place."""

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

# These five were tuned on every other building of REVERIE val unseen.
WEIGHT = 4.0  # Of the log prior, against the policy's logit.
_TEMPERATURE = 0.1  # The drop in cosine at which an earlier instruction counts 1 / e as much.
_REACH_M = 2.0  # The path length at which a belief counts 1 / e as much.
_OWN_WEIGHT = 0.3  # Of the current instruction's own belief.
_MIN_PRIOR = 0.003  # Keeps the logarithm finite far from every belief.


class HistoryPrior(Reranker):
    """Favours the mapped places near those where similar instructions seemed to lead.

        pooled(q) = sum over earlier instructions j of exp((cosine_j - 1) / T) * belief_j(q)
        logit(p) += WEIGHT * log(minimum + sum over q of exp(-path(p, q) / reach) * pooled(q))

    An instruction's belief is the inner policy's softmax at its first step, so that the prior never
    reinforces itself. The current instruction's belief is pooled too. The mapped places keep their
    total probability. Step-by-step directions depend on where they start, so they are neither
    reranked nor remembered.
    """

    def __init__(self, inner: Policy, encoder: SentenceEncoder) -> None:
        super().__init__(inner)
        self._encoder = encoder
        self._history = list[tuple[Array, Array]]()

    def forget(self) -> None:
        super().forget()
        self._history = []

    def instruct(self, instruction: str) -> None:
        super().instruct(instruction)
        self._is_directions = gives_directions(instruction)
        self._pooled: Array | None = None

    def _rerank(self, scores: Scores, topo_map: TopoMap, visits: Sequence[str]) -> Scores:
        if self._is_directions:
            return scores
        logits = {visits[-1]: scores.stop, **scores.places}
        rows = np.array([topo_map.index[p] for p in logits])
        values = np.array([*logits.values()])
        mapped = topo_map.stood_on[rows]
        is_first = self._pooled is None
        if self._pooled is None:
            belief = np.bincount(rows, softmax(values) * mapped)
            self._pooled = self._pool(belief, len(topo_map.places))
        if len(self._history) == 1:  # There is no earlier instruction.
            return scores
        lengths = topo_map.all_pairs().lengths[rows[mapped], : len(self._pooled)]
        gains = WEIGHT * np.log(_MIN_PRIOR + np.exp(-lengths / _REACH_M) @ self._pooled)
        normaliser = logsumexp(gains + values[mapped]) - logsumexp(values[mapped])
        if is_first:
            self._first_normaliser = normaliser
        values[mapped] += gains - normaliser
        confidence = add_log_odds(scores.confidence, gains[0] - self._first_normaliser)
        places = dict(zip(scores.places, values[1:].tolist(), strict=True))
        return replace(scores, stop=float(values[0]), places=places, confidence=confidence)

    def _pool(self, belief: Array, size: int) -> Array:
        """Return the pooled belief over `size` places, and add this instruction to the history."""
        (embedding,) = self._encoder.embed([self._instruction], keep=False)
        pooled = np.zeros(size)
        for other, their_belief in self._history:
            pooled[: len(their_belief)] += (
                np.exp((embedding @ other - 1) / _TEMPERATURE) * their_belief
            )
        pooled[: len(belief)] += _OWN_WEIGHT * belief
        self._history.append((embedding, belief))
        return pooled
