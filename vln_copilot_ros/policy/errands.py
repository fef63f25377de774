"""Instructions that need no judgement: to explore, and to go to a place that has a name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vln_copilot_ros.core.errors import BlockedError
from vln_copilot_ros.core.records import Scores
from vln_copilot_ros.core.words import find_phrase, words_of
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy

Scorer = Callable[[TopoMap, Sequence[str]], Scores]

_NEVER = -1e6


def choose_scorer(instruction: str, names: Mapping[str, str], policy: Policy) -> Scorer:
    """Of two names the one that ends later wins, then the longer: it is the destination."""
    if words_of(instruction) == ["explore"]:
        return explore
    found = {
        (start + len(" ".join(words_of(name))), len(name)): place
        for place, name in names.items()
        if (start := find_phrase(name, instruction)) >= 0
    }
    return partial(_go_to, found[max(found)], policy) if found else policy.score


def explore(topo_map: TopoMap, visits: Sequence[str]) -> Scores:
    """The nearest place never stood on. When none is left, the agent returns to its start."""
    lengths = topo_map.lengths[topo_map.index[visits[-1]]]
    frontier = np.flatnonzero(topo_map.choosable(visits) & ~topo_map.stood_on)
    return Scores(_NEVER, {topo_map.places[i]: -float(lengths[i]) for i in frontier}, 1.0)


def _go_to(place: str, policy: Policy, topo_map: TopoMap, visits: Sequence[str]) -> Scores:
    if visits[-1] == place:
        return replace(policy.score(topo_map, visits), stop=0.0, places={}, confidence=1.0)
    if not topo_map.joins(visits[-1], place):
        raise BlockedError(f"the map knows no way from {visits[-1]} to {place}")
    return Scores(_NEVER, {place: 0.0}, 0.0)
