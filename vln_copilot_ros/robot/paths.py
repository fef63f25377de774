"""Plans short paths on the occupancy grid around the robot. Positions are in the grid's frame."""

import math
from functools import cache

import cv2
import numpy as np
from skimage.graph import MCP_Geometric

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.occupancy_grid import CELL_M, MARGIN_M, OccupancyGrid
from vln_copilot_ros.robot.transforms import Pose

_COMFORT_M = 0.25  # A path costs more where it has less than this to spare.
_NEAR_ENOUGH_M = 0.45  # A path may end this far from a target where the robot does not fit.
_LOOK_AHEAD_M = 1.6
_ASIDE_M = 1.5  # A path keeps within this distance of the box around its two ends.
_GRAZE_M = 0.01  # The robot does not drive past anything nearer to its edge than this.
_BERTH_M = 0.08  # Kept where there is room, as a cot's rail may jut out past what the laser sees.
_SQUEEZE_M = MARGIN_M + 0.01  # No cell lies on a gap's very middle. _GRAZE_M still holds.
_ROOMY_M = 0.12  # A straight run has this much to spare on each side.
_TACK_M = 0.35  # The length of a tack: a step aside, to see floor that is unseen from here.
_SWERVES_RAD = np.radians(sorted(range(-90, 91, 5), key=abs))


def plan_path(floor: OccupancyGrid, robot: Array, target: Array, radius_m: float) -> Array | None:
    """Returns a path (n, 2) from `robot` to `target`, or to as near as the robot fits.

    Unseen floor is assumed to be free. Returns None if there is no path, or only a long detour,
    which the topological map should find instead. The margin is given up only where no path keeps
    it, so that a gap which just let the robot in also lets it out.
    """
    path = _search(floor, robot, target, radius_m)
    return _search(floor, robot, target, radius_m - _SQUEEZE_M) if path is None else path


def _search(floor: OccupancyGrid, robot: Array, target: Array, radius_m: float) -> Array | None:
    ends = np.array([robot, target])
    low = np.array(floor.cell(ends.min(axis=0) - _ASIDE_M))
    window = tuple(map(slice, low, np.add(floor.cell(ends.max(axis=0) + _ASIDE_M), 1)))
    passable = floor.passable(robot, radius_m)[window]
    on_grid = floor.point(np.array(floor.cell(target)))
    tightness = np.maximum(1 - (floor.clearance_m[window] - radius_m) / _COMFORT_M, 0)
    costs = np.where(passable, 1 + 8 * tightness**2 + 0.2 * ~floor.seen[window], np.inf)
    start = tuple(floor.cell(robot) - low)
    _, parts = cv2.connectedComponents(passable.astype(np.uint8))
    misses = np.where(parts == parts[start], floor.distances_m(on_grid)[window], np.inf)
    goal = np.unravel_index(misses.argmin(), misses.shape)
    if misses[goal] > _NEAR_ENOUGH_M:
        return None
    search = MCP_Geometric(costs)
    search.find_costs([start], [goal])
    path = floor.point(np.array(search.traceback(goal)) + low)
    length_m = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
    return path if length_m < 2 * math.dist(robot, target) + 1 else None


def plan_wait(floor: OccupancyGrid, robot: Array, target: Array, radius_m: float) -> Array | None:
    """Returns a path to where the robot can wait for a barred way to `target`, or None to stay.

    That is the last point of the straight line there that is seen, and leaves a person room to go.
    """
    yaw = math.atan2(*(target - robot)[::-1])
    free_m = min(
        free_ahead_m(floor, Pose(robot[0], robot[1], yaw), radius_m), math.dist(robot, target)
    )
    steps_m = np.arange(0, free_m - _COMFORT_M, CELL_M)
    return robot + np.outer(steps_m, (math.cos(yaw), math.sin(yaw))) if len(steps_m) > 3 else None


def is_straight_run(floor: OccupancyGrid, robot: Array, target: Array, radius_m: float) -> bool:
    """Returns whether the line to `target` has been seen, and is clear with room to spare."""
    length_m = math.dist(robot, target)
    yaw = math.atan2(*(target - robot)[::-1])
    if _run_m(floor, robot, np.array([yaw]), radius_m + _ROOMY_M, length_m)[0] < length_m:
        return False
    line = np.linspace(robot, target, 2 + int(length_m / CELL_M))
    cells = floor.cell(line[np.linalg.norm(line - robot, axis=1) > radius_m])
    return bool(floor.holds(target) and floor.seen[cells].all())


def free_ahead_m(floor: OccupancyGrid, pose: Pose, radius_m: float) -> float:
    """Returns how far the robot can go straight on, before an obstacle or unseen floor."""
    run_m = _run_ahead_m(floor, pose, radius_m + _GRAZE_M)
    seen = floor.seen[floor.cell(pose.apply(_lanes(radius_m)))].all(axis=0)
    return float(run_m if seen.all() else min(run_m, seen.argmin() * CELL_M))


def open_heading(floor: OccupancyGrid, robot: Array, aim: Array, radius_m: float) -> float:
    """Returns the yaw towards `aim`, or the nearest one on which the robot would graze nothing."""
    length_m = math.dist(robot, aim)
    yaws = math.atan2(*(aim - robot)[::-1]) + _SWERVES_RAD
    for gap_m in (_BERTH_M, MARGIN_M, 2 * _GRAZE_M, _GRAZE_M):
        gains_m = _run_m(floor, robot, yaws, radius_m + gap_m, length_m) * np.cos(
            _SWERVES_RAD / 1.2
        )
        if gains_m.max() > 0.75 * length_m:
            break
    return float(yaws[gains_m.argmax()])


def berth_ahead_m(floor: OccupancyGrid, pose: Pose, radius_m: float) -> float:
    """Returns how far the robot can go straight on, and give every obstacle a safe berth."""
    return _run_ahead_m(floor, pose, radius_m + _BERTH_M)


def plan_tack(floor: OccupancyGrid, pose: Pose, radius_m: float) -> Array | None:
    """Returns a point a short way aside, from which to see the unseen floor that lies ahead.

    The robot's whole width crosses only floor that was seen free. Returns None if there is no such
    way, or if an obstacle is ahead.
    """
    if _run_ahead_m(floor, pose, radius_m + _GRAZE_M) < _TACK_M:
        return None
    ahead_m = np.arange(0, _TACK_M + radius_m + CELL_M, CELL_M / 2)
    swept = np.stack(np.meshgrid(ahead_m, np.linspace(-radius_m, radius_m, 15)), -1).reshape(-1, 2)
    swept = swept[np.hypot(*swept.T) > radius_m]
    for swerve in _SWERVES_RAD[1:]:
        turned = Pose(pose.x, pose.y, pose.yaw + swerve)
        if floor.seen[floor.cell(turned.apply(swept))].all():
            return turned.apply(np.array([_TACK_M, 0]))
    return None


def spare_m(floor: OccupancyGrid, robot: Array, radius_m: float) -> float:
    """Returns the gap between the robot's edge and the nearest obstacle."""
    points, radii = floor.obstacles
    return float((np.abs(points - complex(*robot)) - radii).min(initial=math.inf)) - radius_m


def _run_ahead_m(floor: OccupancyGrid, pose: Pose, radius_m: float) -> float:
    """Returns how far a disc at `pose` can move straight on before it meets an obstacle."""
    return float(_run_m(floor, pose.xy, np.array([pose.yaw]), radius_m, _LOOK_AHEAD_M)[0])


def _run_m(floor: OccupancyGrid, start: Array, yaws: Array, radius_m: float, max_m: float) -> Array:
    """Returns how far a disc can move along each yaw before it meets an obstacle, up to `max_m`."""
    points, radii = floor.obstacles
    offsets = points - complex(*start)
    near = np.abs(offsets) < max_m + radius_m + CELL_M
    turned = (
        offsets[near] * np.exp(-1j * yaws)[:, None]
    )  # (yaws, obstacles), each as ahead + i left
    depths = (radius_m + radii[near]) ** 2 - turned.imag**2
    touch_m = turned.real - np.sqrt(np.maximum(depths, 0))
    runs_m = touch_m.min(axis=1, where=(turned.real > 0) & (depths > 0), initial=max_m)
    return np.asarray(np.maximum(runs_m, 0))


@cache
def _lanes(radius_m: float) -> Array:
    """Returns three rows of points ahead of the robot, a cell apart, (3, steps, 2) in its frame."""
    ahead_m = radius_m + np.arange(CELL_M, _LOOK_AHEAD_M, CELL_M)
    return np.stack(np.meshgrid(ahead_m, (-radius_m / 3, 0, radius_m / 3)), axis=-1)
