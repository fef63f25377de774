"""Turns a place's id, a name or a kind of room, as typed in a command, into keep-out rules."""

from dataclasses import replace

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.limits import MAX_NAME_CHARS
from vln_copilot_ros.core.records import KeepOutRule
from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.language.vocabulary import ROOMS
from vln_copilot_ros.memory._rooms.captions import kind_called, phrase_of, qualifiers
from vln_copilot_ros.memory.overview import MapOverview


def rule_for(overview: MapOverview, room: str) -> KeepOutRule:
    """The rule that keeps the robot out of the room, and of all that a namesake rule covered.

    Raises:
        MapError: `room` is no place's id or name, and no kind of room.
    """
    if place := _find_place(overview, room):
        whole = overview.rooms.room_of(
            place
        )  # So that the rule outlives a place that is forgotten.
        rule = KeepOutRule(
            _describe(overview, place)[:MAX_NAME_CHARS], places=whole.places if whole else (place,)
        )
    elif kind := _find_kind(room):
        rule = KeepOutRule(f"the {kind}", kind=kind)
    else:
        raise MapError(
            f"{room[:MAX_NAME_CHARS]!r} is no place's id or name, and no kind of room, such as "
            f"{', '.join(ROOMS)}"
        )
    for old in overview.rules:
        if phrase_of(old.words) == phrase_of(rule.words):
            places = dict.fromkeys(p for p in old.places + rule.places if p in overview.places)
            rule = replace(old, kind=rule.kind or old.kind, places=tuple(places))
    return rule


def rules_about(overview: MapOverview, room: str) -> list[KeepOutRule]:
    """The rules to lift so that the robot may enter the room, which may also be a rule's words.

    Raises:
        MapError: There is none, or lifting one would open every room of a kind.
    """
    rules = [rule for rule in overview.rules if phrase_of(rule.words) == phrase_of(room)]
    if place := _find_place(overview, room):
        covering = [rule for rule in overview.rules if place in overview.rooms.covered_by(rule)]
        for rule in covering:
            if rule.kind and rule not in rules:
                raise MapError(
                    f"that room is covered by the rule on every {rule.kind}; to lift that rule, "
                    f"allow {rule.words!r}"
                )
        rules += covering
    elif kind := _find_kind(room):
        matches = overview.rooms.find(Mention(room, room=kind))
        places = {place for match in matches for place in match.room.places}
        rules += [
            rule
            for rule in overview.rules
            if rule.kind == kind or (not rule.kind and rule.places and places >= {*rule.places})
        ]
    if not rules:
        raise MapError(f"no rule keeps the robot out of {room[:MAX_NAME_CHARS]!r}")
    return list(dict.fromkeys(rules))


def _find_place(overview: MapOverview, id_or_name: str) -> str:
    if id_or_name in overview.places:
        return id_or_name
    words = phrase_of(id_or_name)
    return next(
        (id for id, p in overview.places.items() if words and phrase_of(p.name) == words), ""
    )


def _find_kind(text: str) -> str:
    return "" if qualifiers(text) else kind_called(text)


def _describe(overview: MapOverview, place: str) -> str:
    room = overview.rooms.room_of(place)
    if room is None:
        return overview.rooms.label_of(place) or f"the room at {place}"
    return overview.rooms.describe([room])[0]
