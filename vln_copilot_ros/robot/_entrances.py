"""Moves a new waypoint that lies deep behind a doorway to just inside it.

From there the robot sees the room as well, and a request for that room is already met.
"""

import numpy as np
from scipy.spatial.distance import cdist

from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.perception.ranging._doorways import Sight
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile
from vln_copilot_ros.perception.ranging.waypoints import Reach

_INSIDE_M = (0.65, 0.9)  # Behind the doorway. The robot then leaves the door clear.
_DEEP_M = 1.1  # A waypoint that is further behind it is moved.
_SPARE_M = 0.15  # Between the robot's edge and any obstacle.
_APART_M = 0.8  # From any other place.


def move_to_entrances(waypoints: Array, reach: Reach, hits: Array, known: Array) -> Array:
    """Returns `waypoints` (n, 2), of which the nearest behind each doorway is at its entrance.

    Args:
        waypoints: The new ones.
        reach: The path lengths from the robot.
        hits: The obstacles all round it, (n, 2).
        known: The positions of the map's places, (n, 2).
    """
    grid = reach.floor
    ranges = tuple(RangeProfile.of(reach.robot, hits).ranges.tolist())
    x, y = reach.robot.tolist()
    sight = Sight(Observation("", (x, y, 0.0), 0.0, 0.0, (), (), ranges=ranges))
    cells = np.isfinite(reach.travel_m) & (grid.clearance_m > reach.radius_m + _SPARE_M)
    spots = grid.point(np.argwhere(cells))
    costs_m = reach.travel_m[cells] - np.minimum(grid.clearance_m[cells], 2 * reach.radius_m)
    moved = waypoints.copy()
    for index in np.argsort(reach.to(waypoints)):
        depths_m = sight.depths_behind(waypoints[index], np.vstack([waypoints[index], spots]))
        others = np.vstack([reach.robot, known, np.delete(moved, index, axis=0)])
        fits = np.flatnonzero((depths_m[1:] > _INSIDE_M[0]) & (depths_m[1:] < _INSIDE_M[1]))
        fits = fits[cdist(spots[fits], others).min(axis=1) > _APART_M]
        if depths_m[0] > _DEEP_M and len(fits):
            moved[index] = spots[fits[costs_m[fits].argmin()]]
    return moved
