"""Builds the arrays that the route planner reads: how each place is reached from the start.

The shortest routes from the start form a tree. A place's ancestors are the places on its route,
and its parent is the last of those. In shapes, B is the batch, M the map's places, N those of them
that the network sees, and D the ancestors that are kept.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.model.config import FLOORS
from vln_copilot_ros.policy.model.context import FLOOR_HEIGHT_M, floor_fractions

MAX_ANCESTORS = 32
EXIT_COLUMNS = 8  # The first columns of the geometry, which are unknown at a frontier.
_HARMONICS = np.arange(EXIT_COLUMNS // 2)
_HOP_BINS = 12
_LENGTHS_M = np.array([0, 2, 4, 6, 8, 11, 15, 20, 30])  # The centres of the route's length bins.
GEOMETRY_WIDTH = EXIT_COLUMNS + 12 + 9 + len(_LENGTHS_M) + _HOP_BINS + FLOORS
_SURROUNDINGS_M = 2.5  # A place counts 1/e as much in the surroundings of one so far away.


class RouteTrees(NamedTuple):
    """The shortest routes from each of B starts to each of M places.

    The start, and a place that cannot be reached, is its own parent.
    """

    parents: Array  # (B, M)
    lengths: Array  # (B, M) in metres, and finite
    hops: Array  # (B, M)


class Viewpoint(NamedTuple):
    """Where each of B episodes began, and what it knows of the building. Each field is (B,)."""

    start: Array
    yaw: Array  # At the start, in radians.
    lowest: Array  # The height in metres of the lowest known place.
    highest: Array
    mapped: Array  # How many places are mapped.


class RouteInputs(NamedTuple):
    """The routes of one step. Integers count the N places from 0.

    Attributes:
        geometry: Each place's `route_geometry`.
        gaps: The metres back along the route of row i to its ancestor j, or to itself. It is -1
            where j is neither.
        parents: Each place's parent, or the place itself if the network sees none.
        surroundings: The weight of place j in the surroundings of place i. Rows sum to 1.
        states: 0 for a frontier, 1 for a mapped place, and 2 where the agent stands.
    """

    geometry: Array  # (N, GEOMETRY_WIDTH)
    gaps: Array  # (N, N)
    parents: Array  # (N,)
    surroundings: Array  # (N, N)
    states: Array  # (N,)


def route_inputs(
    topo_map: TopoMap, visits: Sequence[str], start_yaw: float, rows: Array | None = None
) -> RouteInputs:
    """Compute the routes of one step. The arguments are those of `map_inputs`.

    If the way back to the start has been blocked, routes begin at the first visit on this side.
    """
    rows = np.arange(len(topo_map.places)) if rows is None else rows
    start = next(place for place in visits if topo_map.joins(visits[-1], place))
    trees = _find_tree(topo_map, start)
    points = topo_map.positions
    mapped = topo_map.stood_on
    facts = topo_map.index[start], start_yaw, points[:, 2].min(), points[:, 2].max(), mapped.sum()
    viewpoint = Viewpoint(*(np.array([fact]) for fact in facts))
    exits = exit_harmonics(points, topo_map.edges)
    (geometry,) = route_geometry(points, exits, trees, rows[None], viewpoint)
    (gaps,), (parents,) = route_gaps(trees, rows[None])
    lengths = topo_map.lengths_between(rows, (visits[-1], start))
    surroundings = surrounding_weights(lengths, mapped[rows] | np.eye(len(rows), dtype=bool))
    states = mapped[rows].astype(np.int64) + (rows == topo_map.index[visits[-1]])
    return RouteInputs(geometry, gaps, parents, surroundings, states)


def exit_harmonics(points: Array, edges: Array) -> Array:
    """Describe the ways out of each place by the sums of exp(i k yaw), for k from 0 to 3, (M, 4).

    They tell a dead end from a corridor, and a corridor from a junction.
    """
    sources, targets = np.concatenate([edges, edges[:, ::-1]]).T
    offsets = points[targets] - points[sources]
    waves = np.exp(1j * np.arctan2(offsets[:, 1], offsets[:, 0])[:, None] * _HARMONICS)
    sums = [
        np.bincount(sources, wave.real, len(points))
        + 1j * np.bincount(sources, wave.imag, len(points))
        for wave in waves.T
    ]
    return np.stack(sums, axis=1)


def route_geometry(
    points: Array, exits: Array, trees: RouteTrees, rows: Array, viewpoint: Viewpoint
) -> Array:
    """Describe the last edge of each route and where it ends, (B, N, GEOMETRY_WIDTH).

    The groups of columns, each after its width:
        8: the place's `exit_harmonics`, turned to the direction of arrival
        12: the cosines, then the sines, of the turn into the last edge and of twice that, of the
            turn over the last two edges, of that edge's yaw and the place's bearing against the
            start's yaw, and of that edge's yaw against the bearing
        9: the edge's length, its rise and the size of that, the straight distance from the start
            and its share of the route's length, the height above the start (twice) and below the
            highest place, and the logarithm of the map's size
        9: the route's length, in overlapping bins
        12: the number of its edges, one-hot, with 11 for more
        4: the place's `floor_fractions`, counted from the lowest place

    Args:
        points: The places' positions, (M, 3).
        exits: Their `exit_harmonics`.
        trees: The routes.
        rows: The places to describe, (B, N).
        viewpoint: Each episode's start.
    """
    start, start_yaw, lowest, highest, mapped = (field[:, None] for field in viewpoint)
    parents = np.take_along_axis(trees.parents, rows, 1)
    grandparents = np.take_along_axis(trees.parents, parents, 1)
    lengths = np.take_along_axis(trees.lengths, rows, 1)
    hops = np.take_along_axis(trees.hops, rows, 1)

    def yaw(sources: Array, targets: Array) -> Array:
        x, y, _ = np.moveaxis(points[targets] - points[sources], -1, 0)
        return np.where(sources == targets, start_yaw, np.arctan2(y, x))

    heading = yaw(parents, rows)
    turn = heading - yaw(grandparents, parents)
    bend = heading - yaw(np.take_along_axis(trees.parents, grandparents, 1), grandparents)
    bearing = yaw(start, rows)
    angles = np.stack(
        [turn, 2 * turn, bend, heading - start_yaw, bearing - start_yaw, heading - bearing], -1
    )
    ways_out = exits[rows] * np.exp(-1j * heading[..., None] * _HARMONICS) / 3

    edge = points[rows] - points[parents]
    straight = np.linalg.norm(points[rows] - points[start], axis=-1)
    height = points[rows, 2]
    rise = np.tanh(2 * edge[..., 2])
    sizes = (
        np.minimum(np.linalg.norm(edge, axis=-1) / 2, 3) - 1,
        2 * rise,
        2 * np.abs(rise),
        np.minimum(straight / 8, 3) - 1,
        3 * ((straight + 0.1) / (lengths + 0.1) - 0.8),
        np.tanh(height - points[start, 2]),
        (height - points[start, 2]) / FLOOR_HEIGHT_M,
        np.maximum(highest - height, 0) / FLOOR_HEIGHT_M,
        np.broadcast_to(np.log(np.minimum(mapped, 200)) / 2 - 1, rows.shape),
    )
    length_bin = np.interp(lengths, _LENGTHS_M, np.arange(len(_LENGTHS_M)))
    storeys = np.maximum(height - lowest, 0) / FLOOR_HEIGHT_M
    groups = (
        ways_out.real,
        ways_out.imag,
        np.cos(angles),
        np.sin(angles),
        np.stack(sizes, -1),
        np.maximum(1 - np.abs(length_bin[..., None] - np.arange(len(_LENGTHS_M))), 0),
        np.eye(_HOP_BINS)[np.minimum(hops, _HOP_BINS - 1)],
        floor_fractions(storeys.ravel()).reshape(*rows.shape, FLOORS),
    )
    return np.concatenate(groups, axis=-1, dtype=np.float32)


def ancestors_of(trees: RouteTrees, rows: Array) -> Array:
    """Return each place of `rows` (B, N), then its parent, and so on, (B, N, D).

    A short route repeats the start.
    """
    chain = [rows]
    for _ in range(min(int(trees.hops.max()), MAX_ANCESTORS) or 1):
        chain.append(np.take_along_axis(trees.parents, chain[-1], 1))
    return np.stack(chain, axis=-1)


def route_gaps(trees: RouteTrees, rows: Array) -> tuple[Array, Array]:
    """Return the `gaps` (B, N, N) and the `parents` (B, N) of `RouteInputs`."""
    batch, count = rows.shape
    slots = np.full(trees.parents.shape, count)  # A spare column takes the places not in `rows`.
    np.put_along_axis(slots, rows, np.arange(count), 1)
    chains = slots[np.arange(batch)[:, None, None], ancestors_of(trees, rows)]
    on_route = np.zeros((batch, count, count + 1), bool)
    np.put_along_axis(on_route, chains, True, 2)
    lengths = np.take_along_axis(trees.lengths, rows, 1).astype(np.float32)
    gaps = np.where(on_route[..., :count], lengths[..., None] - lengths[:, None], np.float32(-1))
    return gaps, np.where(chains[..., 1] < count, chains[..., 1], np.arange(count))


def surrounding_weights(lengths: Array, known: Array) -> Array:
    """Weigh the `known` places by their path `lengths`, so that the last axis sums to 1."""
    weights = np.exp(np.minimum(lengths, 99).astype(np.float32) / -_SURROUNDINGS_M)
    weights *= known & (lengths < 3 * _SURROUNDINGS_M)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _find_tree(topo_map: TopoMap, start: str) -> RouteTrees:
    paths = topo_map.paths_from(start)
    leads = np.isfinite(paths.lengths)
    leads[topo_map.index[start]] = False
    parents = np.where(leads, paths.previous, np.arange(len(leads)))
    lengths, hops = (np.where(leads, values, 0)[None] for values in (paths.lengths, paths.hops))
    return RouteTrees(parents[None], lengths, hops)
