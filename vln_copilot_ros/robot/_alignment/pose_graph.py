"""Works out where every place lies in a frame that has moved, and may have been bent.

A localiser tells only how far it moved the robot. So the map's shape is measured anew, from how the
stored scans fit each other, and is then laid so that the robot's scan is where the localiser says.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from vln_copilot_ros.core.geometry import Position, wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory._moving import Moves
from vln_copilot_ros.memory.places import KnownPlace
from vln_copilot_ros.robot._alignment.matching import Match, is_sound, widen
from vln_copilot_ros.robot._alignment.outline import Fit, Outline, refine
from vln_copilot_ros.robot.transforms import Pose

_PAIRED = 5  # Each scan is fitted to this many of the nearest.
_WALL_NOISE_M = 0.05  # The standard deviation of the position that one metre of wall gives.
_AS_STORED = np.diag(1 / np.array([0.2, 0.2, math.radians(4)]) ** 2)  # Between two neighbours.
_OUTLIER = 3.0  # A link that is this many standard deviations off counts half.
_ITERATIONS = 8
_STAYED_M = 0.25
_MAX_AIM_RAD = math.radians(4)
_LEVER_M = 4.0  # An anchor this far off tells the yaw as well as the localiser does.


class _Link(NamedTuple):
    """Says that the point `seen` of node `a` is the point `lies` of node `b`, turned by its yaw."""

    a: int
    b: int
    seen: Array
    lies: Pose
    information: Array


def plan_moves(
    match: Match,
    places: Sequence[KnownPlace],
    outlines: Mapping[str, Outline],
    anchors: Mapping[str, Position],
) -> Moves:
    """Returns the moves of the mapped `places` after which the robot's scan has the pose it claims.

    Args:
        match: Of the robot's scan.
        places: Those that are mapped. A frontier follows its neighbour.
        outlines: The stored scans, by place. A place without one follows its neighbours.
        anchors: Where some places once lay in the localiser's frame, and may still lie.
    """
    rows = {place.id: row for row, place in enumerate(places)}
    nodes = {outline: rows[place] for place, outline in outlines.items()}
    points = np.array([*(place.position[:2] for place in places), match.pose.xy])
    links = [*_link_neighbours(places, rows), *_link_scans(nodes)]
    for fit in [fit for fit in match.fits if is_sound(fit)] or match.fits[:1]:
        lies = fit.pose._replace(yaw=wrap(fit.pose.yaw - match.pose.yaw))
        information = fit.information / _WALL_NOISE_M**2 + _AS_STORED
        links.append(_Link(len(places), nodes[fit.stored], match.pose.xy, lies, information))
    poses = _relax(points, links)
    robot = Pose(*poses[-1]).compose(Pose(0, 0, match.pose.yaw))
    claimed = match.fits[0].scan.pose
    held = [place for place in anchors if place in rows]
    turn_rad = _aim(
        robot.inverse().apply(poses[[rows[place] for place in held], :2]),
        np.reshape([anchors[place][:2] for place in held], (-1, 2)) - claimed.xy,
    )
    new_from_shape = claimed._replace(yaw=turn_rad).compose(robot.inverse())
    moved = (new_from_shape.compose(Pose(*pose)) for pose in poses[:-1].tolist())
    return {
        place.id: ((x, y, place.position[2]), wrap(yaw))
        for place, (x, y, yaw) in zip(places, moved, strict=True)
    }


def _link_neighbours(places: Sequence[KnownPlace], rows: Mapping[str, int]) -> Iterator[_Link]:
    for a, place in enumerate(places):
        x, y, _ = place.position
        for b in (rows[other] for other in place.neighbours if other in rows):
            yield _Link(a, b, np.array([x, y]), Pose(x, y, 0.0), _AS_STORED)


def _link_scans(nodes: Mapping[Outline, int]) -> Iterator[_Link]:
    outlines = list(nodes)
    centres = np.array([outline.centre for outline in outlines])
    _, nearest = KDTree(centres).query(centres, range(1, min(_PAIRED + 1, len(centres)) + 1))
    for a, b in sorted({(max(a, b), min(a, b)) for a, row in enumerate(nearest) for b in row}):
        scan, stored = outlines[a], outlines[b]
        if a == b or Fit(scan, stored, scan.pose).evidence.compared_m < 1:
            continue
        if is_sound(fit := widen(refine(scan, stored, scan.pose))):
            information = fit.information / _WALL_NOISE_M**2
            yield _Link(nodes[scan], nodes[stored], scan.centre, fit.pose, information)


def _relax(points: Array, links: Sequence[_Link]) -> Array:
    """Returns the nodes' x, y and turn that best satisfy the links, (n, 3), by Gauss-Newton.

    The first iterations trust every link, since those that close a loop begin far from satisfied.
    """
    a, b, seen, lies, information = map(np.array, zip(*links, strict=True))
    poses = np.column_stack([points, np.zeros(len(points))])
    columns = (3 * np.column_stack([a, b])[..., None] + np.arange(3)).reshape(-1, 6)
    indices = np.repeat(columns, 6, axis=1).ravel(), np.tile(columns, 6).ravel()
    for iteration in range(_ITERATIONS):
        at_a, by_a = _carry(poses[a], seen - points[a])
        at_b, by_b = _carry(poses[b], lies[:, :2] - points[b])
        errors = (at_a - at_b - lies * (0, 0, 1))[..., None]
        squared = errors.transpose(0, 2, 1) @ information @ errors
        weights = information / (1 + (iteration > 1) * squared / _OUTLIER**2)
        jacobians = np.concatenate([by_a, -by_b], axis=2)
        weighted = jacobians.transpose(0, 2, 1) @ weights
        shape = poses.size, poses.size
        normal = sparse.csc_matrix(((weighted @ jacobians).ravel(), indices), shape)
        gradient = np.bincount(columns.ravel(), (weighted @ errors).ravel(), poses.size)
        # The links fix only the shape. A little damping keeps the whole from floating away.
        poses -= spsolve(normal + 1e-4 * sparse.identity(poses.size), gradient).reshape(-1, 3)
    return poses


def _carry(poses: Array, offsets: Array) -> tuple[Array, Array]:
    """Returns the poses of points fixed to nodes, (n, 3), and their Jacobians, (n, 3, 3)."""
    arms = offsets @ (1, 1j) * np.exp(1j * poses[:, 2])
    jacobians = np.tile(np.eye(3), (len(poses), 1, 1))
    jacobians[:, 0, 2], jacobians[:, 1, 2] = -arms.imag, arms.real
    return poses + np.column_stack([arms.real, arms.imag, np.zeros(len(poses))]), jacobians


def _aim(arms: Array, anchors: Array) -> float:
    """Returns the small turn about the robot that brings places, at `arms` from it, onto anchors.

    The localiser's yaw is a degree or two off, which is much at the far end of a building. An
    anchor that no such turn reaches has moved with the frame, and is passed over.
    """
    before, after = arms @ (1, 1j), anchors @ (1, 1j)
    has_stayed = np.abs(np.abs(after) - np.abs(before)) < _STAYED_M + 0.02 * np.abs(before)
    has_stayed &= np.abs(np.angle(after * before.conj())) < _MAX_AIM_RAD
    return float(np.angle(np.vdot(before[has_stayed], after[has_stayed]) + _LEVER_M**2))
