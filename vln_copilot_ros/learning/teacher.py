"""The teacher, who knows the building and the goals."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.worlds.matterport.building import Building

_AS_GOOD_M = 0.5


def right_actions(
    building: Building, goals: Sequence[str], topo_map: TopoMap, visits: Sequence[str]
) -> Array:
    """Which of stop and the map's places are right. All are False where none leads to a goal.

    At a goal, stop is right; else any goal on the map; else the frontier with the least
    distance from the agent plus distance to a goal. DUET's teacher has one goal and picks one
    place, which would punish the others that see the target just as well.
    """
    right = np.zeros(1 + len(topo_map.places), bool)
    if visits[-1] in goals:
        right[0] = True
        return right
    choosable = topo_map.choosable(visits)
    right[1:] = choosable & np.array([place in goals for place in topo_map.places])
    if not right.any():
        costs = np.full(len(choosable), np.inf)
        for i in np.flatnonzero(choosable & ~topo_map.stood_on):
            place = topo_map.places[i]
            to_goal = min(building.distance(place, goal) for goal in goals)
            costs[i] = building.distance(place, visits[-1]) + to_goal
        right[1:] = np.isfinite(costs) & (costs <= costs.min() + _AS_GOOD_M)
    return right
