"""The `match` policy: text similarity and frontier exploration, with no training."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.records import Array, Observation, Scores
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import PolicyInfo, with_guidance
from vln_copilot_ros.policy.model.embeddings import PlaceEmbeddings
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer

# Chosen on six training scans.
_CURIOSITY = 0.25  # Added for a place never stood on, which one glimpse shows poorly.
_COST_PER_M = 0.002
_SHARPNESS = 20.0  # Turns cosines into logits.


class MatchPolicy:
    """Goes to the place whose captions are most like the instruction, and stops where no other
    is better: score = cosine(instruction, mean caption) + curiosity - cost of getting there."""

    def __init__(self, encoder: SentenceEncoder) -> None:
        self.info = PolicyInfo("match", encoder.digest, "ONNX Runtime CPUExecutionProvider")
        self._reader = CaptionFeaturizer(encoder)
        self.forget()

    def forget(self) -> None:
        self._places = PlaceEmbeddings()

    def instruct(self, instruction: str) -> None:
        self._instruction, self._wanted = instruction, self._embedded(instruction)

    def observe(self, *observations: Observation) -> None:
        for observation in observations:
            views = self._reader.view_features(observation)
            glimpses = views[[waypoint.view for waypoint in observation.waypoints]]
            self._places.update(observation, views.mean(axis=0), glimpses)
            self._boxes = observation.boxes

    def score(self, topo_map: TopoMap, visits: Sequence[str], guidance: str = "") -> Scores:
        guided = with_guidance(self._instruction, guidance)
        wanted = self._embedded(guided) if guidance else self._wanted
        here = topo_map.index[visits[-1]]
        likeness = _likeness(self._places.table(topo_map.places), wanted)
        lengths = topo_map.paths_from(visits[-1]).lengths
        worth = likeness + _CURIOSITY * ~topo_map.stood_on - _COST_PER_M * lengths
        choices = np.flatnonzero(topo_map.choosable(visits))
        box_likeness = _likeness(self._reader.features([b.caption for b in self._boxes]), wanted)
        return Scores(
            stop=_SHARPNESS * float(worth[here]),
            places={topo_map.places[i]: _SHARPNESS * float(worth[i]) for i in choices},
            confidence=float(np.clip(likeness[here], 0, 1)),
            box=self._boxes[box_likeness.argmax()].id if self._boxes else None,
        )

    def _embedded(self, text: str) -> Array:
        return np.asarray(self._reader.encoder.embed([text], keep=False)[0])


def _likeness(embeddings: Array, wanted: Array) -> Array:
    return np.asarray(embeddings @ wanted / np.linalg.norm(embeddings, axis=1))
