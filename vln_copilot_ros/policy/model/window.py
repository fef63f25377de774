"""Chooses the places of a large map that the network sees, which bounds the cost of a step."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.memory.topo_map import TopoMap

CAPTION_WINDOW = 256  # The default number of places that a caption policy sees.


def choose_window(
    topo_map: TopoMap,
    observation: Observation,
    visits: Sequence[str],
    size: int,
    relevance: Array | None,
) -> Array:
    """Return the ascending indices of up to `size` places, for a map that has more.

    This episode's visits and the current waypoints are always included, even beyond `size`. The
    others are taken in turn from the nearest places, the nearest frontiers, and the reachable
    places of highest `relevance`, which has a value for each place on the map.
    """
    lengths = topo_map.paths_from(observation.place).lengths
    reachable = np.isfinite(lengths)
    costs = [lengths, np.where(topo_map.stood_on, np.inf, lengths)]
    costs += [] if relevance is None else [np.where(reachable, -relevance, np.inf)]
    ranks = np.full(len(lengths), np.inf)
    for cost in costs:
        best = np.argpartition(cost, size)[:size]
        best = best[np.argsort(cost[best], kind="stable")][: np.isfinite(cost[best]).sum()]
        ranks[best] = np.minimum(ranks[best], np.arange(len(best)))
    kept = {topo_map.index[p] for p in (*visits, *(way.place for way in observation.waypoints))}
    ranks[list(kept)] = -1
    count = min(max(size, len(kept)), np.isfinite(ranks).sum())
    return np.sort(np.argpartition(ranks, count - 1)[:count])
