"""Finds the topics and frames that mapping needs in an ordinary bag. Topics are found by type."""

from dataclasses import dataclass, field
from itertools import islice

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.messages import topics
from vln_copilot_ros.perception._camera_geometry import CameraAxes
from vln_copilot_ros.replay._clocks import compare_clocks
from vln_copilot_ros.replay._topic_finder import IMAGE_TYPES, LASER_TYPES, TopicFinder
from vln_copilot_ros.replay.settings import DriveSettings
from vln_copilot_ros.worlds.bags.bag import Bag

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
        shifts_s: What to add to the stamps of each sensor that has another clock, by its topic.
        notes: Sentences for the user about those clocks.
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
    shifts_s: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def roles(self) -> dict[str, str]:
        """The topics and frames that were found, by role, for a report."""
        named = vars(self) | {"transforms": ", ".join(self.transforms), "camera_axes": ""}
        return {name: value for name, value in named.items() if value and isinstance(value, str)}


def survey(bag: Bag, given: DriveSettings, namespace: str = "") -> Survey:
    """Find a bag's camera, range sensor, odometry and frames.

    Args:
        bag: The bag.
        given: The topics and frames that the user named. The others are searched for.
        namespace: That of the robot, if the bag holds several.

    Raises:
        InputError: A named topic is absent, no transform joins the named map frame to the base, or
            it is unclear which robot is meant.
    """
    named = given.camera_topic, given.laser_topic, given.depth_topic, given.tf_topic
    find = TopicFinder(bag, namespace, named)
    found = Survey(camera_axes=given.camera_axes)
    found.camera = find.one(given.camera_topic, *IMAGE_TYPES, among=find.colours())
    found.camera_info = find.beside(given.camera_info_topic, found.camera)
    found.laser = find.one(given.laser_topic, *LASER_TYPES, among=find.lasers())
    found.view_depth = find.one(given.depth_topic, *IMAGE_TYPES, among=find.depths())
    found.depth_info = find.beside(given.depth_info_topic, found.view_depth)
    if given.depth_topic or not found.laser:
        found.depth = found.view_depth
        found.laser = "" if found.depth and not given.laser_topic else found.laser
    found.transforms = find.transforms(given.tf_topic)
    _find_frames(bag, found, given, find.one(given.odom_topic, topics.ODOMETRY))
    sensors = filter(None, (found.camera, found.laser, found.view_depth))
    odometry = [found.odometry] if found.odometry else found.transforms
    found.shifts_s, found.notes = compare_clocks(bag, odometry, sensors, given.clock)
    if not found.camera:
        found.missing.append("a camera: no colour Image or CompressedImage topic has messages")
    if not (found.laser or found.depth):
        found.missing.append(
            "a laser or a depth camera: no LaserScan, PointCloud2 or depth topic has messages"
        )
    elif found.depth and not found.depth_info:
        found.missing.append(f"the CameraInfo of {found.depth}")
    for topic, frame in () if given.assume_mounts else found.unmounted.items():
        found.missing.append(
            f"a transform from {found.base_frame!r} to {frame!r}, the frame of {topic}. A bag "
            "that starts late has lost /tf_static; --assume-mounts goes on without it"
        )
    return found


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
