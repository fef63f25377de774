"""The fields of the message for each record. rclpy and rosbags both build from these.

A field is a number, a string, a sequence, or the fields of a nested message. One that is left out
is zero or empty. Callers add `header`, and `step` where the record has none.
"""

import math
from dataclasses import asdict
from typing import Any

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import (
    Contact,
    Decision,
    Features,
    Guidance,
    KeepOutRule,
    MapSnapshot,
    Observation,
    Outcome,
    RobotPose,
    Sighting,
    Situation,
    Step,
    View,
    ViewEmbeddings,
    ViewGeometry,
    Waypoint,
)
from vln_copilot_ros.core.settings import AskingSettings
from vln_copilot_ros.memory.places import KnownPlace
from vln_copilot_ros.policy.base import PolicyInfo

Fields = dict[str, Any]


def header_fields(stamp: float, frame: str) -> Fields:
    """A std_msgs/Header. `stamp` is in seconds."""
    sec, nanosec = divmod(round(stamp * 1e9), 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame}


def point_fields(position: Position) -> Fields:
    return dict(zip("xyz", position, strict=True))


def step_fields(step: Step) -> Fields:
    return {"episode": step.episode, "number": step.number}


def waypoint_fields(waypoint: Waypoint) -> Fields:
    return vars(waypoint) | {"position": point_fields(waypoint.position)}


def known_place_fields(place: KnownPlace) -> Fields:
    return vars(place) | {"position": point_fields(place.position)}


def observation_fields(observation: Observation) -> Fields:
    return vars(observation) | {
        "position": point_fields(observation.position),
        "views": [*map(_view_fields, observation.views)],
        "waypoints": [*map(waypoint_fields, observation.waypoints)],
        "boxes": [*map(vars, observation.boxes)],
        "features": _features_fields(observation.features),
        "embeddings": _embeddings_fields(observation.embeddings),
    }


def geometry_fields(geometry: ViewGeometry | None) -> list[Fields]:
    """A `ViewGeometry[<=1]`."""
    return [vars(geometry) | {"offset": point_fields(geometry.offset)}] if geometry else []


def contact_fields(contact: Contact) -> Fields:
    return vars(contact) | {"position": point_fields(contact.position)}


def decision_fields(decision: Decision) -> Fields:
    scores = decision.scores
    return {
        "step": step_fields(decision.step),
        "place": decision.place,
        "route": decision.route,
        "stop": decision.stop,
        "positions": [*map(point_fields, decision.positions)],
        "facing": [] if decision.facing is None else [decision.facing],
        "stop_logit": scores.stop,
        "choices": list(scores.places),
        "logits": list(scores.places.values()),
        "confidence": scores.confidence,
        "box": scores.box or "",
        "confusion": decision.confusion,
        "guidance": [guidance_fields(decision.guidance)] if decision.guidance else [],
        "object_position": _optional_point_fields(decision.object_position),
        "contacts": [*map(contact_fields, decision.contacts)],
        "probes": [*map(contact_fields, decision.probes)],
    }


def outcome_fields(outcome: Outcome) -> Fields:
    return {
        "path": outcome.path,
        "box": outcome.box or "",
        "confidence": outcome.confidence,
        "guidance": [*map(guidance_fields, outcome.guidance)],
    }


def ending_fields(outcome: Outcome, header: Any) -> Fields:
    """The fields that Reply.msg, Navigate's result and EndEpisode's request share.

    `header` is that of the pose, if the outcome has one.
    """
    fields: Fields = {"status": outcome.status, "reply": outcome.reply, "room": outcome.room}
    if pose := outcome.pose:
        turn = {"z": math.sin(pose.yaw / 2), "w": math.cos(pose.yaw / 2)}
        placed = {"position": point_fields(pose.position), "orientation": turn}
        fields["pose"] = {"header": header, "pose": placed}
    return fields


def reply_fields(outcome: Outcome, header: Any) -> Fields:
    """The fields that Reply.msg and Navigate's result share."""
    sightings = [*map(sighting_fields, outcome.sightings)]
    return ending_fields(outcome, header) | {"sightings": sightings}


def sighting_fields(sighting: Sighting) -> Fields:
    return vars(sighting) | {
        "position": point_fields(sighting.position),
        "object_position": _optional_point_fields(sighting.object_position),
    }


def pose_fields(pose: RobotPose | None, header: Any) -> list[Fields]:
    """A `RobotPose[<=1]`."""
    if pose is None:
        return []
    return [vars(pose) | {"header": header, "position": point_fields(pose.position)}]


def rule_fields(rule: KeepOutRule) -> Fields:
    return asdict(rule)


def guidance_fields(guidance: Guidance) -> Fields:
    return asdict(guidance)


def guidance_request_fields(kind: str, situation: Situation, timeout_s: float) -> Fields:
    return asdict(situation) | {"kind": kind, "timeout_s": timeout_s}


def asking_fields(settings: AskingSettings) -> Fields:
    return {name: getattr(settings, name) for name in AskingSettings.model_fields}


def policy_info_fields(
    info: PolicyInfo, max_steps: int, min_confidence: float, asking: AskingSettings | None
) -> Fields:
    return asdict(info) | {
        "max_steps": max_steps,
        "min_confidence": min_confidence,
        "asking": [asking_fields(asking)] if asking else [],
    }


def snapshot_fields(recall: MapSnapshot) -> Fields:
    """The fields that Episode.msg and BeginEpisode's response share."""
    return {
        "map_id": recall.map_id,
        "first": recall.first,
        "end": recall.end,
        "named_places": list(recall.names),
        "names": list(recall.names.values()),
        "blocked_ends": [place for edge in recall.blocked for place in edge],
    }


def begin_episode_fields(snapshot: MapSnapshot) -> Fields:
    """BeginEpisode's response."""
    return snapshot_fields(snapshot) | {
        "taught_requests": list(snapshot.taught),
        "taught_places": list(snapshot.taught.values()),
        "recent_instructions": list(snapshot.recent or ()),
        "rules": [*map(rule_fields, snapshot.rules)],
        "home": snapshot.home,
        "contacts": [*map(contact_fields, snapshot.contacts)],
    }


def _optional_point_fields(position: Position | None) -> list[Fields]:
    return [] if position is None else [point_fields(position)]


def _view_fields(view: View) -> Fields:
    return vars(view) | {"geometry": geometry_fields(view.geometry)}


def _embeddings_fields(embeddings: ViewEmbeddings | None) -> Fields:
    if embeddings is None:
        return {}
    _, regions, width = embeddings.vectors.shape
    vectors = embeddings.vectors.ravel()
    return {"encoder": embeddings.encoder, "regions": regions, "width": width, "vectors": vectors}


def _features_fields(features: Features | None) -> Fields:
    if features is None:
        return {}
    return {
        "encoder": features.encoder,
        "view_width": features.views.shape[1],
        "views": features.views.ravel(),
        "box_width": features.boxes.shape[1],
        "boxes": features.boxes.ravel(),
    }
