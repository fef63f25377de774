"""A route as the speaker reads it: by turns a place, and the way from there to the next."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.geometry import direction
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.language.sentence_encoder import WIDTH
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer

MAX_EDGES = 15
ROUTE_EDGES = (4, 6)  # As in R2R and REVERIE, and so all that the speaker has met.
MOTION_WIDTH = 10
SIDEWAYS = (3, 5, 7)  # The columns of `motions` that a mirror negates.


class Route(NamedTuple):
    places: tuple[str, ...]
    yaw: float  # At the start.


class RouteInputs(NamedTuple):
    sights: Array  # (2 edges + 1, caption features)
    motions: Array  # (2 edges + 1, MOTION_WIDTH), zero for a place


class RouteFeaturizer:
    """The latest observation of each place that has been stood on."""

    def __init__(self, reader: CaptionFeaturizer, observations: Iterable[Observation] = ()) -> None:
        self._reader = reader
        self.seen = {observation.place: observation for observation in observations}
        self._sights: dict[str, dict[str, Array]] = {}

    def add(self, observation: Observation) -> None:
        earlier = self.seen.get(observation.place)
        if earlier is None or earlier.views != observation.views:
            self._sights.pop(observation.place, None)
        self.seen[observation.place] = observation

    def inputs(self, route: Route) -> RouteInputs:
        """Of a long route, the last MOST_EDGES."""
        places, facing = route.places[-MAX_EDGES - 1 :], route.yaw
        sights = [self._sight(places[0], places[0])]
        motions = np.zeros((2 * len(places) - 1, MOTION_WIDTH), np.float32)
        for row, here, there in zip(motions[1::2], places, places[1:], strict=False):
            a, b = self.seen[here].position, self.seen[there].position
            yaw, rise = direction(a, b)[0], b[2] - a[2]
            row[:3] = 1, min(math.dist(a, b) / 3, 2), math.tanh(2 * rise)
            row[3:9] = _waves([yaw - facing, 2 * (yaw - facing), yaw - route.yaw])
            row[9], facing = abs(row[2]), yaw
            sights += [self._sight(here, there), self._sight(there, there)]
        return RouteInputs(np.array(sights), motions)

    def _sight(self, place: str, towards: str) -> Array:
        """The mean of the captions in that direction, or of all of them."""
        known, seen = self._sights.setdefault(place, {}), self.seen[place]
        if towards not in known:
            weights = np.ones(len(seen.views), np.float32)
            if towards != place:
                yaw = direction(seen.position, self.seen[towards].position)[0]
                offsets = np.array([view.yaw - yaw for view in seen.views], np.float32)
                weights = np.maximum(np.cos(offsets), 0.1) ** 6
            mean = weights / weights.sum() @ self._reader.view_features(seen)
            known[towards] = np.concatenate([4 * mean[:WIDTH], mean[WIDTH:] ** 0.5])
        return known[towards]


def subdivided(route: RouteInputs) -> RouteInputs:
    """With its longest edges halved until it has enough. Of a shorter route the speaker babbles."""
    sights, motions = route
    while 1 < len(sights) <= 2 * ROUTE_EDGES[0]:
        way = int(motions[:, 1].argmax())
        rows = [*range(way), way, way, *range(way, len(sights))]
        sights, motions = sights[rows], motions[rows]
        motions[way : way + 3, 1] /= 2
        motions[way + 1], motions[way + 2, 3:7] = 0, _waves([0, 0])
    return RouteInputs(sights, motions)


def _waves(angles: Sequence[float]) -> list[float]:
    return [wave(angle) for angle in angles for wave in (math.sin, math.cos)]
