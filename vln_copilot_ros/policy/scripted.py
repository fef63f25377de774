"""Scores for the subgoals that need no trained policy: to explore, to stay, to go to a place."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.errors import BlockedError
from vln_copilot_ros.core.records import Scores
from vln_copilot_ros.language.intents import Confirm, Explore, GoTo
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy._logits import NEVER
from vln_copilot_ros.policy._revisits import Revisit
from vln_copilot_ros.policy.base import Policy


def score_scripted(
    goal: GoTo | Explore | Confirm,
    policy: Policy,
    topo_map: TopoMap,
    visits: Sequence[str],
    due: Sequence[str] = (),
) -> Scores:
    """Score one step towards the goal, as `Policy.score` would.

    The policy only names the object at the end of a `GoTo`. Exploring also goes to the mapped
    places that are `due` for a new look.

    Raises:
        BlockedError: The map knows no way to the goal's place.
    """
    if isinstance(goal, Revisit):
        if len(topo_map.places) > goal.known:
            return Scores(0.0, {}, 1.0)
        # A walk ends where its confidence was highest: at a new way, or else at its start.
        return replace(explore(topo_map, visits, due), confidence=math.nextafter(1, 0))
    if isinstance(goal, Explore):
        return explore(topo_map, visits, due)
    if isinstance(goal, Confirm):
        return Scores(0.0, {}, 1.0)
    if visits[-1] == goal.place:
        return replace(policy.score(topo_map, visits), stop=0.0, places={}, confidence=1.0)
    if not topo_map.joins(visits[-1], goal.place):
        raise BlockedError(f"the map knows no way from {visits[-1]} to {goal.place}")
    return Scores(NEVER, {goal.place: 0.0}, 0.0)


def explore(topo_map: TopoMap, visits: Sequence[str], due: Sequence[str] = ()) -> Scores:
    """Prefer the nearest frontier or `due` place. With none left, the walk returns to its start."""
    lengths = topo_map.paths_from(visits[-1]).lengths
    wanted = ~topo_map.stood_on
    wanted[[topo_map.index[place] for place in due]] = True
    choices = np.flatnonzero(topo_map.choosable(visits) & wanted)
    return Scores(NEVER, {topo_map.places[i]: -float(lengths[i]) for i in choices}, 1.0)
