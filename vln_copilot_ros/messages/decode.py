"""Our messages to records. A message may be rclpy's, or one that rosbags read from a bag."""

from dataclasses import fields
from typing import Any

import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import (
    Array,
    Box,
    Decision,
    Features,
    Guidance,
    Observation,
    Outcome,
    Scores,
    Step,
    View,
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
        message.place,
        read_point(message.position),
        message.yaw,
        message.elevation,
        tuple(View(v.yaw, v.elevation, v.caption, bytes(v.thumbnail)) for v in message.views),
        tuple(map(read_waypoint, message.waypoints)),
        tuple(Box(b.id, b.yaw, b.elevation, b.width, b.height, b.caption) for b in message.boxes),
        features,
        message.caption,
        tuple(message.ranges.tolist()),
        message.taken_at,
    )


def read_waypoint(message: Any) -> Waypoint:
    return Waypoint(message.place, read_point(message.position), message.view)


def read_decision(message: Any) -> Decision:
    if len(message.choices) != len(message.logits):
        raise InputError("a decision's choices and logits differ in number")
    logits = dict(zip(message.choices, message.logits.tolist(), strict=True))
    scores = Scores(message.stop_logit, logits, message.confidence, message.box or None)
    return Decision(
        read_step(message.step),
        message.place,
        tuple(message.route),
        message.stop,
        scores,
        tuple(map(read_point, message.positions)),
        next(map(float, message.facing), None),
        message.confusion,
        next(map(read_guidance, message.guidance), None),
    )


def read_outcome(message: Any) -> Outcome:
    guidance = tuple(map(read_guidance, message.guidance))
    return Outcome(tuple(message.path), message.box or None, message.confidence, guidance)


def read_guidance(message: Any) -> Guidance:
    return Guidance(**{field.name: getattr(message, field.name) for field in fields(Guidance)})


def read_asking(message: Any) -> AskingSettings:
    return AskingSettings(**{name: getattr(message, name) for name in AskingSettings.model_fields})


def read_point(point: Any) -> Position:
    return point.x, point.y, point.z


def _table(values: Any, rows: int, width: int) -> Array:
    if len(values) != rows * width:
        raise InputError(f"an observation has {len(values)} features for {rows} rows of {width}")
    return np.array(values, np.float32).reshape(rows, width)
