"""Compares what the robot sees now with a place's stored ranges."""

import math
from collections.abc import Iterable

import numpy as np

from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.perception.ranging.occupancy_grid import CELL_M
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile
from vln_copilot_ros.perception.ranging.sweeps import bearing_bins
from vln_copilot_ros.perception.ranging.waypoints import Reach
from vln_copilot_ros.robot.transforms import Pose

COVERED_M = 1.4  # From this far the robot is at a place on which something stands, such as a bed.
_BLIND_M = 1.5  # Where a place measured nothing, the floor is tried at this range.
_SIGHT_M = 4.0  # Floor counts as seen from this near,
_SLACK_M = 0.2  # and if it is no more than this behind a stored obstacle.
_MIN_NEW_M2 = 0.6  # Less new floor than this is what a chair hid.
_STRIDE = 3  # Cells between the points at which the floor is tried.
_DOORWAY_M = 1.5  # What fills a narrower gap may be a shut door.


def has_opened(stored: Observation, reach: Reach, odom_from_map: Pose) -> bool:
    """Returns whether the robot could now drive to where a place saw an obstacle, or was blind."""
    if not stored.ranges:
        return False
    ranges = np.where(np.array(stored.ranges) > 0, stored.ranges, _BLIND_M)
    points = odom_from_map.apply(RangeProfile(np.array(stored.position[:2]), ranges).points)
    is_open = np.isfinite(reach.travel_m[reach.floor.cell(points)]) & reach.floor.holds(points)
    is_open &= ranges < _SIGHT_M  # Further away, a small error of yaw moves a wall aside.
    # A scan may miss a chair's leg, or a degree, but not three degrees in a row.
    return bool((is_open & np.roll(is_open, 1) & np.roll(is_open, 2)).any())


def find_new_floor(mapped: Iterable[Observation], reach: Reach, odom_from_map: Pose) -> Array:
    """Returns points (n, 2) of the floor that the robot sees and no place saw, if there is much.

    They are in the map's frame.
    """
    floor = reach.floor
    is_open = (
        floor.seen & (floor.clearance_m > _SLACK_M) & (floor.distances_m(reach.robot) < _SIGHT_M)
    )
    cells = np.argwhere(is_open[::_STRIDE, ::_STRIDE]) * _STRIDE
    points = odom_from_map.inverse().apply(floor.point(cells))
    for stored in filter(lambda seen: seen.ranges, mapped):
        offsets = points - stored.position[:2]
        seen_m = np.minimum(np.take(stored.ranges, bearing_bins(offsets)) + _SLACK_M, _SIGHT_M)
        points = points[np.hypot(*offsets.T) > seen_m]
    return points if len(points) * (_STRIDE * CELL_M) ** 2 >= _MIN_NEW_M2 else points[:0]


def is_beside(stored: Observation, robot: Array) -> bool:
    """Returns whether a robot that cannot get to a place is as good as there.

    It is if it stands near, and the place saw open floor between them. Behind a doorway it is not.
    `robot` is in the map's frame.
    """
    x, y = offset = robot - stored.position[:2]
    distance_m = math.hypot(x, y)
    if not stored.ranges or not distance_m < min(COVERED_M, stored.ranges[bearing_bins(offset)]):
        return False
    outline = RangeProfile(np.array(stored.position[:2]), np.array(stored.ranges)).points
    along, aside = Pose(*stored.position[:2], math.atan2(y, x)).inverse().apply(outline).T
    aside = aside[(along > 0) & (along < distance_m)]
    left_m, right_m = (side[side > 0].min(initial=math.inf) for side in (aside, -aside))
    return bool(left_m + right_m > _DOORWAY_M)
