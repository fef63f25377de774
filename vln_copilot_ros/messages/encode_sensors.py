"""The fields of ROS's standard sensor messages, and of Panorama. These need OpenCV."""

from collections.abc import Sequence

from vln_copilot_ros.messages.encode import (
    Fields,
    geometry_fields,
    header_fields,
    observation_fields,
    point_fields,
    waypoint_fields,
)
from vln_copilot_ros.perception.images import CameraImage, jpeg
from vln_copilot_ros.perception.panorama import Panorama, Shot
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose, Transform


def panorama_fields(panorama: Panorama) -> Fields:
    """Its images travel as JPEG."""
    return {
        "place": panorama.place,
        "position": point_fields(panorama.position),
        "yaw": panorama.yaw,
        "shots": [*map(_shot_fields, panorama.shots)],
        "waypoints": [*map(waypoint_fields, panorama.waypoints)],
        "ranges": panorama.ranges,
        "warning": panorama.warning,
        "in_reach": panorama.in_reach,
        "earlier": [observation_fields(panorama.earlier)] if panorama.earlier else [],
    }


def transform_fields(transform: Transform) -> Fields:
    """A geometry_msgs/TransformStamped. A static transform gets the stamp 0."""
    return {
        "header": header_fields(transform.stamp or 0, transform.parent),
        "child_frame_id": transform.child,
        "transform": {
            "translation": _axes(transform.translation),
            "rotation": _axes(transform.quaternion),
        },
    }


def pose_fields(pose: Pose) -> Fields:
    return {"position": _axes([pose.x, pose.y]), "orientation": _axes(pose.quaternion)}


def odometry_fields(stamp: float, base_frame: str, pose: Pose, velocity: Velocity) -> Fields:
    """A nav_msgs/Odometry. `pose` is that of `base_frame` in the frame `odom`."""
    forward, turn = velocity
    return {
        "header": header_fields(stamp, "odom"),
        "child_frame_id": base_frame,
        "pose": {"pose": pose_fields(pose)},
        "twist": {"twist": {"linear": {"x": forward}, "angular": {"z": turn}}},
    }


def scan_fields(scan: LaserScan) -> Fields:
    return {
        "header": header_fields(scan.stamp, scan.frame),
        "angle_min": scan.angles[0],
        "angle_max": scan.angles[-1],
        "angle_increment": scan.angles[1] - scan.angles[0],
        "range_min": scan.range_min,
        "range_max": scan.range_max,
        "ranges": scan.ranges,
    }


def image_fields(image: CameraImage) -> tuple[Fields, Fields]:
    """A sensor_msgs/Image, and the CameraInfo that goes with it."""
    raw = image.raw()
    header = header_fields(image.stamp, image.frame)
    shared = {"header": header, "height": raw.height, "width": raw.width}
    calibration = image.lens.calibration(raw.width, raw.height) if image.lens else {}
    return shared | raw._asdict(), shared | calibration


def _shot_fields(shot: Shot) -> Fields:
    angles = {"yaw": shot.yaw, "elevation": shot.elevation, "field": shot.field_rad}
    return angles | {"jpeg": jpeg(shot.pixels), "geometry": geometry_fields(shot.geometry)}


def _axes(values: Sequence[float]) -> Fields:
    return dict(zip("xyzw", values, strict=False))
