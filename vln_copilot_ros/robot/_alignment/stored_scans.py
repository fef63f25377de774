"""The map's scans, read when they are first needed."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.memory.places import KnownPlace, PlaceList
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile
from vln_copilot_ros.robot._alignment.outline import Outline

MAX_SCANS = 300  # A search, and a new measure of the map's shape, read at most this many.
_MAX_SPAN_M = 60.0  # Nor do they read any that is this much farther than the nearest.


class StoredScans:
    """Gives the outlines of a map's places. `read` gives the observation that has a number.

    Attributes:
        mapped: The mapped places of the latest `update`.
    """

    def __init__(self, read: Callable[[int], Observation]) -> None:
        self._read = read
        self._map_id = ""
        self._outlines: dict[int, Outline] = {}  # By the observation's number.
        self.mapped: Sequence[KnownPlace] = ()

    def update(self, directory: PlaceList) -> None:
        """Takes in the map's present places, and drops the outlines that they outdate."""
        self.mapped = [place for place in directory.places if place.stood_on]
        current = {place.observation for place in self.mapped if directory.map_id == self._map_id}
        self._outlines = {n: outline for n, outline in self._outlines.items() if n in current}
        self._map_id = directory.map_id

    def around(self, point: Array, count: int = MAX_SCANS) -> dict[str, Outline]:
        """Returns the outlines of the `count` places nearest to a point, by id, in that order.

        A place whose scan shows nothing is left out.
        """
        by_distance = sorted((math.dist(p.position[:2], point), p.id, p) for p in self.mapped)
        outlines = {
            id: self._outline_of(place.observation)
            for metres, id, place in by_distance[:count]
            if metres < by_distance[0][0] + _MAX_SPAN_M
        }
        return {id: outline for id, outline in outlines.items() if len(outline.points)}

    def _outline_of(self, number: int) -> Outline:
        if number not in self._outlines:
            seen = self._read(number)
            ranges = np.array(seen.ranges) if seen.ranges else np.zeros(360)
            self._outlines[number] = Outline(RangeProfile(np.array(seen.position[:2]), ranges))
        return self._outlines[number]
