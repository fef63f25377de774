"""Instructions that need no judgement: to explore, to stay, to go to named places."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vln_copilot_ros.core.errors import BlockedError
from vln_copilot_ros.core.records import Scores
from vln_copilot_ros.language.paraphrase import is_confirmation
from vln_copilot_ros.language.vocabulary import OBJECTS, ROOMS
from vln_copilot_ros.language.words import find_phrase, words_of
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy

Scorer = Callable[[TopoMap, Sequence[str]], Scores]

_NEVER = -1e6
_THEN = re.compile(r"\b(?:then|after that|afterwards|and finally|and lastly)\b", re.IGNORECASE)
_DESTINATION = re.compile(
    r"(?:(?:please|first|now) )*(?:(?:go|come|drive|head|take me)(?: back)? to |visit |find )?"
    r"(?P<place>\w+(?: \w+){0,3}?)(?: first| please| and)*"
)
_ARTICLES = ("the", "my", "our")


def legs(instruction: str, names: Mapping[str, str]) -> list[str]:
    """An instruction for each destination of a list such as "the kitchen, then the sofa".

    Directions and chores are left whole, since their later parts make no sense alone.
    """
    parts = [words for part in _THEN.split(instruction) if (words := " ".join(words_of(part)))]
    found = [_DESTINATION.fullmatch(part) for part in parts]
    places = [match["place"] for match in found if match and _is_place(match["place"], names)]
    if not len(places) == len(parts) > 1:
        return [instruction]
    *earlier, last = (f"go to {place}" for place in places)
    return [*earlier, instruction if instruction in names.values() else last]  # A taught request.


def _is_place(words: str, names: Mapping[str, str]) -> bool:
    known = {*ROOMS, *OBJECTS, "office", *(" ".join(words_of(name)) for name in names.values())}
    return words.split()[0] in _ARTICLES or words in known


def choose_scorer(instruction: str, names: Mapping[str, str], policy: Policy) -> Scorer:
    """Of two names the one that ends later wins, then the longer: it is the destination."""
    if is_exploring(instruction):
        return explore
    if is_confirmation(instruction):
        return lambda topo_map, visits: Scores(0.0, {}, 1.0)  # Stay.
    found = {
        (start + len(" ".join(words_of(name))), len(name)): place
        for place, name in names.items()
        if (start := find_phrase(name, instruction)) >= 0
    }
    return partial(_go_to, found[max(found)], policy) if found else policy.score


def is_exploring(instruction: str) -> bool:
    return words_of(instruction) == ["explore"]


def explore(topo_map: TopoMap, visits: Sequence[str]) -> Scores:
    """The nearest place never stood on. When none is left, the agent returns to its start."""
    lengths = topo_map.paths_from(visits[-1]).lengths
    frontier = np.flatnonzero(topo_map.choosable(visits) & ~topo_map.stood_on)
    return Scores(_NEVER, {topo_map.places[i]: -float(lengths[i]) for i in frontier}, 1.0)


def _go_to(place: str, policy: Policy, topo_map: TopoMap, visits: Sequence[str]) -> Scores:
    if visits[-1] == place:
        return replace(policy.score(topo_map, visits), stop=0.0, places={}, confidence=1.0)
    if not topo_map.joins(visits[-1], place):
        raise BlockedError(f"the map knows no way from {visits[-1]} to {place}")
    return Scores(_NEVER, {place: 0.0}, 0.0)
