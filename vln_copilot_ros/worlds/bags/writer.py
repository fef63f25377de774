"""Writes a standard rosbag2, without ROS."""

from collections import Counter
from pathlib import Path
from typing import Final

from rosbags import interfaces as qos
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder
from vln_copilot_ros.messages.cdr import definitions, encode
from vln_copilot_ros.messages.topics import is_static

_METADATA_VERSION: Final = 8  # Version 9 spells QoS in a way that Humble does not read.
_DEPTH = 1000


class BagWriter:
    """Writes MCAP in compressed chunks of 1 MiB, so that a power cut loses only the last.

    Attributes:
        counts: The number of messages written, by topic.

    Raises:
        InputError: The folder exists already.
    """

    def __init__(self, folder: Path) -> None:
        if folder.exists():
            raise InputError(f"{folder} exists, and a bag needs a new folder")
        make_folder(folder.parent)
        self.folder = folder
        self.counts = Counter[str]()
        self._writer = Writer(folder, version=_METADATA_VERSION, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        self._connections: dict[str, qos.Connection] = {}

    def write(self, topic: str, kind: str, seconds: float, content: object) -> None:
        """Write one message.

        Args:
            topic: Its full name.
            kind: Its type, such as "sensor_msgs/msg/Image".
            seconds: The time at which it is recorded.
            content: Its serialised bytes, or the fields that `encode` takes.
        """
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=definitions(), offered_qos_profiles=[_offered_qos(topic)]
            )
        data = content if isinstance(content, bytes) else encode(kind, content)
        self._writer.write(self._connections[topic], round(seconds * 1e9), data)
        self.counts[topic] += 1

    def close(self) -> None:
        self._writer.close()


def _offered_qos(topic: str) -> qos.Qos:
    """The QoS that a player will offer: reliable, which best-effort subscribers also receive."""
    latched = is_static(topic)
    unlimited = qos.QosTime(0, 0)
    return qos.Qos(
        history=qos.QosHistory.KEEP_LAST,
        depth=10 if "image" in topic else _DEPTH,
        reliability=qos.QosReliability.RELIABLE,
        durability=qos.QosDurability.TRANSIENT_LOCAL if latched else qos.QosDurability.VOLATILE,
        deadline=unlimited,
        lifespan=unlimited,
        liveliness=qos.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unlimited,
        avoid_ros_namespace_conventions=False,
    )
