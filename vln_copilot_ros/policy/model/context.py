"""Where each place lies from the episode's start, and in the building.

DUET's places know only where they lie from the agent, so their scores shift with each move,
and "upstairs" or "turn left" must be worked out anew at every step.
"""

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.model.config import FLOORS

FLOOR_HEIGHT_M = 3.0
_HOPS = 12
WIDTH = _HOPS + 8 + FLOORS


def place_context(topo_map: TopoMap, start: str, start_yaw: float, rows: Array) -> Array:
    """(rows, WIDTH). The last columns say how far the place belongs to each storey."""
    points, paths, stood_on = topo_map.positions, topo_map.paths_from(start), topo_map.stood_on
    points = points - points[topo_map.index[start]]
    (x, y, z), heights, lengths = points[rows].T, points[:, 2], paths.lengths[rows]
    hops = np.where(np.isfinite(lengths), paths.hops[rows], _HOPS).clip(max=_HOPS - 1)
    bearings, away = np.arctan2(y, x) - start_yaw, hops > 0
    columns = (
        np.minimum(lengths / 10, 3),
        away * np.sin(bearings),
        away * np.cos(bearings),
        z / FLOOR_HEIGHT_M,
        (heights.max() - z) / FLOOR_HEIGHT_M,
        stood_on[rows],
        np.full(len(z), stood_on.mean()),
        np.full(len(z), np.log(len(z)) / 5),
    )
    storeys = floor_fractions((z - heights.min()) / FLOOR_HEIGHT_M)
    return np.column_stack([np.eye(_HOPS)[hops], *columns, storeys]).astype(np.float32)


def floor_fractions(heights: Array) -> Array:
    """(n, STOREYS), for heights in storeys. A landing belongs half to each."""
    gaps = np.abs(np.minimum(heights, FLOORS - 1)[:, None] - np.arange(FLOORS))
    return np.asarray(np.maximum(1 - gaps, 0))
