"""Words that tell rooms apart, chosen so that `find` leads from them back to the room."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.language.vocabulary import OBJECTS
from vln_copilot_ros.memory._rooms.captions import HALLWAY, Thing
from vln_copilot_ros.memory._rooms.grouping import Grouping
from vln_copilot_ros.memory._rooms.records import Room
from vln_copilot_ros.memory._rooms.search import find
from vln_copilot_ros.memory._rooms.things import match_thing

_ThingsIn = Callable[[Room], dict[str, float]]

_THINGS = (*OBJECTS, "crib", "guitar", "chandelier", "statue", "bench", "table", "books")
_COMMONPLACE = ("window", "curtain", "lamp", "mirror", "painting", "shelf", "chair", "table")
_MIN_FIT = 0.5  # A room is described only by a thing that is seen this well.
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


def describe(grouping: Grouping, rooms: Sequence[Room]) -> list[str]:
    """A different phrase for each room. Those that nothing tells apart are numbered as given."""
    rooms = [grouping.room_of(room.centre) for room in rooms]
    things_in = cache(partial(_find_things, grouping))
    phrases = {
        room: _describe_one(grouping, room, rooms, things_in) for room in dict.fromkeys(rooms)
    }
    counts = Counter(phrases.values())
    nouns = Counter(_noun(room) for room in phrases if not room.name)
    for position, room in enumerate(phrases):
        bare = phrases[room] == room.label and nouns[_noun(room)] > 1
        if (bare or counts[phrases[room]] > 1) and not room.name:
            phrases[room] = _number(_noun(room), position)
    return [phrases[room] for room in rooms]


def _describe_one(
    grouping: Grouping, room: Room, listed: Sequence[Room], things_in: _ThingsIn
) -> str:
    noun = _noun(room)
    alike = [other for other in grouping.rooms if other != room and _noun(other) == noun]
    if room.name or (noun != "room" and not alike):
        return room.label
    # Best is what tells it from all of its kind, and next what tells it from those listed.
    alone = len({*listed}) == 1
    for rivals in [alike] if alone else [alike, [other for other in alike if other in listed]]:
        for detail in _list_details(grouping, room, rivals, things_in):
            return f"the {noun} {detail}"
    if alone and alike:  # Keep-out rules are told apart by their words.
        return _number(noun, [r for r in grouping.rooms if r == room or r in alike].index(room))
    return room.label


def _list_details(
    grouping: Grouping, room: Room, rivals: Sequence[Room], things_in: _ThingsIn
) -> Iterator[str]:
    """Yield what is true of the room and of no rival, the most helpful first."""
    fits = things_in(room)
    for name in sorted(fits, key=lambda name: (name in _COMMONPLACE, -fits[name])):
        if fits[name] >= _MIN_FIT and not any(name in things_in(rival) for rival in rivals):
            yield f"with the {name}"
    labels = Counter(other.label for other in grouping.rooms)
    lengths = grouping.lengths_from(room.places)
    marks = [
        other
        for other in grouping.rooms
        if other != room and other.centre in lengths and labels[other.label] == 1
    ]
    for mark in sorted(marks, key=lambda other: lengths[other.centre])[:4]:
        if mark.label != "a room" and mark.kind != HALLWAY:
            landmark = Mention(mark.label, place=mark.centre)
            kind = room.kind or room.other_kind
            mention = Mention("", room=kind, relation="near", landmark=landmark)
            found = [match.room for match in find(grouping, mention)]
            if room in found and not any(rival in found for rival in rivals):
                yield f"next to {mark.label}"


def _find_things(grouping: Grouping, room: Room) -> dict[str, float]:
    """The fit of each thing that the room holds."""
    matches = {name: match_thing(grouping, room, Thing.called(name)) for name in _THINGS}
    return {name: match.fit for name, match in matches.items() if match}


def _noun(room: Room) -> str:
    return room.kind or room.other_kind or "room"


def _number(noun: str, position: int) -> str:
    if position < len(_ORDINALS):
        return f"the {_ORDINALS[position]} {noun}"
    return f"{noun} number {position + 1}"
