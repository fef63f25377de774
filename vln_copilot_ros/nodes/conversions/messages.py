"""Records to messages, without loss. Numbers are cast, as Humble asserts their types."""

from array import array
from dataclasses import asdict, fields

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import Header
from vln_copilot_interfaces import msg, srv
from vln_copilot_interfaces.action import Navigate

from vln_copilot_ros.core import errors
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import (
    Box,
    Decision,
    Features,
    Observation,
    Outcome,
    Step,
    View,
    Waypoint,
)
from vln_copilot_ros.core.settings import AskingSettings
from vln_copilot_ros.memory.places import KnownPlace, PlaceList
from vln_copilot_ros.messages.decode import read_point
from vln_copilot_ros.nodes.conversions.guidance_messages import write_asking, write_guidance
from vln_copilot_ros.policy.base import PolicyInfo

_FAULTS: dict[int, type[errors.VlnError]] = {  # The narrower kinds come first.
    Navigate.Result.CANCELLED: errors.CancelledError,
    Navigate.Result.NOT_FOUND: errors.NotFoundError,
    Navigate.Result.BLOCKED: errors.BlockedError,
    Navigate.Result.HALTED: errors.HaltedError,
    Navigate.Result.WORLD_FAILED: errors.WorldError,
    Navigate.Result.MAP_FAILED: errors.MapError,
    Navigate.Result.INVALID_INSTRUCTION: errors.InstructionError,
    Navigate.Result.POLICY_FAILED: errors.PolicyError,
}


def write_fault(
    error: errors.VlnError | None, default: int = Navigate.Result.WORLD_FAILED
) -> msg.Fault:
    if error is None:
        return msg.Fault()
    code = next((code for code, kind in _FAULTS.items() if isinstance(error, kind)), default)
    edge = error.edge if isinstance(error, errors.BlockedError) else None
    return msg.Fault(code=code, message=str(error), blocked_edge=list(edge or ()))


def raise_fault(fault: msg.Fault) -> None:
    """Raise the error that was sent, if one was."""
    if len(fault.blocked_edge) == 2:
        raise errors.BlockedError(fault.message, (fault.blocked_edge[0], fault.blocked_edge[1]))
    if fault.message:
        raise _FAULTS.get(fault.code, errors.WorldError)(fault.message)


def write_step(step: Step) -> msg.Step:
    return msg.Step(episode=step.episode, number=step.number)


def write_observation(observation: Observation, step: msg.Step, header: Header) -> msg.Observation:
    return msg.Observation(
        header=header,
        step=step,
        place=observation.place,
        position=write_point(observation.position),
        yaw=float(observation.yaw),
        elevation=float(observation.elevation),
        views=[_write_view(view) for view in observation.views],
        waypoints=[write_waypoint(waypoint) for waypoint in observation.waypoints],
        boxes=[_write_box(box) for box in observation.boxes],
        features=_write_features(observation.features),
        caption=observation.caption,
        ranges=array("d", observation.ranges),
        taken_at=float(observation.taken_at),
    )


def write_waypoint(waypoint: Waypoint) -> msg.Waypoint:
    position = write_point(waypoint.position)
    return msg.Waypoint(place=waypoint.place, position=position, view=int(waypoint.view))


def write_known_place(place: KnownPlace) -> msg.KnownPlace:
    own = {"position": write_point(place.position), "neighbours": list(place.neighbours)}
    return msg.KnownPlace(**asdict(place) | own)


def read_place_list(response: srv.ListPlaces.Response) -> PlaceList:
    places = [
        KnownPlace(
            p.id, read_point(p.position), p.observation, p.caption, tuple(p.neighbours), p.name
        )
        for p in response.places
    ]
    return PlaceList(response.map_id, response.saved, places)


def write_decision(decision: Decision, header: Header) -> msg.Decision:
    scores = decision.scores
    return msg.Decision(
        header=header,
        step=write_step(decision.step),
        place=decision.place,
        route=list(decision.route),
        stop=decision.stop,
        positions=[write_point(position) for position in decision.positions],
        facing=[] if decision.facing is None else [float(decision.facing)],
        stop_logit=float(scores.stop),
        choices=list(scores.places),
        logits=array("d", scores.places.values()),
        confidence=float(scores.confidence),
        box=scores.box or "",
        confusion=float(decision.confusion),
        guidance=[write_guidance(decision.guidance)] if decision.guidance else [],
    )


def write_outcome(outcome: Outcome) -> msg.Outcome:
    return msg.Outcome(
        path=list(outcome.path),
        box=outcome.box or "",
        confidence=float(outcome.confidence),
        guidance=[*map(write_guidance, outcome.guidance)],
    )


def write_policy_info(
    info: PolicyInfo, max_steps: int, min_confidence: float, asking: AskingSettings | None
) -> msg.PolicyInfo:
    asks = [write_asking(asking)] if asking else []
    limits = {"max_steps": max_steps, "min_confidence": float(min_confidence)}
    return msg.PolicyInfo(**asdict(info), **limits, asking=asks)


def read_policy_info(message: msg.PolicyInfo) -> PolicyInfo:
    return PolicyInfo(**{field.name: getattr(message, field.name) for field in fields(PolicyInfo)})


def write_point(position: Position) -> Point:
    x, y, z = map(float, position)
    return Point(x=x, y=y, z=z)


def _write_view(view: View) -> msg.View:
    angles = {"yaw": float(view.yaw), "elevation": float(view.elevation)}
    return msg.View(**angles, caption=view.caption, thumbnail=array("B", view.thumbnail))


def _write_box(box: Box) -> msg.Box:
    numbers = {name: float(getattr(box, name)) for name in ("yaw", "elevation", "width", "height")}
    return msg.Box(id=box.id, caption=box.caption, **numbers)


def _write_features(features: Features | None) -> msg.Features:
    if features is None:
        return msg.Features()
    return msg.Features(
        encoder=features.encoder,
        view_width=features.views.shape[1],
        views=array("f", features.views.astype(np.float32).tobytes()),
        box_width=features.boxes.shape[1],
        boxes=array("f", features.boxes.astype(np.float32).tobytes()),
    )
