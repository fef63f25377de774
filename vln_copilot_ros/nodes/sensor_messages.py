"""ROS's standard sensor messages to records, and back for the simulator."""

from array import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from sensor_msgs import msg as sensor
from std_msgs.msg import Header

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception import images
from vln_copilot_ros.perception.sweeps import LaserScan
from vln_copilot_ros.robot.transforms import Pose, Transform


def read_header(header: Header) -> tuple[float, str]:
    return header.stamp.sec + header.stamp.nanosec * 1e-9, header.frame_id


def write_header(stamp: float, frame: str) -> Header:
    seconds, nanoseconds = divmod(round(stamp * 1e9), 10**9)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame)


def read_transform(message: geometry.TransformStamped, static: bool) -> Transform:
    stamp, parent = read_header(message.header)
    t, q = message.transform.translation, message.transform.rotation
    numbers = (t.x, t.y, t.z), (q.x, q.y, q.z, q.w)
    return Transform(parent, message.child_frame_id, None if static else stamp, *numbers)


def write_transform(transform: Transform) -> geometry.TransformStamped:
    message = geometry.TransformStamped(
        header=write_header(transform.stamp or 0, transform.parent), child_frame_id=transform.child
    )
    t, q = message.transform.translation, message.transform.rotation
    t.x, t.y, t.z = map(float, transform.translation)
    q.x, q.y, q.z, q.w = map(float, transform.quaternion)
    return message


def write_pose(pose: Pose) -> geometry.Pose:
    message = geometry.Pose(position=geometry.Point(x=float(pose.x), y=float(pose.y)))
    q = message.orientation
    q.x, q.y, q.z, q.w = pose.quaternion
    return message


def read_scan(message: sensor.LaserScan) -> LaserScan:
    ranges = np.array(message.ranges, float)
    angles = message.angle_min + message.angle_increment * np.arange(len(ranges))
    limits = message.range_min, message.range_max
    return LaserScan(*read_header(message.header), angles, ranges, *limits)


def write_scan(scan: LaserScan) -> sensor.LaserScan:
    return sensor.LaserScan(
        header=write_header(scan.stamp, scan.frame),
        angle_min=float(scan.angles[0]),
        angle_max=float(scan.angles[-1]),
        angle_increment=float(scan.angles[1] - scan.angles[0]),
        range_min=float(scan.range_min),
        range_max=float(scan.range_max),
        ranges=array("f", scan.ranges.astype(np.float32).tobytes()),
    )


def read_colour(message: sensor.Image | sensor.CompressedImage) -> Array:
    if isinstance(message, sensor.CompressedImage):
        return images.decompress_colour(bytes(message.data))
    return images.decode_colour(_raw(message))


def read_depth(message: sensor.Image | sensor.CompressedImage) -> Array:
    if isinstance(message, sensor.CompressedImage):
        return images.decompress_depth(message.format, bytes(message.data))
    return images.decode_depth(_raw(message))


def write_picture(picture: images.Picture) -> tuple[sensor.Image, sensor.CameraInfo]:
    """Colour as rgb8 and depth as millimetres, which is what an Astra and a RealSense send."""
    pixels, encoding = picture.pixels(), "rgb8"
    if pixels.ndim == 2:
        pixels, encoding = np.rint(pixels * 1000).astype("<u2"), "16UC1"
    height, width = pixels.shape[:2]
    shared = {
        "header": write_header(picture.stamp, picture.frame),
        "height": height,
        "width": width,
    }
    data = array("B", pixels.tobytes())
    image = sensor.Image(**shared, encoding=encoding, step=len(data) // height, data=data)
    info = sensor.CameraInfo(**shared, distortion_model="plumb_bob", d=[0.0] * 5)
    if picture.lens is not None:
        k = picture.lens.matrix(width, height)
        info.k, info.r, info.p = k.ravel(), np.eye(3).ravel(), (k @ np.eye(3, 4)).ravel()
    return image, info


def _raw(image: sensor.Image) -> images.Raw:
    shape = image.width, image.height, image.step
    return images.Raw(image.encoding, *shape, bool(image.is_bigendian), image.data)
