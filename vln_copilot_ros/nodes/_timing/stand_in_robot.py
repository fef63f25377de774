"""A stand-in TurtleBot2 in an empty round room, which notes when each velocity arrives."""

import time
from importlib.util import find_spec
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from sensor_msgs.msg import CameraInfo, Image, LaserScan

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.nodes.common.base import DEPTH, LATCHED, BaseNode
from vln_copilot_ros.nodes.common.optional_messages import import_messages
from vln_copilot_ros.nodes.conversions import sensor_messages
from vln_copilot_ros.perception.images import CameraImage, Intrinsics
from vln_copilot_ros.perception.ranging import sweeps
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.driver import PERIOD_S
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house.turtlebot import BASE, CAMERA, LASER, MOUNTS

_ROOM_RADIUS_M = 5.0
_NOISE_M = 0.01  # Without it, a turn in the middle of the round room looks like a frozen laser.
_ANGLES = np.radians(np.arange(-180, 180))
_INTRINSICS = Intrinsics(fx=0.8, fy=0.8 * 4 / 3, cx=0.5, cy=0.5)
_KOBUKI = "kobuki_ros_interfaces"
_HAS_BUMPER = find_spec(_KOBUKI) is not None

# How it differs from the profile of a TurtleBot2.
PARAMETERS = {"depth_topic": "none", "tf_topic": "tf"}
HAZARDS = "kobuki" if _HAS_BUMPER else "none"


class StandInRobot:
    """Obeys velocities exactly, and publishes odometry, scans and images of noise at 10 Hz.

    `commands` holds each velocity with its time of arrival on the monotonic clock.
    """

    def __init__(self, node: BaseNode) -> None:
        self.commands = [(time.monotonic(), Velocity())]
        self._node = node
        self._pose = Pose(0, 0, 0)
        self._laser_on = True
        self._random = np.random.default_rng(0)
        self._tf_message = import_messages("tf2_msgs.msg", "timing the nodes").TFMessage
        self._transforms = node.create_publisher(self._tf_message, "tf", DEPTH)
        self._scans = node.create_publisher(LaserScan, "scan", 1)
        self._images = node.create_publisher(Image, "camera/color/image_raw", 1)
        self._infos = node.create_publisher(CameraInfo, "camera/color/camera_info", 1)
        if _HAS_BUMPER:
            self._bumper = node.create_publisher(_import_bumper_event(), "events/bumper", DEPTH)
        mounts = self._tf_message(transforms=[*map(sensor_messages.write_transform, MOUNTS)])
        node.create_publisher(self._tf_message, "tf_static", LATCHED).publish(mounts)
        node.create_subscription(Twist, "commands/velocity", self._on_velocity, DEPTH)
        node.every(PERIOD_S, self._step)

    @property
    def velocity(self) -> Velocity:
        return self.commands[-1][1]

    def bump(self) -> None:
        pressed = _import_bumper_event()(state=1)
        self._bumper.publish(pressed)

    def silence_laser(self) -> None:
        self._laser_on = False

    def _on_velocity(self, twist: Twist) -> None:
        self.commands.append((time.monotonic(), Velocity(twist.linear.x, twist.angular.z)))

    def _step(self) -> None:
        now = self._node.now()
        forward_m_s, turn_rad_s = self.velocity
        self._pose = self._pose.compose(Pose(forward_m_s * PERIOD_S, 0, turn_rad_s * PERIOD_S))
        odometry = sensor_messages.write_transform(self._pose.as_transform("odom", BASE, now))
        self._transforms.publish(self._tf_message(transforms=[odometry]))
        if self._laser_on:
            ranges = self._random.normal(_measure_ranges(self._pose), _NOISE_M)
            scan = sweeps.LaserScan(now, LASER, _ANGLES, ranges, 0.15, 12)
            self._scans.publish(sensor_messages.write_scan(scan))
        if self._images.get_subscription_count():
            pixels = self._random.integers(0, 255, (240, 320, 3), np.uint8)
            taken = CameraImage(now, CAMERA, lambda: pixels, _INTRINSICS)
            image, info = sensor_messages.write_picture(taken)
            self._infos.publish(info)
            self._images.publish(image)


def _import_bumper_event() -> Any:
    return import_messages(f"{_KOBUKI}.msg", "timing a bump").BumperEvent


def _measure_ranges(pose: Pose) -> Array:
    """The distance along each beam to the wall, which is a circle around the origin."""
    outwards_m = pose.x * np.cos(pose.yaw + _ANGLES) + pose.y * np.sin(pose.yaw + _ANGLES)
    return np.sqrt(outwards_m**2 + _ROOM_RADIUS_M**2 - pose.xy @ pose.xy) - outwards_m
