"""Extra position features: where each place lies from the episode's start, and its floor.

This is an addition to DUET, whose positions are relative to the agent alone. Its scores therefore
shift with each move, and "upstairs" or "turn left" must be worked out anew at every step.
"""

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.model.config import FLOORS

FLOOR_HEIGHT_M = 3.0  # Assumed for every building.
_HOP_BINS = 12
WIDTH = _HOP_BINS + 8 + FLOORS


def place_context(topo_map: TopoMap, start: str, start_yaw: float, rows: Array) -> Array:
    """Return the context of the places at `rows`, (len(rows), WIDTH).

    The groups of columns, each after its width:
        12: the number of edges from `start`, one-hot, with 11 for more or for unreachable
        1: the path length from `start` / 10 m, at most 3
        2: the sine and cosine of the bearing from `start`, relative to `start_yaw` (rad)
        2: the height above `start` and below the highest place, in floors
        3: whether it is mapped, the fraction of places that are, and ln(len(rows)) / 5
        4: its `floor_fractions`, counted from the lowest place
    """
    points = topo_map.positions
    paths = topo_map.paths_from(start)
    mapped = topo_map.stood_on
    points = points - points[topo_map.index[start]]
    x, y, z = points[rows].T
    heights = points[:, 2]
    lengths = paths.lengths[rows]
    hops = np.where(np.isfinite(lengths), paths.hops[rows], _HOP_BINS).clip(max=_HOP_BINS - 1)
    bearings = np.arctan2(y, x) - start_yaw
    away = hops > 0
    columns = (
        np.minimum(lengths / 10, 3),
        away * np.sin(bearings),
        away * np.cos(bearings),
        z / FLOOR_HEIGHT_M,
        (heights.max() - z) / FLOOR_HEIGHT_M,
        mapped[rows],
        np.full(len(z), mapped.mean()),
        np.full(len(z), np.log(len(z)) / 5),
    )
    floors = floor_fractions((z - heights.min()) / FLOOR_HEIGHT_M)
    return np.column_stack([np.eye(_HOP_BINS)[hops], *columns, floors]).astype(np.float32)


def floor_fractions(heights: Array) -> Array:
    """Return how much each height belongs to each floor, (n, FLOORS).

    Heights are measured in floors. A landing halfway between two belongs half to each.
    """
    gaps = np.abs(np.minimum(heights, FLOORS - 1)[:, None] - np.arange(FLOORS))
    return np.asarray(np.maximum(1 - gaps, 0))
