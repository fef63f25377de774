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
from sensor_msgs.msg import BatteryState, CameraInfo, Image, LaserScan, PointCloud2, PointField
from tf2_msgs.msg import TFMessage

import box_room
from vln_copilot_ros.nodes.common.base import LATCHED
from vln_copilot_ros.nodes.conversions import sensor_messages
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.ranging import sweeps
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.driver import PERIOD_S
from vln_copilot_ros.robot.transforms import Pose

ANGLES = np.radians(np.arange(-180, 180))
KOBUKI = {"bump": ("bumper", BumperEvent), "cliff": ("cliff", CliffEvent)}
KOBUKI |= {"wheel drop": ("wheel_drop", WheelDropEvent)}


@dataclass(frozen=True)
class Make:
    """The names are those of each driver's own source, and are not read from our profiles.

    Attributes:
        camera: Astra's prefix, and that of RealSense's driver before 4.55. It then doubled.
        create3: That base's odometry also rises as it drives.
    """

    velocity: str = "commands/velocity"
    camera: str = "camera"
    depth: str = "depth/image_raw"
    locobot: bool = False
    create3: bool = False
    stamped: bool = False
    cloud: bool = False


TURTLEBOT2 = Make()
MAKES = {
    ("turtlebot2", "kobuki"): TURTLEBOT2,
    ("locobot", "kobuki"): Make(depth="depth/image_rect_raw", locobot=True),
    ("locobot", "create3"): Make(
        "mobile_base/cmd_vel", "camera/camera", "depth/image_rect_raw", locobot=True, create3=True
    ),
}


def write_cloud(scan):
    """A 3D lidar's three rings: on the floor, on the walls and on the ceiling."""
    ways = np.stack([np.cos(scan.angles), np.sin(scan.angles)], axis=1)
    rings = (ways * 0.5, 0.0), (ways * scan.ranges[:, None], 0.4), (ways * 0.5, 2.5)
    points = np.vstack([np.pad(xy, ((0, 0), (0, 1)), constant_values=z) for xy, z in rings])
    return PointCloud2(
        header=sensor_messages.write_header(scan.stamp, scan.frame),
        height=1,
        width=len(points),
        fields=[PointField(name=n, offset=4 * i, datatype=7, count=1) for i, n in enumerate("xyz")],
        point_step=12,
        row_step=12 * len(points),
        data=points.astype("<f4").tobytes(),
    )


class FakeBase:
    """`commands` holds each velocity in the order of arrival. The last one never times out.

    It runs on the wall clock. A `simulated` one moves only when `step` is called, and keeps its
    transforms in the node's namespace.
    """

    def __init__(self, node, make=TURTLEBOT2, simulated=False):
        self.pose = Pose(0, 0, 0)
        self.commands = [Velocity()]
        self.charge = 0.9
        self.clock_offset_s = 0
        self.laser_on = True
        self.laser_ranges = box_room.laser_ranges
        self.depth_m = box_room.depth_m
        self.colour = box_room.colour
        self._make = make
        self._elevation = 0.0
        tf_topic = "tf" if simulated else "/tf"
        prefix = node.get_namespace()[1:] + "/" if make.locobot else ""
        self._odom, self._base = f"{prefix}odom", f"{prefix}base_footprint"
        self._laser = Pose(0, 0, math.pi * make.locobot)  # A LoCoBot's looks backwards.
        self._height_m = 0.55 if make.locobot else 0.3
        qos = qos_profile_sensor_data if make.create3 else 10
        kind = TwistStamped if make.stamped else Twist
        node.create_subscription(kind, make.velocity, self._on_velocity, qos)
        node.create_subscription(JointGroupCommand, "commands/joint_group", self._on_head, 10)
        self._tf = node.create_publisher(TFMessage, tf_topic, 100)
        self._scan = node.create_publisher(PointCloud2 if make.cloud else LaserScan, "scan", qos)
        battery = "mobile_base/battery_state" if make.create3 else "sensors/battery_state"
        self._battery = node.create_publisher(BatteryState, battery, qos)
        self._cameras = [
            (node.create_publisher(Image, topic, qos), node.create_publisher(CameraInfo, info, qos))
            for topic, info in (
                (f"{make.camera}/{make.depth}", f"{make.camera}/depth/camera_info"),
                (f"{make.camera}/color/image_raw", f"{make.camera}/color/camera_info"),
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
        node.create_publisher(TFMessage, f"{tf_topic}_static", LATCHED).publish(
            TFMessage(transforms=[mount])
        )
        if not simulated:
            node.create_timer(PERIOD_S, lambda: self.step(time.time()))

    @property
    def driving(self):
        return self.commands[-1].forward_m_s > 0.1

    def moved(self, since=0):
        """Whether any command from that index on is not zero."""
        return any(map(any, self.commands[since:]))

    def feel(self, hazard, state=1):
        if self._make.create3:
            code = {"bump": 1, "cliff": 2, "wheel drop": 4}[hazard]
            self._vector.publish(
                HazardDetectionVector(detections=[HazardDetection(type=code)] * state)
            )
        else:
            self._events[hazard].publish(KOBUKI[hazard][1](state=state))

    def step(self, now):
        """Moves for one control period, and publishes every sensor's reading, stamped `now`."""
        forward, turn = self.commands[-1]
        pose = self.pose = self.pose.compose(Pose(forward * PERIOD_S, 0, turn * PERIOD_S))
        elevation = self._elevation
        odometry = pose.as_transform(self._odom, self._base, now + self.clock_offset_s)
        rise_m = (0.06 + 0.02 * abs(pose.x)) * self._make.create3
        self._battery.publish(BatteryState(percentage=self.charge))
        transforms = [
            odometry._replace(translation=(pose.x, pose.y, rise_m)),
            box_room.camera_mount(self._base, now, elevation, self._height_m),
        ]
        self._tf.publish(TFMessage(transforms=[*map(sensor_messages.write_transform, transforms)]))
        if self.laser_on:
            ranges = self.laser_ranges(pose.compose(self._laser), ANGLES)
            scan = sweeps.LaserScan(now, "laser", ANGLES, ranges, 0.15, 12)
            self._scan.publish(
                (write_cloud if self._make.cloud else sensor_messages.write_scan)(scan)
            )
        both = self.depth_m(pose, elevation, self._height_m), self.colour(pose, elevation)
        for (images, infos), pixels in zip(self._cameras, both, strict=True):
            taken = CameraImage(now, "optical", pixels.copy, box_room.LENS)
            image, info = sensor_messages.write_picture(taken)
            infos.publish(info)
            images.publish(image)

    def _on_velocity(self, message):
        twist = message.twist if self._make.stamped else message
        self.commands.append(Velocity(twist.linear.x, twist.angular.z))

    def _on_head(self, command):
        assert command.name == "camera"
        self._elevation = -command.cmd[1]
