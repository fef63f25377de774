"""An ordinary bag as a stream of pictures and obstacles, each placed in the map's frame."""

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
_LAG_NS, _MOST_WAITING = 10**9, 20  # A reading may come before the odometry of its moment does.
_OPTICAL, _LEVEL = (-0.5, 0.5, -0.5, 0.5), (0, 0, 0, 1)
_ASSUMED_POSITION = (0.0, 0.0, 0.3)


class PosedImage(NamedTuple):
    """A picture, its direction, and the robot's pose when it was taken."""

    stamp: float
    pose: Pose
    yaw: float
    elevation: float
    field_rad: float
    pixels: Callable[[], Array]


class ObstaclePoints(NamedTuple):
    """Obstacles (n, 2), as they were measured from `origin`."""

    origin: Array
    hits: Array


class Drive:
    def __init__(self, bag: Bag, found: Survey) -> None:
        self._bag, self._found = bag, found
        frames = {"odom_frame": found.odom_frame, "base_frame": found.base_frame}
        ranging = {"laser_topic": found.laser, "depth_topic": found.depth}
        self._sensors = Sensors(BodySettings.model_validate(frames | ranging))
        self._lenses = {found.camera: self._lens(found.camera_info)}
        self._lenses[found.depth] = self._lens(found.depth_info)
        self._dropped, self._reasons = Counter[str](), dict[str, str]()
        for entry in bag.entries({topic for topic in found.transforms if is_static(topic)}):
            self._add_transforms(entry)
        for topic, frame in found.unmounted.items():
            turn = _LEVEL if topic == found.laser else _OPTICAL
            mount = Transform(found.base_frame, frame, None, _ASSUMED_POSITION, turn)
            self._sensors.transforms.add(mount)

    @property
    def notes(self) -> list[str]:
        assumed = [f"{frame!r} is taken to face ahead" for frame in self._found.unmounted.values()]
        return assumed + [
            f"{count:,} readings on {topic} were not used: {self._reasons[topic]}"
            for topic, count in self._dropped.items()
        ]

    def __iter__(self) -> Iterator[PosedImage | ObstaclePoints]:
        found, waiting, used_at = self._found, deque[Entry](), dict[str, int]()
        sensors = {found.camera, found.laser or found.depth}
        wanted = sensors | {found.odometry, *(t for t in found.transforms if not is_static(t))}
        total = sum(topic.messages for topic in self._bag.topics if topic.name in wanted)
        for entry in progress(self._bag.entries(wanted), "mapping", total=total, unit="message"):
            now = entry.nanoseconds
            while waiting and (
                len(waiting) > _MOST_WAITING or abs(now - waiting[0].nanoseconds) > _LAG_NS
            ):
                yield from self._placed(waiting.popleft())
            if entry.topic not in sensors:
                self._add_transforms(entry)
            elif abs(now - used_at.get(entry.topic, -math.inf)) >= _PERIOD_NS:
                used_at[entry.topic] = now
                waiting.append(entry)
        for entry in waiting:
            yield from self._placed(entry)

    def _lens(self, topic: str) -> Intrinsics | None:
        info = self._bag.first(topic) if topic else None
        try:
            return info and Intrinsics.of(info.k, info.width, info.height)
        except InputError:
            return None

    def _add_transforms(self, entry: Entry) -> None:
        if not (message := self._bag.decoded(entry)):
            return
        if entry.topic == self._found.odometry:
            return self._sensors.transforms.add(read_odometry(message))
        for link in message.transforms:
            self._sensors.transforms.add(read_transform(link, is_static(entry.topic)))

    def _placed(self, entry: Entry) -> Iterator[PosedImage | ObstaclePoints]:
        if not (message := self._bag.decoded(entry)):
            return
        place = self._glimpse if entry.topic == self._found.camera else self._echoes
        try:
            yield place(message)
        except (WorldError, InputError) as error:
            self.drop(entry.topic, error)

    def drop(self, topic: str, reason: Exception) -> None:
        self._dropped[topic] += 1
        self._reasons[topic] = str(reason)

    def _glimpse(self, message: Any) -> PosedImage:
        found, lookup = self._found, self._sensors.transforms.lookup
        (stamp, frame), lens = read_header(message.header), self._lenses[found.camera]
        map_from_odom = lookup(found.map_frame, found.odom_frame)
        camera = map_from_odom @ lookup(found.odom_frame, frame, stamp)
        pose = Pose.of(map_from_odom @ lookup(found.odom_frame, found.base_frame, stamp))
        x, y, z = camera[:3, 0 if abs(camera[2, 2]) > 0.95 else 2]  # A body's frame, or optical.
        direction = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
        pixels = partial(read_colour, message)
        return PosedImage(stamp, pose, *direction, lens.field_rad if lens else 0.0, pixels)

    def _echoes(self, message: Any) -> ObstaclePoints:
        found, sensors = self._found, self._sensors
        sensors.scans.clear()
        sensors.depths.clear()
        if found.laser:
            sensors.scans.append(read_scan(message))
        else:
            pixels, lens = partial(read_depth, message), self._lenses[found.depth]
            sensors.depths.append(CameraImage(*read_header(message.header), pixels, lens))
        sweep = sensors.sweep(found.laser or found.depth)
        map_from_odom = sensors.odom_from(found.map_frame).inverse()
        return ObstaclePoints(
            map_from_odom.apply(sweep.origin), map_from_odom.apply(np.array(sweep.hits))
        )
