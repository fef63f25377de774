"""The copilot's records as rclpy messages, and back."""

from std_msgs.msg import Header
from vln_copilot_interfaces import msg

from vln_copilot_ros.core.records import Candidate, Guidance, Situation
from vln_copilot_ros.core.settings import AskingSettings
from vln_copilot_ros.messages import encode
from vln_copilot_ros.nodes.conversions.building import build


def write_request(
    step: msg.Step, kind: str, situation: Situation, timeout_s: float, header: Header
) -> msg.GuidanceRequest:
    fields = encode.guidance_request_fields(kind, situation, timeout_s)
    return build(msg.GuidanceRequest, fields | {"header": header, "step": step})


def read_situation(message: msg.GuidanceRequest) -> Situation:
    ways = tuple(Candidate(way.caption, bytes(way.picture)) for way in message.candidates)
    return Situation(message.instruction, message.place, ways, tuple(message.trajectory))


def write_guidance(guidance: Guidance, **stamp: object) -> msg.Guidance:
    """`stamp` gives the `header` and the `step`."""
    return build(msg.Guidance, encode.guidance_fields(guidance) | stamp)


def write_asking(settings: AskingSettings) -> msg.Asking:
    return build(msg.Asking, encode.asking_fields(settings))
