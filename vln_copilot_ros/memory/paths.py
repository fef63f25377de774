"""Shortest paths that lead only through places that have been stood on. Places are numbers here."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.records import Array

_NO_GAIN_M = 1e-9


class Paths(NamedTuple):
    """From one place to each: metres (infinite with no path), edges, and the place before."""

    lengths: Array
    hops: Array
    previous: Array


class AllPairs:
    """Paths between all places, which each stand on a place improves at a cost of N x N."""

    def __init__(self, size: int) -> None:
        self.lengths: Array = np.full((size, size), np.inf)
        self.hops: Array = np.zeros((size, size), np.int16)
        self.previous: Array = np.zeros((size, size), np.int16)
        self._stood_on: set[int] = set()
        np.fill_diagonal(self.lengths, 0)

    def grown(self, size: int) -> "AllPairs":
        """A copy, with room for this many places."""
        twin, old = AllPairs(size), slice(len(self.lengths))
        twin.lengths[old, old], twin.hops[old, old] = self.lengths, self.hops
        twin.previous[old, old], twin._stood_on = self.previous, set(self._stood_on)
        return twin

    def stand(self, here: int, edges: Mapping[int, float]) -> None:
        joined = [there for there, length in edges.items() if self._join(here, there, length)]
        for there in joined:
            if there in self._stood_on:
                self._shorten_through(there)
        if joined or here not in self._stood_on:
            self._stood_on.add(here)
            self._shorten_through(here)

    def _join(self, a: int, b: int, length: float) -> bool:
        """Add an edge, and say whether it is shorter than the path known so far."""
        if length >= self.lengths[a, b] - _NO_GAIN_M:
            return False
        self.lengths[a, b] = self.lengths[b, a] = length
        self.hops[a, b] = self.hops[b, a] = 1
        self.previous[a, b], self.previous[b, a] = a, b
        return True

    def _shorten_through(self, place: int) -> None:
        """One round of Floyd and Warshall's algorithm."""
        through = self.lengths[:, place, None] + self.lengths[place]
        a, b = np.nonzero(through < self.lengths - _NO_GAIN_M)
        self.lengths[a, b] = through[a, b]
        self.hops[a, b] = self.hops[a, place] + self.hops[place, b]
        self.previous[a, b] = self.previous[place, b]


class OneSource:
    """Dijkstra's algorithm, for maps on which N x N is too much."""

    def __init__(self, ends: Array, lengths: Array, stood_on: Array) -> None:
        """`ends` (E, 2) and `lengths` (E,) are those of the edges."""
        tails, self._heads = np.vstack([ends, ends[:, ::-1]]).T
        self._tails, self._stood_on = tails, stood_on
        self._lengths = np.tile(lengths, 2)
        self._graphs: dict[int, object] = {}

    def paths(self, source: int) -> Paths:
        from scipy.sparse.csgraph import dijkstra

        graph = self._graph(-1 if self._stood_on[source] else source)
        lengths, previous = dijkstra(graph, indices=source, return_predecessors=True)
        return Paths(lengths, _depths(previous), previous)

    def _graph(self, opened: int) -> object:
        """No edge leaves a place that was never stood on, except `opened`."""
        from scipy.sparse import csr_matrix

        if opened not in self._graphs:
            kept, size = self._stood_on[self._tails] | (self._tails == opened), len(self._stood_on)
            edges = self._lengths[kept], (self._tails[kept], self._heads[kept])
            self._graphs = {opened: csr_matrix(edges, (size, size))}
        return self._graphs[opened]


def _depths(previous: Array) -> Array:
    """In a tree, by pointer jumping."""
    above = np.where(previous < 0, np.arange(len(previous)), previous)
    depths = (previous >= 0).astype(int)
    while (more := depths[above]).any():
        depths, above = depths + more, above[above]
    return depths
