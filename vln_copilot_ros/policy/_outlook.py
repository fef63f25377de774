"""Judges from the pictures how likely each frontier is to lead to a goal.

A frontier behind a doorway is judged by the views through that doorway, and any other by the room
that it lies in. Its chance is that of the kinds of room in which the goal is usually found.
"""

import math
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.memory._rooms.captions import HALLWAY, KINDS, evidence_of, kind_called
from vln_copilot_ros.memory.rooms import RoomMap
from vln_copilot_ros.perception.ranging._doorways import Sight

_SIGHT_M = 5.0  # Places within this distance of a frontier may have seen it.
_UNKNOWN_ROOM = 0.14  # The chance that a room of which nothing is known holds the goal.
_HALLWAY = 0.23  # And that the next stretch of a hallway shows its door.
_OTHER_PART = 0.04  # And that the far part of a room is another room.
_PRIOR_VIEWS = (
    0.3  # Each such belief weighs as much as this many views that are sure of their room.
)
_USUAL_ROOM = 0.8  # The chance for a room of the goal's usual kind.
_UNUSUAL_ROOM = 0.05  # And for any other, unless the room was named.
_LEADS_ON = 0.004  # Any frontier may lead to further doors.
_SEEN_INTO = 0.5  # A thing's chance falls by this factor in a room that the robot has been in.
_NEW_M = 1.8  # A frontier that is nearer to a mapped place shows less that is new.
_OWN_VIEWS = 3.0  # What a place knows of its own room weighs as much as this many views.
_MIN_OWN = 0.2  # With less evidence, a place may lie in a hallway.
_RUNS_ON_M = (1.0, 2.5)  # A hallway that ends within these of a frontier counts least, and in full.
_IS_ROOM = np.array(KINDS) != HALLWAY  # A hallway leads to rooms, and says nothing of them.


class Outlook(NamedTuple):
    """The chance that the goal lies at or beyond a frontier, and whether its room was entered."""

    chance: float
    is_entered: bool = False


def judge_frontiers(
    rooms: RoomMap, target: Mention, positions: Array, likely_room: str = ""
) -> list[Outlook]:
    """The outlook of each of the frontiers at `positions`, (n, 3)."""
    wanted = _chances_by_kind(target, likely_room)
    return [_judge(rooms, target, wanted, position) for position in positions]


def _judge(rooms: RoomMap, target: Mention, wanted: Array, position: Array) -> Outlook:
    glimpsed = np.zeros(len(KINDS))
    is_past_door = False
    in_sight = []  # Of the mapped places in the same space: how far each is, and its id.
    onward_m = _RUNS_ON_M[1]
    for pictures in rooms.pictures.around(position, _SIGHT_M):
        seen = pictures.seen
        sight = Sight(seen)
        if sight.is_behind_doorway(position):
            is_past_door = True
            glimpsed += pictures.rooms_through_doorway(position)
        elif sight.shows(position):
            in_sight.append((math.dist(seen.position, position), seen.place))
            onward_m = min(onward_m, max(sight.free_beyond_m(position), _RUNS_ON_M[0]))
    nearest_m, nearest = min(in_sight, default=(_NEW_M, ""))
    own = rooms.evidence(nearest) if nearest else np.zeros(len(KINDS))
    if _IS_ROOM[own.argmax()] and own.max() > _MIN_OWN:
        chance = _average(wanted, glimpsed + _OWN_VIEWS * own, _OTHER_PART)
        return Outlook(_LEADS_ON + chance * (_SEEN_INTO if target.thing else 1), is_entered=True)
    chance = _average(wanted, glimpsed, _UNKNOWN_ROOM if is_past_door else _HALLWAY)
    chance *= 1 if is_past_door else onward_m / _RUNS_ON_M[1]
    return Outlook(_LEADS_ON + chance * min(nearest_m / _NEW_M, 1) ** 2)


def _average(wanted: Array, views: Array, prior: float) -> float:
    """The mean chance over the kinds of room that some views show, drawn towards a prior."""
    views = views * _IS_ROOM
    return float((views @ wanted + _PRIOR_VIEWS * prior) / (views.sum() + _PRIOR_VIEWS))


def is_out_of_place(rooms: RoomMap, target: Mention, place: str) -> bool:
    """Whether a thing has a usual kind of room, and a mapped place is clearly of another."""
    evidence = rooms.evidence(place) * _IS_ROOM
    is_unusual = _chances_by_kind(target)[evidence.argmax()] <= _UNUSUAL_ROOM
    return bool(target.thing and is_unusual and evidence.max() > _MIN_OWN)


def _chances_by_kind(target: Mention, likely_room: str = "") -> Array:
    """The chance that a room of each of `KINDS` is the goal, or holds it."""
    inside = target.landmark if target.relation == "in" else None
    named = kind_called(target.room or (inside.room if inside else ""))
    usual = np.array(KINDS) == named
    if not named:
        usual = (evidence_of(target.thing) > 0) | (np.array(KINDS) == likely_room)
    if not np.any(usual):
        return np.full(len(KINDS), _UNKNOWN_ROOM)
    return np.where(usual, _USUAL_ROOM, 0.0 if named else _UNUSUAL_ROOM)
