"""A floor's walls and furniture as a grid, in which rays are cast and paths are measured."""

import math
from itertools import pairwise

import cv2
import numpy as np
from skimage.graph import MCP_Geometric

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.floors.nav2_map import MAX_MAP_PIXELS, Nav2Map

_MAX_CELL_M = 0.04  # Larger pixels are split, so that clearances are good to about a centimetre.
_FIRST_STAGE_M = 1.5  # Rays are followed in stages of doubling length, since most are short.
_TAUT_CELLS = 3  # A path is pulled taut between points that are this far apart.

Cell = tuple[int, int]


class Walls:
    """Everything solid on one floor. This is ground truth, which the agent never sees.

    What a map leaves unknown is solid, and so is all beyond its edge. Positions are in metres in
    the map's frame, and arrays are indexed by row, then column.

    Attributes:
        solid: Whether each cell is solid.
        cell_m: The side of a cell.
        clearance_m: The distance from each cell's centre to the face of the nearest solid one.
    """

    def __init__(self, plan: Nav2Map) -> None:
        rows, columns = (np.flatnonzero(plan.free.any(axis=axis)) for axis in (1, 0))
        free = plan.free[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        split = min(
            math.ceil(plan.resolution_m / _MAX_CELL_M), math.isqrt(MAX_MAP_PIXELS // free.size)
        )
        self.cell_m = plan.resolution_m / split
        solid = _seal(~free).repeat(split, axis=0).repeat(split, axis=1)
        self.solid = np.pad(solid, 1, constant_values=True)
        x, y = np.array([columns[0], rows[0]]) * plan.resolution_m - self.cell_m / 2
        self._map_from_grid = plan.origin.compose(Pose(x, y, 0))  # From the centre of cell (0, 0).
        self._grid_from_map = self._map_from_grid.inverse()
        cells = cv2.distanceTransform(
            (~self.solid).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
        )
        self.clearance_m = np.maximum(cells - 0.5, 0) * self.cell_m

    def pixel(self, x: float, y: float) -> tuple[float, float]:
        """Returns a position's column and row, with their fractions."""
        grid = self._grid_from_map
        cos, sin = math.cos(grid.yaw), math.sin(grid.yaw)
        return (grid.x + cos * x - sin * y) / self.cell_m, (
            grid.y + sin * x + cos * y
        ) / self.cell_m

    def pixels(self, points: Array) -> Array:
        """Returns the columns and rows of positions (..., 2), rounded, as OpenCV draws them."""
        return np.asarray(np.rint(self._grid_from_map.apply(points) / self.cell_m), np.int32)

    def cell(self, x: float, y: float) -> Cell:
        """Returns the index of a position's cell, or of the nearest one on the solid border."""
        column, row = self.pixel(x, y)
        rows, columns = self.solid.shape
        return min(max(round(row), 0), rows - 1), min(max(round(column), 0), columns - 1)

    def points(self, cells: Array) -> Array:
        """Returns the positions of the centres of cells (..., 2)."""
        return self._map_from_grid.apply(np.asarray(cells)[..., ::-1] * self.cell_m)

    def clearance_at(self, x: float, y: float) -> float:
        """Returns the metres from a position to the nearest wall, interpolated between cells."""
        return float(cv2.getRectSubPix(self.clearance_m, (1, 1), self.pixel(x, y))[0, 0])

    def cast(self, x: float, y: float, yaws: Array, max_m: float) -> Array:
        """Returns the metres from a position to the first wall on each yaw, or else infinity."""
        step = np.float32(0.7)  # In cells. No ray then steps over a diagonal wall.
        column, row = self.pixel(x, y)
        turned = (yaws + self._grid_from_map.yaw).astype(np.float32)[:, None]
        across, up = step * np.cos(turned), step * np.sin(turned)
        step_m = float(step) * self.cell_m
        ranges = np.full(len(yaws), np.inf)
        flying = np.arange(len(yaws))
        first, end = 0, round(_FIRST_STAGE_M / step_m)
        while len(flying) and first * step_m < max_m:
            steps = np.arange(first, min(end, max_m / step_m + 1), dtype=np.float32)
            hits = cv2.remap(
                self.solid.view(np.uint8),
                across[flying] * steps + np.float32(column),
                up[flying] * steps + np.float32(row),
                cv2.INTER_NEAREST,
                borderMode=cv2.BORDER_REPLICATE,
            ).view(bool)
            ended = hits.any(axis=1)
            ranges[flying[ended]] = (first + hits.argmax(axis=1)[ended] - 0.5) * step_m
            flying = flying[~ended]
            first, end = end, 2 * end
        return np.asarray(np.where(ranges <= max_m, np.maximum(ranges, 0), np.inf))

    def shortest_m(self, start: Cell, ends: Array, radius_m: float) -> float:
        """Returns the length of a disc's shortest path to any of the cells `ends` (n, 2).

        It is infinite if there is none. A disc that starts too near a wall may leave it.
        """
        fits = self.clearance_m >= radius_m
        costs = np.where(fits, 1.0, np.where(self.clearance_m > radius_m - self.cell_m, 50, np.inf))
        costs[start] = 1
        search = MCP_Geometric(costs)
        totals = search.find_costs([start], ends, find_all_ends=False)[0][tuple(ends.T)]
        if not np.isfinite(totals).any():
            return math.inf
        path = np.array(search.traceback(ends[totals.argmin()]))
        return _taut_length(path, np.isfinite(costs)) * self.cell_m


def _taut_length(path: Array, passable: Array) -> float:
    """Returns a path's length with its corners cut, since its eight directions add up to 8%."""
    points = [*path[::_TAUT_CELLS], path[-1]]
    corners = points[:1]
    for last, point in pairwise(points):
        line = np.linspace(corners[-1], point, np.abs(point - corners[-1]).max() + 1)
        if not passable[tuple(np.rint(line).astype(int).T)].all():
            corners.append(last)
    return sum(math.dist(a, b) for a, b in pairwise([*corners, points[-1]]))


def _seal(solid: Array) -> Array:
    """Fills a cell wherever two solid ones touch only at a corner, or rays would slip through."""
    sealed = solid.copy()
    sealed[:-1, 1:] |= solid[:-1, :-1] & solid[1:, 1:] & ~solid[1:, :-1]
    sealed[:-1, :-1] |= solid[:-1, 1:] & solid[1:, :-1] & ~solid[1:, 1:]
    return sealed
