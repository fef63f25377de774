"""Finds the rooms that fit a mention."""

import math
from collections.abc import Callable
from dataclasses import replace

from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.language.vocabulary import ROOMS
from vln_copilot_ros.memory._pictures.query import GOOD_CHANCE, MIN_CHANCE
from vln_copilot_ros.memory._rooms import cues, pictured
from vln_copilot_ros.memory._rooms.captions import (
    HALLWAY,
    KINDS,
    Thing,
    holds,
    kind_called,
    phrase_of,
    qualifiers,
)
from vln_copilot_ros.memory._rooms.grouping import Grouping
from vln_copilot_ros.memory._rooms.records import NUMBERED, Match, Room
from vln_copilot_ros.memory._rooms.things import match_thing
from vln_copilot_ros.perception.ranging._doorways import Sight

_EQUAL_FIT = 0.8  # A landmark is any of the matches with this fraction of the best one's fit.
_MIN_RELATIVE_FIT = 0.4  # A match with less than this fraction of the best one's fit is noise.
_EQUAL_M = 0.75  # Rooms whose distances differ by less are equally near.
_NEAR_M = 10.0  # Along the edges.
_DOUBTFUL = 0.6  # The fit of what is only partly as it was described.


def find(grouping: Grouping, mention: Mention) -> list[Match]:
    """The rooms that fit a mention and its landmark, the best first, and else the oldest first."""
    matches = _match_head(grouping, mention)
    if mention.landmark and not mention.place:
        matches = _relate(grouping, mention, mention.landmark, matches)
    best = _best_fit(matches)
    kept = [replace(m, fit=round(m.fit, 2)) for m in matches if m.fit >= _MIN_RELATIVE_FIT * best]
    return sorted(kept, key=lambda match: -match.fit)


def guess(grouping: Grouping, mention: Mention) -> Match | None:
    """The place whose pictures are most like the mention or its landmark, however little."""
    if mention.landmark and (marks := find(grouping, mention.landmark)):
        return replace(marks[0], fit=min(marks[0].fit, MIN_CHANCE / 2), yaw=None, position=None)
    return max(_match_pictures(grouping, mention), key=lambda match: match.fit, default=None)


def in_own_rooms(grouping: Grouping, matches: list[Match]) -> list[Match]:
    """The best match in each room, by where the thing stands and not where it was seen from."""
    best: dict[Room, Match] = {}
    for match in matches:
        room = _room_around(grouping, match)
        best.setdefault(room, replace(match, room=room))
    return [*best.values()]


def match_kind(grouping: Grouping, words: str) -> list[Match]:
    """The rooms of a kind. For words outside `ROOMS`, those whose name or captions say so."""
    rooms = grouping.rooms
    if words in ROOMS:
        return [_at(grouping, r, grouping.certainty(r)) for r in rooms if r.kind == words]
    if named := [room for room in rooms if holds(phrase_of(room.name), phrase_of(words))]:
        return [_at(grouping, room, 1.0) for room in named]
    kind = kind_called(words)
    if kind in ROOMS:
        return match_kind(grouping, kind)
    signs = [words, kind, *cues.TELLING_THINGS.get(kind, "").split(",")]
    thing = Thing(tuple(filter(None, map(phrase_of, signs))))
    matches = []
    for room in rooms:
        if kind and room.other_kind == kind:
            matches.append(_at(grouping, room, grouping.certainty(room)))
        elif match := match_thing(grouping, room, thing):
            matches.append(replace(match, fit=match.fit * (_DOUBTFUL if room.kind else 1)))
    return matches


def _match_head(grouping: Grouping, mention: Mention) -> list[Match]:
    """The rooms that fit the mention without its landmark."""
    if mention.place:
        if mention.place not in grouping.places:
            return []
        return [_at(grouping, grouping.room_of(mention.place), 1.0, mention.place)]
    if mention.personal and (named := [r for r in grouping.rooms if _is_called(r, mention)]):
        return [_at(grouping, room, 1.0) for room in named]
    if mention.room or mention.thing:
        seen = [match for match in _match_pictures(grouping, mention) if match.fit >= MIN_CHANCE]
        told = {match.room: match for match in _match_captions(grouping, mention)}
        return [*told.values(), *(match for match in seen if match.room not in told)]
    return [_at(grouping, room, 1.0) for room in grouping.rooms] if mention.landmark else []


def _match_pictures(grouping: Grouping, mention: Mention) -> list[Match]:
    if not (grouping.pictures.places and mention.phrase):
        return []
    if mention.thing:
        return pictured.match_thing(grouping, mention.phrase)
    if NUMBERED.search(mention.room):  # Only the owner knows which is "bedroom four".
        return []
    kind = kind_called(mention.room)
    of_kind = pictured.match_kind(grouping, kind) if kind else []
    is_kind = phrase_of(mention.phrase) == phrase_of(kind)
    if is_kind and (kind in ROOMS or _best_fit(of_kind) >= MIN_CHANCE):
        return of_kind
    # A "powder room" is a bathroom, unless the building has something that is more like one.
    own = pictured.match_words(grouping, mention.phrase)
    if _best_fit(own) >= GOOD_CHANCE:
        return own
    if _best_fit(of_kind) >= MIN_CHANCE:
        return of_kind
    if kind or mention.phrase.endswith("room") or _best_fit(own) >= MIN_CHANCE:
        return own
    # The parser may have taken an unusual thing for a room. That needs more evidence.
    things = pictured.match_thing(grouping, mention.phrase)
    return [replace(m, fit=m.fit * _DOUBTFUL) for m in things] + own


def _best_fit(matches: list[Match]) -> float:
    return max((match.fit for match in matches), default=0)


def _match_captions(grouping: Grouping, mention: Mention) -> list[Match]:
    """The rooms whose names fit, and of those without pictures the ones whose captions do."""
    pictures = grouping.pictures.places
    if mention.room:
        return [
            match
            for match in match_kind(grouping, mention.room)
            if match.place not in pictures or (match.room.name and match.fit == 1)
        ]
    if len(pictures) == len(grouping.places):
        return []
    thing = replace(Thing.called(mention.thing), details=Thing.called(mention.phrase).details)
    matches = (match_thing(grouping, room, thing) for room in grouping.rooms)
    return [match for match in matches if match and match.place not in pictures]


def _is_called(room: Room, mention: Mention) -> bool:
    """Whether the room has this name, or one like it: "Ann's bedroom" is "Ann's room"."""
    if not room.name or phrase_of(room.name) == phrase_of(mention.text):
        return bool(room.name)
    kinds = {kind_called(room.name), kind_called(mention.text)} - {""}
    owner = qualifiers(room.name)
    return bool(owner) and owner == qualifiers(mention.text) and len(kinds) < 2


def _at(grouping: Grouping, room: Room, fit: float, id: str = "") -> Match:
    """A match at the room's centre or at the place `id`, with the view most like the room."""
    id = id or room.centre
    place = grouping.places[id]
    kind = room.kind or room.other_kind

    def rank(view: int) -> tuple[float, bool]:
        evidence = place.view_evidence[view, KINDS.index(kind)] if kind else 0
        return evidence, view not in place.views_along_edges

    view = max(range(len(place.captions)), key=rank)
    return Match(room=room, place=id, fit=fit, observation=place.number, view=view)


def _relate(
    grouping: Grouping, mention: Mention, landmark: Mention, matches: list[Match]
) -> list[Match]:
    """Keep the matches that stand to the landmark as the mention says."""
    marks = find(grouping, landmark)
    if mention.relation == "near":
        return _keep_nearest(grouping, mention, matches, marks)
    fits = {mark.room: mark.fit for mark in marks}
    rooms = (m.room if m.room in fits else _room_around(grouping, m) for m in matches)
    located = zip(matches, rooms, strict=True)
    inside = [replace(m, fit=m.fit * fits[room]) for m, room in located if room in fits]
    if mention.thing or not landmark.room:
        return inside
    # One room is "in" or "with" another if it opens off it, as a bedroom's own bathroom does.
    return [m for m in matches if any(room in fits for room in grouping.adjoining(m.room))]


def _room_around(grouping: Grouping, match: Match) -> Room:
    """The room of a thing. For one that was seen through a door, that of the nearest place."""
    places = grouping.places
    position, pictures = match.position, places[match.place].pictures
    if not (position and pictures and Sight(pictures.seen).is_behind_doorway(position)):
        return match.room
    return grouping.room_of(min(places, key=lambda p: math.dist(places[p].position, position)))


def _keep_nearest(
    grouping: Grouping, mention: Mention, matches: list[Match], marks: list[Match]
) -> list[Match]:
    rooms = [mark.room for mark in marks if mark.fit >= _EQUAL_FIT * marks[0].fit]
    starts = [place for room in rooms for place in room.places]
    lengths = grouping.lengths_from(starts)
    matches = [m for m in matches if m.place in lengths and (mention.thing or m.room not in rooms)]
    # A doubtful room must not win over a sure one just because it is nearer.
    best = _best_fit(matches)
    matches = [match for match in matches if match.fit >= _DOUBTFUL * best]
    if inside := [match for match in matches if match.room in rooms]:
        return inside
    beside = {other for room in rooms for other in grouping.adjoining(room)}
    if adjoining := [match for match in matches if match.room in beside]:
        adjoining = [match for match in adjoining if match.room.kind != HALLWAY] or adjoining
        return [m for m in adjoining if m.room.label != "a room"] or adjoining

    def along_edges(match: Match) -> float:
        return min(lengths[place] for place in match.room.places)

    def straight(match: Match) -> float:
        position = grouping.places[match.place].position
        return min(math.dist(position, grouping.places[start].position) for start in starts)

    nearest = _keep_least(_keep_least(matches, along_edges), straight)
    return [m if along_edges(m) <= _NEAR_M else replace(m, fit=m.fit * _DOUBTFUL) for m in nearest]


def _keep_least(matches: list[Match], metres: Callable[[Match], float]) -> list[Match]:
    least = min(map(metres, matches), default=0)
    return [match for match in matches if metres(match) < least + _EQUAL_M]
