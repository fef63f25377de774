"""Builds the arrays that the network reads at each step, as DUET defines them.

They have no batch axis. T counts text tokens, L panorama tokens and N places. A direction is
written [sin h, cos h, sin e, cos e], with heading h and elevation e relative to the agent's. DUET's
heading grows clockwise, unlike ROS's yaw.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.geometry import direction
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.model.context import place_context

# The kinds of panorama token, numbered as DUET's navigation types are.
VIEW = 0
WAYPOINT = 1
BOX = 2
UNREACHABLE_M = 95959595.0  # GR-DUET's stand-in for infinity, which its weights were trained on.
_STOP_POSITION = (0, 1, 0, 1, 0, 0, 0)  # Both angles and all distances are zero.


class TextInputs(NamedTuple):
    """An instruction, as the text encoder takes it."""

    tokens: Array  # (T,) word-piece ids, or (T, width) frozen vectors
    words: Array  # (T,) each token's number in the vocabulary, from 1, or else 0


class PanoramaInputs(NamedTuple):
    """A panorama's tokens: one for each waypoint, then the views, then one for each box.

    A location is the token's direction, then its height, width and area as fractions of the image.
    Those three are 1 for all but boxes.
    """

    features: Array  # (L, feature width)
    locations: Array  # (L, 7)
    kinds: Array  # (L,) VIEW, WAYPOINT or BOX


class MapInputs(NamedTuple):
    """The geometry of one step. Row 0 stands for stop, and the others for places or tokens.

    Attributes:
        place_steps: The step, from 1, of each place's last visit in this episode, or else 0.
        place_positions: Each place's direction, straight distance / 30 m, path length / 30 m and
            edges on that path / 10, all from the agent. As in GR-DUET, an unreachable place is
            UNREACHABLE_M and one edge away.
        pair_lengths: The length in metres of the shortest known path between each two places, and 0
            for a pair with stop.
        token_positions: The position of the episode's start, then that of the token's waypoint, or
            zeros if it has none.
        fusion: 1 where a token's fine-scale score is added to a place's coarse-scale score.
    """

    place_steps: Array  # (1 + N,)
    place_positions: Array  # (1 + N, 7), or wider with context
    pair_lengths: Array  # (1 + N, 1 + N)
    token_positions: Array  # (1 + L, 14)
    fusion: Array  # (1 + N, 1 + L)


def panorama_inputs(
    observation: Observation, view_features: Array, box_features: Array
) -> PanoramaInputs:
    """Make DUET's tokens: each waypoint's view, each view with no waypoint, and each box."""
    taken = [waypoint.view for waypoint in observation.waypoints]
    free = [view for view in range(len(observation.views)) if view not in taken]
    facing = [(observation.views[i].yaw, observation.views[i].elevation) for i in free]
    return _make_tokens(observation, facing, view_features[taken + free], box_features)


def pooled_inputs(
    observation: Observation, view_features: Array, box_features: Array
) -> PanoramaInputs:
    """Make a caption policy's tokens: a mean towards each waypoint, the mean of all, and boxes.

    Towards a waypoint, a view's weight is max(cos(yaw difference), 0) ** 8. One caption says
    little, and pooling makes 12 views look like 36.
    """
    yaws = np.array([view.yaw for view in observation.views], np.float32)
    towards = yaws[[*(waypoint.view for waypoint in observation.waypoints), 0]]
    weights = facing_weights(towards, yaws)
    weights[-1] = 1
    means = weights / weights.sum(axis=1, keepdims=True) @ view_features
    return _make_tokens(
        observation, [(observation.yaw, observation.elevation)], means, box_features
    )


def facing_weights(towards: Array, yaws: Array) -> Array:
    """Weigh views at `yaws` (V,) for each direction of `towards` (n,), in radians, (n, V)."""
    return np.asarray(np.maximum(np.cos(towards[:, None] - yaws), 0) ** 8)  # A third at 30 degrees.


def map_inputs(
    topo_map: TopoMap,
    observation: Observation,
    visits: Sequence[str],
    token_count: int,
    start_yaw: float | None = None,
    rows: Array | None = None,
) -> MapInputs:
    """Compute the geometry of one step.

    Args:
        topo_map: The map, which already holds `observation`.
        observation: What the agent sees where it stands.
        visits: The places observed in this episode, in order.
        token_count: L, the number of tokens in the current panorama.
        start_yaw: The yaw at the episode's start, in radians in the map's frame. If given, each
            position is followed by its `place_context`.
        rows: The ascending indices of the places to include, or None for all. They must include the
            visits and the waypoints.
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
    positions = _make_positions(topo_map, observation, rows)
    token_positions = np.zeros((1 + token_count, 14), np.float32)
    token_positions[:, :7] = positions[visited[0]]
    token_positions[1 : 1 + len(nearby), 7:] = positions[nearby]
    fusion = _make_fusion_matrix(size, 1 + token_count, nearby, visited)
    if start_yaw is not None:
        context = place_context(topo_map, visits[0], start_yaw, rows)
        positions = np.hstack([positions, np.vstack([context[visited[-1] - 1], context])])
    return MapInputs(
        place_steps=steps,
        place_positions=positions,
        pair_lengths=pair_lengths,
        token_positions=token_positions,
        fusion=fusion,
    )


def _make_tokens(
    observation: Observation,
    view_directions: list[tuple[float, float]],
    view_features: Array,
    box_features: Array,
) -> PanoramaInputs:
    """Only the boxes that `box_features` has a row for become tokens."""
    waypoints = observation.waypoints
    boxes = observation.boxes[: len(box_features)]
    directions = [direction(observation.position, waypoint.position) for waypoint in waypoints]
    directions += view_directions + [(box.yaw, box.elevation) for box in boxes]
    first_box = len(view_features)

    locations = np.ones((len(directions), 7), np.float32)
    yaws, elevations = np.array(directions).T
    locations[:, :4] = _encode_angles(yaws, elevations, observation)
    for row, box in enumerate(boxes, first_box):
        locations[row, 4:] = box.height, box.width, box.height * box.width

    width = max(view_features.shape[1], box_features.shape[1])
    features = np.zeros((len(directions), width), np.float32)
    features[:first_box, : view_features.shape[1]] = view_features
    features[first_box:, : box_features.shape[1]] = box_features
    kinds = [WAYPOINT] * len(waypoints) + [VIEW] * len(view_directions) + [BOX] * len(boxes)
    return PanoramaInputs(features, locations, np.array(kinds, np.int64))


def _make_positions(topo_map: TopoMap, observation: Observation, rows: Array) -> Array:
    """Return stop's position and each place's, (1 + N, 7), as `MapInputs` describes."""
    points = topo_map.positions
    paths = topo_map.paths_from(observation.place)
    offsets = points[rows] - points[topo_map.index[observation.place]]
    across = np.hypot(offsets[:, 0], offsets[:, 1])
    # The current place has no direction. DUET gives it heading 0, which is along +y.
    yaws = np.where(across > 0, np.arctan2(offsets[:, 1], offsets[:, 0]), math.pi / 2)
    reachable = np.isfinite(paths.lengths[rows])

    positions = np.empty((1 + len(offsets), 7), np.float32)
    positions[0] = _STOP_POSITION
    positions[1:, :4] = _encode_angles(yaws, np.arctan2(offsets[:, 2], across), observation)
    positions[1:, 4] = np.hypot(across, offsets[:, 2]) / 30
    positions[1:, 5] = np.where(reachable, paths.lengths[rows], UNREACHABLE_M) / 30
    positions[1:, 6] = np.where(reachable, paths.hops[rows], 1) / 10
    return positions


def _encode_angles(yaws: Array, elevations: Array, agent: Observation) -> Array:
    """Return [sin h, cos h, sin e, cos e] relative to the agent, (n, 4)."""
    headings = agent.yaw - yaws
    pitches = elevations - agent.elevation
    return np.array([np.sin(headings), np.cos(headings), np.sin(pitches), np.cos(pitches)]).T


def _make_fusion_matrix(rows: int, columns: int, nearby: list[int], visited: list[int]) -> Array:
    """Return the matrix that carries fine-scale scores over to the map's places.

    Stop and each waypoint take their own score. Any other place is reached by backtracking, so it
    takes the sum of the visited waypoints' scores.
    """
    fusion = np.zeros((rows, columns), np.float32)
    fusion[1:, [token for token, place in enumerate(nearby, 1) if place in visited]] = 1
    fusion[nearby] = 0
    fusion[[0, *nearby], np.arange(1 + len(nearby))] = 1
    return fusion
