"""Shortest paths on the topological map, with places given by their indices.

A path may begin or end at a frontier, but passes only through mapped places.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.records import Array

_NO_GAIN_M = 1e-9  # A path that is shorter by less than this differs only by rounding.


class Paths(NamedTuple):
    """The shortest paths from one place to each of the map's N places.

    Attributes:
        lengths: (N,) metres, infinite where there is no path.
        hops: (N,) the number of edges.
        previous: (N,) the index of the last place but one on each path.
    """

    lengths: Array
    hops: Array
    previous: Array


class AllPairs:
    """The shortest paths between all N places, updated in O(N²) for each observation.

    `lengths`, `hops` and `previous` are (N, N). Row i holds the `Paths` from place i.
    """

    def __init__(self, size: int) -> None:
        self.lengths: Array = np.full((size, size), np.inf)
        self.hops: Array = np.zeros((size, size), np.int16)
        self.previous: Array = np.zeros((size, size), np.int16)
        self._mapped: set[int] = set()
        np.fill_diagonal(self.lengths, 0)

    def grown(self, size: int) -> "AllPairs":
        """A copy with room for `size` places."""
        larger = AllPairs(size)
        old = slice(len(self.lengths))
        larger.lengths[old, old] = self.lengths
        larger.hops[old, old] = self.hops
        larger.previous[old, old] = self.previous
        larger._mapped = set(self._mapped)
        return larger

    def stand(self, here: int, edges: Mapping[int, float]) -> None:
        """Mark `here` as mapped, and add its `edges`: the metres to each neighbour."""
        joined = [there for there, length in edges.items() if self._join(here, there, length)]
        for there in joined:
            if there in self._mapped:
                self._shorten_through(there)
        if joined or here not in self._mapped:
            self._mapped.add(here)
            self._shorten_through(here)

    def _join(self, a: int, b: int, length: float) -> bool:
        """Add an edge, and say whether it is shorter than the path known so far."""
        if length >= self.lengths[a, b] - _NO_GAIN_M:
            return False
        self.lengths[a, b] = self.lengths[b, a] = length
        self.hops[a, b] = self.hops[b, a] = 1
        self.previous[a, b] = a
        self.previous[b, a] = b
        return True

    def _shorten_through(self, place: int) -> None:
        """Run one round of the Floyd-Warshall algorithm, with `place` as the intermediate."""
        through = self.lengths[:, place, None] + self.lengths[place]
        a, b = np.nonzero(through < self.lengths - _NO_GAIN_M)
        self.lengths[a, b] = through[a, b]
        self.hops[a, b] = self.hops[a, place] + self.hops[place, b]
        self.previous[a, b] = self.previous[place, b]


class OneSource:
    """Shortest paths from one place at a time, by Dijkstra, for maps too large for `AllPairs`.

    Args:
        ends: (E, 2) the indices of each undirected edge's places.
        lengths: (E,) the edges' lengths in metres.
        stood_on: (N,) True for a mapped place, and False for a frontier.
    """

    def __init__(self, ends: Array, lengths: Array, stood_on: Array) -> None:
        tails, self._heads = np.vstack([ends, ends[:, ::-1]]).T
        self._tails = tails
        self._mapped = stood_on
        self._lengths = np.tile(lengths, 2)
        self._graphs: dict[int, object] = {}

    def paths(self, source: int) -> Paths:
        from scipy.sparse.csgraph import dijkstra

        graph = self._graph(-1 if self._mapped[source] else source)
        lengths, previous = dijkstra(graph, indices=source, return_predecessors=True)
        return Paths(lengths, _count_hops(previous), previous)

    def _graph(self, opened: int) -> object:
        """The sparse graph in which no edge leaves a frontier, except the frontier `opened`."""
        from scipy.sparse import csr_matrix

        if opened not in self._graphs:
            kept = self._mapped[self._tails] | (self._tails == opened)
            size = len(self._mapped)
            edges = self._lengths[kept], (self._tails[kept], self._heads[kept])
            self._graphs = {opened: csr_matrix(edges, (size, size))}
        return self._graphs[opened]


def _count_hops(previous: Array) -> Array:
    """Each node's depth in the tree of predecessors, found by pointer jumping."""
    above = np.where(previous < 0, np.arange(len(previous)), previous)
    depths = (previous >= 0).astype(int)
    while (more := depths[above]).any():
        depths = depths + more
        above = above[above]
    return depths
