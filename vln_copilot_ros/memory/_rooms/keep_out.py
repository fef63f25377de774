"""Works out which mapped places and frontiers a keep-out rule covers."""

import math
from collections.abc import Mapping

import numpy as np

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import KeepOutRule
from vln_copilot_ros.memory._rooms.captions import HALLWAY, KINDS, Thing, kind_called, phrase_of
from vln_copilot_ros.memory._rooms.grouping import Grouping
from vln_copilot_ros.memory._rooms.records import Room
from vln_copilot_ros.memory._rooms.search import match_kind

_SHOWN = 0.4  # The views of a frontier show a kind of room if they give it this much evidence.


def covered_by(
    grouping: Grouping, positions: Mapping[str, Position], rule: KeepOutRule
) -> set[str]:
    """The ids of the rule's mapped places and frontiers. `positions` holds the frontiers'."""
    words = phrase_of(rule.words)
    listed = {*rule.places, *(p for p, name in grouping.names.items() if phrase_of(name) == words)}
    rooms = [grouping.room_of(place) for place in listed if place in grouping.places]
    rooms += _rooms_of_kind(grouping, rule.kind) if rule.kind else []
    inside = {place for room in rooms for place in room.places}
    frontiers = [place for place in grouping.edges if place not in grouping.places]
    if inside and len(inside) == len(grouping.places):
        return (
            inside | listed.intersection(frontiers) | _leave_a_way_out(grouping, frontiers, rooms)
        )
    return inside | {
        frontier
        for frontier in frontiers
        if frontier in listed
        or _lies_in(grouping, frontier, positions[frontier], inside)
        or (rule.kind and _shows(grouping, frontier, rule.kind))
    }


def _rooms_of_kind(grouping: Grouping, kind: str) -> list[Room]:
    """Doubtful rooms count too. A hallway that only sees such a room stays open."""
    rooms = [match.room for match in match_kind(grouping, kind)]
    unclear = (room for room in grouping.rooms if not (room.kind or room.other_kind))
    rooms += [room for room in unclear if grouping.likeliest_kind(room.centre) == kind]
    return [r for r in rooms if r.kind != HALLWAY or r.name or kind_called(kind) == HALLWAY]


def _lies_in(grouping: Grouping, frontier: str, position: Position, inside: set[str]) -> bool:
    """Whether it can be reached only from inside, or is nearest to there and looks like it."""
    neighbours = grouping.neighbours(frontier)
    if inside.isdisjoint(neighbours):
        return False
    if inside.issuperset(neighbours):
        return True
    nearest = min(neighbours, key=lambda p: math.dist(grouping.places[p].position, position))
    room = grouping.room_of(next(place for place in neighbours if place in inside))
    if _shows(grouping, frontier, room.kind or room.other_kind):
        return True
    return nearest in inside and not _shows(grouping, frontier, HALLWAY)


def _leave_a_way_out(grouping: Grouping, frontiers: list[str], rooms: list[Room]) -> set[str]:
    """A robot that knows nothing but the forbidden rooms has to leave them by some frontier."""
    kinds = {room.kind or room.other_kind for room in rooms}
    alike = {f for f in frontiers if any(_shows(grouping, f, kind) for kind in kinds)}
    return alike if len(alike) < len(frontiers) else set()


def _shows(grouping: Grouping, frontier: str, words: str) -> bool:
    """Whether the views that look towards a frontier show this kind of room."""
    places = [grouping.places[place] for place in grouping.neighbours(frontier)]
    views = [(place, view) for place in places for view in place.views_towards.get(frontier, ())]
    if not (views and words):
        return False
    evidence = np.mean([place.view_evidence[view] for place, view in views], axis=0)
    if kind := kind_called(words):
        return bool(evidence[KINDS.index(kind)] >= max(_SHOWN, evidence.max()))
    thing = Thing((phrase_of(words),))
    said = sum(thing.is_in(place.captions[view]) for place, view in views) / len(views)
    return bool(said >= _SHOWN > evidence[KINDS.index(HALLWAY)])
