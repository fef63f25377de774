"""Choosing a scorer from text, by patterns. Today the parser makes an intent of it."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from vln_copilot_ros.core.records import Scores
from vln_copilot_ros.language.intents import Confirm, GoTo
from vln_copilot_ros.language.patterns import is_confirmation, is_exploring
from vln_copilot_ros.language.vocabulary import OBJECTS, ROOMS
from vln_copilot_ros.language.words import find_phrase, words_of
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.scripted import explore, score_scripted

Scorer = Callable[[TopoMap, Sequence[str]], Scores]
_THEN = re.compile(r"\b(?:then|after that|afterwards|and finally|and lastly)\b", re.IGNORECASE)
_DESTINATION = re.compile(
    r"(?:(?:please|first|now) )*(?:(?:go|come|drive|head|take me)(?: back)? to |visit |find )?"
    r"(?P<place>\w+(?: \w+){0,3}?)(?: first| please| and)*"
)
_ARTICLES = ("the", "my", "our")


def legs(instruction: str, names: Mapping[str, str]) -> list[str]:
    *earlier, last = split_destinations(instruction, names)
    return [*earlier, instruction if instruction in names.values() else last]


def choose_scorer(instruction: str, names: Mapping[str, str], policy: Policy) -> Scorer:
    """Of two names in the text, the one that ends later wins, and then the longer."""
    if is_exploring(instruction):
        return explore
    if is_confirmation(instruction):
        return partial(score_scripted, Confirm(instruction), policy)
    found = {
        (start + len(_plain(name)), len(name)): place
        for place, name in names.items()
        if (start := find_phrase(name, instruction)) >= 0
    }
    if not found:
        return policy.score
    return partial(score_scripted, GoTo(instruction, found[max(found)]), policy)


def split_destinations(instruction: str, names: Mapping[str, str]) -> list[str]:
    """A command for each destination of a list such as "the kitchen, then the sofa".

    Directions and chores are left whole, since their later parts make no sense alone.
    """
    parts = [words for part in _THEN.split(instruction) if (words := _plain(part))]
    found = [_DESTINATION.fullmatch(part) for part in parts]
    places = [match["place"] for match in found if match and _is_place(match["place"], names)]
    if not len(places) == len(parts) > 1:
        return [instruction]
    return [f"go to {place}" for place in places]


def _is_place(words: str, names: Mapping[str, str]) -> bool:
    known = {*ROOMS, *OBJECTS, "office", *map(_plain, names.values())}
    return words.split()[0] in _ARTICLES or words in known


def _plain(text: str) -> str:
    return " ".join(words_of(text))
