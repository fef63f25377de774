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
from vln_copilot_ros.memory._unvisited import is_unvisited
from vln_copilot_ros.memory.paths import AllPairs, OneSource, Paths

_FEW_PLACES = 400  # Up to here, keeping all pairs is quicker than searching.


class TopoMap:
    """The graph of the known places, built from observations, and its shortest paths.

    A place is mapped once the agent has observed from it, in any episode. Until then it is a
    frontier: a path may begin or end there, but never passes through, unless it was imported with
    its edges. Paths are computed on demand, so adding an observation costs the same on any map.

    Attributes:
        places: The ids of the N places, in the order first seen. Every array follows this order.
        index: Each id's index in `places`.
        blocked: The edges that paths avoid, each in both directions. See `set_blocked`.
    """

    def __init__(self) -> None:
        self.blocked: set[Edge] = set()
        self.clear()

    def clear(self) -> None:
        """Forget every place, so that they can be added again after a move. `blocked` stays."""
        self.places: list[str] = []
        self.index: dict[str, int] = {}
        self._positions = array("d")
        self._mapped = bytearray()
        self._passable = bytearray()
        self._ends = array("q")
        self._lengths = array("d")
        self._edges: set[tuple[int, int]] = set()
        self._updates: list[tuple[int, dict[int, float]]] = []  # A place, and its new edges.
        self._pairs = AllPairs(0)
        self._updates_in_pairs = 0
        self._search: OneSource | None = None
        self._cached_paths: dict[int, Paths] = {}

    @property
    def positions(self) -> Array:
        """(N, 3) each place's x, y and z when it was first seen, in metres in the map's frame."""
        return np.array(self._positions).reshape(-1, 3)

    @property
    def stood_on(self) -> Array:
        """(N,) True for a mapped place, and False for a frontier."""
        return np.array(self._mapped, bool)

    @property
    def edges(self) -> Array:
        """(E, 2) the indices in `places` of each edge's two ends, blocked or not."""
        return np.array(self._ends).reshape(-1, 2)

    def add(self, observation: Observation) -> None:
        """Mark the observation's place as mapped, and join it to each of its waypoints.

        Raises:
            MapError: The map would exceed its limit of places. It is left unchanged.
        """
        seen = {waypoint.place: waypoint.position for waypoint in observation.waypoints}
        self._add_places({observation.place: observation.position, **seen})
        here = self.index[observation.place]
        new = {}
        for there in map(self.index.__getitem__, seen):
            if (edge := (min(here, there), max(here, there))) not in self._edges:
                new[there] = math.dist(self._position(here), self._position(there))
                self._edges.add(edge)
                self._ends.extend(edge)
                self._lengths.append(new[there])
        self._mapped[here] |= not is_unvisited(observation)
        if new or not self._passable[here]:
            self._passable[here] = True
            self._updates.append((here, new))
            self._search = None
            self._cached_paths = {}

    def set_blocked(self, edges: Iterable[Edge]) -> None:
        """Make paths avoid these edges, in both directions, in place of those avoided so far."""
        blocked = {way for a, b in edges for way in ((a, b), (b, a))}
        if blocked != self.blocked:
            self.blocked = blocked
            self._search = None
            self._cached_paths = {}
            self._pairs = AllPairs(0)
            self._updates_in_pairs = 0

    def edges_at(self, places: Iterable[str]) -> list[Edge]:
        """The edges that have an end at one of these places. Unknown ids are passed over."""
        rows = {self.index[place] for place in places if place in self.index}
        edges = self._edges if rows else ()
        return [(self.places[a], self.places[b]) for a, b in edges if a in rows or b in rows]

    def paths_from(self, place: str) -> Paths:
        """Find the shortest paths from the place with this id to every place.

        Returns:
            Three (N,) arrays: metres (infinite with no path), edges, and predecessors.

        Raises:
            KeyError: The place is not on the map.
        """
        source = self.index[place]
        if len(self.places) <= _FEW_PLACES:
            pairs = self.all_pairs()
            return Paths(pairs.lengths[source], pairs.hops[source], pairs.previous[source])
        if source not in self._cached_paths:
            self._cached_paths = dict(list(self._cached_paths.items())[-3:])
            self._cached_paths[source] = self._build_search().paths(source)
        return self._cached_paths[source]

    def all_pairs(self) -> AllPairs:
        """The shortest paths between all places, as (N, N) arrays, brought up to date."""
        if len(self._pairs.lengths) < len(self.places):
            self._pairs = self._pairs.grown(len(self.places))
        for here, edges in self._updates[self._updates_in_pairs :]:
            place = self.places[here]
            ids = self.places
            free = {i: length for i, length in edges.items() if (place, ids[i]) not in self.blocked}
            self._pairs.stand(here, free)
        self._updates_in_pairs = len(self._updates)
        return self._pairs

    def lengths_between(self, rows: Array, landmarks: Sequence[str]) -> Array:
        """Compute the path lengths between some of the places, or on a large map a lower bound.

        They are exact on a map of up to 400 places, or if `rows` holds all. Otherwise each is the
        largest of the straight line and, for each landmark L, |d(L, a) - d(L, b)|.

        Args:
            rows: (K,) indices into `places`, in ascending order if they are all.
            landmarks: The ids of the places whose paths tighten the bound.

        Returns:
            (K, K) metres.
        """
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
        """Whether both places are on the map, and a path that is not blocked joins them."""
        known = a in self.index and b in self.index
        return known and math.isfinite(self.paths_from(a).lengths[self.index[b]])

    def copy(self) -> "TopoMap":
        """An independent copy, which can grow without changing this map."""
        duplicate = TopoMap()
        pairs = self.all_pairs().grown(len(self.places))
        vars(duplicate).update(
            {name: copy(value) for name, value in vars(self).items()}, _pairs=pairs
        )
        return duplicate

    def route(self, source: str, target: str) -> tuple[str, ...]:
        """Find the shortest known path between two places.

        Returns:
            The ids of the places to move through, without `source` and ending with `target`. It is
            empty if they are the same.

        Raises:
            KeyError: One of them is not on the map.
            MapError: No path joins them.
        """
        paths = self.paths_from(source)
        at = self.index[target]
        route = []
        if math.isinf(paths.lengths[at]):
            raise MapError(f"the map knows no path from {source} to {target}")
        while at != self.index[source]:
            route.append(self.places[at])
            at = paths.previous[at]
        return tuple(reversed(route))

    def choosable(self, visits: Sequence[str]) -> Array:
        """Mark the places that the agent may choose next: those reachable and not yet visited.

        Args:
            visits: The ids of the places visited for the present goal. The agent is at the last.

        Returns:
            (N,) booleans.
        """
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
            self._mapped.append(False)
            self._passable.append(False)

    def _build_search(self) -> OneSource:
        if self._search is None:
            ends = self.edges
            size = len(self.places)
            known = (edge for edge in self.blocked if self.index.keys() >= {*edge})
            free = ~np.isin(
                ends @ (size, 1), [self.index[a] * size + self.index[b] for a, b in known]
            )
            passable = np.array(self._passable, bool)
            self._search = OneSource(ends[free], np.array(self._lengths)[free], passable)
        return self._search
