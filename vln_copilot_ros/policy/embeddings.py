"""A policy's embedding of each place on the map."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.records import Array, Observation


class PlaceEmbeddings:
    """A place that was stood on has its latest panorama's embedding. Any other has the mean
    of the glimpses caught of it from its neighbours."""

    def __init__(self) -> None:
        self._means: dict[str, Array] = {}
        self._glimpses: dict[str, int] = {}
        self._stood_on: set[str] = set()

    def update(self, observation: Observation, whole: Array, glimpses: Array) -> None:
        """`glimpses` has a row for each waypoint."""
        self._means[observation.place] = whole
        self._stood_on.add(observation.place)
        for waypoint, glimpse in zip(observation.waypoints, glimpses, strict=True):
            place = waypoint.place
            if place not in self._stood_on:
                count = self._glimpses.get(place, 0)
                self._means[place] = (self._means.get(place, 0) * count + glimpse) / (count + 1)
                self._glimpses[place] = count + 1

    def table(self, places: Sequence[str]) -> Array:
        return np.array([self._means[place] for place in places], np.float32)
