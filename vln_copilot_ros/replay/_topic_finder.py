"""Chooses a bag's topics by what they carry, as one set that belongs to one robot."""

import re
from functools import cache
from itertools import takewhile

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.messages import topics
from vln_copilot_ros.worlds.bags.bag import Bag

IMAGE_TYPES = topics.IMAGE, topics.COMPRESSED_IMAGE
LASER_TYPES = topics.LASER_SCAN, topics.POINT_CLOUD
_DEPTH_ENCODINGS = ("16uc1", "32fc1", "compresseddepth")
_NOT_COLOUR = ("infra", "/ir/", "mask", "disparity")
_EIGHT_BITS = re.compile(r"jpe?g|mono8|8uc|rgba?8|bgra?8")


class TopicFinder:
    """Finds topics in the robot's namespace, or else among those that are no other robot's.

    Args:
        bag: The bag.
        namespace: The robot's. If empty, that of the `named` topics, or of the only camera.
        named: The topics that the user gave.

    Raises:
        InputError: Several robots have a camera, and nothing says which is meant.
    """

    def __init__(self, bag: Bag, namespace: str, named: tuple[str, ...] = ()) -> None:
        self._bag = bag
        self._first = cache(bag.first)
        robots = self._list_robots()
        self._prefix = f"/{namespace.strip('/')}/".replace("//", "/")
        if not namespace:
            meant = [r for r in robots if any(f"/{t.lstrip('/')}".startswith(r) for t in named)]
            meant = meant or [r for r in robots if self._has(r, *IMAGE_TYPES)]
            if len(meant) > 1:
                names = ", ".join(robot.strip("/") for robot in meant)
                raise InputError(f"the bag holds several robots: give --namespace, one of {names}")
            self._prefix = next(iter(meant), "/")
        self._others = tuple(robot for robot in robots if not robot.startswith(self._prefix))
        if self._prefix == "/" and self._has_own_camera(robots):
            self._others = tuple(robots)

    def all(self, *types: str) -> list[str]:
        found = [t for t in self._bag.named(*types) if not t.startswith(self._others)]
        return [topic for topic in found if topic.startswith(self._prefix)] or found

    def one(self, given: str, *types: str, among: list[str] | None = None) -> str:
        """The topic that the user gave, or else the first candidate. "none" gives no topic."""
        if given.lower() == "none":
            return ""
        if not given:
            return next(iter(self.all(*types) if among is None else among), "")
        found = self._bag.named(*types)
        for topic in (given, self._prefix + given, f"/{given}"):
            if topic in found:
                return topic
        others = ", ".join(found) or "none"
        raise InputError(f"the bag has no {types[0]} on {given}; topics of that type: {others}")

    def colours(self) -> list[str]:
        """The cameras' images: those in colour first, and then those that have a calibration."""

        def rank(topic: str) -> tuple[bool, ...]:
            is_other = any(word in topic for word in _NOT_COLOUR)
            is_calibrated = any(self._describes(i, topic) for i in self.all(topics.CAMERA_INFO))
            return "mono" in self._encoding(topic), is_other, not is_calibrated

        return sorted((t for t in self.all(*IMAGE_TYPES) if not self._shows_depth(t)), key=rank)

    def depths(self) -> list[str]:
        """Those that hold distances. image_transport also makes 8-bit pictures of them."""
        found = filter(self._shows_depth, self.all(*IMAGE_TYPES))
        return [topic for topic in found if not _EIGHT_BITS.search(self._encoding(topic))]

    def lasers(self) -> list[str]:
        """The scans, the widest first, and then, without a depth camera, the point clouds."""

        def span_rad(topic: str) -> float:
            scan = self._first(topic)
            return round(abs(scan.angle_increment) * len(scan.ranges), 1) if scan else 0

        scans = sorted(self.all(topics.LASER_SCAN), key=span_rad, reverse=True)
        return scans + ([] if self.depths() else self.all(topics.POINT_CLOUD))

    def beside(self, given: str, images: str) -> str:
        """The CameraInfo in the images' frame, and else the one whose name begins most alike."""
        infos = self.all(topics.CAMERA_INFO) if images else []
        infos.sort(key=lambda i: (not self._describes(i, images), -_shared_length(i, images)))
        return self.one(given, topics.CAMERA_INFO, among=infos)

    def transforms(self, given: str) -> list[str]:
        """The robot's own `tf`, or else the shared one. A Create 3's has other frames."""
        found = self._bag.named(topics.TRANSFORMS)
        moving = self.one(given, topics.TRANSFORMS) if given else ""
        moving = moving or next((t for t in (f"{self._prefix}tf", "/tf") if t in found), "")
        if not moving:
            return self.all(topics.TRANSFORMS)
        static = next((t for t in (f"{moving}_static", "/tf_static") if t in found), "")
        return [topic for topic in found if topic in (moving, static)]

    def _list_robots(self) -> list[str]:
        """The outermost namespaces that hold both a sensor and transforms or odometry."""
        homes = set()
        for topic in self._bag.named(topics.TRANSFORMS, topics.ODOMETRY):
            home = topic.rpartition("/")[0]
            while home and not self._has(f"{home}/", *IMAGE_TYPES, *LASER_TYPES):
                home = home.rpartition("/")[0]
            # A tracking camera or a laser may publish odometry of its own, but no `tf`.
            is_sensor = re.search(r"cam|zed|t265|laser|lidar", home.rpartition("/")[2].lower())
            is_robot = topic == f"{home}/tf" or not is_sensor
            homes |= {f"{home}/"} if home and is_robot else set()
        return sorted(home for home in homes if not home.startswith(tuple(homes - {home})))

    def _has(self, prefix: str, *types: str) -> bool:
        return any(topic.startswith(prefix) for topic in self._bag.named(*types))

    def _has_own_camera(self, robots: list[str]) -> bool:
        return any(not t.startswith(tuple(robots)) for t in self._bag.named(*IMAGE_TYPES))

    def _encoding(self, topic: str) -> str:
        """The encoding or the compressed format of a topic's first image, in lower case."""
        image = self._first(topic)
        return str(getattr(image, "encoding", None) or getattr(image, "format", "")).lower()

    def _shows_depth(self, topic: str) -> bool:
        encoding = self._encoding(topic)
        is_named = "depth" in topic.lower() and ("16" in encoding or "/depth/" in topic)
        return is_named or any(word in encoding for word in _DEPTH_ENCODINGS)

    def _describes(self, info_topic: str, image_topic: str) -> bool:
        info, image = self._first(info_topic), self._first(image_topic)
        return bool(info and image and info.header.frame_id == image.header.frame_id)


def _shared_length(a: str, b: str) -> int:
    return len([*takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))])
