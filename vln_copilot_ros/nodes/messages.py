"""Records to messages and back, without loss. Numbers are cast, as Humble asserts their types."""

from array import array
from dataclasses import asdict, fields

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import Header
from vln_copilot_interfaces import msg

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import (
    Array,
    Box,
    Decision,
    Features,
    Observation,
    Outcome,
    Scores,
    Step,
    View,
    Waypoint,
)
from vln_copilot_ros.policy.base import PolicyInfo


def write_step(step: Step) -> msg.Step:
    return msg.Step(episode=step.episode, number=step.number)


def read_step(message: msg.Step) -> Step:
    return Step(message.episode, message.number)


def write_observation(observation: Observation, step: msg.Step, header: Header) -> msg.Observation:
    return msg.Observation(
        header=header,
        step=step,
        place=observation.place,
        position=_write_point(observation.position),
        yaw=float(observation.yaw),
        elevation=float(observation.elevation),
        views=[
            msg.View(yaw=float(view.yaw), elevation=float(view.elevation), caption=view.caption)
            for view in observation.views
        ],
        waypoints=[
            msg.Waypoint(place=w.place, position=_write_point(w.position), view=int(w.view))
            for w in observation.waypoints
        ],
        boxes=[_write_box(box) for box in observation.boxes],
        features=_write_features(observation.features),
    )


def read_observation(message: msg.Observation) -> Observation:
    features = None
    if message.features.encoder:
        given = message.features
        views = _table(given.views, len(message.views), given.view_width)
        boxes = _table(given.boxes, len(message.boxes), given.box_width)
        features = Features(given.encoder, views, boxes)
    return Observation(
        message.place,
        _read_point(message.position),
        message.yaw,
        message.elevation,
        tuple(View(view.yaw, view.elevation, view.caption) for view in message.views),
        tuple(Waypoint(w.place, _read_point(w.position), w.view) for w in message.waypoints),
        tuple(Box(b.id, b.yaw, b.elevation, b.width, b.height, b.caption) for b in message.boxes),
        features,
    )


def write_decision(decision: Decision, header: Header) -> msg.Decision:
    scores = decision.scores
    return msg.Decision(
        header=header,
        step=write_step(decision.step),
        place=decision.place,
        route=list(decision.route),
        stop=decision.stop,
        stop_logit=float(scores.stop),
        choices=list(scores.places),
        logits=array("d", scores.places.values()),
        confidence=float(scores.confidence),
        box=scores.box or "",
    )


def read_decision(message: msg.Decision) -> Decision:
    if len(message.choices) != len(message.logits):
        raise InputError("a decision's choices and logits differ in number")
    logits = dict(zip(message.choices, message.logits, strict=True))
    scores = Scores(message.stop_logit, logits, message.confidence, message.box or None)
    step = read_step(message.step)
    return Decision(step, message.place, tuple(message.route), message.stop, scores)


def write_outcome(outcome: Outcome) -> msg.Outcome:
    return msg.Outcome(
        path=list(outcome.path), box=outcome.box or "", confidence=float(outcome.confidence)
    )


def read_outcome(message: msg.Outcome) -> Outcome:
    return Outcome(tuple(message.path), message.box or None, message.confidence)


def write_policy_info(info: PolicyInfo, max_steps: int) -> msg.PolicyInfo:
    return msg.PolicyInfo(**asdict(info), max_steps=max_steps)


def read_policy_info(message: msg.PolicyInfo) -> PolicyInfo:
    return PolicyInfo(**{field.name: getattr(message, field.name) for field in fields(PolicyInfo)})


def _write_point(position: Position) -> Point:
    x, y, z = map(float, position)
    return Point(x=x, y=y, z=z)


def _read_point(point: Point) -> Position:
    return point.x, point.y, point.z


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


def _table(values: "array[float]", rows: int, width: int) -> Array:
    if len(values) != rows * width:
        raise InputError(f"an observation has {len(values)} features for {rows} rows of {width}")
    return np.array(values, np.float32).reshape(rows, width)
