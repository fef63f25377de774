"""Answers questions from the map, without moving."""

import time
from collections import Counter

from vln_copilot_ros._dialogue.context import EpisodeContext, Reply
from vln_copilot_ros._dialogue.wording import ago, definite, join, noun
from vln_copilot_ros.language.intents import Mention, Question
from vln_copilot_ros.language.vocabulary import with_article
from vln_copilot_ros.memory.rooms import Match
from vln_copilot_ros.policy._room_guide import best_matches

_MAX_SIGHTINGS = 3
_MAX_ROOMS = 20  # That one sentence lists.
_HELP = (
    "I can go to rooms and things, explore, turn and drive a little way, tell you where I saw "
    "something, learn names for places and stay out of rooms, but I cannot carry anything"
)


def answer(question: Question, episode: EpisodeContext) -> Reply:
    if question.topic == "here":
        return _say_where_it_is(episode)
    if question.topic == "rooms":
        return _list_rooms(question.subject, episode)
    if question.topic == "where" and question.subject:
        return _say_where_seen(question.subject, episode)
    return Reply("answered", _HELP)


def _say_where_it_is(episode: EpisodeContext) -> Reply:
    here = episode.here()
    if not (room := episode.rooms.room_of(here)):
        return Reply("answered", "I have not mapped the place where I am")
    (description,) = episode.rooms.describe([room]) if not room.kind else [room.label]
    shown = episode.rooms.find(Mention(description, place=here))[:1]
    return Reply("answered", f"I am in {description}", tuple(map(episode.sighting, shown)))


def _say_where_seen(subject: Mention, episode: EpisodeContext) -> Reply:
    matches = best_matches(episode.rooms._find_in_own_rooms(subject))[:_MAX_SIGHTINGS]
    if not matches:
        thing = definite(subject) if subject.personal else with_article(noun(subject))
        return Reply("answered", f"I have not seen {thing}")
    if not subject.thing:
        return _say_where_room_is(subject, matches, episode)
    rooms = episode.rooms.describe([match.room for match in matches])
    sightings = tuple(map(episode.sighting, matches, rooms))
    places = [
        f"in {seen.room} {ago(time.time() - seen.taken_at)}" if seen.taken_at else f"in {seen.room}"
        for seen in sightings
    ]
    saw = "may have seen" if matches[0].is_doubtful else "saw"
    return Reply("answered", f"I {saw} {with_article(subject.phrase)} {join(places)}", sightings)


def _say_where_room_is(subject: Mention, matches: list[Match], episode: EpisodeContext) -> Reply:
    known = episode.navigator.map
    here = episode.here()
    rooms = episode.rooms.describe([match.room for match in matches])
    for number, match in enumerate(matches):
        if match.yaw is not None and not match.room.name and subject.phrase not in rooms[number]:
            rooms[number] = f"{'what may be ' * match.is_doubtful}the {subject.phrase}"
    parts = []
    for match, room in zip(matches, rooms, strict=True):
        if here in match.room.places:
            parts.append(f"I am in {room}")
        elif known.joins(here, match.place):
            metres = known.paths_from(here).lengths[known.index[match.place]]
            parts.append(f"{room} is {metres:.0f} m from here")
        else:
            parts.append(f"I have seen {room}")
    return Reply("answered", join(parts), tuple(map(episode.sighting, matches, rooms)))


def _list_rooms(subject: Mention | None, episode: EpisodeContext) -> Reply:
    if subject and subject.room:
        rooms = [match.room for match in episode.rooms.find(subject) if not match.is_doubtful]
        return Reply("answered", f"I know {_count(subject.room, len(rooms))}")
    rooms = episode.rooms.rooms()
    if not rooms:
        return Reply("answered", 'I know no room yet, but will look around if you say "explore"')
    kinds = Counter(room.kind for room in rooms if not room.name)
    unclear = kinds.pop("", 0)
    parts = [room.label for room in rooms if room.name][:_MAX_ROOMS]
    parts += [_count(kind, number) for kind, number in kinds.items()]
    if unclear:
        parts.append(f"{_count('room', unclear)} that I cannot make out")
    return Reply("answered", f"I know {join(parts)}")


def _count(kind: str, number: int) -> str:
    if number < 2:
        return with_article(kind) if number else f"no {kind}"
    return f"{number} {kind[:-1]}ies" if kind.endswith(("ny", "ry")) else f"{number} {kind}s"
