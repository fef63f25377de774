"""As OVER-NAV (Zhao et al., 2024): instructions' keywords are tied to where they were seen."""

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

_WEIGHT, _REACH_M, _LEAST_VIEWS = 2.0, 3.0, 2


class KeywordReranker(Reranker):
    """Captions stand in for OVER-NAV's detector. It trains a network to read the keywords;
    here a place gains by lying near the instruction's, the more for rare and for late ones."""

    def __init__(self, inner: Policy) -> None:
        super().__init__(inner)
        self.tied: dict[str, set[str]] = {}
        self._bank: BuildingHistory | None = None
        self._read = 0

    def learn(self, bank: BuildingHistory) -> None:
        for instruction, observations in bank.trips[self._read :]:
            said = set(_stems(instruction))
            for seen in observations:
                shown = [word for view in seen.views for word in said & {*_stems(view.caption)}]
                for word in {word for word in shown if shown.count(word) >= _LEAST_VIEWS}:
                    self.tied.setdefault(word, set()).add(seen.place)
        self._bank, self._read = bank, len(bank.trips)

    def _rescored(self, scores: Scores, topo_map: TopoMap, visits: Sequence[str]) -> Scores:
        if self._bank is None:
            return scores
        known, said = self._bank.map, _stems(self._instruction)
        weights = {
            word: position / len(said) * math.log(len(self._bank.seen) / len(self.tied[word]))
            for position, word in enumerate(said, 1)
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


def _stems(text: str) -> list[str]:
    return [stem(word) for word in words_of(text)]
