"""The simulator's readings in a bag, on a TurtleBot2's own topics."""

import math

import numpy as np

from vln_copilot_ros.messages import topics
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.transforms import Transform
from vln_copilot_ros.worlds.bags.recorder import Fields, header
from vln_copilot_ros.worlds.bags.writer import BagWriter
from vln_copilot_ros.worlds.house.turtlebot import BASE, MOUNTS, Readings


class SensorRecorder:
    def __init__(self, bag: BagWriter, pictures_hz: float) -> None:
        self._bag, self._period_s = bag, 1 / pictures_hz if pictures_hz else math.inf
        self._pictured_at = 0.0
        bag.write("/tf_static", topics.TRANSFORMS, 0, {"transforms": [*map(_link, MOUNTS)]})

    def write(self, readings: Readings) -> None:
        stamp, pose = readings.stamp, readings.odometry
        links = [*map(_link, readings.transforms)]
        self._bag.write("/tf", topics.TRANSFORMS, stamp, {"transforms": links})
        forward, turn = readings.velocity
        odometry = header(stamp, "odom") | {
            "child_frame_id": BASE,
            "pose": {"pose": (pose[:2], pose.quaternion)},
            "twist": {"twist": {"linear": {"x": forward}, "angular": {"z": turn}}},
        }
        self._bag.write("/odom", topics.ODOMETRY, stamp, odometry)
        if readings.scan:
            self._bag.write("/scan", topics.LASER_SCAN, stamp, _scan(readings.scan))
        if readings.colour and stamp > self._pictured_at + self._period_s - 1e-6:
            self._pictured_at = stamp
            for name, picture in (("color", readings.colour), ("depth", readings.depth)):
                if picture:
                    self._write_picture(f"/camera/{name}", picture)

    def _write_picture(self, camera: str, picture: CameraImage) -> None:
        raw, stamp = picture.raw(), picture.stamp
        shared = header(stamp, picture.frame) | raw._asdict()
        if picture.lens:
            info = shared | picture.lens.calibration(raw.width, raw.height)
            self._bag.write(f"{camera}/camera_info", topics.CAMERA_INFO, stamp, info)
        self._bag.write(f"{camera}/image_raw", topics.IMAGE, stamp, shared)


def _link(transform: Transform) -> Fields:
    link = {"child_frame_id": transform.child, "transform": transform[-2:]}
    return header(transform.stamp or 0, transform.parent) | link


def _scan(scan: LaserScan) -> Fields:
    angles = {"angle_min": scan.angles[0], "angle_max": scan.angles[-1]}
    step = {"angle_increment": np.diff(scan.angles[:2])[0]}
    return header(scan.stamp, scan.frame) | vars(scan) | angles | step
