"""The `match` policy: text similarity and frontier exploration, with no training."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.records import Array, Observation, Scores
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import PolicyInfo, with_guidance
from vln_copilot_ros.policy.model.embeddings import PlaceEmbeddings
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer

# These three were chosen on six training scans.
_FRONTIER_BONUS = 0.25  # Added for a frontier, which one view from a neighbour shows poorly.
_COST_PER_M = 0.002  # Subtracted for each metre of the known path to a place.
_SHARPNESS = 20.0  # Turns cosines into logits.


class MatchPolicy:
    """Goes to the place whose captions are most similar to the instruction.

        score = cosine(instruction, mean caption) + frontier bonus - cost of the path there

    It stops where no other place scores higher.
    """

    def __init__(self, encoder: SentenceEncoder) -> None:
        self.info = PolicyInfo("match", encoder.digest, "ONNX Runtime CPUExecutionProvider")
        self._featurizer = CaptionFeaturizer(encoder)
        self.forget()

    def forget(self) -> None:
        self._places = PlaceEmbeddings()

    def instruct(self, instruction: str) -> None:
        self._instruction = instruction
        self._query = self._embed(instruction)

    def observe(self, *observations: Observation) -> None:
        for observation in observations:
            views = self._featurizer.view_features(observation)
            waypoint_views = views[[waypoint.view for waypoint in observation.waypoints]]
            self._places.update(observation, views.mean(axis=0), waypoint_views)
            self._boxes = observation.boxes

    def score(self, topo_map: TopoMap, visits: Sequence[str], guidance: str = "") -> Scores:
        guided = with_guidance(self._instruction, guidance)
        query = self._embed(guided) if guidance else self._query
        here = topo_map.index[visits[-1]]
        similarity = _measure_similarity(self._places.table(topo_map.places), query)
        lengths = topo_map.paths_from(visits[-1]).lengths
        values = similarity + _FRONTIER_BONUS * ~topo_map.stood_on - _COST_PER_M * lengths
        choices = np.flatnonzero(topo_map.choosable(visits))
        box_similarity = _measure_similarity(
            self._featurizer.features([b.caption for b in self._boxes]), query
        )
        return Scores(
            stop=_SHARPNESS * float(values[here]),
            places={topo_map.places[i]: _SHARPNESS * float(values[i]) for i in choices},
            confidence=float(np.clip(similarity[here], 0, 1)),
            box=self._boxes[box_similarity.argmax()].id if self._boxes else None,
        )

    def _embed(self, text: str) -> Array:
        return np.asarray(self._featurizer.encoder.embed([text], keep=False)[0])


def _measure_similarity(embeddings: Array, query: Array) -> Array:
    return np.asarray(embeddings @ query / np.linalg.norm(embeddings, axis=1))
