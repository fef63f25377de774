"""Draws the tree of routes from each episode's start, on which a route planner is pretrained.

A place attends only to its own route, so a tree can be pruned without changing any score that is
left. Shapes are named as in `_route_inputs`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.scores.metrics import RADIUS_M
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.learning.training.recipe import RouteTraining
from vln_copilot_ros.policy.model._route_inputs import (
    RouteTrees,
    Viewpoint,
    ancestors_of,
    exit_harmonics,
    route_gaps,
    route_geometry,
    surrounding_weights,
)
from vln_copilot_ros.worlds.matterport.building import VIEW_SPACING, Building

# Routes that are shortest by these powers of the edges' lengths take fewer or more places than the
# true ones, as a robot's do.
_DETOUR_POWERS = (0.7, 1.5, 2.5)
_SAME_GOAL_M = 6.0  # A goal is worth heading for if at most this much further than the nearest.
_NEAR_MISS = 0.2  # The worth of a stop within R2R's radius, or of going on to a second goal.
_MAX_WEIGHT = 12.0  # The most pruned places that one kept place stands for.


class PrunedTrees(NamedTuple):
    """N places for each of B episodes. The start is first, and a parent precedes its children.

    Attributes:
        rows: The places' numbers in the building.
        geometry: As in `RouteInputs`, like `gaps` and `parents`.
        surroundings: As there, but over all of the building's places.
        weights: One over the chance that pruning kept the place. 0 marks padding.
        mapped: Whether the episode starts with the place on its map.
        successes: Whether a stop there is a success.
        stop_worths: From 0 to 1, how right it is to choose the place as the end.
        onward_worths: The same for choosing it as a frontier.
    """

    rows: Array  # (B, N)
    geometry: Array  # (B, N, GEOMETRY_WIDTH)
    gaps: Array  # (B, N, N)
    parents: Array  # (B, N)
    surroundings: Array  # (B, N, M)
    weights: Array  # (B, N), like all below
    mapped: Array
    successes: Array
    stop_worths: Array
    onward_worths: Array


class BuildingRoutes:
    """The routes between all places of one building.

    Attributes:
        index: Each place's number.
        points: Their positions, (M, 3).
    """

    def __init__(self, building: Building) -> None:
        self.index = {place: row for row, place in enumerate(building.positions)}
        self.points = np.array([*building.positions.values()])
        ends = [(self.index[a], self.index[b]) for a, b in building.graph.edges]
        edges = np.array(ends, int).reshape(-1, 2)
        self._exits = exit_harmonics(self.points, edges)
        lengths = np.linalg.norm(np.subtract(*self.points[edges.T]), axis=1)
        graph = csr_matrix((lengths, tuple(edges.T)), (len(self.points),) * 2)
        self._distances = dijkstra(graph, directed=False).astype(np.float32)
        forests = [self._find_trees(graph.power(power)) for power in (1, *_DETOUR_POWERS)]
        self._trees = RouteTrees(*map(np.array, zip(*forests, strict=True)))

    def draw(
        self,
        episodes: Sequence[Episode],
        mirror: bool,
        settings: RouteTraining,
        rng: np.random.Generator,
    ) -> PrunedTrees:
        """Draw each episode's routes, what it knows of the building, and the places to keep."""
        count = len(episodes)
        starts = np.array([self.index[episode.path[0]] for episode in episodes])
        detours = rng.integers(1, 1 + len(_DETOUR_POWERS), count)
        detours *= rng.random(count) < settings.detour_share
        trees = RouteTrees(*(field[detours, starts] for field in self._trees))
        reachable = np.isfinite(self._distances[starts])
        chains = ancestors_of(trees, np.broadcast_to(np.arange(len(self.points)), reachable.shape))
        successes, stop_worths, onward_worths = self._judge(episodes, trees, chains, reachable)

        fresh = rng.random(count) < settings.fresh_share
        rows, weights = _prune(trees, chains, reachable, stop_worths, fresh, settings.places, rng)
        known, mapped = self._draw_maps(starts, chains, fresh, rng)
        visible = np.repeat(known[:, None], rows.shape[1], axis=1)
        np.put_along_axis(visible, chains[np.arange(count)[:, None], rows], True, 2)
        kept = (
            np.take_along_axis(x, rows, 1) for x in (mapped, successes, stop_worths, onward_worths)
        )
        # Exact heights and distances would tell the network which building it is in.
        points = self.points + rng.normal(0, settings.position_noise_m, self.points.shape)
        points[:, 2] *= 1 + rng.normal(0, settings.position_noise_m / 2)
        return PrunedTrees(
            rows,
            self._describe(episodes, trees, rows, known, points, mirror),
            *route_gaps(trees, rows),
            surrounding_weights(self._distances[rows], visible),
            weights,
            *kept,
        )

    def _find_trees(self, graph: csr_matrix) -> RouteTrees:
        places = np.arange(len(self.points))
        previous = dijkstra(graph, directed=False, return_predecessors=True)[1]
        parents = np.where(previous < 0, places, previous)
        lengths = np.linalg.norm(self.points[parents] - self.points, axis=-1).astype(np.float32)
        hops = (previous >= 0).astype(np.int16)
        above = parents
        for _ in range(len(places).bit_length()):  # Each round doubles the edges summed.
            lengths = lengths + np.take_along_axis(lengths, above, 1)
            hops = hops + np.take_along_axis(hops, above, 1)
            above = np.take_along_axis(above, above, 1)
        return RouteTrees(parents, lengths, hops)

    def _judge(
        self, episodes: Sequence[Episode], trees: RouteTrees, chains: Array, reachable: Array
    ) -> tuple[Array, Array, Array]:
        """Return the last three fields of `PrunedTrees`, for all M places."""
        goals = np.zeros(reachable.shape, bool)
        successes = goals.copy()
        for row, episode in enumerate(episodes):
            own = [self.index[goal] for goal in episode.goals or ()]
            goals[row, own] = successes[row, own] = True
            if episode.target is None and len(episode.path) > 3:  # A route, judged as R2R's are.
                successes[row] = self._distances[own].min(axis=0) < RADIUS_M
        goals &= reachable
        lengths = np.where(goals, trees.lengths, np.inf)
        near = goals & (lengths <= lengths.min(axis=1, keepdims=True) + _SAME_GOAL_M)
        leads = _sum_subtrees(chains, near) > 0
        passed = goals[np.arange(len(goals))[:, None, None], chains[..., 1:]].any(axis=-1)
        stop_worths = np.where(near, 1, np.where(goals, 0.7, _NEAR_MISS * successes))
        return successes, stop_worths, leads * np.where(passed, _NEAR_MISS, 1)

    def _draw_maps(
        self, starts: Array, chains: Array, fresh: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Return the places that each episode knows of, and those that it starts with mapped.

        A fresh episode has only its start mapped, but knows a few metres around it, as it would
        some steps later. A retained one has the routes to a random share of the places.
        """
        shape = chains.shape[:2]
        shares = np.minimum(rng.uniform(0, 1.2, (len(starts), 1)) ** 3, 1) * ~fresh[:, None]
        mapped = _sum_subtrees(chains, rng.random(shape) < shares) > 0
        mapped[np.arange(len(starts)), starts] = True
        around = self._distances[starts] <= rng.uniform(0, 8, (len(starts), 1))
        return mapped | (around & (rng.random(shape) < 0.6)), mapped

    def _describe(
        self,
        episodes: Sequence[Episode],
        trees: RouteTrees,
        rows: Array,
        known: Array,
        points: Array,
        mirror: bool,
    ) -> Array:
        headings = np.round([episode.heading / VIEW_SPACING for episode in episodes])
        sign = -1 if mirror else 1
        heights = np.broadcast_to(points[:, 2], known.shape)
        viewpoint = Viewpoint(
            start=rows[:, 0],
            yaw=sign * (math.pi / 2 - VIEW_SPACING * headings),
            lowest=heights.min(axis=1, where=known, initial=np.inf),
            highest=heights.max(axis=1, where=known, initial=-np.inf),
            mapped=known.sum(axis=1),
        )
        exits = self._exits.conj() if mirror else self._exits
        return route_geometry(points * (1, sign, 1), exits, trees, rows, viewpoint)


def _prune(
    trees: RouteTrees,
    chains: Array,
    reachable: Array,
    stop_worths: Array,
    fresh: Array,
    size: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Keep the routes to one goal and to random places. Return the `rows` and their `weights`.

    Each place draws an exponential waiting time, and the first routes to be drawn are kept. The
    rate is highest for the turnings off the right route, and falls beyond the goal's distance.
    """
    episodes = np.arange(len(chains))
    goal = (stop_worths + 0.1 * rng.random(stop_worths.shape)).argmax(axis=1)
    on_route = np.zeros(reachable.shape, bool)
    np.put_along_axis(on_route, chains[episodes, goal], True, 1)
    beyond = np.maximum(trees.lengths - trees.lengths[episodes, goal, None] - 4, 0)
    rates = 1 / (1 + (beyond / np.where(fresh, 2, 10)[:, None]) ** 2)
    turnings = np.take_along_axis(on_route, trees.parents, 1)
    rates = np.where(turnings, np.where(fresh, 20, 3)[:, None], rates) * reachable + 1e-9
    rates[episodes, goal] = 1e9
    waits = rng.exponential(1 / rates)
    first = np.full(waits.size, np.inf)
    np.minimum.at(first, _flatten(chains).ravel(), np.repeat(waits.ravel(), chains.shape[2]))
    first = first.reshape(waits.shape)
    order = np.lexsort((trees.hops, first), axis=1)
    rows = order[:, :size]
    cutoff = first[episodes, order[:, size], None] if order.shape[1] > size else 1e6
    chances = -np.expm1(-cutoff * np.take_along_axis(_sum_subtrees(chains, rates), rows, 1))
    weights = np.take_along_axis(reachable, rows, 1) / np.maximum(chances, 1 / _MAX_WEIGHT)
    return rows, weights


def _sum_subtrees(chains: Array, values: Array) -> Array:
    """Sum `values` (B, M) over each place and all whose routes pass it. The start's is too high."""
    weights = np.repeat(values.ravel().astype(float), chains.shape[2])
    return np.bincount(_flatten(chains).ravel(), weights, values.size).reshape(values.shape)


def _flatten(chains: Array) -> Array:
    """Number the places of all episodes in one sequence."""
    return np.asarray(chains + chains.shape[1] * np.arange(len(chains))[:, None, None])
