"""The arrays that the network reads at each step, as DUET defines them. No batch axis."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.geometry import direction
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.model.context import place_context

VIEW, WAYPOINT, BOX = 0, 1, 2
UNREACHABLE_M = 95959595.0  # GR-DUET's stand-in for infinity, which its weights were trained on.
_STOP_POSITION = (0, 1, 0, 1, 0, 0, 0)


class TextInputs(NamedTuple):
    tokens: Array  # (T,) word-piece ids, or (T, width) frozen vectors
    words: Array  # (T,) each token's number in the vocabulary, from 1, or else 0


class PanoramaInputs(NamedTuple):
    """A token for each waypoint, then those of the views, then one for each box."""

    features: Array  # (L, feature width)
    locations: Array  # (L, 7)
    kinds: Array  # (L,) VIEW, WAYPOINT or BOX


class MapInputs(NamedTuple):
    """Row 0 stands for stop. The other rows are the map's N places, or the panorama's L tokens."""

    place_steps: Array  # (1 + N,)
    place_positions: Array  # (1 + N, 7), or wider with context
    pair_lengths: Array  # (1 + N, 1 + N)
    token_positions: Array  # (1 + L, 14)
    fusion: Array  # (1 + N, 1 + L): which local scores add to each global one


def panorama_inputs(
    observation: Observation, view_features: Array, box_features: Array
) -> PanoramaInputs:
    """DUET's tokens: each waypoint's view, then each view that holds none."""
    taken = [waypoint.view for waypoint in observation.waypoints]
    free = [view for view in range(len(observation.views)) if view not in taken]
    facing = [(observation.views[i].yaw, observation.views[i].elevation) for i in free]
    return _tokens(observation, facing, view_features[taken + free], box_features)


def pooled_inputs(
    observation: Observation, view_features: Array, box_features: Array
) -> PanoramaInputs:
    """The mean of the views towards each waypoint, then the mean of all.

    One caption says little, and pooling makes 12 views look like 36.
    """
    yaws = np.array([view.yaw for view in observation.views], np.float32)
    towards = yaws[[*(waypoint.view for waypoint in observation.waypoints), 0]]
    weights = np.maximum(np.cos(towards[:, None] - yaws), 0) ** 8  # A third at 30 degrees.
    weights[-1] = 1
    means = weights / weights.sum(axis=1, keepdims=True) @ view_features
    return _tokens(observation, [(observation.yaw, observation.elevation)], means, box_features)


def map_inputs(
    topo_map: TopoMap,
    observation: Observation,
    visits: Sequence[str],
    token_count: int,
    start_yaw: float | None = None,
    rows: Array | None = None,
) -> MapInputs:
    """With the yaw at which the episode began, each place's position is followed by its context.

    `rows`, rising, are the places to show. They hold the visits and the waypoints.
    """
    rows = np.arange(len(topo_map.places)) if rows is None else rows
    visited, nearby = (
        (1 + rows.searchsorted([topo_map.index[place] for place in places])).tolist()
        for places in (visits, [waypoint.place for waypoint in observation.waypoints])
    )
    size = 1 + len(rows)

    steps = np.zeros(size, np.int64)
    steps[visited] = np.arange(1, len(visits) + 1)
    pair_lengths = np.zeros((size, size), np.float32)
    lengths = topo_map.lengths_between(rows, (observation.place, visits[0]))
    pair_lengths[1:, 1:] = np.minimum(lengths, UNREACHABLE_M)
    positions = _positions(topo_map, observation, rows)
    token_positions = np.zeros((1 + token_count, 14), np.float32)
    token_positions[:, :7] = positions[visited[0]]
    token_positions[1 : 1 + len(nearby), 7:] = positions[nearby]
    fusion = _fusion(size, 1 + token_count, nearby, visited)
    if start_yaw is not None:
        context = place_context(topo_map, visits[0], start_yaw, rows)
        positions = np.hstack([positions, np.vstack([context[visited[-1] - 1], context])])
    return MapInputs(steps, positions, pair_lengths, token_positions, fusion)


def _tokens(
    observation: Observation,
    view_directions: list[tuple[float, float]],
    seen_features: Array,
    box_features: Array,
) -> PanoramaInputs:
    """Only the boxes that `box_features` has a row for become tokens."""
    waypoints, boxes = observation.waypoints, observation.boxes[: len(box_features)]
    directions = [direction(observation.position, waypoint.position) for waypoint in waypoints]
    directions += view_directions + [(box.yaw, box.elevation) for box in boxes]
    first_box = len(seen_features)

    locations = np.ones((len(directions), 7), np.float32)
    yaws, elevations = np.array(directions).T
    locations[:, :4] = _angle_terms(yaws, elevations, observation)
    for row, box in enumerate(boxes, first_box):
        locations[row, 4:] = box.height, box.width, box.height * box.width

    width = max(seen_features.shape[1], box_features.shape[1])
    features = np.zeros((len(directions), width), np.float32)
    features[:first_box, : seen_features.shape[1]] = seen_features
    features[first_box:, : box_features.shape[1]] = box_features
    kinds = [WAYPOINT] * len(waypoints) + [VIEW] * len(view_directions) + [BOX] * len(boxes)
    return PanoramaInputs(features, locations, np.array(kinds, np.int64))


def _positions(topo_map: TopoMap, observation: Observation, rows: Array) -> Array:
    """Each place's angle terms, straight distance / 30, path length / 30 and edges / 10."""
    points, paths = topo_map.positions, topo_map.paths_from(observation.place)
    offsets = points[rows] - points[topo_map.index[observation.place]]
    across = np.hypot(offsets[:, 0], offsets[:, 1])
    # The current place has no direction. DUET gives it heading 0, which is along +y.
    yaws = np.where(across > 0, np.arctan2(offsets[:, 1], offsets[:, 0]), math.pi / 2)
    reachable = np.isfinite(paths.lengths[rows])

    positions = np.empty((1 + len(offsets), 7), np.float32)
    positions[0] = _STOP_POSITION
    positions[1:, :4] = _angle_terms(yaws, np.arctan2(offsets[:, 2], across), observation)
    positions[1:, 4] = np.hypot(across, offsets[:, 2]) / 30
    positions[1:, 5] = np.where(reachable, paths.lengths[rows], UNREACHABLE_M) / 30
    positions[1:, 6] = np.where(reachable, paths.hops[rows], 1) / 10
    return positions


def _angle_terms(yaws: Array, elevations: Array, agent: Observation) -> Array:
    """[sin h, cos h, sin e, cos e] relative to the agent. DUET's heading h grows clockwise."""
    headings, rises = agent.yaw - yaws, elevations - agent.elevation
    return np.array([np.sin(headings), np.cos(headings), np.sin(rises), np.cos(rises)]).T


def _fusion(rows: int, columns: int, nearby: list[int], visited: list[int]) -> Array:
    """Stop and each waypoint take their own local score. Any other place is reached by going
    back, so it takes the sum of the visited waypoints' scores."""
    fusion = np.zeros((rows, columns), np.float32)
    fusion[1:, [token for token, place in enumerate(nearby, 1) if place in visited]] = 1
    fusion[nearby] = 0
    fusion[[0, *nearby], np.arange(1 + len(nearby))] = 1
    return fusion
