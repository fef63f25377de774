"""A local occupancy grid, which says where the floor around the robot is free or blocked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import minimum_filter1d
from skimage.graph import MCP_Geometric

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS, Sweep

CELL_M = 0.05  # The side of a cell.
MARGIN_M = 0.04  # Kept between the robot's edge and any obstacle, wherever there is room.
_CELLS = 180  # On each side, so the grid is 9 m square.
_SHIFT_CELLS = 10  # The grid is centred again once a sensor is this far from its middle.
_MEMORY_S = 60.0  # Older readings are forgotten.
_WATCHING_M = 0.3  # A sensor that sees from this near goes on watching what the robot passes.
# It forgets what has been hidden for this long, since odometry drifts it into the way. It will see
# that again in good time.
_HIDDEN_S = 5.0
_FREEING_S = 0.5  # It marks free floor only so often, which is slow. Obstacles are marked at once.
_VAGUE_M = 0.03  # An obstacle that no such sensor fixes counts as this much nearer.
_PAST_UPRIGHT_M = 0.3  # More than a low ledge may stand out from an upright face.
_SEEN_PAST_M = 0.025  # An obstacle has gone once a sensor sees this far past it.


@dataclass(frozen=True, eq=False)
class OccupancyGrid:
    """A square grid of the floor at one moment. Its arrays are indexed by x, then y.

    Positions are (x, y) in metres, in the frame of the sweeps that it was made from.

    Attributes:
        corner: The position of the centre of cell (0, 0).
        seen: Whether each cell is known to be free.
        blocked: Whether each cell holds an obstacle. A cell that is neither is unknown.
        fixes: Where in each blocked cell its obstacle lies, as x + iy from the cell's centre. It is
            NaN where that is unknown. A narrow door has less to spare than a cell is wide.
    """

    corner: Array
    seen: Array
    blocked: Array
    fixes: Array | None = None

    @cached_property
    def obstacles(self) -> tuple[Array, Array]:
        """A point x + iy for each blocked cell, and the radius of the obstacle around it."""
        cells = np.flatnonzero(self.blocked)
        x, y = np.divmod(cells, self.blocked.shape[1])
        centres = complex(*self.corner) + CELL_M * (x + 1j * y)
        fixes = np.full(len(cells), np.nan) if self.fixes is None else self.fixes.take(cells)
        is_vague = np.isnan(fixes)
        return centres + np.where(is_vague, 0, fixes), _VAGUE_M * is_vague

    @cached_property
    def clearance_m(self) -> Array:
        """The distance from each cell's centre to the nearest obstacle."""
        if self.fixes is None or not self.blocked.any():
            return distance_to(self.blocked)
        _, nearest = cv2.distanceTransformWithLabels(
            (~self.blocked).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        nearest = nearest.astype(np.intp) - 1
        points, radii = self.obstacles
        points = (points - complex(*self.corner)).astype(np.complex64)
        axis = np.arange(len(self.seen), dtype=np.float32) * np.float32(CELL_M)
        gaps = cv2.magnitude(points.real[nearest] - axis[:, None], points.imag[nearest] - axis)
        return np.asarray(np.maximum(gaps - radii.astype(np.float32)[nearest], 0))

    def sharpened(self) -> "OccupancyGrid":
        """Returns the grid without the vague obstacles that touch a fixed one.

        They are nearly always the same face, blurred, and would shut a narrow door. A low ledge
        goes too, so this grid is for choosing where to go, and never for driving there.
        """
        if self.fixes is None:
            return self
        is_fixed = self.blocked & ~np.isnan(self.fixes)
        is_blur = cv2.dilate(is_fixed.view(np.uint8), np.ones((3, 3), np.uint8)) > is_fixed
        return replace(
            self, seen=self.seen | self.blocked & is_blur, blocked=self.blocked & ~is_blur
        )

    def cell(self, points: Array) -> tuple[Array, Array]:
        """Returns the array index of points (..., 2), clipped to the grid."""
        cells = np.rint((points - self.corner) / CELL_M).astype(int).clip(0, len(self.seen) - 1)
        return cells[..., 0], cells[..., 1]

    def holds(self, points: Array) -> Array:
        """Returns whether each of `points` (..., 2) lies on the grid."""
        cells = np.rint((points - self.corner) / CELL_M)
        return np.asarray(((cells >= 0) & (cells < len(self.seen))).all(axis=-1))

    def point(self, cells: Array) -> Array:
        """Returns the positions of the centres of cells (..., 2)."""
        return np.asarray(self.corner + np.asarray(cells) * CELL_M)

    def distances_m(self, point: Array) -> Array:
        """Returns the straight-line distance from `point` to each cell."""
        x, y = ((self.corner - point)[:, None] + np.arange(len(self.seen)) * CELL_M).astype("f4")
        return np.asarray(np.sqrt(x[:, None] ** 2 + y**2))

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
        self._freed_at = [-np.inf] * len(sensors)
        self._fixes = np.full((_CELLS, _CELLS), np.nan, np.complex64)
        self._upright = np.zeros(self._hit_at.shape, bool)  # As in `Sweep.upright`.

    def add(self, sensor: str, sweep: Sweep, stamp: float) -> None:
        """Marks the free floor and the obstacles of a sweep that was taken at `stamp` seconds."""
        self._centre_on(sweep.origin)
        layer = self._sensors.index(sensor)
        origin = sweep.origin - self._corner_cell * CELL_M
        if sweep.blind_m > _WATCHING_M or not 0 < stamp - self._freed_at[layer] < _FREEING_S:
            self._mark_free(self._free_at[layer], origin, sweep, stamp)
            self._freed_at[layer] = stamp
        self._clear_hits(self._hit_at[layer], origin, sweep, stamp)
        self._clear_upright(origin, sweep)
        self._mark_hits(layer, origin, sweep, stamp)

    def floor(self, now: float, seen_by: Sequence[str] = ()) -> OccupancyGrid:
        """Returns the occupancy grid at the time `now`, on the clock of the sweeps' stamps.

        A cell is blocked if any sensor has an obstacle in it. It is seen if every sensor in
        `seen_by` has found it free; by default that is all of them.
        """
        layers = [self._sensors.index(sensor) for sensor in seen_by or self._sensors]
        blocked = (self._hit_at > now - _MEMORY_S).any(axis=0)
        seen = (self._free_at > now - _MEMORY_S)[layers].all(axis=0)
        fixes = self._fixes.copy()
        return OccupancyGrid(self._corner_cell * CELL_M, seen & ~blocked, blocked, fixes)

    def _mark_free(self, free_at: Array, origin: Array, sweep: Sweep, stamp: float) -> None:
        x, y = (np.arange(_CELLS) * CELL_M - origin[:, None]).astype(np.float32)
        ranges, degrees = cv2.cartToPolar(
            np.repeat(x[:, None], _CELLS, axis=1), np.tile(y, (_CELLS, 1)), angleInDegrees=True
        )
        free_m = np.append(sweep.free_m, sweep.free_m[0]).astype(np.float32)
        np.putmask(free_at, ranges < free_m.take((degrees + 0.5).astype(np.intp)), stamp)

    def _clear_hits(self, hit_at: Array, origin: Array, sweep: Sweep, stamp: float) -> None:
        """An obstacle is cleared only if the two bearings on each side see past it too."""
        cells = np.flatnonzero(hit_at > -np.inf)
        x, y = np.divmod(cells, _CELLS)
        fixes = self._fixes.take(cells)
        is_vague = np.isnan(fixes)
        offsets = CELL_M * (x + 1j * y) + np.where(is_vague, 0, fixes) - complex(*origin)
        ranges = np.abs(offsets)
        bins = np.rint(np.angle(offsets, deg=True)).astype(int) % BEARINGS
        clear_m = minimum_filter1d(sweep.free_m, 5, mode="wrap")[bins]
        is_gone = ranges < clear_m - np.where(is_vague, CELL_M, _SEEN_PAST_M)
        if sweep.blind_m <= _WATCHING_M:
            is_gone |= ~is_vague & (hit_at.take(cells) < stamp - _HIDDEN_S)
        gone = cells[is_gone & (ranges > sweep.blind_m)]
        hit_at.put(gone, -np.inf)
        if sweep.blind_m <= _WATCHING_M:
            self._fixes.put(gone, np.nan)

    def _clear_upright(self, origin: Array, sweep: Sweep) -> None:
        """Clears where a person has left, though that is too near or too far aside for a camera."""
        cells = np.flatnonzero(self._upright)
        if len(cells):
            _, x, y = np.unravel_index(cells, self._upright.shape)
            offsets = CELL_M * (x + 1j * y) - complex(*origin)
            bins = np.rint(np.angle(offsets, deg=True)).astype(int) % BEARINGS
            clear_m = minimum_filter1d(sweep.free_m, 21, mode="wrap")[bins]
            gone = cells[np.abs(offsets) < clear_m - _PAST_UPRIGHT_M]
            self._hit_at.put(gone, -np.inf)
            self._upright.put(gone, False)

    def _mark_hits(self, layer: int, origin: Array, sweep: Sweep, stamp: float) -> None:
        """Of several hits in one cell, the nearest is written last, and so is kept."""
        offsets = (sweep.hits - sweep.origin) @ (1, 1j)
        order = np.argsort(-np.abs(offsets))
        points = offsets[order] + complex(*origin)
        x, y = np.rint(points.real / CELL_M), np.rint(points.imag / CELL_M)
        inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < _CELLS)
        cells = (x * _CELLS + y)[inside].astype(int)
        self._hit_at[layer].put(cells, stamp)
        self._upright[layer].put(cells, sweep.upright is not None and sweep.upright[order][inside])
        if sweep.blind_m <= _WATCHING_M:
            self._fixes.put(cells, (points - CELL_M * (x + 1j * y))[inside])

    def _centre_on(self, point: Array) -> None:
        shift = np.rint(point / CELL_M).astype(int) - _CELLS // 2 - self._corner_cell
        if np.abs(shift).max() < _SHIFT_CELLS:
            return
        self._corner_cell += shift
        self._free_at = _shifted(self._free_at, shift, -np.inf)
        self._hit_at = _shifted(self._hit_at, shift, -np.inf)
        self._upright = _shifted(self._upright, shift, False)
        self._fixes = _shifted(self._fixes, shift, np.nan)


def _shifted(layers: Array, shift: Array, unknown: float) -> Array:
    """Returns grids (..., x, y) whose cell (0, 0) is the one that had the index `shift`."""
    x, y = shift.clip(-_CELLS, _CELLS)
    moved = np.full_like(layers, unknown)
    moved[..., _kept(-x), _kept(-y)] = layers[..., _kept(x), _kept(y)]
    return moved


def _kept(shift: int) -> slice:
    return slice(max(shift, 0), _CELLS + min(shift, 0))


def distance_to(cells: Array) -> Array:
    """Returns the metres from each cell of a boolean grid to the nearest true one, up to 18."""
    pixels = cv2.distanceTransform((~cells).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(np.minimum(pixels, 2 * _CELLS) * CELL_M)
