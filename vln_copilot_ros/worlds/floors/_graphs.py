"""Makes a navigation graph on a Nav2 map: places on its free floor, and the edges between them."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from skimage.graph import pixel_graph

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.limits import MAX_PLACES
from vln_copilot_ros.core.records import Array, Edge
from vln_copilot_ros.worlds.floors.nav2_map import Nav2Map

_CELL_M = 0.1
_CLEARANCE_M = 0.15
_PLACE_CLEARANCE_M = 0.3
_SPACING_M = 1.8
_MAX_SNAP_M = 0.6  # A camera may have stood over furniture, which the map shows as an obstacle.
_MAX_CELLS = 500_000


class FreeFloor:
    """The cells of a map that a robot can reach. Distances go around the walls."""

    def __init__(self, plan: Nav2Map) -> None:
        step = max(round(_CELL_M / plan.resolution_m), 1)
        clearance_m = ndimage.distance_transform_edt(np.pad(plan.free, 1), plan.resolution_m)
        clearance_m = clearance_m[1:-1:step, 1:-1:step]
        free = clearance_m >= _CLEARANCE_M
        if not 1 < free.sum() <= _MAX_CELLS:
            limit = f"over {_MAX_CELLS * _CELL_M**2:,.0f} square metres, the limit"
            raise InputError(f"the map's free floor is too narrow for a robot, or {limit}")
        self._graph, _ = pixel_graph(free, connectivity=2, spacing=[step * plan.resolution_m] * 2)
        cells = np.argwhere(free)[:, ::-1] * step + 0.5
        self._points = plan.origin.apply(cells * plan.resolution_m)
        self._clearance_m = clearance_m[free]

    def spread_places(self) -> Array:
        """Returns the x and y of places that cover the floor, those with most room around first."""
        is_covered = self._clearance_m < _PLACE_CLEARANCE_M
        chosen: list[int] = []
        for cell in np.argsort(-self._clearance_m, kind="stable").tolist():
            if not is_covered[cell] and len(chosen) <= MAX_PLACES:
                chosen.append(cell)
                is_covered |= dijkstra(self._graph, indices=cell, limit=_SPACING_M) < _SPACING_M
        return np.asarray(self._points[chosen])

    def join(self, positions: Mapping[str, Position], reach_m: float = np.inf) -> list[Edge]:
        """Joins two places if the floor that is nearest to each meets, within `reach_m` of travel.

        Raises:
            InputError: A place is not on the free floor.
        """
        places = list(positions)
        gaps_m, cells = KDTree(self._points).query([at[:2] for at in positions.values()])
        if gaps_m.max() > _MAX_SNAP_M:
            raise InputError(
                f"{places[gaps_m.argmax()]} is {gaps_m.max():.1f} m from the map's free floor: are "
                "both in the same frame?"
            )
        lengths, _, owners = dijkstra(
            self._graph, indices=cells, min_only=True, return_predecessors=True
        )
        a, b = self._graph.nonzero()
        meets = (owners[a] < owners[b]) & (lengths[a] + lengths[b] <= reach_m)
        names = dict(zip(cells.tolist(), places, strict=True))
        pairs = np.unique([owners[a[meets]], owners[b[meets]]], axis=1).T.tolist()
        twins = [(place, names[cell]) for place, cell in zip(places, cells, strict=True)]
        return [(names[i], names[j]) for i, j in pairs] + [(p, q) for p, q in twins if p != q]
