"""Keeps what the depth camera saw on the way, so that the robot need not turn to see it again."""

import math
from collections import deque
from contextlib import suppress

from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.perception.ranging.sweeps import Sweep
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.transforms import Pose

_EVERY_M = 0.4
_EVERY_RAD = 0.5
_JUMP_M = 1.5  # After a longer step, the odometry has jumped, or the robot was carried.
_MAX_AGE_S = 40.0
_MAX_SWEEPS = 40


class Trail:
    """The depth sweeps of the last stretch, in the odometry's frame. `topic` may be empty."""

    def __init__(self, sensors: Sensors, topic: str) -> None:
        self._sensors = sensors
        self._topic = topic
        self._sweeps = deque[tuple[float, Sweep]](maxlen=_MAX_SWEEPS)
        self._pose = Pose(math.inf, math.inf, 0.0)

    def extend(self) -> None:
        """Keeps the latest sweep if the robot has moved on. Call it several times a second."""
        if not self._topic:
            return
        with suppress(VlnError):  # It is for the driver, and for a look, to name a sensor's fault.
            pose = self._sensors.pose()
            moved_m = math.dist(pose.xy, self._pose.xy)
            if moved_m > _JUMP_M:
                self._sweeps.clear()
            if moved_m > _EVERY_M or abs(wrap(pose.yaw - self._pose.yaw)) > _EVERY_RAD:
                sensors = self._sensors
                self._sweeps.append((sensors.stamp(self._topic), sensors.sweep(self._topic)))
                self._pose = pose

    def sweeps(self, now: float) -> list[Sweep]:
        """Returns those that are still fresh, the oldest first."""
        return [sweep for stamp, sweep in self._sweeps if 0 <= now - stamp < _MAX_AGE_S]
