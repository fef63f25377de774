"""Where the robot can go next: points in sight that it can reach without touching anything."""

from dataclasses import dataclass

import cv2
import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.occupancy_grid import (
    CELL_M,
    MARGIN_M,
    OccupancyGrid,
    distance_to,
)

MAX_NEW_WAYPOINTS = 8
REACH_M = 3.0
_DETOUR = 1.3
_STANDING_ROOM_M = 0.12
_SERVES_M = 1.0
_ROOMY_M = 0.7


@dataclass(frozen=True, eq=False)
class Reach:
    """How far the robot must drive to each cell. Infinite unless it is seen and nearly direct."""

    floor: OccupancyGrid
    robot: Array
    radius_m: float
    travel_m: Array

    @classmethod
    def of(cls, floor: OccupancyGrid, robot: Array, radius_m: float) -> "Reach":
        straight_m = floor.distances_m(robot)
        underfoot = straight_m < radius_m + 0.1
        travel_m = floor.travel_m(
            robot[None], floor.passable(robot, radius_m) & (floor.seen | underfoot)
        )
        direct = travel_m <= _DETOUR * straight_m + 0.2
        return cls(floor, robot, radius_m, np.where(direct, travel_m, np.inf))

    def to(self, points: Array) -> Array:
        """Metres to known places (n, 2), whose positions may be a little off."""
        nearby_m = cv2.erode(self.travel_m.astype(np.float32), np.ones((5, 5), np.uint8))
        straight_m = np.linalg.norm(points - self.robot, axis=1)
        return np.asarray(np.maximum(nearby_m[self.floor.cell(points)], straight_m))


def new_waypoints(reach: Reach, known: Array, spacing_m: float) -> Array:
    """Up to eight points (n, 2), `spacing_m` from the robot, the `known` places and each other.

    Each in turn is the one that brings the most open floor within a metre of a waypoint.
    Spacing is measured around walls, so a place next door holds no waypoint off.
    """
    floor = reach.floor
    fits = floor.clearance_m >= reach.radius_m + _STANDING_ROOM_M
    fits &= distance_to(~floor.seen) >= reach.radius_m - MARGIN_M
    fits &= reach.travel_m <= REACH_M
    roomy = np.minimum(floor.clearance_m / _ROOMY_M, 1).astype(np.float32)
    unserved = roomy**2 * (reach.travel_m <= REACH_M + 0.3)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(_SERVES_M / CELL_M) + 1,) * 2)

    near = known[np.linalg.norm(known - reach.robot, axis=1) < REACH_M + spacing_m]
    latest = np.vstack([reach.robot, near])
    chosen: list[Array] = []
    while len(chosen) < MAX_NEW_WAYPOINTS:
        apart_m = floor.travel_m(latest, floor.clearance_m > 2 * CELL_M)
        fits &= apart_m >= spacing_m
        unserved[apart_m < _SERVES_M] = 0
        if not fits.any():
            break
        worth = np.where(fits, (1 + cv2.filter2D(unserved, -1, disc)) * roomy, 0)
        latest = floor.point(np.array([np.unravel_index(worth.argmax(), worth.shape)]))
        chosen.append(latest[0])
    return np.reshape(chosen, (-1, 2))
