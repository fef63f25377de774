"""Plans short paths on the occupancy grid around the robot. Positions are in the grid's frame."""

import math

import numpy as np
from skimage.graph import MCP_Geometric

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.occupancy_grid import CELL_M, MARGIN_M, OccupancyGrid
from vln_copilot_ros.robot.transforms import Pose

_COMFORT_M = 0.25  # A path costs more where it has less than this to spare.
_NEAR_ENOUGH_M = 0.45  # A path may end this far from a target where the robot does not fit.
_LOOK_AHEAD_M = 1.6
_CELL_ERROR_M = 0.04  # An obstacle may lie this far from the centre of its cell.


def plan_path(floor: OccupancyGrid, robot: Array, target: Array, radius_m: float) -> Array | None:
    """Returns a path (n, 2) from `robot` to `target`, or to as near as the robot fits.

    Unseen floor is assumed to be free. Returns None if there is no path, or only a long detour,
    which the topological map should find instead.
    """
    passable = floor.passable(robot, radius_m)
    misses = np.where(
        passable, floor.distances_m(floor.point(np.array(floor.cell(target)))), np.inf
    )
    if misses.min() > _NEAR_ENOUGH_M:
        return None
    goal = np.unravel_index(misses.argmin(), misses.shape)
    tightness = np.maximum(1 - (floor.clearance_m - radius_m) / _COMFORT_M, 0)
    search = MCP_Geometric(np.where(passable, 1 + 8 * tightness**2 + 0.2 * ~floor.seen, np.inf))
    if math.isinf(search.find_costs([floor.cell(robot)], [goal])[0][goal]):
        return None
    path = floor.point(np.array(search.traceback(goal)))
    length_m = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
    return path if length_m < 2 * math.dist(robot, target) + 1 else None


def is_straight_run(floor: OccupancyGrid, robot: Array, target: Array, radius_m: float) -> bool:
    """Returns whether the line to `target` has been seen, and is clear with room to spare."""
    line = np.linspace(robot, target, 2 + int(math.dist(robot, target) / CELL_M))
    cells = floor.cell(line[np.linalg.norm(line - robot, axis=1) > radius_m])
    on_grid = math.dist(floor.point(np.array(floor.cell(target))), target) < CELL_M
    roomy = floor.clearance_m[cells] > radius_m + 2 * MARGIN_M
    return on_grid and bool((floor.seen[cells] & roomy).all())


def free_ahead_m(floor: OccupancyGrid, pose: Pose, radius_m: float) -> float:
    """Returns how far the robot can go straight on, before an obstacle or unseen floor."""
    ahead, aside = pose.inverse().apply(floor.point(np.argwhere(floor.blocked))).T
    reach_m = radius_m + _CELL_ERROR_M
    in_the_way = (ahead > 0) & (np.abs(aside) < reach_m)
    touch_m = ahead[in_the_way] - np.sqrt(reach_m**2 - aside[in_the_way] ** 2)

    steps_m = np.arange(CELL_M, _LOOK_AHEAD_M, CELL_M)
    lanes = np.stack(np.meshgrid(radius_m + steps_m, (-radius_m / 3, 0, radius_m / 3)), axis=-1)
    unseen_m = steps_m[~floor.seen[floor.cell(pose.apply(lanes))].all(axis=0)] - CELL_M
    return float(max(np.concatenate([touch_m, unseen_m]).min(initial=_LOOK_AHEAD_M), 0))
