"""Converts sensor and panorama messages to records, whether they come from rclpy or a bag."""

import math
from typing import Any

import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.limits import MAX_VIEWS
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.messages.decode import (
    read_geometry,
    read_observation,
    read_point,
    read_waypoint,
)
from vln_copilot_ros.perception import images
from vln_copilot_ros.perception.panorama import Panorama, Shot
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.transforms import Transform

_FLOAT_TYPES = {7: "f4", 8: "f8"}  # By PointField's codes.
_MAX_POINTS = 2**22


def read_header(header: Any) -> tuple[float, str]:
    """A Header's stamp in seconds, and its frame."""
    return header.stamp.sec + header.stamp.nanosec * 1e-9, header.frame_id


def read_transform(message: Any, static: bool) -> Transform:
    """Convert a TransformStamped. A `static` one gets no stamp, and so holds at all times."""
    stamp, parent = read_header(message.header)
    t = message.transform.translation
    q = message.transform.rotation
    numbers = (t.x, t.y, t.z), (q.x, q.y, q.z, q.w)
    return Transform(parent, message.child_frame_id, None if static else stamp, *numbers)


def read_odometry(message: Any) -> Transform:
    """An Odometry message's pose, as the transform between its two frames."""
    (stamp, parent) = read_header(message.header)
    pose = message.pose.pose
    q = pose.orientation
    numbers = read_point(pose.position), (q.x, q.y, q.z, q.w)
    return Transform(parent, message.child_frame_id, stamp, *numbers)


def read_scan(message: Any) -> LaserScan:
    """Convert a LaserScan message, giving each range its angle in radians."""
    ranges = np.array(message.ranges, float)
    angles = message.angle_min + message.angle_increment * np.arange(len(ranges))
    limits = message.range_min, message.range_max
    return LaserScan(*read_header(message.header), angles, ranges, *limits)


def _read_cloud(message: Any) -> Array:
    """Convert a PointCloud2 to its finite points, (n, 3). Raises InputError for a malformed one."""
    fields = {field.name: field for field in message.fields if field.datatype in _FLOAT_TYPES}
    if not fields.keys() >= {*"xyz"}:
        raise InputError("a point cloud has no floating-point fields x, y and z")
    order = ">" if message.is_bigendian else "<"
    shape, strides = (message.height, message.width), (message.row_step, message.point_step)
    if math.prod(shape) > _MAX_POINTS:
        raise InputError(f"a point cloud has over {_MAX_POINTS:,} points")
    try:
        columns: list[Array] = [
            np.ndarray(shape, order + _FLOAT_TYPES[f.datatype], message.data, f.offset, strides)
            for f in map(fields.__getitem__, "xyz")
        ]
    except (TypeError, ValueError) as error:
        raise InputError("a point cloud has fewer bytes than its points need") from error
    points = np.stack(columns, axis=-1).reshape(-1, 3).astype(float)
    return points[np.isfinite(points).all(axis=1)]


def read_colour(message: Any) -> Array:
    """Decode an Image or a CompressedImage to (height, width, 3) RGB bytes."""
    if hasattr(message, "format"):
        return images.decompress_colour(bytes(message.data))
    return images.decode_colour(_read_raw_image(message))


def read_depth(message: Any) -> Array:
    """Decode a depth Image or CompressedImage to (height, width) metres."""
    if hasattr(message, "format"):
        return images.decompress_depth(message.format, bytes(message.data))
    return images.decode_depth(_read_raw_image(message))


def read_panorama(message: Any) -> Panorama:
    """Convert a Panorama message, and decode its images.

    Raises:
        InputError: It has too many images, or one cannot be decoded.
    """
    if len(message.shots) > MAX_VIEWS:
        raise InputError(f"a panorama has {len(message.shots)} pictures; the limit is {MAX_VIEWS}")
    return Panorama(
        place=message.place,
        position=read_point(message.position),
        yaw=message.yaw,
        shots=tuple(map(_read_shot, message.shots)),
        waypoints=tuple(map(read_waypoint, message.waypoints)),
        ranges=tuple(message.ranges.tolist()),
        warning=message.warning,
        earlier=next(map(read_observation, message.earlier), None),
        in_reach=tuple(message.in_reach),
    )


def _read_shot(message: Any) -> Shot:
    pixels = images.decompress_colour(bytes(message.jpeg))
    geometry = read_geometry(message.geometry)
    return Shot(message.yaw, message.elevation, message.field, pixels, geometry)


def _read_raw_image(image: Any) -> images.Raw:
    shape = image.width, image.height, image.step
    return images.Raw(image.encoding, *shape, bool(image.is_bigendian), image.data)
