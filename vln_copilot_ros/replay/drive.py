"""Reads an ordinary bag as a stream of images and obstacle points, in the map's frame."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vln_copilot_ros.core.errors import InputError, WorldError
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.messages.sensors import (
    read_colour,
    read_depth,
    read_header,
    read_odometry,
    read_scan,
    read_transform,
)
from vln_copilot_ros.messages.topics import is_static
from vln_copilot_ros.perception.images import CameraImage, Intrinsics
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
        pixels: Decodes the image to RGB.
    """

    stamp: float
    pose: Pose
    yaw: float
    elevation: float
    field_rad: float
    pixels: Callable[[], Array]


class ObstaclePoints(NamedTuple):
    """One range reading: (N, 2) `hits` seen from (2,) `origin`, in metres in the map's frame."""

    origin: Array
    hits: Array


class Drive:
    """Yields a bag's `PosedImage`s and `ObstaclePoints`, from the topics that `found` names."""

    def __init__(self, bag: Bag, found: Survey) -> None:
        self._bag = bag
        self._survey = found
        frames = {"odom_frame": found.odom_frame, "base_frame": found.base_frame}
        ranging = {"laser_topic": found.laser, "depth_topic": found.depth}
        self._sensors = Sensors(BodySettings.model_validate(frames | ranging))
        self._intrinsics = {found.camera: self._read_intrinsics(found.camera_info)}
        self._intrinsics[found.depth] = self._read_intrinsics(found.depth_info)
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
        return assumed + [
            f"{count:,} readings on {topic} were not used: {self._reasons[topic]}"
            for topic, count in self._dropped.items()
        ]

    def __iter__(self) -> Iterator[PosedImage | ObstaclePoints]:
        survey = self._survey
        waiting = deque[Entry]()
        used_at = dict[str, int]()
        sensors = {survey.camera, survey.laser or survey.depth}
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
                waiting.append(entry)
        for entry in waiting:
            yield from self._read_entry(entry)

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
            return self._sensors.transforms.add(read_odometry(message))
        for link in message.transforms:
            self._sensors.transforms.add(read_transform(link, is_static(entry.topic)))

    def _read_entry(self, entry: Entry) -> Iterator[PosedImage | ObstaclePoints]:
        if not (message := self._bag.decoded(entry)):
            return
        read = self._read_image if entry.topic == self._survey.camera else self._read_obstacles
        try:
            yield read(message)
        except (WorldError, InputError) as error:
            self.drop(entry.topic, error)

    def drop(self, topic: str, reason: Exception) -> None:
        """Count a reading that could not be used, for `notes`."""
        self._dropped[topic] += 1
        self._reasons[topic] = str(reason)

    def _read_image(self, message: Any) -> PosedImage:
        survey = self._survey
        lookup = self._sensors.transforms.lookup
        (stamp, frame) = read_header(message.header)
        intrinsics = self._intrinsics[survey.camera]
        map_from_odom = lookup(survey.map_frame, survey.odom_frame)
        camera = map_from_odom @ lookup(survey.odom_frame, frame, stamp)
        pose = Pose.of(map_from_odom @ lookup(survey.odom_frame, survey.base_frame, stamp))
        x, y, z = camera[:3, 0 if abs(camera[2, 2]) > 0.95 else 2]  # A body's frame, or optical.
        pixels = partial(read_colour, message)
        return PosedImage(
            stamp=stamp,
            pose=pose,
            yaw=math.atan2(y, x),
            elevation=math.atan2(z, math.hypot(x, y)),
            field_rad=intrinsics.field_rad if intrinsics else 0.0,
            pixels=pixels,
        )

    def _read_obstacles(self, message: Any) -> ObstaclePoints:
        survey = self._survey
        sensors = self._sensors
        sensors.scans.clear()
        sensors.depths.clear()
        if survey.laser:
            sensors.scans.append(read_scan(message))
        else:
            pixels = partial(read_depth, message)
            intrinsics = self._intrinsics[survey.depth]
            sensors.depths.append(CameraImage(*read_header(message.header), pixels, intrinsics))
        sweep = sensors.sweep(survey.laser or survey.depth)
        map_from_odom = sensors.odom_from(survey.map_frame).inverse()
        return ObstaclePoints(
            map_from_odom.apply(sweep.origin), map_from_odom.apply(np.array(sweep.hits))
        )
