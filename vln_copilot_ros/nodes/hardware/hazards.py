"""Reads a base's bump, cliff and wheel-drop messages."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.qos import QoSProfile, ReliabilityPolicy

from vln_copilot_ros.nodes.common.base import DEPTH
from vln_copilot_ros.nodes.common.optional_messages import import_messages
from vln_copilot_ros.profiles.parameters import MotionParameters
from vln_copilot_ros.robot.driver import Hazard

HazardStates = dict[object, Hazard | None]
_CREATE3: dict[int, Hazard] = {1: "bump", 2: "cliff", 3: "stall", 4: "wheel drop"}


class HazardTopic(NamedTuple):
    """A topic on which a base reports hazards, with its message type in `kind`.

    `read` takes a message, and returns the hazard or None for each sensor that it mentions.
    """

    name: str
    kind: Any
    qos: QoSProfile
    read: Callable[[Any], HazardStates]


def hazard_topics(settings: MotionParameters) -> list[HazardTopic]:
    """Returns the topics to subscribe to, for the base that `settings.hazards` names."""
    purpose = f"hazards: {settings.hazards}"
    name = settings.hazard_topic
    if settings.hazards == "create3":
        kind = import_messages("irobot_create_msgs.msg", purpose).HazardDetectionVector
        qos = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
        return [HazardTopic(name=name, kind=kind, qos=qos, read=_read_create3)]
    if settings.hazards == "kobuki":
        # A Kobuki reports changes alone, so no message may be lost.
        kobuki = import_messages("kobuki_ros_interfaces.msg", purpose)
        qos = QoSProfile(depth=DEPTH)
        events: list[tuple[str, Any, str, Hazard]] = [
            ("bumper", kobuki.BumperEvent, "bumper", "bump"),
            ("cliff", kobuki.CliffEvent, "sensor", "cliff"),
            ("wheel_drop", kobuki.WheelDropEvent, "wheel", "wheel drop"),
        ]
        return [
            HazardTopic(
                name=f"{name}/{topic}",
                kind=kind,
                qos=qos,
                read=partial(_read_kobuki, field, hazard),
            )
            for topic, kind, field, hazard in events
        ]
    return []


def _read_kobuki(field: str, hazard: Hazard, event: Any) -> HazardStates:
    return {(hazard, getattr(event, field)): hazard if event.state else None}


def _read_create3(vector: Any) -> HazardStates:
    felt = {detection.type for detection in vector.detections}
    return {hazard: hazard if code in felt else None for code, hazard in _CREATE3.items()}
