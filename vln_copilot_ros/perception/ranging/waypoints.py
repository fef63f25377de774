"""Proposes waypoints: points in sight that the robot can reach without touching anything."""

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
REACH_M = 3.0  # The longest drive to a new waypoint.
_MAX_DETOUR_RATIO = 1.3  # Of a path's length to the straight line.
_MIN_CLEARANCE_M = 0.12  # Between an obstacle and the edge of a robot that stands at a waypoint.
_COVER_RADIUS_M = 1.0  # A waypoint or a place covers the floor within this distance.
_OPEN_CLEARANCE_M = 0.7  # Floor this far from obstacles counts as fully open.


@dataclass(frozen=True, eq=False)
class Reach:
    """How far the robot must drive to each cell of an occupancy grid.

    Attributes:
        floor: The grid.
        robot: The robot's position, (x, y) in metres.
        radius_m: The robot's radius.
        travel_m: The path length to each cell. It is infinite unless a nearly straight path leads
            there over floor that was seen free.
    """

    floor: OccupancyGrid
    robot: Array
    radius_m: float
    travel_m: Array

    @classmethod
    def of(cls, floor: OccupancyGrid, robot: Array, radius_m: float) -> "Reach":
        """Computes the path lengths. The floor under the robot counts as seen."""
        straight_m = floor.distances_m(robot)
        underfoot = straight_m < radius_m + 0.1
        travel_m = floor.travel_m(
            robot[None], floor.passable(robot, radius_m) & (floor.seen | underfoot)
        )
        direct = travel_m <= _MAX_DETOUR_RATIO * straight_m + 0.2
        return cls(floor, robot, radius_m, np.where(direct, travel_m, np.inf))

    def to(self, points: Array) -> Array:
        """Returns the path length in metres to each of `points` (n, 2), or infinity.

        The best cell within 0.1 m on each axis is taken, since a known place's position may be a
        little off.
        """
        nearby_m = cv2.erode(self.travel_m.astype(np.float32), np.ones((5, 5), np.uint8))
        straight_m = np.linalg.norm(points - self.robot, axis=1)
        return np.asarray(np.maximum(nearby_m[self.floor.cell(points)], straight_m))


def new_waypoints(reach: Reach, known: Array, spacing_m: float) -> Array:
    """Chooses up to eight new waypoints, and returns their positions, (n, 2).

    The choice is greedy: each is the point that brings the most open floor within a metre of a
    waypoint.

    Args:
        reach: The path lengths from the robot.
        known: The positions of the places that the map has already, (n, 2).
        spacing_m: The least distance from the robot, the known places and each other. It is
            measured around walls, so a place in the next room keeps no waypoint away.
    """
    grid = reach.floor
    allowed = grid.clearance_m >= reach.radius_m + _MIN_CLEARANCE_M
    allowed &= distance_to(~grid.seen) >= reach.radius_m - MARGIN_M
    allowed &= reach.travel_m <= REACH_M
    openness = np.minimum(grid.clearance_m / _OPEN_CLEARANCE_M, 1).astype(np.float32)
    uncovered = openness**2 * (reach.travel_m <= REACH_M + 0.3)
    disc = cv2.getStructuringElement(
        cv2.MORPH_ELLIPSE, (2 * round(_COVER_RADIUS_M / CELL_M) + 1,) * 2
    )

    near = known[np.linalg.norm(known - reach.robot, axis=1) < REACH_M + spacing_m]
    latest = np.vstack([reach.robot, near])
    chosen: list[Array] = []
    while len(chosen) < MAX_NEW_WAYPOINTS:
        apart_m = grid.travel_m(latest, grid.clearance_m > 2 * CELL_M)
        allowed &= apart_m >= spacing_m
        uncovered[apart_m < _COVER_RADIUS_M] = 0
        if not allowed.any():
            break
        gain = np.where(allowed, (1 + cv2.filter2D(uncovered, -1, disc)) * openness, 0)
        latest = grid.point(np.array([np.unravel_index(gain.argmax(), gain.shape)]))
        chosen.append(latest[0])
    return np.reshape(chosen, (-1, 2))
