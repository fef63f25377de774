"""Chooses where to stand to look at an object, on the occupancy grid around the robot."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.occupancy_grid import CELL_M, OccupancyGrid
from vln_copilot_ros.perception.ranging.waypoints import Reach

_BEARINGS = 240
_SOLID_M = 0.06  # Obstacles are thickened by this, so that no ray slips between two of their cells.
_DOORWAY_M = 1.2  # A gap between obstacles that is no wider may be a doorway.
_OWN_GAP_M = 0.25  # Such a gap within this distance of the object is part of its own shape.
_ROOMY_M = 0.2  # A spot costs more where the robot's edge has less than this to spare.


class Viewpoint(NamedTuple):
    """A spot from which to look at an object.

    Attributes:
        point: Its x and y, in the grid's frame.
        cost: How poor a spot it is, in metres of error in its distance from the object.
        hidden_m: How far short of the object the line of sight meets an obstacle; 0 if none.
    """

    point: Array
    cost: float
    hidden_m: float


class Viewpoints:
    """Rates the spots around `target` (x, y), from which it is best seen at `distance_m`."""

    def __init__(
        self, floor: OccupancyGrid, target: Array, distance_m: float, radius_m: float
    ) -> None:
        self._floor = floor
        self._target = target
        self._distance_m = distance_m
        self._radius_m = radius_m
        self._solid = floor.clearance_m < _SOLID_M
        self._narrow = _narrow_gaps(self._solid)

    def at(self, point: Array) -> Viewpoint:
        """Rates one spot."""
        line = np.linspace(self._target, point, 2 + int(math.dist(self._target, point) / CELL_M))
        costs, hidden_m = self._rate(line)
        return Viewpoint(point, float(costs[-1]), float(hidden_m[-1]))

    def best(self, robot: Array, barred: Array, max_hidden_m: float) -> Viewpoint | None:
        """Returns the best spot to which floor that was seen free leads nearly straight, if any.

        Spots within 0.4 m of one of `barred` (n, 2) are left out.
        """
        floor = self._floor
        angles = np.linspace(0, math.tau, _BEARINGS, endpoint=False)
        ranges = np.arange(0, math.dist(robot, self._target) + 2 * self._distance_m, CELL_M)
        directions = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        rays = self._target + directions[:, None] * ranges[:, None]  # (bearings, ranges, 2)
        costs, hidden_m = self._rate(rays)
        cells = floor.cell(rays)
        travel_m = Reach.of(floor, robot, self._radius_m).travel_m[cells]
        allowed = np.abs(floor.point(np.stack(cells, axis=-1)) - rays).max(axis=-1) < CELL_M
        allowed &= hidden_m <= max_hidden_m
        for point in barred:
            allowed &= np.linalg.norm(rays - point, axis=-1) > 0.4
        totals = np.where(allowed, costs + 0.15 * travel_m, np.inf)
        best = np.unravel_index(totals.argmin(), totals.shape)
        if math.isinf(totals[best]):
            return None
        return Viewpoint(rays[best], float(costs[best]), float(hidden_m[best]))

    def _rate(self, rays: Array) -> tuple[Array, Array]:
        """Returns the cost and `hidden_m` of each point of rays (..., n, 2) from the target."""
        cells = self._floor.cell(rays)
        ranges = np.linalg.norm(rays - self._target, axis=-1)
        hidden_m = np.maximum.accumulate(ranges * self._solid[cells], axis=-1)
        doorway_m = np.maximum.accumulate(ranges * self._narrow[cells], axis=-1)
        spare_m = self._floor.clearance_m[cells] - self._radius_m
        costs = np.maximum(ranges - self._distance_m, 2 * (self._distance_m - ranges))
        costs += hidden_m + 0.6 * (doorway_m + 1) * (doorway_m > _OWN_GAP_M)
        return costs + 2 * np.maximum(_ROOMY_M - spare_m, 0), hidden_m


def _narrow_gaps(solid: Array) -> Array:
    """Returns the free cells that lie on a short line between two obstacles."""
    half = round(_DOORWAY_M / CELL_M / 2)
    narrow = np.zeros_like(solid)
    for angle in np.linspace(0, math.pi, 16, endpoint=False):
        x, y = round(half * math.cos(angle)), round(half * math.sin(angle))
        line = np.zeros((2 * half + 1,) * 2, np.uint8)
        cv2.line(line, (half - x, half - y), (half + x, half + y), (1,))
        line |= line[::-1, ::-1].copy()
        narrow |= cv2.morphologyEx(solid.astype(np.uint8), cv2.MORPH_CLOSE, line) > 0
    return np.asarray(narrow & ~solid)
