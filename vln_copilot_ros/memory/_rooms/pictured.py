"""Finds rooms and things by the views' image embeddings. Each fit is a calibrated chance."""

import numpy as np
from scipy.special import expit, softmax

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory._pictures import objects
from vln_copilot_ros.memory._pictures.pictures import Pictures
from vln_copilot_ros.memory._pictures.query import GOOD_CHANCE
from vln_copilot_ros.memory._rooms.captions import KINDS
from vln_copilot_ros.memory._rooms.furnishing import furnished_as
from vln_copilot_ros.memory._rooms.grouping import Grouping
from vln_copilot_ros.memory._rooms.records import Match, Room
from vln_copilot_ros.perception._image_text.phrases import ROOM_KINDS
from vln_copilot_ros.perception._image_text.regions import to_unit
from vln_copilot_ros.perception._image_text.scoring import (
    LOGIT_SCALE,
    room_logits,
)

# A place is as likely as not to lie in a kind of room that has this share of its evidence.
_EVEN_SHARE = 0.3
_SHARE_SLOPE = 17.0
_SURE_FIT = 0.9
_CLEAR_SHARE = 0.4  # A place with so much evidence for a kind is not told by its things.
_FURNISHED_SHARE = 0.6  # What two of a kind's things count for, if they are certain.
_ASKED_PENALTY = 0.5  # Logits. It is less than a rare kind's, as people ask for rooms that exist.


def match_thing(grouping: Grouping, phrase: str) -> list[Match]:
    """The likeliest object in each room, the best first. There may be one with hardly a chance."""
    matches: dict[Room, Match] = {}
    for found in objects.find_objects(grouping.pictures, phrase):
        room = grouping.room_of(found.place)
        position = None if found.position is None else tuple(found.position.tolist())
        number = grouping.places[found.place].number
        match = Match(room, found.place, found.chance, number, found.view, found.yaw, position)
        matches.setdefault(room, match)
    return list(matches.values())


def match_kind(grouping: Grouping, kind: str) -> list[Match]:
    """The rooms of one of `KINDS`, or else the one place that is most like that kind."""
    column = KINDS.index(kind)
    pictured = grouping.pictures.places
    rooms = [r for r in grouping.rooms if kind in (r.kind, r.other_kind) and r.centre in pictured]
    places = [room.centre for room in rooms]
    matches = [
        _at(grouping, place, grouping.evidence(place)[column], pictured[place].rooms[:, column])
        for place in places or [max(pictured, key=lambda p: grouping.evidence(p)[column])]
    ]
    if max(match.fit for match in matches) < _SURE_FIT:
        matches += _match_furnishing(grouping, kind)
    return _best_in_each_room(matches)


def _match_furnishing(grouping: Grouping, kind: str) -> list[Match]:
    """The places of a robot's map that are of no clear kind, and have this kind's things."""
    index = grouping.pictures
    unclear = [
        pictures
        for pictures in index.shortlist(index.phrases.rooms[ROOM_KINDS.index(kind)])
        if pictures.seen.ranges and grouping.evidence(pictures.seen.place).max() < _CLEAR_SHARE
    ]
    return [
        _at(grouping, p.seen.place, _FURNISHED_SHARE * chance, np.eye(len(p.is_close))[view])
        for p, (chance, view) in zip(unclear, furnished_as(kind, unclear), strict=True)
        if chance >= GOOD_CHANCE
    ]


def _best_in_each_room(matches: list[Match]) -> list[Match]:
    best = {match.room: match for match in sorted(matches, key=lambda match: match.fit)}
    return [match for match in matches if best[match.room] is match]


def match_words(grouping: Grouping, phrase: str) -> list[Match]:
    """The best place in each room for any words, which compete with `KINDS`."""
    phrases = grouping.pictures.phrases
    (query,) = phrases.embed([phrase])
    matches = []
    for pictures in grouping.pictures.shortlist(query - phrases.rooms.mean(axis=0)):
        chances = _compete(pictures, query)
        place = pictures.seen.place
        share = grouping.places[place].pool(
            chances[:, : 1 + len(KINDS)], grouping.beyond_doors(place)
        )[0]
        matches.append(_at(grouping, place, share, chances[:, 0]))
    return list({m.room: m for m in sorted(matches, key=lambda match: match.fit)}.values())


def _compete(pictures: Pictures, query: Array) -> Array:
    """(views, rivals) the chances of the query, of each of `KINDS` and of the backgrounds."""
    views = to_unit(pictures.vectors[:, 0])
    own = LOGIT_SCALE * views @ query - _ASKED_PENALTY
    return np.asarray(softmax(np.column_stack([own, room_logits(views, pictures.phrases)]), axis=1))


def _at(grouping: Grouping, id: str, share: float, view_chances: Array) -> Match:
    pictures = grouping.pictures.places[id]
    view = int((view_chances * ~pictures.is_close).argmax())
    chance = float(expit(_SHARE_SLOPE * (share - _EVEN_SHARE)))
    number = grouping.places[id].number
    return Match(grouping.room_of(id), id, chance, number, view, pictures.seen.views[view].yaw)
