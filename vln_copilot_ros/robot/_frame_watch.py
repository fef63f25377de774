"""Tells a jump of the localiser's frame from its ordinary small corrections."""

import math
from contextlib import suppress

from vln_copilot_ros.core.errors import FrameMovedError, TransformError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.transforms import Pose

JUMP_M = 0.3
JUMP_RAD = math.radians(7)


def is_jump(before: Pose, after: Pose) -> bool:
    """Returns whether two estimates of the robot's pose differ by more than a small correction.

    Poses are compared, and not transforms: far from the odometry's origin, a tiny turn of the frame
    makes a large translation.
    """
    return math.dist(before.xy, after.xy) > JUMP_M or abs(wrap(after.yaw - before.yaw)) > JUMP_RAD


class FrameWatch:
    """Keeps a route from being driven in a frame that has jumped since the route was planned."""

    def __init__(self, sensors: Sensors, map_frame: str) -> None:
        self._sensors = sensors
        self._map_frame = map_frame
        self._map_from_odom: Pose | None = None
        self._has_jumped = False

    def update(self, pose: Pose) -> None:
        """Looks for a jump. Call it in each control period, with the robot's odometry."""
        with suppress(TransformError):
            before = self._map_from_odom
            now = self._map_from_odom = self._sensors.odom_from(self._map_frame).inverse()
            if before and is_jump(before.compose(pose), now.compose(pose)):
                self._has_jumped = True

    def odom_from(self, frame: str) -> Pose:
        """Returns `Sensors.odom_from`, but raises a FrameMovedError once after each jump."""
        if self._has_jumped and frame == self._map_frame:
            self._has_jumped = False
            raise FrameMovedError
        return self._sensors.odom_from(frame)
