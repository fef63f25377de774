"""The topological map: places, and the shortest known paths between them."""

import math
from array import array
from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.limits import MAX_PLACES
from vln_copilot_ros.core.records import Array, Edge, Observation
from vln_copilot_ros.memory.paths import AllPairs, OneSource, Paths

_FEW_PLACES = 400  # Up to here, keeping all pairs is quicker than searching.


class TopoMap:
    """Places in the order in which they were first seen. Arrays follow that order.

    A path leads only through places that have been stood on, in any episode. Paths are worked
    out when they are asked for, so taking in an observation costs the same on any map.
    """

    def __init__(self) -> None:
        self.places: list[str] = []
        self.index: dict[str, int] = {}
        self.blocked: set[Edge] = set()
        self._positions, self._stood_on = array("d"), bytearray()
        self._ends, self._lengths = array("q"), array("d")
        self._edges: set[tuple[int, int]] = set()
        self._stands: list[tuple[int, dict[int, float]]] = []  # Each with its new edges.
        self._pairs, self._stands_in_pairs = AllPairs(0), 0
        self._search: OneSource | None = None
        self._found: dict[int, Paths] = {}

    @property
    def positions(self) -> Array:
        return np.array(self._positions).reshape(-1, 3)

    @property
    def stood_on(self) -> Array:
        return np.array(self._stood_on, bool)

    def add(self, observation: Observation) -> None:
        """Stand on the observation's place, and join it to its waypoints."""
        seen = {waypoint.place: waypoint.position for waypoint in observation.waypoints}
        self._add_places({observation.place: observation.position, **seen})
        here, new = self.index[observation.place], {}
        for there in map(self.index.__getitem__, seen):
            if (edge := (min(here, there), max(here, there))) not in self._edges:
                new[there] = math.dist(self._position(here), self._position(there))
                self._edges.add(edge)
                self._ends.extend(edge)
                self._lengths.append(new[there])
        if new or not self._stood_on[here]:
            self._stood_on[here] = True
            self._stands.append((here, new))
            self._search, self._found = None, {}

    def set_blocked(self, edges: Iterable[Edge]) -> None:
        """Paths now avoid these edges, in both directions, and no others."""
        blocked = {way for a, b in edges for way in ((a, b), (b, a))}
        if blocked != self.blocked:
            self.blocked, self._search, self._found = blocked, None, {}
            self._pairs, self._stands_in_pairs = AllPairs(0), 0

    def paths_from(self, place: str) -> Paths:
        source = self.index[place]
        if len(self.places) <= _FEW_PLACES:
            pairs = self.all_pairs()
            return Paths(pairs.lengths[source], pairs.hops[source], pairs.previous[source])
        if source not in self._found:
            self._found = dict(list(self._found.items())[-3:])
            self._found[source] = self._searcher().paths(source)
        return self._found[source]

    def all_pairs(self) -> AllPairs:
        """Brought up to date with the observations that have come since the last call."""
        if len(self._pairs.lengths) < len(self.places):
            self._pairs = self._pairs.grown(len(self.places))
        for here, edges in self._stands[self._stands_in_pairs :]:
            place, names = self.places[here], self.places
            free = {
                i: length for i, length in edges.items() if (place, names[i]) not in self.blocked
            }
            self._pairs.stand(here, free)
        self._stands_in_pairs = len(self._stands)
        return self._pairs

    def lengths_between(self, rows: Array, landmarks: Sequence[str]) -> Array:
        """Exact for a small map or for all places. Else a lower bound, from the straight line
        and from the paths to the `landmarks`."""
        if len(self.places) <= _FEW_PLACES or len(rows) == len(self.places):
            lengths = self.all_pairs().lengths
            return lengths if len(rows) == len(lengths) else lengths[rows][:, rows]
        points = (self.positions[rows] - self.positions[rows[0]]).astype(np.float32)
        squares = (points**2).sum(axis=1)
        bound = np.sqrt((squares[:, None] + squares - 2 * points @ points.T).clip(0))
        for landmark in landmarks:
            lengths = self.paths_from(landmark).lengths[rows].clip(max=1e9).astype(np.float32)
            np.maximum(bound, np.abs(lengths[:, None] - lengths), out=bound)
        return bound

    def joins(self, a: str, b: str) -> bool:
        known = a in self.index and b in self.index
        return known and math.isfinite(self.paths_from(a).lengths[self.index[b]])

    def copy(self) -> "TopoMap":
        twin, pairs = TopoMap(), self.all_pairs().grown(len(self.places))
        vars(twin).update({name: copy(value) for name, value in vars(self).items()}, _pairs=pairs)
        return twin

    def route(self, source: str, target: str) -> tuple[str, ...]:
        """The shortest known path, without `source`."""
        paths, at, route = self.paths_from(source), self.index[target], []
        if math.isinf(paths.lengths[at]):
            raise MapError(f"the map knows no path from {source} to {target}")
        while at != self.index[source]:
            route.append(self.places[at])
            at = paths.previous[at]
        return tuple(reversed(route))

    def choosable(self, visits: Sequence[str]) -> Array:
        """Which places can be reached from the last of `visits`, and are not among them."""
        choosable: Array = np.isfinite(self.paths_from(visits[-1]).lengths)
        choosable[[self.index[place] for place in visits]] = False
        return choosable

    def _position(self, place: int) -> Sequence[float]:
        return self._positions[3 * place : 3 * place + 3]

    def _add_places(self, seen: dict[str, Position]) -> None:
        new = {place: position for place, position in seen.items() if place not in self.index}
        if len(self.places) + len(new) > MAX_PLACES:
            raise MapError(f"the map has reached its limit of {MAX_PLACES:,} places")
        for place, position in new.items():
            self.index[place] = len(self.places)
            self.places.append(place)
            self._positions.extend(position)
            self._stood_on.append(False)

    def _searcher(self) -> OneSource:
        if self._search is None:
            ends, size = np.array(self._ends).reshape(-1, 2), len(self.places)
            known = (edge for edge in self.blocked if self.index.keys() >= {*edge})
            free = ~np.isin(
                ends @ (size, 1), [self.index[a] * size + self.index[b] for a, b in known]
            )
            self._search = OneSource(ends[free], np.array(self._lengths)[free], self.stood_on)
        return self._search
