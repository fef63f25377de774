"""Tells where a short chore is to be done, so that pictures can be searched for that."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from vln_copilot_ros.language import patterns
from vln_copilot_ros.language.intents import Mention, Search, Subgoal
from vln_copilot_ros.language.parser import parse
from vln_copilot_ros.language.words import words_of

_Goal = TypeVar("_Goal", bound=Subgoal)

_MAX_WORDS = 14  # A longer text says more than a thing and its room, and is left to the policy.
_OBJECT = re.compile(r"\b(?:the|an?|my|our|some)\s.*", re.I | re.S)
_AND = re.compile(r"\s+and\s+", re.I)


def with_chore_target(goal: _Goal) -> _Goal:
    """Gives "clean the desk in the study" and "go to the study and check the desk" a target.

    Any other goal is returned as it is.
    """
    if not (isinstance(goal, Search) and goal.chore) or goal.target or goal.vague:
        return goal
    if len(words_of(goal.text)) > _MAX_WORDS or patterns.is_route(goal.text):
        return goal
    return replace(goal, target=_find_target(goal.text))


@lru_cache(8)
def _find_target(text: str) -> Mention | None:
    *before, last = map(_read_object, _AND.split(text))
    if not before:
        return last
    room = before[0]
    if len(before) > 1 or not (room and room.room) or (last and not last.thing):
        return None
    if not last or last.landmark:  # The room tells more than "the lamp by the bed" does.
        return room
    return replace(last, relation="in", landmark=room)


def _read_object(clause: str) -> Mention | None:
    found = _OBJECT.search(clause)
    intent = parse(f"find {found[0]}") if found else None
    target = intent.target if isinstance(intent, Search) else None
    return target if target and (target.room or target.thing) else None
