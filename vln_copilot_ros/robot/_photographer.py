"""Takes single views with a robot's camera, at rest or on the move, and judges each."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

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
from vln_copilot_ros.perception._picture_faults import PictureFault, Sketch
from vln_copilot_ros.perception.images import CameraImage, Intrinsics, sharpness, shrink
from vln_copilot_ros.perception.panorama import VIEW_WIDTH_PX, Shot
from vln_copilot_ros.robot._camera_check import find_fault, remember
from vln_copilot_ros.robot._spin import Frame
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings
from vln_copilot_ros.robot.transforms import Pose

if TYPE_CHECKING:
    from vln_copilot_ros.robot.capture import CameraMount

_BURST_S = 0.15  # The sharpest image of a burst this long is kept.
_STILL_S = 0.1
_STILL_RAD = 0.035  # A camera that turns less than this in _STILL_S is at rest.
_TILTED_RAD = 0.12  # The head has arrived when it is this near to the elevation asked for.


class Photographer:
    """Takes the views of one look, and keeps each one's depths and fault.

    `retry(attempt, *arguments)` waits until an attempt succeeds.

    Attributes:
        faults: What is wrong with each view so far, by its stamp.
    """

    def __init__(
        self,
        settings: LookSettings,
        sensors: Sensors,
        body: "CameraMount",
        retry: Callable[..., Any],
    ) -> None:
        self._settings = settings
        self._sensors = sensors
        self._mount = body
        self._retry = retry
        self._points: dict[float, Array] = {}  # What the depth camera saw, by a view's stamp.
        self.faults: dict[float, PictureFault] = {}
        with suppress(WorldError):
            remember(sensors, *sensors.newest(settings.camera_topic, sensors.pictures))

    def take_sharpest(self, elevation: float) -> Frame:
        """Returns the sharpest of a short burst, of two images or more, from a camera at rest."""
        burst = [self.aim(elevation)]
        while (stamp := burst[-1][0].stamp) < burst[0][0].stamp + _BURST_S:
            burst.append(self._retry(self._take_still_image, stamp + 1e-4, elevation))
        image, pose = self.keep_sharpest(burst)
        if self._settings.camera != "equirectangular":
            self.await_points(burst[0][0].stamp - _STILL_S, image.stamp)
        return image, pose

    def aim(self, elevation: float) -> Frame:
        """Tilts the head, if there is one, and returns the first frame from the camera at rest."""
        if self._settings.camera == "tilting":
            self._mount.tilt_to(elevation)
        frame: Frame = self._retry(self._take_still_image, self._mount.now(), elevation)
        return frame

    def keep_sharpest(self, frames: Sequence[Frame], depth: Frame | None = None) -> Frame:
        """Judges the sharpest of some frames, and returns it upright. It never waits.

        `depth` is a depth image of about the same moment.
        """
        decoded = [(_decode(image), pose) for image, pose in frames]
        image, pose = max(decoded, key=lambda frame: sharpness(frame[0].pixels()))
        self._judge(image, pose)
        if depth:
            self._points[image.stamp] = depth_points(*depth)
        if self._settings.camera == "equirectangular":
            return image, pose
        image, pose = make_upright(image, pose)
        image = _decode(image)
        self._mount.preview(shrink(image.pixels(), VIEW_WIDTH_PX))
        return image, pose

    def await_frame(self, since: float) -> Frame:
        """Returns the latest frame, once there is one that is no older than `since`."""
        frame: Frame = self._retry(self._take_image, since)
        return frame

    def await_points(self, since: float, stamp: float) -> None:
        """Gives the view of a `stamp` the depths of an image that is no older than `since`."""

        def attempt(topic: str) -> Array:
            depth, pose = self._sensors.newest(topic, self._sensors.depths)
            check_after(topic, depth.stamp, since)
            return depth_points(depth, pose)

        if topic := self._settings.depth_topic:
            self._points[stamp] = self._retry(attempt, topic)

    def add_points(self, depth: Frame) -> None:
        """Keeps a depth image's points for the views that are cut from a 360-degree image."""
        self._points[depth[0].stamp] = depth_points(*depth)

    def make_shot(
        self, image: CameraImage, pose: Array, frame: str, origin: Position | None = None
    ) -> Shot:
        """Gives a view its yaw in `frame`, and its offset from `origin` or the robot."""
        assert image.lens
        map_from_camera = self._sensors.odom_from(frame).inverse().matrix @ pose
        offset = self._find_offset(pose, frame, origin)
        geometry = view_geometry(image.lens, pose, offset, self._points.get(image.stamp))
        pixels = shrink(image.pixels(), VIEW_WIDTH_PX)
        return Shot(*gaze(map_from_camera), geometry.width_rad, pixels, geometry)

    def cut_sphere(
        self, frame: str, origin: Position | None = None
    ) -> tuple[list[Shot], list[PictureFault]]:
        """Takes a 360-degree image, and returns its views, as `make_shot` would, and faults."""
        image, pose = self.take_sharpest(0.0)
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
        whole = self.faults[image.stamp]
        return shots, [whole or Sketch(shot.pixels).exposure_fault for shot in shots]

    def _find_offset(self, odom_from_camera: Array, frame: str, origin: Position | None) -> Array:
        """Returns a camera's position less `origin` or the robot's, along the axes of `frame`."""
        base = self._sensors.pose().xy
        to_map = self._sensors.odom_from(frame).inverse().apply
        across = to_map(odom_from_camera[:2, 3]) - (origin[:2] if origin else to_map(base))
        return np.array([*across, odom_from_camera[2, 3]])

    def _judge(self, image: CameraImage, pose: Array) -> None:
        fault = find_fault(self._settings, self._sensors, image, pose)
        if fault == "frozen" and self.faults:  # It may have frozen on the way to the last view.
            last = max(self.faults)
            self.faults[last] = self.faults[last] or fault
        self.faults[image.stamp] = fault

    def _take_image(self, since: float) -> Frame:
        settings = self._settings
        sensors = self._sensors
        image, pose = sensors.newest(settings.camera_topic, sensors.pictures)
        check_after(settings.camera_topic, image.stamp, since)
        if image.lens is None and settings.camera != "equirectangular":
            raise WorldError(f"no calibration has come on `{settings.camera_info_topic}`")
        return image, pose

    def _take_still_image(self, since: float, elevation: float) -> Frame:
        image, pose = self._take_image(since)
        before = self._sensors.place(replace(image, stamp=image.stamp - _STILL_S))
        if np.abs(pose - before)[:3, :3].max() > _STILL_RAD:
            raise WorldError("the camera does not come to rest")
        if self._settings.camera == "tilting" and abs(gaze(pose)[1] - elevation) > _TILTED_RAD:
            raise WorldError(f"the head does not tilt to {math.degrees(elevation):.0f} degrees")
        return image, pose


def check_after(topic: str, stamp: float, since: float) -> None:
    """Raises a WorldError if a topic's latest `stamp` is older than `since`."""
    if stamp < since:
        raise WorldError(f"`{topic}` has gone silent, or its stamps lag behind this clock")


def _decode(image: CameraImage) -> CameraImage:
    pixels = image.pixels()
    return CameraImage(image.stamp, image.frame, lambda: pixels, image.lens)
