"""A panorama as a message, and back. Its pictures travel as JPEG."""

from array import array

from std_msgs.msg import Header
from vln_copilot_interfaces import msg

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.limits import MAX_VIEWS
from vln_copilot_ros.nodes.messages import read_point, read_waypoint, write_point, write_waypoint
from vln_copilot_ros.perception.images import decompress_colour, jpeg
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


def read_panorama(message: msg.Panorama) -> Panorama:
    if len(message.shots) > MAX_VIEWS:
        raise InputError(f"a panorama has {len(message.shots)} pictures; the limit is {MAX_VIEWS}")
    shots = (
        Shot(shot.yaw, shot.elevation, shot.field, decompress_colour(bytes(shot.jpeg)))
        for shot in message.shots
    )
    return Panorama(
        message.place,
        read_point(message.position),
        message.yaw,
        tuple(shots),
        tuple(map(read_waypoint, message.waypoints)),
        tuple(message.ranges),
    )


def _write_shot(shot: Shot) -> msg.Shot:
    return msg.Shot(
        yaw=float(shot.yaw),
        elevation=float(shot.elevation),
        field=float(shot.field_rad),
        jpeg=array("B", jpeg(shot.pixels)),
    )
