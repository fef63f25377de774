"""The topological map: places, and the shortest known paths between them."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.limits import MAX_PLACES
from vln_copilot_ros.core.records import Array, Edge, Observation

_NO_GAIN_M = 1e-9


class TopoMap:
    """Places in the order in which they were first seen. Arrays follow that order.

    A path leads only through places that have been stood on, in any episode.
    `lengths` (metres) is infinite where there is no such path, and `hops` counts its edges.
    """

    def __init__(self) -> None:
        self.places: list[str] = []
        self.index: dict[str, int] = {}
        self.positions: Array = np.empty((0, 3))
        self.stood_on: Array = np.empty(0, bool)
        self.lengths: Array = np.empty((0, 0))
        self.hops: Array = np.empty((0, 0), np.int16)
        self._next: Array = np.empty((0, 0), np.int16)
        self._edges: dict[Edge, None] = {}
        self.blocked: set[Edge] = set()

    def add(self, observation: Observation) -> None:
        """Stand on the observation's place, and join it to its waypoints."""
        seen = {waypoint.place: waypoint.position for waypoint in observation.waypoints}
        self._add_places({observation.place: observation.position, **seen})
        here = self.index[observation.place]
        self._edges |= dict.fromkeys((observation.place, place) for place in seen)
        joined = [there for place in seen if self._join(here, there := self.index[place])]
        for there in joined:
            if self.stood_on[there]:
                self._shorten_through(there)
        if joined or not self.stood_on[here]:
            self.stood_on[here] = True
            self._shorten_through(here)

    def set_blocked(self, edges: Iterable[Edge]) -> None:
        """Paths now avoid these edges, in both directions, and no others."""
        blocked = {way for a, b in edges for way in ((a, b), (b, a))}
        if blocked == self.blocked:
            return
        self.blocked = blocked
        self.lengths.fill(np.inf)
        np.fill_diagonal(self.lengths, 0)
        for a, b in self._edges:
            self._join(self.index[a], self.index[b])
        for place in np.flatnonzero(self.stood_on).tolist():
            self._shorten_through(place)

    def joins(self, a: str, b: str) -> bool:
        known = a in self.index and b in self.index
        return known and math.isfinite(self.lengths[self.index[a], self.index[b]])

    def copy(self) -> "TopoMap":
        twin = TopoMap()
        vars(twin).update({name: value.copy() for name, value in vars(self).items()})
        return twin

    def route(self, source: str, target: str) -> tuple[str, ...]:
        """The shortest known path, without `source`."""
        at, end = self.index[source], self.index[target]
        if math.isinf(self.lengths[at, end]):
            raise MapError(f"the map knows no path from {source} to {target}")
        route = []
        while at != end:
            at = self._next[at, end]
            route.append(self.places[at])
        return tuple(route)

    def choosable(self, visits: Sequence[str]) -> Array:
        """Which places can be reached from the last of `visits`, and are not among them."""
        choosable: Array = np.isfinite(self.lengths[self.index[visits[-1]]])
        choosable[[self.index[place] for place in visits]] = False
        return choosable

    def _add_places(self, seen: dict[str, Position]) -> None:
        new = {place: position for place, position in seen.items() if place not in self.index}
        if not new:
            return
        if len(self.places) + len(new) > MAX_PLACES:
            raise MapError(f"the map has reached its limit of {MAX_PLACES:,} places")
        for place in new:
            self.index[place] = len(self.places)
            self.places.append(place)
        self.positions = np.vstack([self.positions, list(new.values())])
        self.stood_on = np.append(self.stood_on, [False] * len(new))
        self.lengths = _grown(self.lengths, len(self.places), np.inf)
        self.hops = _grown(self.hops, len(self.places), 0)
        self._next = _grown(self._next, len(self.places), 0)
        np.fill_diagonal(self.lengths, 0)

    def _join(self, a: int, b: int) -> bool:
        """Add an edge, and say whether it is shorter than the path known so far."""
        length = math.dist(self.positions[a], self.positions[b])
        barred = (self.places[a], self.places[b]) in self.blocked
        if barred or length >= self.lengths[a, b] - _NO_GAIN_M:
            return False
        self.lengths[a, b] = self.lengths[b, a] = length
        self.hops[a, b] = self.hops[b, a] = 1
        self._next[a, b], self._next[b, a] = b, a
        return True

    def _shorten_through(self, place: int) -> None:
        """One round of Floyd and Warshall's algorithm."""
        through = self.lengths[:, place, None] + self.lengths[place]
        a, b = np.nonzero(through < self.lengths - _NO_GAIN_M)
        self.lengths[a, b] = through[a, b]
        self.hops[a, b] = self.hops[a, place] + self.hops[place, b]
        self._next[a, b] = self._next[a, place]


def _grown(square: Array, size: int, fill: float) -> Array:
    grown = np.full((size, size), fill, square.dtype)
    grown[: len(square), : len(square)] = square
    return grown
