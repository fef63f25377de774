"""Subscribes to a robot's sensor topics."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan, PointCloud2

from vln_copilot_ros.core.errors import InputError, VlnError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.messages.sensors import (
    _read_cloud,
    read_colour,
    read_depth,
    read_header,
    read_scan,
    read_transform,
)
from vln_copilot_ros.nodes.common.base import NEWEST, STATIC_TRANSFORMS, BaseNode
from vln_copilot_ros.nodes.common.optional_messages import import_messages
from vln_copilot_ros.perception.images import CameraImage, Intrinsics
from vln_copilot_ros.profiles.parameters import SensorParameters
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import _layouts_of, is_compressed

_TRANSFORMS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_CLOCK_JUMP_S = 0.5  # As when a simulator restarts, or a bag loops.


def image_type(topic: str) -> Any:
    """Returns the message class of an image topic, going by its name."""
    return CompressedImage if is_compressed(topic) else Image


class SensorSubscriber:
    """Keeps `sensors` filled with transforms and range readings."""

    def __init__(self, node: BaseNode, settings: SensorParameters) -> None:
        self._node = node
        self.sensors = Sensors(settings)
        self._intrinsics: dict[str, Intrinsics] = {}
        self._cloud_fault = ""
        self._heard_at = 0.0
        kind = import_messages("tf2_msgs.msg", "reading transforms").TFMessage
        topic = settings.tf_topic
        node.create_subscription(kind, topic, partial(self._on_transforms, False), _TRANSFORMS)
        node.create_subscription(
            kind, f"{topic}_static", partial(self._on_transforms, True), STATIC_TRANSFORMS
        )
        if settings.laser_topic and settings.laser_type == "cloud":
            node.create_subscription(PointCloud2, settings.laser_topic, self._on_cloud, NEWEST)
        elif settings.laser_topic:
            node.create_subscription(LaserScan, settings.laser_topic, self._on_scan, NEWEST)
        if settings.depth_topic:
            topics = settings.depth_topic, settings.depth_info_topic
            self._add_images(*topics, read_depth, self.sensors.depths)

    def add_camera(self, topic: str, info_topic: str) -> None:
        """Also subscribes to a colour camera and its CameraInfo."""
        self._add_images(topic, info_topic, read_colour, self.sensors.pictures)

    def _add_images(
        self,
        topic: str,
        info_topic: str,
        read: Callable[[Any], Array],
        images: deque[CameraImage],
    ) -> None:
        def on_image(message: Any) -> None:
            stamp, frame = read_header(message.header)
            images.append(
                CameraImage(stamp, frame, partial(read, message), self._intrinsics.get(topic))
            )

        for name in _layouts_of(topic):
            self._node.create_subscription(image_type(topic), name, on_image, NEWEST)
        for name in _layouts_of(info_topic):
            self._node.create_subscription(CameraInfo, name, partial(self._on_info, topic), NEWEST)

    def _on_info(self, topic: str, info: CameraInfo) -> None:
        try:
            self._intrinsics[topic] = Intrinsics.of(np.array(info.k), info.width, info.height)
        except InputError:  # Whoever needs the intrinsics says that they are missing.
            self._intrinsics.pop(topic, None)

    def _on_scan(self, message: LaserScan) -> None:
        self.sensors.scans.append(read_scan(message))

    def _on_cloud(self, message: PointCloud2) -> None:
        try:
            self.sensors._add_cloud(*read_header(message.header), _read_cloud(message))
            self._cloud_fault = ""
        except VlnError as error:  # The laser then counts as silent, which stops the robot.
            if str(error) != self._cloud_fault:
                self._node.get_logger().warning(f"a point cloud cannot be used: {error}")
            self._cloud_fault = str(error)

    def _on_transforms(self, static: bool, message: Any) -> None:
        before, self._heard_at = self._heard_at, self._node.now()
        if self._heard_at < before - _CLOCK_JUMP_S:
            self.sensors.transforms.forget()
        for transform in message.transforms:
            self.sensors._add_transform(read_transform(transform, static))
