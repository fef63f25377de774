"""Ties instructions' keywords to where they were seen, after OVER-NAV (Zhao et al., 2024)."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.records import Scores
from vln_copilot_ros.language.words import words_of
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.model.featurizers import stem
from vln_copilot_ros.policy.reranking.base import BuildingHistory, Reranker

# These were not tuned.
_WEIGHT = 2.0  # The largest gain of a logit.
_REACH_M = 3.0  # The path length from a keyword's place at which it counts 1 / e as much.
_MIN_VIEWS = 2  # The views of a place whose captions must contain a keyword.


class KeywordReranker(Reranker):
    """Favours the places near those where the instruction's keywords have been seen.

    Rare keywords count more, and so do those late in the instruction. OVER-NAV finds keywords with
    a detector and trains a network to read them. Here captions replace the detector, and only the
    logits change. `tied` maps each keyword to its places.
    """

    def __init__(self, inner: Policy) -> None:
        super().__init__(inner)
        self.tied: dict[str, set[str]] = {}
        self._history: BuildingHistory | None = None
        self._episodes_read = 0

    def learn(self, bank: BuildingHistory) -> None:
        for instruction, observations in bank.trips[self._episodes_read :]:
            stems = set(_stem_words(instruction))
            for observation in observations:
                shown = [
                    word
                    for view in observation.views
                    for word in stems & {*_stem_words(view.caption)}
                ]
                for word in {word for word in shown if shown.count(word) >= _MIN_VIEWS}:
                    self.tied.setdefault(word, set()).add(observation.place)
        self._history = bank
        self._episodes_read = len(bank.trips)

    def _rerank(self, scores: Scores, topo_map: TopoMap, visits: Sequence[str]) -> Scores:
        if self._history is None:
            return scores
        known = self._history.map
        stems = _stem_words(self._instruction)
        weights = {
            word: position / len(stems) * math.log(len(self._history.seen) / len(self.tied[word]))
            for position, word in enumerate(stems, 1)
            if word in self.tied
        }
        gains = np.zeros(len(known.places))
        for word, weight in weights.items():
            rows = [known.index[place] for place in self.tied[word]]
            gains += weight * np.exp(-known.all_pairs().lengths[rows].min(axis=0) / _REACH_M)
        gains *= _WEIGHT / max(sum(weights.values()), 1)
        gain = dict(zip(known.places, gains.tolist(), strict=True))
        places = {place: logit + gain.get(place, 0) for place, logit in scores.places.items()}
        return replace(scores, stop=scores.stop + gain.get(visits[-1], 0), places=places)


def _stem_words(text: str) -> list[str]:
    return [stem(word) for word in words_of(text)]
