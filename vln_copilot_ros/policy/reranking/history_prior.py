"""Half of `--adapt auto`: similar instructions probably meant the same place."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from heapq import nlargest

import numpy as np
from scipy.special import softmax

from vln_copilot_ros.core.records import Scores
from vln_copilot_ros.language.patterns import gives_directions
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.reranking._history import History, LearntStore
from vln_copilot_ros.policy.reranking.base import Reranker, _is_short, add_log_odds

# These five were tuned on some of REVERIE's val unseen buildings.
WEIGHT = 4.0  # Of the log prior, against the policy's logit.
_TEMPERATURE = 0.1  # The drop in cosine at which an earlier instruction counts 1 / e as much.
_REACH_M = 2.0  # The path length at which a belief counts 1 / e as much.
_OWN_WEIGHT = 0.1  # Of the current instruction's own belief.
_MIN_PRIOR = 0.003  # Keeps the logarithm finite far from every belief.
_BELIEF_PLACES = 6  # The likeliest places that are kept of one belief.
_POOLED_PLACES = 12  # And of their sum, since each costs a search of the graph.


class HistoryPrior(Reranker):
    """Favours the mapped places near those where similar instructions seemed to lead.

        pooled(q) = sum over earlier instructions j of exp((cosine_j - 1) / T) * belief_j(q)
        logit(p) += WEIGHT * log(minimum + sum over q of exp(-path(p, q) / reach) * pooled(q))

    An instruction's belief is the inner policy's softmax at its first step, so that the prior never
    reinforces itself. The current instruction's belief is pooled too. The best mapped place gets
    the logit that the best had before, so the agent explores as often. Step-by-step directions
    depend on where they start, and the map's rooms answer short requests, so those are neither
    reranked nor remembered.

    Args:
        inner: The policy whose scores are adjusted.
        encoder: Measures how similar two instructions are.
        store: Keeps the history. Without one, it lasts until `forget`.
    """

    def __init__(
        self, inner: Policy, encoder: SentenceEncoder, store: LearntStore | None = None
    ) -> None:
        super().__init__(inner)
        self._encoder = encoder
        self._store = store
        self._history: History | None = None

    def forget(self) -> None:
        super().forget()
        self._history = None

    def instruct(self, instruction: str) -> None:
        super().instruct(instruction)
        self._applies = not (gives_directions(instruction) or _is_short(instruction))
        self._pooled: dict[str, float] | None = None

    def _rerank(self, scores: Scores, topo_map: TopoMap, visits: Sequence[str]) -> Scores:
        if not self._applies:
            return scores
        logits = {visits[-1]: scores.stop, **scores.places}
        rows = np.array([topo_map.index[p] for p in logits])
        values = np.array([*logits.values()])
        mapped = topo_map.stood_on[rows]
        is_first = self._pooled is None
        if self._pooled is None:
            belief = dict(zip(logits, (softmax(values) * mapped).tolist(), strict=True))
            self._pooled = self._pool(_likeliest(belief, _BELIEF_PLACES))
        if not self._pooled:
            return scores
        prior = np.full(mapped.sum(), _MIN_PRIOR)
        for place, weight in self._pooled.items():
            if place in topo_map.index:
                lengths = topo_map.paths_from(place).lengths[rows[mapped]]
                prior += weight * np.exp(-lengths / _REACH_M)
        gains = WEIGHT * np.log(prior)
        normaliser = (gains + values[mapped]).max() - values[mapped].max()
        if is_first:
            self._first_normaliser = normaliser
        values[mapped] += gains - normaliser
        confidence = add_log_odds(scores.confidence, gains[0] - self._first_normaliser)
        places = dict(zip(scores.places, values[1:].tolist(), strict=True))
        return replace(scores, stop=float(values[0]), places=places, confidence=confidence)

    def _pool(self, belief: Mapping[str, float]) -> dict[str, float]:
        """Add this instruction to the history, and return the pooled belief: none for the first."""
        if self._history is None:
            self._history = History(self._store)
        (embedding,) = self._encoder.embed([self._instruction], keep=False)
        pooled = self._history.pool(embedding, _TEMPERATURE)
        for place, probability in belief.items() if self._history else ():
            pooled[place] = pooled.get(place, 0) + _OWN_WEIGHT * probability
        self._history.add(embedding, belief)
        return _likeliest(pooled, _POOLED_PLACES)


def _likeliest(belief: Mapping[str, float], count: int) -> dict[str, float]:
    return {p: belief[p] for p in nlargest(count, belief, key=belief.__getitem__) if belief[p]}
