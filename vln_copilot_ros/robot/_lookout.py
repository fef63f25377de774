"""Decides at which moments of a drive the robot glances ahead."""

import math
from collections.abc import Callable
from contextlib import suppress

from vln_copilot_ros.core.errors import InputError, WorldError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.panorama import Panorama
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings
from vln_copilot_ros.robot.transforms import Pose

_EVERY_M = 1.2
_STEADY_S = 0.3  # The rate of turn is measured over this time.


class Lookout:
    """Offers `glance` a chance once in a while, when the robot has driven on and hardly turns.

    `glance` returns None if the view is not worth keeping.
    """

    def __init__(
        self, settings: LookSettings, sensors: Sensors, glance: Callable[[], Panorama | None]
    ) -> None:
        self._settings = settings
        self._sensors = sensors
        self._glance = glance
        self._spot: Array | None = None

    def reset(self) -> None:
        """Counts the distance anew, as after a look."""
        self._spot = None

    def poll(self) -> Panorama | None:
        """Returns a view on the move, if one is due. A fault is left for the next look to name."""
        with suppress(WorldError, InputError):
            pose = self._sensors.pose()
            if self._spot is None:
                self._spot = pose.xy
            if math.dist(pose.xy, self._spot) > _EVERY_M and self._is_steady(pose):
                self._spot = pose.xy
                return self._glance()
        return None

    def _is_steady(self, pose: Pose) -> bool:
        frames = self._settings.odom_frame, self._settings.base_frame
        transforms = self._sensors.transforms
        before = Pose.of(transforms.lookup(*frames, transforms.latest(*frames) - _STEADY_S))
        return abs(wrap(pose.yaw - before.yaw)) < self._settings.spin_rad_s * _STEADY_S
