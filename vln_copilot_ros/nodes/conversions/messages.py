"""The agent's and the map's records as rclpy messages."""

from dataclasses import fields

from geometry_msgs.msg import Point
from std_msgs.msg import Header
from vln_copilot_interfaces import msg, srv

from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Decision, Observation, Outcome, RobotPose, Step, Waypoint
from vln_copilot_ros.core.settings import AskingSettings
from vln_copilot_ros.memory.places import KnownPlace, PlaceList
from vln_copilot_ros.messages import encode
from vln_copilot_ros.messages.decode import read_point
from vln_copilot_ros.messages.faults import WORLD_FAILED, fault_fields, read_fault
from vln_copilot_ros.nodes.conversions.building import build
from vln_copilot_ros.policy.base import PolicyInfo


def write_fault(error: VlnError | None, default: int = WORLD_FAILED) -> msg.Fault:
    """`default` is the code of an error that has none of its own."""
    return build(msg.Fault, fault_fields(error, default))


def raise_fault(fault: msg.Fault) -> None:
    """Raise the error that was sent, if one was."""
    if error := read_fault(fault):
        raise error


def write_step(step: Step) -> msg.Step:
    return build(msg.Step, encode.step_fields(step))


def write_observation(observation: Observation, step: msg.Step, header: Header) -> msg.Observation:
    stamps = {"header": header, "step": step}
    return build(msg.Observation, encode.observation_fields(observation) | stamps)


def write_waypoint(waypoint: Waypoint) -> msg.Waypoint:
    return build(msg.Waypoint, encode.waypoint_fields(waypoint))


def write_known_place(place: KnownPlace) -> msg.KnownPlace:
    return build(msg.KnownPlace, encode.known_place_fields(place))


def read_place_list(response: srv.ListPlaces.Response) -> PlaceList:
    places = [
        KnownPlace(
            id=place.id,
            position=read_point(place.position),
            observation=place.observation,
            caption=place.caption,
            neighbours=tuple(place.neighbours),
            name=place.name,
        )
        for place in response.places
    ]
    return PlaceList(response.map_id, response.saved, places)


def write_decision(decision: Decision, header: Header) -> msg.Decision:
    return build(msg.Decision, encode.decision_fields(decision) | {"header": header})


def write_outcome(outcome: Outcome) -> msg.Outcome:
    return build(msg.Outcome, encode.outcome_fields(outcome))


def write_pose(pose: RobotPose | None, header: Header) -> list[msg.RobotPose]:
    """A `RobotPose[<=1]`."""
    return [build(msg.RobotPose, fields) for fields in encode.pose_fields(pose, header)]


def write_policy_info(
    info: PolicyInfo, max_steps: int, min_confidence: float, asking: AskingSettings | None
) -> msg.PolicyInfo:
    return build(msg.PolicyInfo, encode.policy_info_fields(info, max_steps, min_confidence, asking))


def read_policy_info(message: msg.PolicyInfo) -> PolicyInfo:
    return PolicyInfo(**{field.name: getattr(message, field.name) for field in fields(PolicyInfo)})


def write_point(position: Position) -> Point:
    return build(Point, encode.point_fields(position))
