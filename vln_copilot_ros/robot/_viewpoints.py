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
            It is multiplied by `doubt`.
        doubt: From 1 on the side from which the object was seen, to 5 on the other, where an
            obstacle is likelier to be a wall than the object's own body.
    """

    point: Array
    cost: float
    hidden_m: float
    doubt: float


class Viewpoints:
    """Rates the spots around `target` (x, y), which was seen from `seen_from`.

    It is best seen at `distance_m`. `radius_m` is the robot's.
    """

    def __init__(
        self,
        floor: OccupancyGrid,
        target: Array,
        seen_from: Array,
        distance_m: float,
        radius_m: float,
    ) -> None:
        self._seen_rad = math.atan2(*(seen_from - target)[::-1])
        self._floor = floor
        self._target = target
        self._distance_m = distance_m
        self._radius_m = radius_m
        self._solid = floor.clearance_m < _SOLID_M
        self._narrow = _narrow_gaps(self._solid)

    def at(self, point: Array) -> Viewpoint:
        """Rates one spot."""
        line = np.linspace(self._target, point, 2 + int(math.dist(self._target, point) / CELL_M))
        return Viewpoint(point, *(float(values[-1]) for values in self._rate(line)))

    def best(self, robot: Array, barred: Array, max_hidden_m: float) -> Viewpoint | None:
        """Returns the best spot to which floor that was seen free leads nearly straight, if any.

        Spots within 0.4 m of one of `barred` (n, 2) are left out.
        """
        floor = self._floor
        angles = np.linspace(0, math.tau, _BEARINGS, endpoint=False)
        ranges = np.arange(0, math.dist(robot, self._target) + 2 * self._distance_m, CELL_M)
        directions = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        rays = self._target + directions[:, None] * ranges[:, None]  # (bearings, ranges, 2)
        costs, hidden_m, doubt = self._rate(rays)
        cells = floor.cell(rays)
        travel_m = Reach.of(floor, robot, self._radius_m).travel_m[cells]
        allowed = np.abs(floor.point(np.stack(cells, axis=-1)) - rays).max(axis=-1) < CELL_M
        allowed &= hidden_m <= max_hidden_m
        for point in barred:
            allowed &= np.linalg.norm(rays - point, axis=-1) > 0.4
        unseen_m = np.maximum.accumulate(ranges * ~floor.seen[cells], axis=-1)  # It may be wall.
        totals = np.where(allowed, costs + 0.15 * travel_m + (doubt - 1) * unseen_m, np.inf)
        best = np.unravel_index(totals.argmin(), totals.shape)
        if math.isinf(totals[best]):
            return None
        return Viewpoint(rays[best], float(costs[best]), float(hidden_m[best]), float(doubt[best]))

    def _rate(self, rays: Array) -> tuple[Array, Array, Array]:
        """Returns a `Viewpoint`'s figures for each point of rays (..., n, 2) from the target."""
        cells = self._floor.cell(rays)
        x, y = np.moveaxis(rays - self._target, -1, 0)
        ranges = np.hypot(x, y)
        doubt = 3 - 2 * np.cos(np.arctan2(y, x) - self._seen_rad)
        hidden_m = doubt * np.maximum.accumulate(ranges * self._solid[cells], axis=-1)
        doorway_m = np.maximum.accumulate(ranges * self._narrow[cells], axis=-1)
        spare_m = self._floor.clearance_m[cells] - self._radius_m
        costs = np.maximum(ranges - self._distance_m, 2 * (self._distance_m - ranges))
        costs += hidden_m + 0.6 * (doorway_m + 1) * (doorway_m > _OWN_GAP_M)
        return costs + 2 * np.maximum(_ROOMY_M - spare_m, 0), hidden_m, doubt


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
