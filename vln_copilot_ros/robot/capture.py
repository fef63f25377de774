"""Takes a panorama and measures the free space, while the robot turns on one spot."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np

from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception import panorama
from vln_copilot_ros.perception._camera_geometry import (
    BODY_FROM_OPTICAL,
    depth_points,
    gaze,
    level_pose,
    make_upright,
    view_geometry,
)
from vln_copilot_ros.perception._picture_faults import (
    BadPictureError,
    PictureFault,
    Sketch,
    describe,
)
from vln_copilot_ros.perception.images import CameraImage, Intrinsics, sharpness, shrink
from vln_copilot_ros.perception.panorama import HEADINGS, SPACING_RAD, VIEW_WIDTH_PX, Shot
from vln_copilot_ros.perception.ranging.occupancy_grid import SweepBuffer
from vln_copilot_ros.robot._camera_check import find_fault, remember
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
        rejected: The views that `shots` left out, as dark, washed out, covered or frozen.
        warning: Names the camera and its fault, if any were.
    """

    def __init__(self, settings: LookSettings, sensors: Sensors, body: CameraMount) -> None:
        self._settings = settings
        self._sensors = sensors
        self._mount = body
        self.floor = SweepBuffer(settings.range_topics)
        self.hits: Array = np.empty((0, 2))
        self.all_round = bool(settings.laser_topic)
        self._points: dict[float, Array] = {}  # What the depth camera saw, by a photograph's stamp.
        self._faults: dict[float, PictureFault] = {}  # Likewise.
        self.rejected: tuple[Shot, ...] = ()
        self.warning = ""
        self._measure(body.now() - _RECENT_S)
        with suppress(WorldError):
            remember(sensors, *sensors.newest(settings.camera_topic, sensors.pictures))

    def turn_round(self, photograph: bool = False) -> list[tuple[CameraImage, Array]]:
        """Turns a full circle, and stops every 30 degrees to measure.

        With `photograph`, returns each image, made upright, with its 4 x 4 odom_from_camera.
        """
        start = self._sensors.pose().yaw
        taken = []
        for heading in range(HEADINGS):
            if heading:
                self._mount.turn_to(start + heading * SPACING_RAD)
            since = self._mount.now()
            taken += [self._take_sharpest(0.0)] if photograph else []
            self._measure(since)
            if self._settings.camera == "equirectangular":
                self._keep_points(since)
            if photograph and self._settings.camera == "tilting":
                taken += self._take_tilted()
        self.all_round = True
        return taken

    def shots(self, frame: str) -> tuple[Shot, ...]:
        """Takes a panorama, and returns its good views with their directions in `frame`.

        Their offsets are from where the robot stands at the end.

        Raises:
            WorldError: Over half of the views are bad, a sensor is silent, or a turn failed.
        """
        if self._settings.camera != "equirectangular":
            taken = self.turn_round(photograph=True)
            shots = [self._make_shot(image, pose, frame) for image, pose in taken]
            return self._keep_good(
                shots, _blame_all([self._faults[i.stamp] for i, _ in taken], shots)
            )
        if self._settings.depth_topic:
            self.turn_round()
        return self._keep_good(*self._cut_sphere(frame))

    def shot_ahead(self, frame: str, origin: Position | None = None) -> Shot:
        """Takes one level view without turning, and returns it with its direction in `frame`.

        Its offset is from `origin`, a position in `frame`, or else from the robot. It looks where
        the camera does, which on most robots is ahead.

        Raises:
            WorldError: The view is dark, washed out, covered or frozen, or a sensor is silent.
        """
        if self._settings.camera != "equirectangular":
            image, pose = self._take_sharpest(0.0)
            shot = self._make_shot(image, pose, frame, origin)
            return self._keep_good([shot], [self._faults[image.stamp]])[0]
        self._keep_points(self._mount.now())
        shots, faults = self._cut_sphere(frame, origin)
        ahead = self._sensors.pose().yaw - self._sensors.odom_from(frame).yaw
        index = panorama.shot_towards(shots, ahead)
        return self._keep_good([shots[index]], [faults[index]])[0]

    def _keep_good(self, shots: list[Shot], faults: list[PictureFault]) -> tuple[Shot, ...]:
        self.rejected = tuple(shot for shot, fault in zip(shots, faults, strict=True) if fault)
        self.warning = describe(self._settings.camera_topic, faults)
        if 2 * len(self.rejected) > len(shots):
            raise BadPictureError(self.warning)
        return tuple(shot for shot in shots if shot not in self.rejected)

    def _make_shot(
        self, image: CameraImage, pose: Array, frame: str, origin: Position | None = None
    ) -> Shot:
        assert image.lens
        map_from_camera = self._sensors.odom_from(frame).inverse().matrix @ pose
        offset = self._find_offset(pose, frame, origin)
        geometry = view_geometry(image.lens, pose, offset, self._points.get(image.stamp))
        pixels = shrink(image.pixels(), VIEW_WIDTH_PX)
        return Shot(*gaze(map_from_camera), geometry.width_rad, pixels, geometry)

    def _cut_sphere(
        self, frame: str, origin: Position | None = None
    ) -> tuple[list[Shot], list[PictureFault]]:
        image, pose = self._take_sharpest(0.0)
        yaw = gaze(pose)[0]
        turn = self._sensors.odom_from(frame).yaw
        level_from_image = Pose(0, 0, -yaw).matrix @ pose @ BODY_FROM_OPTICAL.T
        offset = self._find_offset(pose, frame, origin)
        points = np.vstack([*self._points.values()]) if self._points else None
        shots = []
        for shot in panorama.cut_equirectangular(
            image.pixels(), yaw - turn, level_from_image[:3, :3]
        ):
            height, width = shot.pixels.shape[:2]
            focal = 0.5 / math.tan(shot.field_rad / 2)
            lens = Intrinsics(focal, focal * width / height, 0.5, 0.5)
            view = level_pose(pose[:3, 3], shot.yaw + turn, shot.elevation)
            shots.append(replace(shot, geometry=view_geometry(lens, view, offset, points)))
        whole = self._faults[image.stamp]
        return shots, [whole or Sketch(shot.pixels).exposure_fault for shot in shots]

    def _find_offset(self, odom_from_camera: Array, frame: str, origin: Position | None) -> Array:
        """Returns a camera's position less `origin` or the robot's, along the axes of `frame`."""
        settings = self._settings
        base = self._sensors.transforms.lookup(settings.odom_frame, settings.base_frame)[:3, 3]
        to_map = self._sensors.odom_from(frame).inverse().apply
        across = to_map(odom_from_camera[:2, 3]) - (origin[:2] if origin else to_map(base[:2]))
        return np.array([*across, odom_from_camera[2, 3] - base[2]])

    def _keep_points(self, since: float, key: float | None = None) -> None:
        """Keeps the points of a depth image that is no older than `since`, if there is a camera."""

        def attempt(topic: str) -> Array:
            depth, pose = self._sensors.newest(topic, self._sensors.depths)
            _check_after(topic, depth.stamp, since)
            return depth_points(depth, pose)

        if topic := self._settings.depth_topic:
            self._points[since if key is None else key] = self._retry(attempt, topic)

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
        self._judge(*best)
        if self._settings.camera == "equirectangular":
            return best
        image, pose = make_upright(*best)
        image = _decode(image)
        self._mount.preview(shrink(image.pixels(), VIEW_WIDTH_PX))
        self._keep_points(burst[0][0].stamp - _STILL_S, image.stamp)
        return image, pose

    def _judge(self, image: CameraImage, pose: Array) -> None:
        fault = find_fault(self._settings, self._sensors, image, pose)
        if fault == "frozen" and self._faults:  # It may have frozen on the way to the last view.
            last = max(self._faults)
            self._faults[last] = self._faults[last] or fault
        self._faults[image.stamp] = fault

    def _take_still_image(self, since: float, elevation: float) -> tuple[CameraImage, Array]:
        settings = self._settings
        sensors = self._sensors
        image, pose = sensors.newest(settings.camera_topic, sensors.pictures)
        _check_after(settings.camera_topic, image.stamp, since)
        if image.lens is None and settings.camera != "equirectangular":
            raise WorldError(f"no calibration has come on `{settings.camera_info_topic}`")
        before = sensors.place(replace(image, stamp=image.stamp - _STILL_S))
        if np.abs(pose - before)[:3, :3].max() > _STILL_RAD:
            raise WorldError("the camera does not come to rest")
        if settings.camera == "tilting" and abs(gaze(pose)[1] - elevation) > _TILTED_RAD:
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


def _blame_all(faults: list[PictureFault], shots: list[Shot]) -> list[PictureFault]:
    """Some blank views may be of plain walls. If all are blank, the lens is covered."""
    if all(Sketch(shot.pixels).is_blank for shot in shots):
        return [fault or "covered" for fault in faults]
    return faults


def _check_after(topic: str, stamp: float, since: float) -> None:
    if stamp < since:
        raise WorldError(f"`{topic}` has gone silent, or its stamps lag behind this clock")


def _decode(image: CameraImage) -> CameraImage:
    pixels = image.pixels()
    return CameraImage(image.stamp, image.frame, lambda: pixels, image.lens)
