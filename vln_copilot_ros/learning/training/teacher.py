"""The teacher, which labels each training step from the true graph and the true goals."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.worlds.matterport.building import Building

_AS_GOOD_M = 0.5  # A frontier whose cost is within this of the best is also right.
_SAME_GOAL_M = 6.0  # A known goal is right if at most this much further than the nearest.


def right_actions(
    building: Building, goals: tuple[str, ...], topo_map: TopoMap, visits: Sequence[str]
) -> Array:
    """Mark the right actions among stop and the map's N places, (1 + N,).

    At a goal, stop is right. Otherwise the nearest goals on the map are. With no goal on the map,
    it is DUET's choice, the frontier f that minimises

        distance(agent, f) + distance(f, nearest goal)

    DUET's teacher has one goal and picks one place, which would penalise other places that see the
    target just as well. All are False if nothing leads to a goal.
    """
    right = np.zeros(1 + len(topo_map.places), bool)
    if visits[-1] in goals:
        right[0] = True
        return right
    choosable = topo_map.choosable(visits)
    known = choosable & are_goals(goals, topo_map)
    if known.any():
        lengths = topo_map.paths_from(visits[-1]).lengths
        right[1:] = known & (lengths <= lengths[known].min() + _SAME_GOAL_M)
    else:
        costs = np.full(len(choosable), np.inf)
        to_here = building.distances_to((visits[-1],))
        to_goal = building.distances_to(goals)
        for i in np.flatnonzero(choosable & ~topo_map.stood_on):
            place = topo_map.places[i]
            costs[i] = to_here[place] + to_goal.get(place, np.inf)
        right[1:] = np.isfinite(costs) & (costs <= costs.min() + _AS_GOOD_M)
    return right


def are_goals(goals: Sequence[str], topo_map: TopoMap) -> Array:
    """Mark the map's places that are goals, (N,)."""
    marks = np.zeros(len(topo_map.places), bool)
    marks[[topo_map.index[goal] for goal in goals if goal in topo_map.index]] = True
    return marks
