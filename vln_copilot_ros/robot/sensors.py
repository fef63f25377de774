"""The robot's latest sensor readings, each located by the transforms at its own time stamp."""

import math
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from vln_copilot_ros.core.errors import TransformError, VlnError, WorldError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array, RobotPose
from vln_copilot_ros.perception._camera_geometry import frame_from_optical, turn_by_quarters
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.ranging._clouds import flatten_cloud
from vln_copilot_ros.perception.ranging._floor_fit import FloorFit
from vln_copilot_ros.perception.ranging.sweeps import (
    LaserScan,
    Sweep,
    depth_sweep,
    laser_sweep,
    shortfall_m,
)
from vln_copilot_ros.robot._range_watch import AHEAD_DEG, RangeFaultError, RangeWatch
from vln_copilot_ros.robot.settings import BodySettings
from vln_copilot_ros.robot.transforms import _CACHE_S, Pose, Transform, TransformBuffer

Reading = TypeVar("Reading", LaserScan, CameraImage)

_BACKLOG = 24  # At 30 Hz, a reading may come 0.8 s before the odometry of its moment does.
# If so many transforms in a row are so far behind their link's latest, their clock was set back.
_MAX_TOO_OLD, _TOO_OLD_S = 2, 1.0


class Sensors:
    """Holds the transforms, and the last few laser scans, depth images and colour images.

    `pictures` holds the colour images. One thread may add readings while another takes them. Older
    readings are dropped, so memory stays flat. `watches` judges each range sensor, by its topic.
    """

    def __init__(self, settings: BodySettings) -> None:
        self._settings = settings
        self.transforms = TransformBuffer()
        self.scans: deque[LaserScan] = deque(maxlen=_BACKLOG)
        self.depths: deque[CameraImage] = deque(maxlen=_BACKLOG)
        self.pictures: deque[CameraImage] = deque(maxlen=_BACKLOG)
        # Pictures from other poses, each with its odom_from_camera, which show up a frozen camera.
        self.earlier_pictures: deque[tuple[CameraImage, Array]] = deque(maxlen=2)
        self.watches = {topic: RangeWatch() for topic in settings.range_topics}
        self._swept: dict[str, tuple[object, Sweep]] = {}  # The latest reading of each topic.
        self._floor = FloorFit()
        self._own_radius_m = max(settings.radius_m, settings.arm_reach_m)  # The robot and its arm.
        self._too_old = Counter[str]()

    def _add_transform(self, transform: Transform) -> None:
        """Stores a transform, and begins its link anew if the sender's clock has been set back."""
        child = transform.child
        with suppress(TransformError):
            latest = self.transforms.latest(transform.parent, child)
            is_too_old = transform.stamp is not None and transform.stamp + _TOO_OLD_S < latest
            self._too_old[child] = self._too_old[child] + 1 if is_too_old else 0
        if self._too_old[child] >= _MAX_TOO_OLD:
            self.transforms.forget(child)
        self.transforms.add(transform)

    def _add_cloud(self, stamp: float, frame: str, points: Array) -> None:
        """Stores a 3D lidar's points, (n, 3), as a scan. Raises TransformError with no mount."""
        settings = self._settings
        mount = self.transforms.lookup(settings.base_frame, frame)
        points = points @ mount[:3, :3].T + mount[:3, 3]
        size = self._own_radius_m, settings.height_m
        self.scans.append(flatten_cloud(stamp, settings.base_frame, points, *size))

    def pose(self) -> Pose:
        """Returns the robot's latest pose in the odometry's frame."""
        return Pose.of(self.transforms.lookup(self._settings.odom_frame, self._settings.base_frame))

    def odom_from(self, frame: str) -> Pose:
        """Returns the latest transform from `frame` to the odometry's.

        For the map's frame, this is the localiser's correction.

        Raises:
            TransformError: There is none, or it is over 10 s older than the odometry.
        """
        frames = self._settings.odom_frame, self._settings.base_frame
        lag_s = 0.0
        with suppress(TransformError):
            lag_s = self.transforms.latest(*frames) - self.transforms.latest(frames[0], frame)
        if _CACHE_S < lag_s < math.inf:
            raise TransformError(f"the localiser has sent no frame {frame!r} for {lag_s:.0f} s")
        return Pose.of(self.transforms.lookup(self._settings.odom_frame, frame))

    def locate(self, frame: str) -> RobotPose | None:
        """Returns the robot's latest pose in `frame`, or None if no transform leads there."""
        try:
            x, y, yaw = self.odom_from(frame).inverse().compose(self.pose())
        except TransformError:
            return None
        return RobotPose((x, y, 0.0), wrap(yaw))

    def newest(self, topic: str, readings: deque[Reading]) -> tuple[Reading, Array]:
        """Returns the latest reading that has a transform, and its 4 x 4 odom_from_sensor.

        A camera's has optical axes, whichever its frame has.

        Raises:
            WorldError: There is no such reading. The message names `topic`.
        """
        failure: WorldError = WorldError(f"nothing has come on `{topic}`")
        for reading in reversed(readings.copy()):
            try:
                return reading, self.place(reading)
            except TransformError as error:
                failure = TransformError(f"`{topic}` cannot be placed: {error}")
        raise failure

    def place(self, reading: Reading) -> Array:
        """Returns the 4 x 4 odom_from_sensor at a reading's stamp. A camera's has optical axes.

        Only the odometry's x, y and yaw are used, so heights count from the robot's own base. A
        Create 3's odometry drifts upwards.
        """
        settings = self._settings
        base = self.transforms.lookup(settings.odom_frame, settings.base_frame, reading.stamp)
        mount = self.transforms.lookup(settings.base_frame, reading.frame, reading.stamp)
        pose: Array = Pose.of(base).matrix @ mount
        if isinstance(reading, LaserScan):
            return pose
        return np.asarray(pose @ frame_from_optical(reading.frame, mount, settings.camera_axes))

    def stamp(self, topic: str) -> float:
        """Returns the time stamp of the reading that `sweep` would use."""
        if topic == self._settings.laser_topic:
            return self.newest(topic, self.scans)[0].stamp
        return self.newest(topic, self.depths)[0].stamp

    def sweep(self, topic: str) -> Sweep:
        """Returns a range sensor's latest obstacles and free space, in the odometry's frame.

        Raises:
            WorldError: There is no usable reading, or the sensor is blind or frozen.
        """
        if topic == self._settings.laser_topic:
            sweep = self._sweep_once(topic, self.scans, self._read_scan)
            if sweep.blind.all():
                raise RangeFaultError(f"`{topic}` measures nothing in any direction")
        else:
            sweep = self._sweep_once(topic, self.depths, self._read_depth)
        if fault := self.watches[topic].fault:
            raise RangeFaultError(f"`{topic}` {fault}")
        return sweep

    def find_range_fault(self) -> str:
        """Returns which range sensor is blind or frozen, if any is. A silent one is neither."""
        for topic in self.watches:
            try:
                self.sweep(topic)
            except RangeFaultError as error:
                return str(error)
            except VlnError:
                continue
        return ""

    def restart_watches(self) -> None:
        """Lets the robot turn again, to test a range sensor that was found blind ahead."""
        for watch in self.watches.values():
            watch.restart()
        self._swept = {}

    def sees_to(self, point: Array, within_m: float) -> bool:
        """Returns whether the depth camera sees to `within_m` of a point's range, at any height.

        `point` is an x and y in the odometry's frame.
        """
        depth, odom_from_camera = self.newest(self._settings.depth_topic, self.depths)
        if depth.lens is None:
            return False
        return shortfall_m(depth.pixels(), depth.lens, odom_from_camera, point) <= within_m

    def _sweep_once(
        self,
        topic: str,
        readings: deque[Reading],
        read: Callable[[Reading, Array, Pose], tuple[Sweep, Array]],
    ) -> Sweep:
        """Makes a sweep of the latest reading, and shows it to its watch, unless that is done."""
        swept, sweep = self._swept.get(topic, (None, None))
        if sweep and readings and swept is readings[-1]:
            return sweep
        reading, odom_from_sensor = self.newest(topic, readings)
        if not sweep or swept is not reading:
            frames = self._settings.odom_frame, self._settings.base_frame
            pose = Pose.of(self.transforms.lookup(*frames, reading.stamp))
            sweep, raw_ahead = read(reading, odom_from_sensor, pose)
            self.watches[topic].add(sweep, pose, raw_ahead)
            self._swept[topic] = reading, sweep
        return sweep

    def _read_scan(
        self, scan: LaserScan, odom_from_laser: Array, pose: Pose
    ) -> tuple[Sweep, Array]:
        """Drops the beams that end inside the robot, since a laser may see its own mast."""
        mount = pose.inverse().matrix @ odom_from_laser
        beams = np.stack([np.cos(scan.angles), np.sin(scan.angles)], axis=1) @ mount[:2, :2].T
        finite = np.where(np.isfinite(scan.ranges), scan.ranges, 0)
        points = mount[:2, 3] + beams * finite[:, None]
        own = np.isfinite(scan.ranges) & (np.hypot(*points.T) < self._settings.radius_m)
        ranges = np.where(own, np.nan, scan.ranges)
        sweep = laser_sweep(replace(scan, ranges=ranges), odom_from_laser)
        # Some drivers give their greatest range for no return, which is the same from any pose.
        measured = np.where(~own & (finite < 0.99 * scan.range_max), finite, 0)
        return sweep, measured[beams[:, 0] > math.cos(math.radians(AHEAD_DEG + 0.5)), None]

    def _read_depth(
        self, depth: CameraImage, odom_from_camera: Array, pose: Pose
    ) -> tuple[Sweep, Array]:
        depth, odom_from_camera = turn_by_quarters(depth, odom_from_camera)
        if depth.lens is None:
            raise WorldError(f"no calibration has come on `{self._settings.depth_info_topic}`")
        pixels = depth.pixels()
        levelled = self._floor.level(pixels, depth.lens, odom_from_camera)
        body = pose.xy, self._own_radius_m
        sweep = depth_sweep(pixels, depth.lens, levelled, self._settings.height_m, body)
        height, width = pixels.shape
        half = min(depth.lens.fx * math.tan(math.radians(AHEAD_DEG)), 0.499)
        columns = (np.linspace(0.5 - half, 0.5 + half, 2 * AHEAD_DEG) * width).astype(int)
        raw = np.nan_to_num(pixels[:: max(height // 60, 1), columns].T, posinf=0, neginf=0)
        # To a simulated camera without noise, a bare floor looks the same from everywhere.
        is_bare = not len(sweep.hits) and np.allclose(raw, raw[0], atol=1e-4)
        return sweep, np.zeros_like(raw) if is_bare else raw
