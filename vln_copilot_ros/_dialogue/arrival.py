"""Says whether a walk ended at its goal, and if it did not, where the robot has not looked."""

from dataclasses import replace

import numpy as np

from vln_copilot_ros._dialogue.context import EpisodeContext, Reply
from vln_copilot_ros._dialogue.wording import definite, join, noun
from vln_copilot_ros.language.intents import GoTo, Mention, Search
from vln_copilot_ros.memory.rooms import Match
from vln_copilot_ros.policy._chores import with_chore_target

_MAX_LISTED = 3  # Rooms beyond which it has not looked.


def report_arrival(goal: Search | GoTo, episode: EpisodeContext) -> Reply:
    """The policy always stops somewhere. That is an arrival only if the map shows the goal."""
    navigator = episode.navigator
    end = navigator.outcome.path[-1]
    room = episode.rooms.label_of(end)
    where = f"in {room}" if room else "there"
    target = (with_chore_target(goal) if episode.rooms.is_pictured(end) else goal).target
    if not target or not navigator.uses_room_evidence:
        return Reply("arrived", f"I am {where}")
    matches = episode.rooms.find(target)
    here = [match for match in matches if end in match.room.places]
    if episode.rooms.is_pictured(end) and (target.thing or target.room):
        if not (navigator.outcome.confidence and matches):
            return _report_missing(goal, target, matches, episode)
        return _report_found(target, (here or matches)[0], room, episode)
    if here:
        return _report_found(target, here[0], room, episode)
    landmarks = episode.rooms.find(target.landmark) if target.thing and target.landmark else []
    if any(end in match.room.places for match in landmarks):
        return Reply("arrived", f"I am {where} and do not see the {target.phrase}", is_guess=True)
    if matches:
        return Reply("arrived", f"I am {where}, my best guess at {definite(target)}", is_guess=True)
    if any(map(episode.rooms.is_pictured, navigator.outcome.path)):
        return _report_missing(goal, target, matches, episode)
    missing = _say_missing(target)
    return Reply("not_found", f"{missing}, and have stopped {where}" if room else missing)


def _report_found(target: Mention, match: Match, room: str, episode: EpisodeContext) -> Reply:
    maybe = "what may be " if match.is_doubtful else ""
    head = definite(replace(target, landmark=None))
    if target.thing:
        where = f"by {maybe}{head} in {room}" if room else f"by {maybe}{head}"
    elif match.yaw is not None and not match.room.name:
        where = f"in {maybe}{head}"
    else:
        where = f"in {room}" if room else "there"
    return Reply("arrived", f"I am {where}", (episode.sighting(match),), match.is_doubtful)


def _report_missing(
    goal: Search | GoTo, target: Mention, matches: list[Match], episode: EpisodeContext
) -> Reply:
    """What pictures say of a goal that the walk did not reach."""
    text = _say_missing(target)
    if target.which == "other" or (matches and goal.avoid):
        text = f"I found no other {noun(target)}"
    elif seen := [
        match for match in episode.rooms._find_in_own_rooms(target) if not match.is_doubtful
    ]:
        text += f" that I could reach, though I saw one in {seen[0].room.label}"
    if unseen := _list_unseen(episode):
        text += f", but I have not looked {join(unseen, 'or')}"
    return Reply("not_found", text)


def _say_missing(target: Mention) -> str:
    return f"I did not find {definite(target)}" if target.personal else f"I found no {noun(target)}"


def _list_unseen(episode: EpisodeContext) -> list[str]:
    """The closed rooms that have frontiers, and the rooms off which the other frontiers lie."""
    known = episode.navigator.map
    forbidden = episode.forbidden()
    frontiers = {known.places[i] for i in np.flatnonzero(~known.stood_on)}
    closed = sorted({f"in {forbidden[place].words}" for place in frontiers & forbidden.keys()})
    edges = sorted(known.edges_at(frontiers - forbidden.keys()))
    labels = [episode.rooms.label_of(p) for edge in edges for p in edge if p not in frontiers]
    named = [label for label in dict.fromkeys(labels) if label]
    parts = [*closed, *(f"beyond {label}" for label in named[:_MAX_LISTED])]
    if len(named) > _MAX_LISTED or "" in labels:
        parts.append("in some other parts" if parts else "everywhere")
    if not all(episode.rooms.is_pictured(known.places[i]) for i in np.flatnonzero(known.stood_on)):
        parts.append("closely where my map has only captions")
    return parts
