"""A panorama as a message. Its pictures travel as JPEG."""

from array import array

from std_msgs.msg import Header
from vln_copilot_interfaces import msg

from vln_copilot_ros.nodes.conversions.messages import write_point, write_waypoint
from vln_copilot_ros.perception.images import jpeg
from vln_copilot_ros.perception.panorama import Panorama, Shot


def write_panorama(panorama: Panorama, step: msg.Step, header: Header) -> msg.Panorama:
    return msg.Panorama(
        header=header,
        step=step,
        place=panorama.place,
        position=write_point(panorama.position),
        yaw=float(panorama.yaw),
        shots=[_write_shot(shot) for shot in panorama.shots],
        waypoints=[write_waypoint(waypoint) for waypoint in panorama.waypoints],
        ranges=array("d", panorama.ranges),
    )


def _write_shot(shot: Shot) -> msg.Shot:
    return msg.Shot(
        yaw=float(shot.yaw),
        elevation=float(shot.elevation),
        field=float(shot.field_rad),
        jpeg=array("B", jpeg(shot.pixels)),
    )
