"""A panorama as an rclpy message."""

from std_msgs.msg import Header
from vln_copilot_interfaces import msg

from vln_copilot_ros.messages.encode_sensors import panorama_fields
from vln_copilot_ros.nodes.conversions.building import build
from vln_copilot_ros.perception.panorama import Panorama


def write_panorama(panorama: Panorama, step: msg.Step, header: Header) -> msg.Panorama:
    return build(msg.Panorama, panorama_fields(panorama) | {"header": header, "step": step})
