"""The simulator's readings as ROS's standard sensor messages."""

from array import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from sensor_msgs import msg as sensor
from std_msgs.msg import Header

from vln_copilot_ros.perception import images
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.transforms import Pose, Transform


def write_header(stamp: float, frame: str) -> Header:
    seconds, nanoseconds = divmod(round(stamp * 1e9), 10**9)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame)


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


def write_picture(picture: images.CameraImage) -> tuple[sensor.Image, sensor.CameraInfo]:
    raw, header = picture.raw(), write_header(picture.stamp, picture.frame)
    shared = {"header": header, "height": raw.height, "width": raw.width}
    image = sensor.Image(**shared, encoding=raw.encoding, step=raw.step, data=array("B", raw.data))
    lens = picture.lens.calibration(raw.width, raw.height) if picture.lens else {}
    return image, sensor.CameraInfo(**shared, **lens)
