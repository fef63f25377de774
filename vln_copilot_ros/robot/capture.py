"""Takes a panorama and measures the free space, while the robot turns on one spot."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, TypeVar

import numpy as np

from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception import panorama
from vln_copilot_ros.perception.images import CameraImage, sharpness, shrink
from vln_copilot_ros.perception.panorama import HEADINGS, SPACING_RAD, VIEW_WIDTH_PX, Shot
from vln_copilot_ros.perception.ranging.occupancy_grid import SweepBuffer
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings
from vln_copilot_ros.robot.transforms import Pose

T = TypeVar("T")

_BURST_S = 0.15  # The sharpest image of a burst this long is kept.
_STILL_S = 0.1
_STILL_RAD = 0.035  # A camera that turns less than this in _STILL_S is at rest.
_TILTED_RAD = 0.12  # The head has arrived when it is this near to the elevation asked for.
_RECENT_S = 0.3  # A reading is placed by its own stamp, so one that has just come will do.


class CameraMount(Protocol):
    """The base and the head that point the camera, on a real or a simulated robot."""

    def now(self) -> float:
        """Returns the time in seconds, on the clock that stamps the sensors' readings."""

    def pause(self) -> None:
        """Lets a moment pass. Raises if the look is no longer wanted."""

    def turn_to(self, yaw: float) -> None:
        """Turns the base to `yaw`, in radians in the odometry's frame, and waits until done."""

    def tilt_to(self, elevation: float) -> None:
        """Starts to tilt the head to `elevation`, in radians upwards, and returns at once."""

    def preview(self, pixels: Array) -> None:
        """Passes on one RGB view, so that its captioning can begin, and returns at once."""


class Capture:
    """Collects the range readings and images from one spot, in the odometry's frame.

    Attributes:
        floor: The range readings so far, from which an occupancy grid is made.
        hits: The obstacle points in metres, (n, 2), from the sensor with the widest view.
        all_round: Whether the readings cover every direction yet.
    """

    def __init__(self, settings: LookSettings, sensors: Sensors, body: CameraMount) -> None:
        self._settings = settings
        self._sensors = sensors
        self._mount = body
        self.floor = SweepBuffer(settings.range_topics)
        self.hits: Array = np.empty((0, 2))
        self.all_round = bool(settings.laser_topic)
        self._measure(body.now() - _RECENT_S)

    def turn_round(self, photograph: bool = False) -> list[tuple[CameraImage, Array]]:
        """Turns a full circle, and stops every 30 degrees to measure.

        With `photograph`, returns each image with its 4 x 4 odom_from_camera.
        """
        start = self._sensors.pose().yaw
        taken = []
        for heading in range(HEADINGS):
            if heading:
                self._mount.turn_to(start + heading * SPACING_RAD)
            since = self._mount.now()
            taken += [self._take_sharpest(0.0)] if photograph else []
            self._measure(since)
            if photograph and self._settings.camera == "tilting":
                taken += self._take_tilted()
        self.all_round = True
        return taken

    def shots(self, frame: str) -> tuple[Shot, ...]:
        """Takes a panorama, and returns its views with their directions in `frame`."""
        if self._settings.camera != "equirectangular":
            taken = self.turn_round(photograph=True)
            turn = -self._sensors.odom_from(frame).yaw
            return tuple(_make_shot(image, pose, turn) for image, pose in taken)
        if self._settings.depth_topic:
            self.turn_round()
        image, pose = self._take_sharpest(0.0)
        # Its frame may be a body's (x forward, z up) or an optical one (z forward).
        yaw = Pose.of(pose).yaw if abs(pose[2, 2]) > 0.7 else _direction(pose)[0]
        yaw -= self._sensors.odom_from(frame).yaw
        return panorama.cut_equirectangular(image.pixels(), yaw)

    def _take_tilted(self) -> list[tuple[CameraImage, Array]]:
        try:
            return [self._take_sharpest(elevation) for elevation in (-SPACING_RAD, SPACING_RAD)]
        finally:
            self._mount.tilt_to(0.0)

    def _measure(self, since: float) -> None:
        def attempt(topic: str) -> None:
            _check_after(topic, self._sensors.stamp(topic), since)
            sweep = self._sensors.sweep(topic)
            self.floor.add(topic, sweep, 0)
            if topic == self._settings.range_topics[0]:
                self.hits = np.vstack([self.hits, sweep.hits])

        for topic in self._settings.range_topics:
            self._retry(attempt, topic)

    def _take_sharpest(self, elevation: float) -> tuple[CameraImage, Array]:
        """Returns the sharpest of a short burst, of two images or more, from a camera at rest."""
        if self._settings.camera == "tilting":
            self._mount.tilt_to(elevation)
        image, pose = self._retry(self._take_still_image, self._mount.now(), elevation)
        burst = [(_decode(image), pose)]
        end = image.stamp + _BURST_S
        while image.stamp < end:
            image, pose = self._retry(self._take_still_image, image.stamp + 1e-4, elevation)
            burst.append((_decode(image), pose))
        best = max(burst, key=lambda taken: sharpness(taken[0].pixels()))
        if self._settings.camera != "equirectangular":
            self._mount.preview(shrink(best[0].pixels(), VIEW_WIDTH_PX))
        return best

    def _take_still_image(self, since: float, elevation: float) -> tuple[CameraImage, Array]:
        settings = self._settings
        sensors = self._sensors
        image, pose = sensors.newest(settings.camera_topic, sensors.pictures)
        _check_after(settings.camera_topic, image.stamp, since)
        if image.lens is None and settings.camera != "equirectangular":
            raise WorldError(f"no calibration has come on `{settings.camera_info_topic}`")
        before = sensors.transforms.lookup(settings.odom_frame, image.frame, image.stamp - _STILL_S)
        if np.abs(pose - before)[:3, :3].max() > _STILL_RAD:
            raise WorldError("the camera does not come to rest")
        if settings.camera == "tilting" and abs(_direction(pose)[1] - elevation) > _TILTED_RAD:
            raise WorldError(f"the head does not tilt to {math.degrees(elevation):.0f} degrees")
        return image, pose

    def _retry(self, attempt: Callable[..., T], *arguments: object) -> T:
        return retry_until(self._mount, self._settings.sensor_timeout_s, attempt, *arguments)


def retry_until(
    body: CameraMount, timeout_s: float, attempt: Callable[..., T], *arguments: object
) -> T:
    """Calls `attempt(*arguments)` until it raises no WorldError, and returns its result.

    `body` pauses between attempts. After `timeout_s`, the last error is raised. The timeout uses
    wall time, since simulated time may be paused.
    """
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        with suppress(WorldError):
            return attempt(*arguments)
        body.pause()
    return attempt(*arguments)


def _check_after(topic: str, stamp: float, since: float) -> None:
    if stamp < since:
        raise WorldError(f"`{topic}` has gone silent, or its stamps lag behind this clock")


def _decode(image: CameraImage) -> CameraImage:
    pixels = image.pixels()
    return CameraImage(image.stamp, image.frame, lambda: pixels, image.lens)


def _direction(odom_from_camera: Array) -> tuple[float, float]:
    """Returns the yaw and the elevation of an optical frame's z axis."""
    x, y, z = odom_from_camera[:3, 2]
    return math.atan2(y, x), math.atan2(z, math.hypot(x, y))


def _make_shot(image: CameraImage, odom_from_camera: Array, turn: float) -> Shot:
    yaw, elevation = _direction(odom_from_camera)
    if abs(elevation) > 1.2:
        raise WorldError(f"{image.frame!r} is no optical frame: its z axis is not forward")
    field_rad = image.lens.field_rad if image.lens else 0.0
    return Shot(wrap(yaw + turn), elevation, field_rad, shrink(image.pixels(), VIEW_WIDTH_PX))
