"""Standing in one spot: turning round, taking pictures and measuring the floor."""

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

_BURST_S = 0.15
_STILL_S, _STILL_RAD = 0.1, 0.035
_TILTED_RAD = 0.12
_RECENT_S = 0.3  # A reading is placed by its own stamp, so one that has just come will do.


class CameraMount(Protocol):
    def now(self) -> float:
        """On the sensors' clock."""

    def pause(self) -> None:
        """Let a moment pass. Raises if the look is no longer wanted."""

    def turn_to(self, yaw: float) -> None:
        """In the odometry's frame. Returns when the turn is done."""

    def tilt_to(self, elevation: float) -> None:
        """Returns at once."""

    def preview(self, pixels: Array) -> None:
        """A picture of the panorama, so that its captioning can begin. Returns at once."""


class Capture:
    """What has been measured from this spot, in the odometry's frame."""

    def __init__(self, settings: LookSettings, sensors: Sensors, body: CameraMount) -> None:
        self._settings, self._sensors, self._body = settings, sensors, body
        self.floor = SweepBuffer(settings.range_topics)
        self.hits: Array = np.empty((0, 2))
        self.all_round = bool(settings.laser_topic)
        self._measure(body.now() - _RECENT_S)

    def turn_round(self, photograph: bool = False) -> list[tuple[CameraImage, Array]]:
        """Stops every 30 degrees. Gives each picture with its odom_from_camera."""
        start, taken = self._sensors.pose().yaw, []
        for heading in range(HEADINGS):
            if heading:
                self._body.turn_to(start + heading * SPACING_RAD)
            since = self._body.now()
            taken += [self._sharpest(0.0)] if photograph else []
            self._measure(since)
            if photograph and self._settings.camera == "tilting":
                taken += self._tilted()
        self.all_round = True
        return taken

    def shots(self, frame: str) -> tuple[Shot, ...]:
        """A panorama, with directions in `frame`."""
        if self._settings.camera != "equirectangular":
            taken = self.turn_round(photograph=True)
            turn = -self._sensors.odom_from(frame).yaw
            return tuple(_shot(picture, pose, turn) for picture, pose in taken)
        if self._settings.depth_topic:
            self.turn_round()
        picture, pose = self._sharpest(0.0)
        # Its frame may be a body's (x forward, z up) or an optical one (z forward).
        yaw = Pose.of(pose).yaw if abs(pose[2, 2]) > 0.7 else _direction(pose)[0]
        yaw -= self._sensors.odom_from(frame).yaw
        return panorama.cut_equirectangular(picture.pixels(), yaw)

    def _tilted(self) -> list[tuple[CameraImage, Array]]:
        try:
            return [self._sharpest(elevation) for elevation in (-SPACING_RAD, SPACING_RAD)]
        finally:
            self._body.tilt_to(0.0)

    def _measure(self, since: float) -> None:
        def attempt(topic: str) -> None:
            _check_after(topic, self._sensors.stamp(topic), since)
            sweep = self._sensors.sweep(topic)
            self.floor.add(topic, sweep, 0)
            if topic == self._settings.range_topics[0]:
                self.hits = np.vstack([self.hits, sweep.hits])

        for topic in self._settings.range_topics:
            self._until(attempt, topic)

    def _sharpest(self, elevation: float) -> tuple[CameraImage, Array]:
        """The best of a short burst, of two pictures or more, from a camera at rest."""
        if self._settings.camera == "tilting":
            self._body.tilt_to(elevation)
        picture, pose = self._until(self._still_picture, self._body.now(), elevation)
        burst, end = [(_decoded(picture), pose)], picture.stamp + _BURST_S
        while picture.stamp < end:
            picture, pose = self._until(self._still_picture, picture.stamp + 1e-4, elevation)
            burst.append((_decoded(picture), pose))
        best = max(burst, key=lambda taken: sharpness(taken[0].pixels()))
        if self._settings.camera != "equirectangular":
            self._body.preview(shrink(best[0].pixels(), VIEW_WIDTH_PX))
        return best

    def _still_picture(self, since: float, elevation: float) -> tuple[CameraImage, Array]:
        settings, sensors = self._settings, self._sensors
        picture, pose = sensors.newest(settings.camera_topic, sensors.pictures)
        _check_after(settings.camera_topic, picture.stamp, since)
        if picture.lens is None and settings.camera != "equirectangular":
            raise WorldError(f"no calibration has come on `{settings.camera_info_topic}`")
        before = sensors.transforms.lookup(
            settings.odom_frame, picture.frame, picture.stamp - _STILL_S
        )
        if np.abs(pose - before)[:3, :3].max() > _STILL_RAD:
            raise WorldError("the camera does not come to rest")
        if settings.camera == "tilting" and abs(_direction(pose)[1] - elevation) > _TILTED_RAD:
            raise WorldError(f"the head does not tilt to {math.degrees(elevation):.0f} degrees")
        return picture, pose

    def _until(self, attempt: Callable[..., T], *arguments: object) -> T:
        return retry_until(self._body, self._settings.sensor_timeout_s, attempt, *arguments)


def retry_until(
    body: CameraMount, timeout_s: float, attempt: Callable[..., T], *arguments: object
) -> T:
    """Tries until `attempt` raises no WorldError. The wall clock rules: another may stand still."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        with suppress(WorldError):
            return attempt(*arguments)
        body.pause()
    return attempt(*arguments)


def _check_after(topic: str, stamp: float, since: float) -> None:
    if stamp < since:
        raise WorldError(f"`{topic}` has gone silent, or its stamps lag behind this clock")


def _decoded(picture: CameraImage) -> CameraImage:
    pixels = picture.pixels()
    return CameraImage(picture.stamp, picture.frame, lambda: pixels, picture.lens)


def _direction(odom_from_camera: Array) -> tuple[float, float]:
    """The yaw and the elevation of an optical frame's z axis."""
    x, y, z = odom_from_camera[:3, 2]
    return math.atan2(y, x), math.atan2(z, math.hypot(x, y))


def _shot(picture: CameraImage, odom_from_camera: Array, turn: float) -> Shot:
    yaw, elevation = _direction(odom_from_camera)
    if abs(elevation) > 1.2:
        raise WorldError(f"{picture.frame!r} is no optical frame: its z axis is not forward")
    field_rad = picture.lens.field_rad if picture.lens else 0.0
    return Shot(wrap(yaw + turn), elevation, field_rad, shrink(picture.pixels(), VIEW_WIDTH_PX))
