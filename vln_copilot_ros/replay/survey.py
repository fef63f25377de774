"""Finds the topics and frames that mapping needs in an ordinary bag. Topics are found by type."""

from dataclasses import dataclass, field
from itertools import islice, takewhile

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.messages import topics
from vln_copilot_ros.perception._camera_geometry import CameraAxes
from vln_copilot_ros.replay.settings import DriveSettings
from vln_copilot_ros.worlds.bags.bag import Bag

_IMAGE_TYPES = topics.IMAGE, topics.COMPRESSED_IMAGE
_DEPTH_ENCODINGS = ("16uc1", "32fc1", "compresseddepth")
_NOT_COLOUR = ("infra", "/ir/", "mask", "disparity")
_BASES = ("base_footprint", "base_link")
_TRANSFORMS_READ = 5000  # Messages. Enough for a localiser that starts late.


@dataclass
class Survey:
    """The topic or frame that was found for each role, or an empty string.

    Attributes:
        odometry: The Odometry topic, only if the transforms do not already move the base.
        transforms: The topics of the moving and the static transforms.
        unmounted: The frame of each sensor that no transform joins to the base, by its topic.
        view_depth: The depth topic that gives the views their depths. Unlike `depth`, which finds
            obstacles, it is used beside a laser too.
        missing: A phrase for each thing without which the bag cannot be mapped.
    """

    camera: str = ""
    camera_info: str = ""
    laser: str = ""
    depth: str = ""
    depth_info: str = ""
    odometry: str = ""
    transforms: list[str] = field(default_factory=list)
    map_frame: str = ""
    odom_frame: str = ""
    base_frame: str = ""
    unmounted: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    view_depth: str = ""
    camera_axes: CameraAxes = "auto"

    def roles(self) -> dict[str, str]:
        """The topics and frames that were found, by role, for a report."""
        named = vars(self) | {"transforms": ", ".join(self.transforms), "camera_axes": ""}
        return {name: value for name, value in named.items() if value and isinstance(value, str)}


def survey(bag: Bag, given: DriveSettings, namespace: str = "") -> Survey:
    """Find a bag's camera, range sensor, odometry and frames.

    Args:
        bag: The bag.
        given: The topics and frames that the user named. The others are searched for.
        namespace: Topics in it are preferred.

    Raises:
        InputError: A named topic is absent, or no transform joins the named map frame to the base.
    """
    find = _Finder(bag, namespace)
    found = Survey(camera_axes=given.camera_axes)
    encodings = {topic: _read_encoding(bag, topic) for topic in find.all(*_IMAGE_TYPES)}
    depths = [t for t, encoding in encodings.items() if _is_depth(t, encoding)]
    colours = sorted(
        (topic for topic in encodings if topic not in depths),
        key=lambda topic: ("mono" in encodings[topic], any(word in topic for word in _NOT_COLOUR)),
    )
    found.camera = find.one(given.camera_topic, *_IMAGE_TYPES, among=colours)
    found.camera_info = find.beside(given.camera_info_topic, found.camera)
    found.laser = find.one(given.laser_topic, topics.LASER_SCAN)
    found.view_depth = find.one(given.depth_topic, *_IMAGE_TYPES, among=depths)
    found.depth_info = find.beside(given.depth_info_topic, found.view_depth)
    if given.depth_topic or not found.laser:
        found.depth = found.view_depth
        found.laser = "" if found.depth and not given.laser_topic else found.laser
    found.transforms = find.transforms(given.tf_topic)
    _find_frames(bag, found, given, find.one(given.odom_topic, topics.ODOMETRY))
    if not found.camera:
        found.missing.append("a camera: no colour Image or CompressedImage topic has messages")
    if not (found.laser or found.depth):
        found.missing.append("a laser or a depth camera: no LaserScan or depth topic has messages")
    elif found.depth and not found.depth_info:
        found.missing.append(f"the CameraInfo of {found.depth}")
    for topic, frame in () if given.assume_mounts else found.unmounted.items():
        found.missing.append(
            f"a transform from {found.base_frame!r} to {frame!r}, the frame of {topic}. A bag "
            "that starts late has lost /tf_static; --assume-mounts goes on without it"
        )
    return found


def _read_encoding(bag: Bag, topic: str) -> str:
    """The encoding or the compressed format of a topic's first image, in lower case."""
    message = bag.first(topic)
    return str(getattr(message, "encoding", None) or getattr(message, "format", "")).lower()


def _is_depth(topic: str, encoding: str) -> bool:
    return any(word in encoding for word in _DEPTH_ENCODINGS) or (
        "depth" in topic and "16" in encoding
    )


def _common_prefix_length(a: str, b: str) -> int:
    return len([*takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))])


class _Finder:
    def __init__(self, bag: Bag, namespace: str) -> None:
        self._bag = bag
        self._prefix = f"/{namespace.strip('/')}/".replace("//", "/")

    def all(self, *types: str) -> list[str]:
        """The topics of these types in the namespace, or if it has none, in the whole bag."""
        found = self._bag.named(*types)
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

    def beside(self, given: str, images: str) -> str:
        """The CameraInfo topic whose name begins most like that of the image topic."""
        infos = self.all(topics.CAMERA_INFO) if images else []
        infos.sort(key=lambda info: -_common_prefix_length(info, images))
        return self.one(given, topics.CAMERA_INFO, among=infos)

    def transforms(self, given: str) -> list[str]:
        if not given:
            return self.all(topics.TRANSFORMS)
        moving = self.one(given, topics.TRANSFORMS)
        return [t for t in self._bag.named(topics.TRANSFORMS) if t in (moving, f"{moving}_static")]


def _find_frames(bag: Bag, found: Survey, given: DriveSettings, odom_topic: str) -> None:
    parents, moving = _read_frame_tree(bag, found.transforms)
    odometry = bag.first(odom_topic) if odom_topic else None
    child = odometry.child_frame_id.lstrip("/") if odometry else ""
    bases = (f for name in _BASES for f in (*parents, *parents.values()) if f.endswith(name))
    base = found.base_frame = given.base_frame.lstrip("/") or child or next(bases, "")
    chain = _ancestry(parents, base)
    if odometry and child and not moving & {*chain} and _ancestry(parents, child)[-1] == chain[-1]:
        found.odometry = odom_topic
        parents[child] = odometry.header.frame_id.lstrip("/")
        moving = moving | {child}
        chain = _ancestry(parents, base)
    found.odom_frame = next((parents[frame] for frame in chain if frame in moving), "")
    if not found.odom_frame:
        to = repr(base) if base else "a robot's base"
        found.missing.append(f"odometry: no Odometry topic and no transform moves {to}")
        return
    above = chain[chain.index(found.odom_frame) :]
    usual = next((frame for frame in above if frame.endswith("map")), above[-1])
    found.map_frame = given.map_frame.lstrip("/") or usual
    if _ancestry(parents, found.map_frame)[-1] != chain[-1]:
        raise InputError(f"no transform joins {found.map_frame!r} to {' < '.join(chain)}")
    for topic in filter(None, (found.camera, found.laser, found.depth)):
        message = bag.first(topic)
        frame = message.header.frame_id.lstrip("/") if message else base
        if _ancestry(parents, frame)[-1] != chain[-1]:
            found.unmounted[topic] = frame


def _read_frame_tree(bag: Bag, names: list[str]) -> tuple[dict[str, str], set[str]]:
    """Each frame's parent, and the frames that move in their parents."""
    parents = dict[str, str]()
    moving = set[str]()
    first = dict[str, object]()
    for topic in names:
        entries = islice(bag.entries({topic}), _TRANSFORMS_READ)
        for message in filter(None, map(bag.decoded, entries)):
            for link in message.transforms:
                child = link.child_frame_id.lstrip("/")
                parents[child] = link.header.frame_id.lstrip("/")
                changed = first.setdefault(child, link.transform) != link.transform
                if not topics.is_static(topic) and (changed or "odom" in parents[child]):
                    moving.add(child)
    return parents, moving


def _ancestry(parents: dict[str, str], frame: str) -> list[str]:
    """A frame, its parent, and so on up to the root."""
    chain = [frame]
    while chain[-1] in parents and parents[chain[-1]] not in chain:
        chain.append(parents[chain[-1]])
    return chain
