"""A robot in the box room, on the topics and with the QoS that its own drivers have."""

import math
import time
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from interbotix_xs_msgs.msg import JointGroupCommand
from irobot_create_msgs.msg import HazardDetection, HazardDetectionVector
from kobuki_ros_interfaces.msg import BumperEvent, CliffEvent, WheelDropEvent
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, LaserScan
from tf2_msgs.msg import TFMessage

import box_room
from support import wait_for
from vln_copilot_ros.nodes.common.base import LATCHED
from vln_copilot_ros.nodes.conversions import sensor_messages
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.ranging import sweeps
from vln_copilot_ros.robot.transforms import Pose

ANGLES = np.radians(np.arange(-180, 180))
STEP_S = 0.05
KOBUKI = {"bump": ("bumper", BumperEvent), "cliff": ("cliff", CliffEvent)}
KOBUKI |= {"wheel drop": ("wheel_drop", WheelDropEvent)}


@dataclass(frozen=True)
class Make:
    velocity: str = "commands/velocity"
    depth: str = "camera/depth/image_raw"
    locobot: bool = False
    create3: bool = False
    stamped: bool = False


TURTLEBOT2 = Make()
MAKES = {
    ("turtlebot2", "kobuki"): TURTLEBOT2,
    ("locobot", "kobuki"): Make(depth="camera/depth/image_rect_raw", locobot=True),
    ("locobot", "create3"): Make("mobile_base/cmd_vel", "camera/depth/image_rect_raw", True, True),
}


class FakeBase:
    """`commands` holds each velocity with its monotonic time. It never times one out."""

    def __init__(self, node, make=TURTLEBOT2, simulated=False):
        self.pose, self.commands, self.laser_on = Pose(0, 0, 0), [(0, 0, 0)], True
        self._node, self._make, self._elevation, self._steps = node, make, 0.0, 0
        self._carried = []
        prefix = node.get_namespace()[1:] + "/" if make.locobot else ""
        self._odom, self._base = f"{prefix}odom", f"{prefix}base_footprint"
        self._laser = Pose(0, 0, math.pi * make.locobot)  # A LoCoBot's looks backwards.
        self._height_m = 0.55 if make.locobot else 0.3
        qos = qos_profile_sensor_data if make.create3 else 10
        kind = TwistStamped if make.stamped else Twist
        node.create_subscription(kind, make.velocity, self._on_velocity, qos)
        node.create_subscription(JointGroupCommand, "commands/joint_group", self._on_head, 10)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        self._scan = node.create_publisher(LaserScan, "scan", qos)
        self.cameras = [
            (node.create_publisher(Image, topic, qos), node.create_publisher(CameraInfo, info, qos))
            for topic, info in (
                (make.depth, "camera/depth/camera_info"),
                ("camera/color/image_raw", "camera/color/camera_info"),
            )
        ]
        self._vector = node.create_publisher(
            HazardDetectionVector, "mobile_base/hazard_detection", qos
        )
        self._events = {
            hazard: node.create_publisher(kind, f"events/{topic}", 10)
            for hazard, (topic, kind) in KOBUKI.items()
        }
        mount = sensor_messages.write_transform(self._laser.as_transform(self._base, "laser", None))
        node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(
            TFMessage(transforms=[mount])
        )
        self._clock = node.create_publisher(Clock, "/clock", 1) if simulated else None
        node.create_timer(STEP_S / 3 if simulated else STEP_S, self._step)

    @property
    def driving(self):
        return self.commands[-1][1] > 0.1

    def carry_to(self, pose):
        """Returns once the odometry has long said so: a move must not begin with the jump."""
        self._carried.append(pose)
        steps = self._steps
        wait_for(lambda: self._steps > steps + 8)

    def feel(self, hazard, state=1):
        if self._make.create3:
            code = {"bump": 1, "cliff": 2, "wheel drop": 4}[hazard]
            self._vector.publish(
                HazardDetectionVector(detections=[HazardDetection(type=code)] * state)
            )
        else:
            self._events[hazard].publish(KOBUKI[hazard][1](state=state))

    def _on_velocity(self, message):
        twist = message.twist if self._make.stamped else message
        self.commands.append((time.monotonic(), twist.linear.x, twist.angular.z))

    def _on_head(self, command):
        assert command.name == "camera"
        self._elevation = -command.cmd[1]

    def _step(self):
        self._steps += 1
        now = self._steps * STEP_S if self._clock else time.time()
        _, forward, turn = self.commands[-1]
        before = self._carried.pop() if self._carried else self.pose
        pose = self.pose = before.compose(Pose(forward * STEP_S, 0, turn * STEP_S))
        transforms = [
            pose.as_transform(self._odom, self._base, now),
            box_room.camera_mount(self._base, now, self._elevation, self._height_m),
        ]
        self._tf.publish(TFMessage(transforms=[*map(sensor_messages.write_transform, transforms)]))
        if self._steps % 2 and self.laser_on:
            ranges = box_room.laser_ranges(pose.compose(self._laser), ANGLES)
            scan = sweeps.LaserScan(now, "laser", ANGLES, ranges, 0.15, 12)
            self._scan.publish(sensor_messages.write_scan(scan))
        if not self._steps % 2:
            depth = box_room.depth_m(pose, self._elevation, self._height_m)
            both = depth, box_room.colour(pose, self._elevation)
            for publishers, pixels in zip(self.cameras, both, strict=False):
                picture = CameraImage(now, "optical", pixels.copy, box_room.LENS)
                for publisher, message in zip(
                    publishers, sensor_messages.write_picture(picture), strict=True
                ):
                    publisher.publish(message)
        if self._clock:
            self._clock.publish(Clock(clock=sensor_messages.write_header(now, "").stamp))
