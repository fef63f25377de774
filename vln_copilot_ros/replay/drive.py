"""Reads an ordinary bag as a stream of images and obstacle points, in the map's frame."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vln_copilot_ros.core.errors import InputError, WorldError
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.records import Array, ViewGeometry
from vln_copilot_ros.messages.sensors import (
    _read_cloud,
    read_colour,
    read_depth,
    read_header,
    read_odometry,
    read_scan,
    read_transform,
)
from vln_copilot_ros.messages.topics import is_static
from vln_copilot_ros.perception._camera_geometry import (
    depth_points,
    gaze,
    make_upright,
    view_geometry,
)
from vln_copilot_ros.perception._picture_faults import BadPictureError, PictureFault
from vln_copilot_ros.perception.images import CameraImage, Intrinsics
from vln_copilot_ros.replay._picture_filter import PictureFilter
from vln_copilot_ros.replay.survey import Survey
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import BodySettings
from vln_copilot_ros.robot.transforms import Pose, Transform
from vln_copilot_ros.worlds.bags.bag import Bag
from vln_copilot_ros.worlds.bags.entries import Entry

_PERIOD_NS = 190_000_000  # At most five readings a second are used.
# A reading waits this long, since it may be recorded before the odometry of its time.
_LAG_NS = 10**9
_MAX_WAITING = 20
_TRANSPORT_S = 0.1
_DEPTH_GAP_NS = 500_000_000  # A view takes its depths from an image that is this near in time.
# The quaternions and the position of a sensor that has no transform, with --assume-mounts.
_OPTICAL = (-0.5, 0.5, -0.5, 0.5)
_LEVEL = (0, 0, 0, 1)
_ASSUMED_POSITION = (0.0, 0.0, 0.3)


class PosedImage(NamedTuple):
    """A colour image, with the robot's pose and the camera's direction in the map's frame.

    Attributes:
        stamp: When it was taken, in seconds.
        pose: The robot's.
        yaw: The camera's, in radians.
        elevation: The camera's, in radians above the horizon.
        field_rad: The horizontal field of view, or 0 if it is unknown.
        pixels: Decodes the image to RGB, and turns it upright.
        geometry: Works out its geometry, with an offset from `pose`, if the camera is calibrated.
        height_m: The base's z, which tells storeys apart.
    """

    stamp: float
    pose: Pose
    yaw: float
    elevation: float
    field_rad: float
    pixels: Callable[[], Array]
    geometry: Callable[[], ViewGeometry] | None = None
    height_m: float = 0.0


class ObstaclePoints(NamedTuple):
    """One range reading: (N, 2) `hits` seen from (2,) `origin`, in metres in the map's frame."""

    origin: Array
    hits: Array


class Drive:
    """Yields a bag's `PosedImage`s and `ObstaclePoints`, from the topics that `found` names.

    Pictures that are dark, washed out, covered or frozen are left out, and counted in `notes`.
    """

    def __init__(self, bag: Bag, found: Survey) -> None:
        self._bag = bag
        self._survey = found
        frames = {"odom_frame": found.odom_frame, "base_frame": found.base_frame}
        ranging = {"laser_topic": found.laser, "depth_topic": found.depth}
        axes = {"camera_axes": found.camera_axes}
        self._sensors = Sensors(BodySettings.model_validate(frames | ranging | axes))
        self._depths = deque[Entry](maxlen=_MAX_WAITING)
        self._intrinsics = {found.camera: self._read_intrinsics(found.camera_info)}
        self._intrinsics[found.depth or found.view_depth] = self._read_intrinsics(found.depth_info)
        self._filter = PictureFilter()
        self._faults = Counter[PictureFault]()
        self._hits: Array = np.empty((0, 2))
        self._is_placeholder = self._holds_one_picture()
        self._dropped = Counter[str]()
        self._reasons = dict[str, str]()
        for entry in bag.entries({topic for topic in found.transforms if is_static(topic)}):
            self._add_transforms(entry)
        for topic, frame in found.unmounted.items():
            turn = _LEVEL if topic == found.laser else _OPTICAL
            mount = Transform(found.base_frame, frame, None, _ASSUMED_POSITION, turn)
            self._sensors.transforms.add(mount)

    @property
    def notes(self) -> list[str]:
        """Notes for the user on the mounts that were assumed and the readings that were lost."""
        assumed = [f"{frame!r} is taken to face ahead" for frame in self._survey.unmounted.values()]
        camera = f"the camera on {self._survey.camera}"
        faults = [
            f"{camera} may be frozen: all its pictures are the same one, which is mapped as it is"
            if fault == "frozen" and self._is_placeholder
            else f"{camera} is {fault} in {count:,} pictures, which were left out"
            for fault, count in self._faults.items()
            if fault
        ]
        if self.is_blind and self._faults[""]:
            faults.append(f"{camera} is covered: none of its pictures shows an edge")
        lost = [
            f"{count:,} readings on {topic} were not used: {self._reasons[topic]}"
            for topic, count in self._dropped.items()
        ]
        return assumed + self._survey.notes + faults + lost

    @property
    def is_blind(self) -> bool:
        """Whether no picture so far has shown anything."""
        return not self._filter.saw_edges

    def __iter__(self) -> Iterator[PosedImage | ObstaclePoints]:
        survey = self._survey
        waiting = deque[Entry]()
        used_at = dict[str, int]()
        mapped = {survey.camera, survey.laser or survey.depth}
        sensors = mapped | {survey.view_depth}
        wanted = sensors | {survey.odometry, *(t for t in survey.transforms if not is_static(t))}
        total = sum(topic.messages for topic in self._bag.topics if topic.name in wanted)
        for entry in progress(self._bag.entries(wanted), "mapping", total=total, unit="message"):
            now = entry.nanoseconds
            while waiting and (
                len(waiting) > _MAX_WAITING or abs(now - waiting[0].nanoseconds) > _LAG_NS
            ):
                yield from self._read_entry(waiting.popleft())
            if entry.topic not in sensors:
                self._add_transforms(entry)
            elif abs(now - used_at.get(entry.topic, -math.inf)) >= _PERIOD_NS:
                used_at[entry.topic] = now
                if entry.topic in mapped:
                    waiting.append(entry)
                if entry.topic == survey.view_depth:
                    self._depths.append(entry)
        for entry in waiting:
            yield from self._read_entry(entry)

    def _holds_one_picture(self) -> bool:
        """Whether every image is the same, as in a made bag, which is mapped for its places."""
        images = filter(None, map(self._bag.decoded, self._bag.entries({self._survey.camera})))
        return all(np.array_equal(a.data, b.data) for a, b in pairwise(images))

    def _read_intrinsics(self, topic: str) -> Intrinsics | None:
        info = self._bag.first(topic) if topic else None
        try:
            return info and Intrinsics.of(info.k, info.width, info.height)
        except InputError:
            return None

    def _add_transforms(self, entry: Entry) -> None:
        if not (message := self._bag.decoded(entry)):
            return
        if entry.topic == self._survey.odometry:
            return self._sensors._add_transform(read_odometry(message))
        for link in message.transforms:
            self._sensors._add_transform(read_transform(link, is_static(entry.topic)))

    def _read_entry(self, entry: Entry) -> Iterator[PosedImage | ObstaclePoints]:
        if not (message := self._bag.decoded(entry)):
            return
        try:
            if entry.topic == self._survey.camera:
                yield self._read_image(message, entry.nanoseconds)
            else:
                obstacles = self._read_obstacles(message)
                self._hits = obstacles.hits
                yield obstacles
        except BadPictureError:
            pass  # It is counted already.
        except (WorldError, InputError) as error:
            self.drop(entry.topic, error)

    def drop(self, topic: str, reason: Exception) -> None:
        """Count a reading that could not be used, for `notes`."""
        self._dropped[topic] += 1
        self._reasons[topic] = str(reason)

    def _read_image(self, message: Any, nanoseconds: int) -> PosedImage:
        survey = self._survey
        lookup = self._sensors.transforms.lookup
        pixels = partial(read_colour, message)
        image = CameraImage(
            *self._read_header(survey.camera, message), pixels, self._intrinsics[survey.camera]
        )
        map_from_odom = lookup(survey.map_frame, survey.odom_frame)
        base = map_from_odom @ lookup(survey.odom_frame, survey.base_frame, image.stamp)
        height_m = float(base[2, 3])
        base, map_from_odom = Pose.of(base).matrix, Pose.of(map_from_odom).matrix
        image, camera = make_upright(image, map_from_odom @ self._sensors.place(image))
        self._check_picture(image, camera)
        if (lens := image.lens) is None:
            return PosedImage(
                image.stamp, Pose.of(base), *gaze(camera), 0.0, image.pixels, None, height_m
            )
        depth = self._find_depth(nanoseconds)

        def geometry() -> ViewGeometry:
            points = None
            with suppress(InputError):  # A damaged depth image is no reason to lose the view.
                points = depth_points(depth[0], map_from_odom @ depth[1]) if depth else None
            return view_geometry(lens, camera, (camera - base)[:3, 3], points)

        return PosedImage(
            image.stamp,
            Pose.of(base),
            *gaze(camera),
            lens.field_rad,
            image.pixels,
            geometry,
            height_m,
        )

    def _read_header(self, topic: str, message: Any) -> tuple[float, str]:
        survey = self._survey
        stamp, frame = read_header(message.header)
        if topic not in survey.shifts_s:
            return stamp, frame
        # It was recorded a moment after it was taken, and so perhaps after the last odometry.
        stamp += survey.shifts_s[topic]
        latest = self._sensors.transforms.latest(survey.odom_frame, survey.base_frame)
        return (latest if 0 < stamp - latest < _TRANSPORT_S else stamp), frame

    def _check_picture(self, image: CameraImage, map_from_camera: Array) -> None:
        fault = self._filter.find_fault(image, map_from_camera, self._hits)
        self._faults[fault] += 1
        if fault and not (fault == "frozen" and self._is_placeholder):
            raise BadPictureError(fault)

    def _find_depth(self, nanoseconds: int) -> tuple[CameraImage, Array] | None:
        """The depth image recorded nearest to a time, if it is usable, and its odom_from_camera."""
        entry = min(self._depths, key=lambda e: abs(e.nanoseconds - nanoseconds), default=None)
        if entry is None or abs(entry.nanoseconds - nanoseconds) > _DEPTH_GAP_NS:
            return None
        lens = self._intrinsics[entry.topic]
        if not (lens and (message := self._bag.decoded(entry))):
            return None
        try:
            depth = CameraImage(
                *self._read_header(entry.topic, message), partial(read_depth, message), lens
            )
            return depth, self._sensors.place(depth)
        except WorldError:
            return None

    def _read_obstacles(self, message: Any) -> ObstaclePoints:
        survey = self._survey
        sensors = self._sensors
        sensors.scans.clear()
        sensors.depths.clear()
        stamp, frame = self._read_header(survey.laser or survey.depth, message)
        if hasattr(message, "point_step"):
            sensors._add_cloud(stamp, frame, _read_cloud(message))
        elif survey.laser:
            sensors.scans.append(replace(read_scan(message), stamp=stamp))
        else:
            pixels = partial(read_depth, message)
            intrinsics = self._intrinsics[survey.depth]
            sensors.depths.append(CameraImage(stamp, frame, pixels, intrinsics))
        sweep = sensors.sweep(survey.laser or survey.depth)
        map_from_odom = Pose.of(sensors.transforms.lookup(survey.map_frame, survey.odom_frame))
        return ObstaclePoints(
            map_from_odom.apply(sweep.origin), map_from_odom.apply(np.array(sweep.hits))
        )
