"""A policy's embedding of each place on the map."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.records import Array, Observation


class PlaceEmbeddings:
    """A place that was stood on has its latest panorama's embedding. Any other has the mean
    of the glimpses caught of it from its neighbours."""

    def __init__(self) -> None:
        self._rows: dict[str, int] = {}
        self._means: Array = np.empty((0, 0), np.float32)
        self._glimpses: dict[str, int] = {}
        self._stood_on: set[str] = set()

    def update(self, observation: Observation, whole: Array, glimpses: Array) -> None:
        """`glimpses` has a row for each waypoint."""
        row = self._row(observation.place, len(whole))
        self._means[row] = whole
        self._stood_on.add(observation.place)
        for number, waypoint in enumerate(observation.waypoints):
            if (place := waypoint.place) not in self._stood_on:
                row, count = self._row(place, len(whole)), self._glimpses.get(place, 0)
                mean = self._means[row]
                mean += (glimpses[number] - mean) / (count + 1)
                self._glimpses[place] = count + 1

    def table(self, places: Sequence[str]) -> Array:
        return np.asarray(self._means[[self._rows[place] for place in places]])

    def all(self) -> Array:
        """In the order of a TopoMap that took in the same observations."""
        return self._means[: len(self._rows)]

    def _row(self, place: str, width: int) -> int:
        row = self._rows.setdefault(place, len(self._rows))
        if row == len(self._means):
            more = np.zeros((max(row, 16), width), np.float32)
            self._means = np.vstack([self._means, more]) if row else more
        return row
