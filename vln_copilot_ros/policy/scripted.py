"""Scores for the subgoals that need no trained policy: to explore, to stay, to go to a place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.errors import BlockedError
from vln_copilot_ros.core.records import Scores
from vln_copilot_ros.language.intents import Confirm, Explore, GoTo
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy

_NEVER = -1e6  # The logit of a choice that any other one beats.


def score_scripted(
    goal: GoTo | Explore | Confirm, policy: Policy, topo_map: TopoMap, visits: Sequence[str]
) -> Scores:
    """Score one step towards the goal, as `Policy.score` would.

    The policy only names the object at the end of a `GoTo`.

    Raises:
        BlockedError: The map knows no way to the goal's place.
    """
    if isinstance(goal, Explore):
        return explore(topo_map, visits)
    if isinstance(goal, Confirm):
        return Scores(0.0, {}, 1.0)
    if visits[-1] == goal.place:
        return replace(policy.score(topo_map, visits), stop=0.0, places={}, confidence=1.0)
    if not topo_map.joins(visits[-1], goal.place):
        raise BlockedError(f"the map knows no way from {visits[-1]} to {goal.place}")
    return Scores(_NEVER, {goal.place: 0.0}, 0.0)


def explore(topo_map: TopoMap, visits: Sequence[str]) -> Scores:
    """Prefer the nearest frontier. When none is left, the navigator returns to its start."""
    lengths = topo_map.paths_from(visits[-1]).lengths
    frontier = np.flatnonzero(topo_map.choosable(visits) & ~topo_map.stood_on)
    return Scores(_NEVER, {topo_map.places[i]: -float(lengths[i]) for i in frontier}, 1.0)
