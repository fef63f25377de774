"""Flattens a 3D lidar's point cloud into a laser scan."""

import math

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS, LaserScan, nearest_by_bearing

# A point is floor up to this height, which grows with its range, as the error of a tilt does.
_FLOOR_M = 0.06
_FLOOR_PER_M = 0.035
_MAX_RANGE_M = 30.0


def flatten_cloud(
    stamp: float, frame: str, points: Array, radius_m: float, height_m: float
) -> LaserScan:
    """Returns the nearest obstacle on each degree, leaving out the floor and the robot itself.

    Args:
        stamp: The cloud's.
        frame: The robot's base, whose z is 0 on the floor.
        points: (n, 3) metres in that frame.
        radius_m: A nearer point is part of the robot.
        height_m: It passes under a higher one.
    """
    ranges = np.hypot(points[:, 0], points[:, 1])
    lowest_m = np.minimum(_FLOOR_M + _FLOOR_PER_M * ranges, height_m / 2)
    is_obstacle = (ranges > radius_m) & (points[:, 2] > lowest_m) & (points[:, 2] < height_m)
    nearest = nearest_by_bearing(points[is_obstacle, :2])
    angles = np.arange(BEARINGS) * math.tau / BEARINGS
    return LaserScan(stamp, frame, angles, np.where(nearest, nearest, np.inf), 0.0, _MAX_RANGE_M)
