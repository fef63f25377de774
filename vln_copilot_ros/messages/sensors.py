"""Reads sensor messages and panoramas into records, whether from rclpy or from a bag."""

from typing import Any

import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.limits import MAX_VIEWS
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.messages.decode import read_point, read_waypoint
from vln_copilot_ros.perception import images
from vln_copilot_ros.perception.panorama import Panorama, Shot
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.transforms import Transform


def read_header(header: Any) -> tuple[float, str]:
    return header.stamp.sec + header.stamp.nanosec * 1e-9, header.frame_id


def read_transform(message: Any, static: bool) -> Transform:
    stamp, parent = read_header(message.header)
    t, q = message.transform.translation, message.transform.rotation
    numbers = (t.x, t.y, t.z), (q.x, q.y, q.z, q.w)
    return Transform(parent, message.child_frame_id, None if static else stamp, *numbers)


def read_odometry(message: Any) -> Transform:
    (stamp, parent), pose = read_header(message.header), message.pose.pose
    q = pose.orientation
    numbers = read_point(pose.position), (q.x, q.y, q.z, q.w)
    return Transform(parent, message.child_frame_id, stamp, *numbers)


def read_scan(message: Any) -> LaserScan:
    ranges = np.array(message.ranges, float)
    angles = message.angle_min + message.angle_increment * np.arange(len(ranges))
    limits = message.range_min, message.range_max
    return LaserScan(*read_header(message.header), angles, ranges, *limits)


def read_colour(message: Any) -> Array:
    if hasattr(message, "format"):
        return images.decompress_colour(bytes(message.data))
    return images.decode_colour(_raw(message))


def read_depth(message: Any) -> Array:
    if hasattr(message, "format"):
        return images.decompress_depth(message.format, bytes(message.data))
    return images.decode_depth(_raw(message))


def read_panorama(message: Any) -> Panorama:
    if len(message.shots) > MAX_VIEWS:
        raise InputError(f"a panorama has {len(message.shots)} pictures; the limit is {MAX_VIEWS}")
    shots = (
        Shot(shot.yaw, shot.elevation, shot.field, images.decompress_colour(bytes(shot.jpeg)))
        for shot in message.shots
    )
    return Panorama(
        message.place,
        read_point(message.position),
        message.yaw,
        tuple(shots),
        tuple(map(read_waypoint, message.waypoints)),
        tuple(message.ranges.tolist()),
    )


def _raw(image: Any) -> images.Raw:
    shape = image.width, image.height, image.step
    return images.Raw(image.encoding, *shape, bool(image.is_bigendian), image.data)
