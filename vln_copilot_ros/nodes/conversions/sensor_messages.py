"""Sensor readings as rclpy's standard messages."""

from geometry_msgs import msg as geometry
from sensor_msgs import msg as sensor
from std_msgs.msg import Header

from vln_copilot_ros.messages import encode_sensors
from vln_copilot_ros.messages.encode import header_fields
from vln_copilot_ros.nodes.conversions.building import build
from vln_copilot_ros.perception import images
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.transforms import Pose, Transform


def write_header(stamp: float, frame: str) -> Header:
    """`stamp` is in seconds."""
    return build(Header, header_fields(stamp, frame))


def write_transform(transform: Transform) -> geometry.TransformStamped:
    return build(geometry.TransformStamped, encode_sensors.transform_fields(transform))


def write_pose(pose: Pose) -> geometry.Pose:
    return build(geometry.Pose, encode_sensors.pose_fields(pose))


def write_scan(scan: LaserScan) -> sensor.LaserScan:
    return build(sensor.LaserScan, encode_sensors.scan_fields(scan))


def write_picture(picture: images.CameraImage) -> tuple[sensor.Image, sensor.CameraInfo]:
    image, info = encode_sensors.image_fields(picture)
    return build(sensor.Image, image), build(sensor.CameraInfo, info)
