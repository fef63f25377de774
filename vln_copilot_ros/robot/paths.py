"""Paths over the floor near the robot."""

import math

import numpy as np
from skimage.graph import MCP_Geometric

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.occupancy_grid import CELL_M, MARGIN_M, OccupancyGrid
from vln_copilot_ros.robot.transforms import Pose

_COMFORT_M = 0.25
_NEAR_ENOUGH_M = 0.45
_LOOK_AHEAD_M = 1.6
_CELL_ERROR_M = 0.04  # An obstacle may lie this far from the centre of its cell.


def plan_path(floor: OccupancyGrid, robot: Array, target: Array, radius_m: float) -> Array | None:
    """Points (n, 2) up to `target`, or as near as the robot fits. Unseen floor is hoped to be free.

    None if there is no path, or only a long way round: that is for the map to find.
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
    """Whether the line to `target` has been seen, and is clear with room to spare."""
    line = np.linspace(robot, target, 2 + int(math.dist(robot, target) / CELL_M))
    cells = floor.cell(line[np.linalg.norm(line - robot, axis=1) > radius_m])
    on_grid = math.dist(floor.point(np.array(floor.cell(target))), target) < CELL_M
    roomy = floor.clearance_m[cells] > radius_m + 2 * MARGIN_M
    return on_grid and bool((floor.seen[cells] & roomy).all())


def free_ahead_m(floor: OccupancyGrid, pose: Pose, radius_m: float) -> float:
    """How far the robot can go straight on, before an obstacle or floor that it has not seen."""
    ahead, aside = pose.inverse().apply(floor.point(np.argwhere(floor.blocked))).T
    reach_m = radius_m + _CELL_ERROR_M
    in_the_way = (ahead > 0) & (np.abs(aside) < reach_m)
    touch_m = ahead[in_the_way] - np.sqrt(reach_m**2 - aside[in_the_way] ** 2)

    steps_m = np.arange(CELL_M, _LOOK_AHEAD_M, CELL_M)
    lanes = np.stack(np.meshgrid(radius_m + steps_m, (-radius_m / 3, 0, radius_m / 3)), axis=-1)
    unseen_m = steps_m[~floor.seen[floor.cell(pose.apply(lanes))].all(axis=0)] - CELL_M
    return float(max(np.concatenate([touch_m, unseen_m]).min(initial=_LOOK_AHEAD_M), 0))
