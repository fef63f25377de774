"""The `recorder` node: writes a rosbag2 that `vln-copilot replay` and `ros2 bag` can read."""

import math
import time
from collections.abc import Callable
from functools import partial
from threading import Event

from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from vln_copilot_ros.core.files import run_folder
from vln_copilot_ros.messages import topics
from vln_copilot_ros.nodes.common.base import BURST, STATIC_TRANSFORMS, BaseNode
from vln_copilot_ros.nodes.common.optional_messages import message_class
from vln_copilot_ros.profiles.parameters import RecorderParameters
from vln_copilot_ros.robot.settings import _layouts_of, is_compressed
from vln_copilot_ros.worlds.bags.writer import BagWriter

_LAST_MESSAGES_S = 0.5


class RecorderNode(BaseNode):
    """Writes the nodes' topics, and optionally the sensors', to a bag.

    Messages stay serialised. A full disk ends the recording, and not the robot's work.
    """

    def __init__(self, stopping: Event) -> None:
        super().__init__("recorder", stopping)
        settings = self._settings = self.read_settings(RecorderParameters)
        self._latest: dict[str, tuple[float, bytes]] = {}
        for topic, kind in topics.OWN_TOPICS.items():
            self._listen(topic, kind, BURST)
        if settings.sensors:
            self._listen_to_sensors()
        self._bag = BagWriter(settings.bag or run_folder("bag"))
        self.facts["bag"] = self._bag.folder
        self.get_logger().info(f"recording to {self._bag.folder}")

    def work(self) -> None:
        super().work()
        time.sleep(_LAST_MESSAGES_S)

    def close(self) -> None:
        self._attempt(self._bag.close)

    def _listen_to_sensors(self) -> None:
        settings = self._settings
        self._listen(settings.tf_topic, topics.TRANSFORMS, _best_effort(100))
        self._listen(f"{settings.tf_topic}_static", topics.TRANSFORMS, STATIC_TRANSFORMS)
        self._listen(settings.odom_topic, topics.ODOMETRY, _best_effort(50))
        laser = topics.POINT_CLOUD if settings.laser_type == "cloud" else topics.LASER_SCAN
        self._listen(settings.laser_topic, laser, _best_effort(10))
        for topic, info_topic in (
            (settings.camera_topic, settings.camera_info_topic),
            (settings.depth_topic, settings.depth_info_topic),
        ):
            if topic and settings.pictures_hz:
                kind = topics.COMPRESSED_IMAGE if is_compressed(topic) else topics.IMAGE
                self._listen(topic, kind, _best_effort(1), settings.pictures_hz)
                self._listen(info_topic, topics.CAMERA_INFO, _best_effort(1), settings.pictures_hz)

    def _listen(self, topic: str, kind: str, qos: QoSProfile | int, hz: float = math.inf) -> None:
        if not topic:
            return
        name = self.resolve_topic_name(topic)
        if not self._settings.keep_namespace:
            name = name.removeprefix(self.get_namespace().rstrip("/"))
        write = partial(self._write, name, kind, 1 / hz)
        for source in _layouts_of(topic):
            self.create_subscription(message_class(kind, "recording"), source, write, qos, raw=True)

    def _write(self, topic: str, kind: str, period_s: float, data: bytes) -> None:
        now = self.now()
        then, last = self._latest.get(topic, (-math.inf, b""))
        if abs(now - then) >= period_s and not is_repeat(kind, data, last):
            self._latest[topic] = now, data
            self._attempt(partial(self._bag.write, topic, kind, now, data))
            self.facts["messages"] = self._bag.counts.total()

    def _attempt(self, write: Callable[[], None]) -> None:
        if self.fault:
            return
        try:
            write()
        except OSError as error:
            self.fault = f"recording has stopped: {error}. {self._bag.folder} keeps the rest"
            self.get_logger().error(self.fault)


def is_repeat(kind: str, data: bytes, last: bytes) -> bool:
    """Returns whether a serialised message of the type `kind` says the same as the last one.

    Requests repeat until they are answered, and the padding between their fields may differ.
    """
    if data == last:
        return True
    if len(data) != len(last) or kind not in topics.OWN_TOPICS.values():
        return False
    message = message_class(kind, "recording")
    return bool(deserialize_message(data, message) == deserialize_message(last, message))


def _best_effort(depth: int) -> QoSProfile:
    """Returns a QoS that receives from reliable and best-effort publishers alike."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
