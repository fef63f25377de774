"""Takes in what the owner says of the building: rooms to keep out of, names, and the home."""

from vln_copilot_ros._dialogue.context import EpisodeContext, Reply
from vln_copilot_ros._dialogue.wording import definite, join, quote
from vln_copilot_ros.core.errors import DeclinedError
from vln_copilot_ros.core.limits import MAX_NAME_CHARS
from vln_copilot_ros.core.records import KeepOutRule
from vln_copilot_ros.language.intents import AllowIn, KeepOut, Mention, NameHere
from vln_copilot_ros.language.paraphrase import normalise
from vln_copilot_ros.language.vocabulary import ROOMS
from vln_copilot_ros.policy._room_guide import best_matches


def keep_out(intent: KeepOut, episode: EpisodeContext) -> Reply:
    memory = episode.memory
    rules = [_rule_for(room, episode) for room in intent.rooms] or [_rule_for_here(episode)]
    for rule in rules:
        memory.add_rule(rule)
    unknown = [r.words for r in rules if r.kind not in ROOMS and not episode.rooms.covered_by(r)]
    text = f"I will stay out of {join([rule.words for rule in rules])}"
    if unknown:
        text += f", but I cannot tell which room {join(unknown)} is until you name it for me"
    return Reply("answered", text)


def allow_in(intent: AllowIn, episode: EpisodeContext) -> Reply:
    rules = episode.snapshot.rules
    lifted = list(rules[-1:])
    if intent.rooms:
        lifted = [r for r in rules if any(_is_about(r, room, episode) for room in intent.rooms)]
    for rule in lifted:
        episode.memory.remove_rule(rule.words)
    if not lifted:
        rooms = join([definite(room) for room in intent.rooms], "or") or "any room"
        return Reply("answered", f"I was not staying out of {rooms}")
    return Reply("answered", f"I may go into {join([rule.words for rule in lifted])} again")


def name_here(intent: NameHere, episode: EpisodeContext) -> Reply:
    """A name that another place has moves here, since the owner is showing where it belongs."""
    memory = episode.memory
    if len(intent.name) > MAX_NAME_CHARS:
        raise DeclinedError(f"a name may have at most {MAX_NAME_CHARS} characters")
    here = episode.look_here()
    for place, name in episode.snapshot.names.items():
        if place != here and normalise(name) == normalise(intent.name):
            memory.name_place(place, "")
    memory.name_place(here, intent.name)
    return Reply("answered", f"I will call this place {quote(intent.name)}")


def set_home(episode: EpisodeContext) -> Reply:
    episode.memory.set_home(episode.look_here())
    return Reply("answered", "this is my home now")


def _rule_for(room: Mention, episode: EpisodeContext) -> KeepOutRule:
    """A bare kind of room covers every room of that kind. Any other words cover those they fit."""
    matches = best_matches(episode.rooms.find(room))
    words = definite(room)[:MAX_NAME_CHARS]
    # Each place of the room, so that the rule outlives any one that is forgotten.
    places = tuple(place for match in matches for place in match.room.places)
    if room.place:
        label = episode.snapshot.names.get(room.place) and episode.rooms.label_of(room.place)
        return KeepOutRule((label or words)[:MAX_NAME_CHARS], places=places or (room.place,))
    if room.room and not (room.landmark and matches):
        return KeepOutRule(words, kind=room.room[:MAX_NAME_CHARS])
    if not (matches or room.personal):
        raise DeclinedError(f"I do not know where {words} is, so I cannot stay away from it")
    if room.thing and matches:
        words = join(episode.rooms.describe([match.room for match in matches]))[:MAX_NAME_CHARS]
    return KeepOutRule(words, places=places)


def _rule_for_here(episode: EpisodeContext) -> KeepOutRule:
    here = episode.look_here()
    room = episode.rooms.room_of(here)
    assert room is not None
    return KeepOutRule(episode.rooms.describe([room])[0][:MAX_NAME_CHARS], places=room.places)


def _is_about(rule: KeepOutRule, room: Mention, episode: EpisodeContext) -> bool:
    """Whether the words name the rule, or a room that it covers."""
    if normalise(rule.words) == normalise(definite(room)):
        return True
    if rule.kind:
        return rule.kind == room.room and not room.landmark
    places = {place for match in episode.rooms.find(room) for place in match.room.places}
    return not places.isdisjoint(rule.places)
