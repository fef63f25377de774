"""The teacher, who knows the building and the goals."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.worlds.matterport.building import Building

_AS_GOOD_M = 0.5
_SAME_GOAL_M = 6.0


def right_actions(
    building: Building, goals: tuple[str, ...], topo_map: TopoMap, visits: Sequence[str]
) -> Array:
    """Which of stop and the map's places are right. All are False where none leads to a goal.

    At a goal, stop is right; else a near goal on the map; else the frontier with the least
    distance from the agent plus distance to a goal. DUET's teacher has one goal and picks one
    place, which would punish the others that see the target just as well.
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
        to_here, to_goal = building.distances_to((visits[-1],)), building.distances_to(goals)
        for i in np.flatnonzero(choosable & ~topo_map.stood_on):
            place = topo_map.places[i]
            costs[i] = to_here[place] + to_goal.get(place, np.inf)
        right[1:] = np.isfinite(costs) & (costs <= costs.min() + _AS_GOOD_M)
    return right


def are_goals(goals: Sequence[str], topo_map: TopoMap) -> Array:
    marks = np.zeros(len(topo_map.places), bool)
    marks[[topo_map.index[goal] for goal in goals if goal in topo_map.index]] = True
    return marks
