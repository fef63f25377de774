"""Turns a route into the speaker's input: alternating tokens for its places and its edges."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.geometry import direction
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.language.sentence_encoder import WIDTH
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer

MAX_EDGES = 15  # The longest route that the speaker's position tables cover.
ROUTE_EDGES = (4, 6)  # As in R2R and REVERIE, for which people wrote instructions.
MOTION_WIDTH = 10
SIDEWAYS = (3, 5, 7)  # The columns of `motions` that change sign when a route is mirrored.


class Route(NamedTuple):
    """A sequence of neighbouring places, and the direction in which the agent first faces."""

    places: tuple[str, ...]
    yaw: float  # At the start, in radians in the map's frame.


class RouteInputs(NamedTuple):
    """A route's tokens: a place, the edge to the next, that place, and so on.

    Attributes:
        sights: The mean caption features at a place, or in an edge's direction.
        motions: For an edge: 1, its length, its rise, the sine and cosine of the turn into it, of
            twice that turn and of its yaw from the start's, and the size of its rise.
    """

    sights: Array  # (2 edges + 1, caption features)
    motions: Array  # (2 edges + 1, MOTION_WIDTH), zero for a place


class RouteFeaturizer:
    """Makes `RouteInputs` from `seen`, the latest observation of each mapped place."""

    def __init__(self, reader: CaptionFeaturizer, observations: Iterable[Observation] = ()) -> None:
        self._featurizer = reader
        self.seen = {observation.place: observation for observation in observations}
        self._cache: dict[str, dict[str, Array]] = {}

    def add(self, observation: Observation) -> None:
        earlier = self.seen.get(observation.place)
        if earlier is None or earlier.views != observation.views:
            self._cache.pop(observation.place, None)
        self.seen[observation.place] = observation

    def inputs(self, route: Route) -> RouteInputs:
        """Return a route's tokens. A long route is cut to its last MAX_EDGES edges."""
        places = route.places[-MAX_EDGES - 1 :]
        facing = route.yaw
        captions = [self._pool_captions(places[0], places[0])]
        motions = np.zeros((2 * len(places) - 1, MOTION_WIDTH), np.float32)
        for row, here, there in zip(motions[1::2], places, places[1:], strict=False):
            a = self.seen[here].position
            b = self.seen[there].position
            yaw = direction(a, b)[0]
            rise = b[2] - a[2]
            row[:3] = 1, min(math.dist(a, b) / 3, 2), math.tanh(2 * rise)
            row[3:9] = _encode_angles([yaw - facing, 2 * (yaw - facing), yaw - route.yaw])
            row[9] = abs(row[2])
            facing = yaw
            captions += [self._pool_captions(here, there), self._pool_captions(there, there)]
        return RouteInputs(np.array(captions), motions)

    def _pool_captions(self, place: str, towards: str) -> Array:
        """Return the mean caption towards another place, or of all views if it is the same."""
        known = self._cache.setdefault(place, {})
        seen = self.seen[place]
        if towards not in known:
            weights = np.ones(len(seen.views), np.float32)
            if towards != place:
                yaw = direction(seen.position, self.seen[towards].position)[0]
                offsets = np.array([view.yaw - yaw for view in seen.views], np.float32)
                weights = np.maximum(np.cos(offsets), 0.1) ** 6
            mean = weights / weights.sum() @ self._featurizer.view_features(seen)
            known[towards] = np.concatenate([4 * mean[:WIDTH], mean[WIDTH:] ** 0.5])
        return known[towards]


def subdivided(route: RouteInputs) -> RouteInputs:
    """Halve a route's longest edges until it is as long as those that people described.

    The speaker then writes in their style, and not in that of the templates.
    """
    captions, motions = route
    while 1 < len(captions) <= 2 * ROUTE_EDGES[0]:
        edge = int(motions[:, 1].argmax())
        rows = [*range(edge), edge, edge, *range(edge, len(captions))]
        captions = captions[rows]
        motions = motions[rows]
        motions[edge : edge + 3, 1] /= 2
        motions[edge + 1] = 0
        motions[edge + 2, 3:7] = _encode_angles([0, 0])
    return RouteInputs(captions, motions)


def _encode_angles(angles: Sequence[float]) -> list[float]:
    return [wave(angle) for angle in angles for wave in (math.sin, math.cos)]
