"""The robot's latest readings, each placed by the transforms of its own stamp."""

from collections import deque
from dataclasses import replace
from typing import TypeVar

import numpy as np

from vln_copilot_ros.core.errors import TransformError, WorldError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.ranging.sweeps import LaserScan, Sweep, depth_sweep, laser_sweep
from vln_copilot_ros.robot.settings import BodySettings
from vln_copilot_ros.robot.transforms import Pose, TransformBuffer

Reading = TypeVar("Reading", LaserScan, CameraImage)

_BACKLOG = 8  # A reading may come before the odometry of its moment does.


class Sensors:
    """One thread may add readings while another takes them. Memory stays flat."""

    def __init__(self, settings: BodySettings) -> None:
        self._settings = settings
        self.transforms = TransformBuffer()
        self.scans: deque[LaserScan] = deque(maxlen=_BACKLOG)
        self.depths: deque[CameraImage] = deque(maxlen=_BACKLOG)
        self.pictures: deque[CameraImage] = deque(maxlen=_BACKLOG)

    def pose(self) -> Pose:
        """The robot in the odometry's frame."""
        return Pose.of(self.transforms.lookup(self._settings.odom_frame, self._settings.base_frame))

    def odom_from(self, frame: str) -> Pose:
        """The localiser's latest correction, whatever its age."""
        return Pose.of(self.transforms.lookup(self._settings.odom_frame, frame))

    def newest(self, topic: str, readings: deque[Reading]) -> tuple[Reading, Array]:
        """The latest reading that can be placed, and odom_from_sensor at its stamp."""
        failure: WorldError = WorldError(f"nothing has come on `{topic}`")
        for reading in reversed(readings.copy()):
            try:
                frames = self._settings.odom_frame, reading.frame
                return reading, self.transforms.lookup(*frames, reading.stamp)
            except TransformError as error:
                failure = TransformError(f"`{topic}` cannot be placed: {error}")
        raise failure

    def stamp(self, topic: str) -> float:
        """Of the reading that `sweep` would use."""
        if topic == self._settings.laser_topic:
            return self.newest(topic, self.scans)[0].stamp
        return self.newest(topic, self.depths)[0].stamp

    def sweep(self, topic: str) -> Sweep:
        """A range sensor's latest, in the odometry's frame."""
        if topic == self._settings.laser_topic:
            return laser_sweep(*self._without_own_body(*self.newest(topic, self.scans)))
        depth, odom_from_camera = self.newest(topic, self.depths)
        if depth.lens is None:
            raise WorldError(f"no calibration has come on `{self._settings.depth_info_topic}`")
        return depth_sweep(depth.pixels(), depth.lens, odom_from_camera, self._settings.height_m)

    def _without_own_body(self, scan: LaserScan, odom_from_laser: Array) -> tuple[LaserScan, Array]:
        """A laser may see the robot's own mast."""
        mount = self.transforms.lookup(self._settings.base_frame, scan.frame)
        beams = np.stack([np.cos(scan.angles), np.sin(scan.angles)], axis=1) @ mount[:2, :2].T
        finite = np.isfinite(scan.ranges)
        echoes = mount[:2, 3] + beams * np.where(finite, scan.ranges, 0)[:, None]
        own = finite & (np.hypot(*echoes.T) < self._settings.radius_m)
        ranges = np.where(own, np.nan, scan.ranges)
        return replace(scan, ranges=ranges), odom_from_laser
