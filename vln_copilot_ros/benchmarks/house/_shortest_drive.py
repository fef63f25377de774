"""The time of the shortest drive, and how many times as long the robot took."""

import math
from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.settings import MotionSettings

USUAL_LIMITS = Velocity(MotionSettings().speed_m_s, MotionSettings().turn_rad_s)
_SETTING_OUT_M = 0.5  # A path sets out towards its point at this distance.


def drive_s(path: Array, yaw: float, limits: Velocity) -> float:
    """The time of a path (M, 2) at top speed, for a robot that faces `yaw` at its start.

    Corners, speeding up and braking cost nothing. Only the first turn does: at best the robot spins
    until it is within a quarter turn of its way, and then drives as it turns. For an angle a, that
    loses (a - sin(min(a, pi / 2))) / (the top rate of turn).
    """
    along_m = np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()
    if not len(along_m):
        return 0.0
    x, y = path[1:][np.abs(along_m - _SETTING_OUT_M).argmin()] - path[0]
    angle = abs(wrap(math.atan2(y, x) - yaw))
    turning_s = (angle - math.sin(min(angle, math.pi / 2))) / limits.turn_rad_s
    return float(along_m[-1] / limits.forward_m_s + turning_s)


def time_ratio(metrics: Sequence[dict[str, float]], key: str) -> float | None:
    """The seconds that the judged episodes took in all, failures too, over their sum of `key`."""
    judged = [one for one in metrics if "sr" in one and key in one]
    least_s = sum(one[key] for one in judged)
    return sum(one["seconds"] for one in judged) / least_s if least_s else None
