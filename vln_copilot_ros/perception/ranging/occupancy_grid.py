"""A grid of the floor around the robot: what has been seen free, and what is in the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from skimage.graph import MCP_Geometric

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.sweeps import Sweep, bearing_bins

CELL_M = 0.05
MARGIN_M = 0.06  # Kept between the robot's edge and any obstacle's cell.
_CELLS = 180
_SHIFT_CELLS = 10
_MEMORY_S = 60.0


@dataclass(frozen=True, eq=False)
class OccupancyGrid:
    """Arrays are indexed by x, then y. `corner` is the position of cell (0, 0)."""

    corner: Array
    seen: Array
    blocked: Array

    @cached_property
    def clearance_m(self) -> Array:
        return distance_to(self.blocked)

    def cell(self, points: Array) -> tuple[Array, Array]:
        """An index for the arrays. A point off the grid gets the nearest cell."""
        cells = np.rint((points - self.corner) / CELL_M).astype(int).clip(0, len(self.seen) - 1)
        return cells[..., 0], cells[..., 1]

    def point(self, cells: Array) -> Array:
        return np.asarray(self.corner + np.asarray(cells) * CELL_M)

    def distances_m(self, point: Array) -> Array:
        """Straight from `point` to each cell."""
        x, y = (self.corner - point)[:, None] + np.arange(len(self.seen)) * CELL_M
        return np.asarray(np.hypot(x[:, None], y))

    def passable(self, robot: Array, radius_m: float) -> Array:
        """Where the robot's centre may be. One that stands too near a wall may still leave it."""
        leaving = self.clearance_m >= self.clearance_m[self.cell(robot)] - 0.01
        return np.asarray(
            (self.clearance_m >= radius_m + MARGIN_M) | (leaving & (self.distances_m(robot) < 0.3))
        )

    def travel_m(self, starts: Array, through: Array) -> Array:
        """The length of the shortest way to each cell from any of `starts` (n, 2)."""
        costs = np.where(through, CELL_M, np.inf)
        costs[self.cell(starts)] = CELL_M
        return np.asarray(MCP_Geometric(costs).find_costs(np.transpose(self.cell(starts)))[0])


class SweepBuffer:
    """Follows the robot, and remembers for a minute. Each sensor has its own layer, since a laser
    looks over things that a depth camera sees."""

    def __init__(self, sensors: Sequence[str]) -> None:
        self._sensors = list(sensors)
        self._first = np.zeros(2, int)
        self._free_at, self._hit_at = np.full((2, len(sensors), _CELLS, _CELLS), -np.inf)

    def add(self, sensor: str, sweep: Sweep, stamp: float) -> None:
        self._centre_on(sweep.origin)
        layer = self._sensors.index(sensor)
        x, y = (self._first[:, None] + np.arange(_CELLS)) * CELL_M - sweep.origin[:, None]
        offsets = np.stack(np.broadcast_arrays(x[:, None], y), axis=-1).astype(np.float32)
        bins, ranges = bearing_bins(offsets), np.hypot(offsets[..., 0], offsets[..., 1])
        self._free_at[layer][ranges < sweep.free_m[bins]] = stamp
        surely_m = np.minimum.reduce([np.roll(sweep.free_m, way) for way in (-2, -1, 0, 1, 2)])
        self._hit_at[layer][(ranges > sweep.blind_m) & (ranges < surely_m[bins] - CELL_M)] = -np.inf
        cells = np.rint(sweep.hits / CELL_M).astype(int) - self._first
        cells = cells[((cells >= 0) & (cells < _CELLS)).all(axis=1)]
        self._hit_at[layer][cells[:, 0], cells[:, 1]] = stamp

    def floor(self, now: float, seen_by: Sequence[str] = ()) -> OccupancyGrid:
        """A cell is seen if each sensor has found it free; by default, all of them."""
        layers = [self._sensors.index(sensor) for sensor in seen_by or self._sensors]
        blocked = (self._hit_at > now - _MEMORY_S).any(axis=0)
        seen = (self._free_at[layers] > now - _MEMORY_S).all(axis=0)
        return OccupancyGrid(self._first * CELL_M, seen & ~blocked, blocked)

    def _centre_on(self, point: Array) -> None:
        shift = np.rint(point / CELL_M).astype(int) - _CELLS // 2 - self._first
        if np.abs(shift).max() < _SHIFT_CELLS:
            return
        self._first += shift
        x, y = ((old < 0) | (old >= _CELLS) for old in shift[:, None] + np.arange(_CELLS))
        self._free_at, self._hit_at = (
            np.where(x[:, None] | y, -np.inf, np.roll(times, -shift, axis=(1, 2)))
            for times in (self._free_at, self._hit_at)
        )


def distance_to(cells: Array) -> Array:
    """Metres from each cell to the nearest true one."""
    pixels = cv2.distanceTransform((~cells).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(np.minimum(pixels, 2 * _CELLS) * CELL_M)
