"""Reads our messages into records. A message may be rclpy's, or one that rosbags read."""

import math
from dataclasses import fields, replace
from typing import Any

import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import (
    Array,
    Box,
    Contact,
    Decision,
    Features,
    Guidance,
    KeepOutRule,
    MapSnapshot,
    Observation,
    Outcome,
    RobotPose,
    Scores,
    Sighting,
    Step,
    View,
    ViewEmbeddings,
    ViewGeometry,
    Waypoint,
)
from vln_copilot_ros.core.settings import AskingSettings


def read_step(message: Any) -> Step:
    return Step(message.episode, message.number)


def read_observation(message: Any) -> Observation:
    features = None
    if message.features.encoder:
        given = message.features
        views = _table(given.views, len(message.views), given.view_width)
        boxes = _table(given.boxes, len(message.boxes), given.box_width)
        features = Features(given.encoder, views, boxes)
    return Observation(
        place=message.place,
        position=read_point(message.position),
        yaw=message.yaw,
        elevation=message.elevation,
        views=tuple(map(_read_view, message.views)),
        waypoints=tuple(map(read_waypoint, message.waypoints)),
        boxes=tuple(
            Box(b.id, b.yaw, b.elevation, b.width, b.height, b.caption) for b in message.boxes
        ),
        features=features,
        caption=message.caption,
        ranges=tuple(message.ranges.tolist()),
        taken_at=message.taken_at,
        embeddings=_read_embeddings(message.embeddings, len(message.views)),
        warning=message.warning,
        in_reach=tuple(message.in_reach),
    )


def read_geometry(messages: Any) -> ViewGeometry | None:
    """A `ViewGeometry[<=1]`."""
    for message in messages:
        depths = tuple(message.depths.tolist())
        offset = read_point(message.offset)
        return ViewGeometry(offset, message.width_rad, message.height_rad, depths)
    return None


def read_waypoint(message: Any) -> Waypoint:
    return Waypoint(message.place, read_point(message.position), message.view)


def read_contact(message: Any) -> Contact:
    return Contact(read_point(message.position), message.yaw, message.felt_at, message.count)


def read_decision(message: Any) -> Decision:
    if len(message.choices) != len(message.logits):
        raise InputError("a decision's choices and logits differ in number")
    logits = dict(zip(message.choices, message.logits.tolist(), strict=True))
    scores = Scores(message.stop_logit, logits, message.confidence, message.box or None)
    return Decision(
        step=read_step(message.step),
        place=message.place,
        route=tuple(message.route),
        stop=message.stop,
        scores=scores,
        positions=tuple(map(read_point, message.positions)),
        facing=next(map(float, message.facing), None),
        confusion=message.confusion,
        guidance=next(map(read_guidance, message.guidance), None),
        object_position=next(map(read_point, message.object_position), None),
        contacts=tuple(map(read_contact, message.contacts)),
        probes=tuple(map(read_contact, message.probes)),
    )


def read_outcome(message: Any) -> Outcome:
    guidance = tuple(map(read_guidance, message.guidance))
    return Outcome(tuple(message.path), message.box or None, message.confidence, guidance)


def read_ending(message: Any) -> Outcome:
    """The outcome of Navigate's result, or of EndEpisode's request, which has no sightings."""
    outcome = read_outcome(message.outcome)
    pose = None
    if message.pose.header.frame_id:
        turn = message.pose.pose.orientation
        pose = RobotPose(read_point(message.pose.pose.position), 2 * math.atan2(turn.z, turn.w))
    return replace(
        outcome,
        status=message.status or outcome.status,
        reply=message.reply,
        room=message.room,
        pose=pose,
        sightings=tuple(map(read_sighting, getattr(message, "sightings", ()))),
    )


def read_sighting(message: Any) -> Sighting:
    return Sighting(
        place=message.place,
        position=read_point(message.position),
        room=message.room,
        caption=message.caption,
        taken_at=message.taken_at,
        thumbnail=bytes(message.thumbnail),
        object_position=next(map(read_point, message.object_position), None),
    )


def read_pose(messages: Any) -> RobotPose | None:
    """A `RobotPose[<=1]`. A pose that is not finite counts as unknown."""
    for message in messages:
        position = read_point(message.position)
        if all(map(math.isfinite, (*position, message.yaw))):
            return RobotPose(position, message.yaw, message.place)
    return None


def read_rule(message: Any) -> KeepOutRule:
    return KeepOutRule(message.words, message.kind, tuple(message.places))


def read_guidance(message: Any) -> Guidance:
    return Guidance(**{field.name: getattr(message, field.name) for field in fields(Guidance)})


def read_asking(message: Any) -> AskingSettings:
    return AskingSettings(**{name: getattr(message, name) for name in AskingSettings.model_fields})


def read_snapshot(message: Any) -> MapSnapshot:
    """The fields that Episode.msg and BeginEpisode's response share."""
    ends = message.blocked_ends
    return MapSnapshot(
        map_id=message.map_id,
        first=message.first,
        end=message.end,
        names=dict(zip(message.named_places, message.names, strict=False)),
        blocked=tuple(zip(ends[::2], ends[1::2], strict=False)),
    )


def read_begin_episode(response: Any) -> MapSnapshot:
    taught = dict(zip(response.taught_requests, response.taught_places, strict=False))
    recent = tuple(response.recent_instructions)
    rules = tuple(map(read_rule, response.rules))
    contacts = tuple(map(read_contact, response.contacts))
    snapshot = replace(read_snapshot(response), contacts=contacts)
    return replace(snapshot, taught=taught, recent=recent, rules=rules, home=response.home)


def read_point(point: Any) -> Position:
    return point.x, point.y, point.z


def _read_view(message: Any) -> View:
    return View(
        yaw=message.yaw,
        elevation=message.elevation,
        caption=message.caption,
        thumbnail=bytes(message.thumbnail),
        geometry=read_geometry(message.geometry),
        taken_at=message.taken_at,
    )


def _read_embeddings(message: Any, views: int) -> ViewEmbeddings | None:
    if not message.encoder:
        return None
    shape = views, message.regions, message.width
    if not 0 < len(message.vectors) == math.prod(shape):
        raise InputError(
            f"an observation has {len(message.vectors)} numbers for embeddings of shape {shape}"
        )
    return ViewEmbeddings(message.encoder, np.array(message.vectors, np.int8).reshape(shape))


def _table(values: Any, rows: int, width: int) -> Array:
    if len(values) != rows * width:
        raise InputError(f"an observation has {len(values)} features for {rows} rows of {width}")
    return np.array(values, np.float32).reshape(rows, width)
