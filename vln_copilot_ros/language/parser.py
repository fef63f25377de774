"""Reads an instruction into an intent."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType

from vln_copilot_ros.language import patterns
from vln_copilot_ros.language.intents import (
    Confirm,
    Correct,
    Explore,
    GoalSequence,
    GoTo,
    Intent,
    Search,
)
from vln_copilot_ros.language.paraphrase import taught_place
from vln_copilot_ros.language.words import find_phrase, words_of

_NONE: Mapping[str, str] = MappingProxyType({})


def parse(text: str, names: Mapping[str, str] = _NONE, taught: Mapping[str, str] = _NONE) -> Intent:
    """Work out what an instruction asks for.

    Args:
        text: The instruction.
        names: The name that the owner gave to each of some places, by the place's id.
        taught: The id of the place that each taught request leads to, the oldest first.
    """
    if patterns.is_exploring(text):
        return Explore(text)
    if patterns.is_confirmation(text):
        return Confirm(text)
    corrected = patterns.corrected_instruction(text)
    place = taught.get(text) or _find_taught(corrected or text, names, taught)
    goal = _parse_goal(corrected or text, names, place)
    return Correct(text, goal) if corrected else goal


def latest_request(instructions: Iterable[str]) -> str:
    """The instruction that a confirmation or a correction refers to, or an empty string.

    Args:
        instructions: Past instructions, the latest first.
    """
    return next((text for text in instructions if not patterns.is_feedback(text)), "")


def _parse_goal(
    text: str, names: Mapping[str, str], taught: str | None
) -> Search | GoTo | GoalSequence:
    """`taught` is the place where the whole text is known to end, if there is one."""
    parts = patterns.split_destinations(text, names)
    goals = [_parse_destination(part, names) for part in parts]
    if taught:
        goals[-1] = GoTo(text, taught, taught=True)
    # The owner's names for places mean nothing to a language model.
    vague = all(isinstance(goal, Search) for goal in goals) and patterns.is_vague(text)
    if len(goals) > 1:
        return GoalSequence(text, tuple(goals), vague)
    return Search(text, vague) if isinstance(goals[0], Search) else goals[0]


def _parse_destination(text: str, names: Mapping[str, str]) -> Search | GoTo:
    """Of two names in the text, the one that ends later wins, and then the longer."""
    found = {
        (start + len(" ".join(words_of(name))), len(name)): place
        for place, name in names.items()
        if (start := find_phrase(name, text)) >= 0
    }
    return GoTo(text, found[max(found)]) if found else Search(text)


def _find_taught(text: str, names: Mapping[str, str], taught: Mapping[str, str]) -> str | None:
    """A place's name is overruled only by a taught request that holds that name too."""
    named = [name for name in names.values() if find_phrase(name, text) >= 0]
    candidates = {
        request: place
        for request, place in taught.items()
        if all(find_phrase(name, request) >= 0 for name in named)
    }
    return taught_place(text, candidates)
