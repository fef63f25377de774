"""A local occupancy grid, which says where the floor around the robot is free or blocked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import minimum_filter1d
from skimage.graph import MCP_Geometric

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.sweeps import Sweep, bearing_bins

CELL_M = 0.05  # The side of a cell.
MARGIN_M = 0.06  # Kept between the robot's edge and any obstacle's cell.
_CELLS = 180  # On each side, so the grid is 9 m square.
_SHIFT_CELLS = 10  # The grid is centred again once a sensor is this far from its middle.
_MEMORY_S = 60.0  # Older readings are forgotten.


@dataclass(frozen=True, eq=False)
class OccupancyGrid:
    """A square grid of the floor at one moment. Its arrays are indexed by x, then y.

    Positions are (x, y) in metres, in the frame of the sweeps that it was made from.

    Attributes:
        corner: The position of the centre of cell (0, 0).
        seen: Whether each cell is known to be free.
        blocked: Whether each cell holds an obstacle. A cell that is neither is unknown.
    """

    corner: Array
    seen: Array
    blocked: Array

    @cached_property
    def clearance_m(self) -> Array:
        """The distance from each cell to the nearest obstacle."""
        return distance_to(self.blocked)

    def cell(self, points: Array) -> tuple[Array, Array]:
        """Returns the array index of points (..., 2), clipped to the grid."""
        cells = np.rint((points - self.corner) / CELL_M).astype(int).clip(0, len(self.seen) - 1)
        return cells[..., 0], cells[..., 1]

    def point(self, cells: Array) -> Array:
        """Returns the positions of the centres of cells (..., 2)."""
        return np.asarray(self.corner + np.asarray(cells) * CELL_M)

    def distances_m(self, point: Array) -> Array:
        """Returns the straight-line distance from `point` to each cell."""
        x, y = (self.corner - point)[:, None] + np.arange(len(self.seen)) * CELL_M
        return np.asarray(np.hypot(x[:, None], y))

    def passable(self, robot: Array, radius_m: float) -> Array:
        """Returns the cells where the centre of a robot now at `robot` would clear all obstacles.

        A robot that is too near a wall may still leave it: cells within 0.3 m pass if they are no
        nearer to an obstacle than it is. Unknown cells pass too.
        """
        leaving = self.clearance_m >= self.clearance_m[self.cell(robot)] - 0.01
        return np.asarray(
            (self.clearance_m >= radius_m + MARGIN_M) | (leaving & (self.distances_m(robot) < 0.3))
        )

    def travel_m(self, starts: Array, through: Array) -> Array:
        """Returns the length of the shortest path to each cell from any of `starts` (n, 2).

        Paths keep to the cells that are true in `through`. Without a path, the length is infinite.
        """
        costs = np.where(through, CELL_M, np.inf)
        costs[self.cell(starts)] = CELL_M
        return np.asarray(MCP_Geometric(costs).find_costs(np.transpose(self.cell(starts)))[0])


class SweepBuffer:
    """Accumulates the last minute's sweeps in a grid that follows the robot.

    Each of the named `sensors` has its own layer, since a laser looks over things that a depth
    camera sees, and must not clear them.
    """

    def __init__(self, sensors: Sequence[str]) -> None:
        self._sensors = list(sensors)
        self._corner_cell = np.zeros(2, int)
        self._free_at, self._hit_at = np.full((2, len(sensors), _CELLS, _CELLS), -np.inf)

    def add(self, sensor: str, sweep: Sweep, stamp: float) -> None:
        """Marks the free floor and the obstacles of a sweep that was taken at `stamp` seconds."""
        self._centre_on(sweep.origin)
        layer = self._sensors.index(sensor)
        x, y = (self._corner_cell[:, None] + np.arange(_CELLS)) * CELL_M - sweep.origin[:, None]
        offsets = np.array(np.broadcast_arrays(x[:, None], y), np.float32)
        bins = bearing_bins(np.moveaxis(offsets, 0, -1))
        ranges = np.sqrt(offsets[0] ** 2 + offsets[1] ** 2)
        self._free_at[layer][ranges < sweep.free_m[bins]] = stamp
        # An obstacle is cleared only if the two bearings on each side see past it too.
        clear_m = minimum_filter1d(sweep.free_m, 5, mode="wrap")
        self._hit_at[layer][(ranges > sweep.blind_m) & (ranges < clear_m[bins] - CELL_M)] = -np.inf
        cells = np.rint(sweep.hits / CELL_M).astype(int) - self._corner_cell
        cells = cells[((cells >= 0) & (cells < _CELLS)).all(axis=1)]
        self._hit_at[layer][cells[:, 0], cells[:, 1]] = stamp

    def floor(self, now: float, seen_by: Sequence[str] = ()) -> OccupancyGrid:
        """Returns the occupancy grid at the time `now`, on the clock of the sweeps' stamps.

        A cell is blocked if any sensor has an obstacle in it. It is seen if every sensor in
        `seen_by` has found it free; by default that is all of them.
        """
        layers = [self._sensors.index(sensor) for sensor in seen_by or self._sensors]
        blocked = (self._hit_at > now - _MEMORY_S).any(axis=0)
        seen = (self._free_at[layers] > now - _MEMORY_S).all(axis=0)
        return OccupancyGrid(self._corner_cell * CELL_M, seen & ~blocked, blocked)

    def _centre_on(self, point: Array) -> None:
        shift = np.rint(point / CELL_M).astype(int) - _CELLS // 2 - self._corner_cell
        if np.abs(shift).max() < _SHIFT_CELLS:
            return
        self._corner_cell += shift
        x, y = ((old < 0) | (old >= _CELLS) for old in shift[:, None] + np.arange(_CELLS))
        self._free_at, self._hit_at = (
            np.where(x[:, None] | y, -np.inf, np.roll(times, -shift, axis=(1, 2)))
            for times in (self._free_at, self._hit_at)
        )


def distance_to(cells: Array) -> Array:
    """Returns the metres from each cell of a boolean grid to the nearest true one, up to 18."""
    pixels = cv2.distanceTransform((~cells).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(np.minimum(pixels, 2 * _CELLS) * CELL_M)
