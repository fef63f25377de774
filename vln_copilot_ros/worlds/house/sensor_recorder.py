"""Writes the simulator's readings to a bag, on a TurtleBot2's own topics."""

import math
from collections.abc import Iterable

from vln_copilot_ros.messages import encode_sensors, topics
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.robot.transforms import Transform
from vln_copilot_ros.worlds.bags.writer import BagWriter
from vln_copilot_ros.worlds.house.turtlebot import BASE, MOUNTS, Readings


class SensorRecorder:
    """Records every transform, odometry and scan, and at most `pictures_hz` images a second."""

    def __init__(
        self, bag: BagWriter, pictures_hz: float, mounts: Iterable[Transform] = MOUNTS
    ) -> None:
        self._bag = bag
        self._image_period_s = 1 / pictures_hz if pictures_hz else math.inf
        self._last_image_s = 0.0
        self._write_transforms("/tf_static", 0, mounts)

    def write(self, readings: Readings) -> None:
        """Record one step of the simulator."""
        stamp = readings.stamp
        self._write_transforms("/tf", stamp, readings.transforms)
        odometry = encode_sensors.odometry_fields(stamp, BASE, readings.odometry, readings.velocity)
        self._bag.write("/odom", topics.ODOMETRY, stamp, odometry)
        if readings.scan:
            scan = encode_sensors.scan_fields(readings.scan)
            self._bag.write("/scan", topics.LASER_SCAN, stamp, scan)
        if readings.colour and stamp > self._last_image_s + self._image_period_s - 1e-6:
            self._last_image_s = stamp
            for name, image in (("color", readings.colour), ("depth", readings.depth)):
                if image:
                    self._write_image(f"/camera/{name}", image)

    def _write_transforms(self, topic: str, stamp: float, transforms: Iterable[Transform]) -> None:
        fields = {"transforms": [*map(encode_sensors.transform_fields, transforms)]}
        self._bag.write(topic, topics.TRANSFORMS, stamp, fields)

    def _write_image(self, camera: str, image: CameraImage) -> None:
        pixels, info = encode_sensors.image_fields(image)
        if image.lens:
            self._bag.write(f"{camera}/camera_info", topics.CAMERA_INFO, image.stamp, info)
        self._bag.write(f"{camera}/image_raw", topics.IMAGE, image.stamp, pixels)
