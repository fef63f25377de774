"""What is known of the floor around the robot, and what would be seen from points on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.occupancy_grid import CELL_M, OccupancyGrid, distance_to
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS

_BLOCK_CELLS = 6  # The floor is sampled once in each square of this side.
_TRUSTED_M = 5.0  # Farther from a mapped place, its ranges are too sparse to show a wall.
_GUESSED_M = 0.7  # Unknown floor is taken to be free for this far beyond what has been seen.
_VIEW_M = 3.0  # The radius of an isovist.
_RAYS = 60
_STEP_CELLS = 2  # Along a ray. Walls are made three cells thick, so that none is stepped over.


@dataclass(frozen=True, eq=False)
class Survey:
    """The robot's occupancy grid, filled in from the ranges that were stored at mapped places.

    Attributes:
        grid: What the robot sees now, and elsewhere what those places saw.
        depth_m: The distance from each cell to the nearest one that was seen free.
    """

    grid: OccupancyGrid
    depth_m: Array

    @classmethod
    def of(cls, floor: OccupancyGrid, profiles: Sequence[RangeProfile]) -> "Survey":
        """Adds `profiles`, which are in the frame of `floor`."""
        seen, walls = np.zeros((2, *floor.seen.shape), np.uint8)
        angles = np.radians(np.arange(BEARINGS))
        directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        for profile in profiles:
            ranges = profile.ranges
            ranges = np.where(ranges > 0, ranges, maximum_filter1d(ranges, 3, mode="wrap"))
            ends = profile.centre + directions * np.minimum(ranges, _TRUSTED_M)[:, None]
            cells = np.rint((ends - floor.corner) / CELL_M).astype(np.int32)
            cv2.fillPoly(seen, [cells[:, ::-1].copy()], (1,))
            is_wall = (profile.ranges > 0) & (ranges < _TRUSTED_M)
            is_wall &= ((cells >= 0) & (cells < len(walls))).all(axis=1)
            walls[tuple(cells[is_wall].T)] = 1
        # The localiser errs by a cell or two, so near its own readings the robot believes those.
        blocked = floor.blocked | walls.view(bool) & ~_grow(floor.seen | floor.blocked, 2)
        free = (floor.seen | seen.view(bool)) & ~blocked
        return cls(OccupancyGrid(floor.corner, free, blocked, floor.fixes), distance_to(free))

    def spots(self) -> Array:
        """Returns points (n, 2) that sample the floor, each as far from obstacles as it can be."""
        clearance_m = self.grid.clearance_m
        is_floor = (self.depth_m < _GUESSED_M) & (clearance_m > 2 * CELL_M)
        return best_in_blocks(self.grid, clearance_m * is_floor)

    def passable(self, robot: Array, radius_m: float) -> Array:
        """Returns the cells on which the robot fits, if the unknown floor nearby is free."""
        return np.asarray(self.grid.passable(robot, radius_m) & (self.depth_m < _GUESSED_M))

    def isovists(self, viewers: Array, spots: Array) -> Array:
        """Returns whether each of `viewers` (n, 2) has each of `spots` (m, 2) in sight, (n, m)."""
        if not (len(spots) and len(viewers)):
            return np.zeros((len(viewers), len(spots)), bool)
        opaque = _grow(self.grid.blocked, 1) | (self.depth_m >= _GUESSED_M)
        x, y = ((viewers - self.grid.corner) / CELL_M).astype(np.float32).T[..., None]
        steps = np.arange(1, _VIEW_M / CELL_M / _STEP_CELLS + 1) * _STEP_CELLS
        rays = (
            np.outer(np.exp(1j * math.tau / _RAYS * np.arange(_RAYS)), steps).astype("c8").ravel()
        )
        hits = cv2.remap(opaque.view(np.uint8), y + rays.imag, x + rays.real, cv2.INTER_NEAREST)
        hits = hits.reshape(len(viewers), _RAYS, -1)
        hits[..., -1] = 1
        ranges = steps.astype(np.float32)[hits.argmax(axis=2)]
        to_x, to_y = ((spots - self.grid.corner) / CELL_M).astype(np.float32).T
        distances, angles = cv2.cartToPolar(to_x - x, to_y - y)
        nearest_rays = (angles * (_RAYS / math.tau) + 0.5).astype(np.intp) % _RAYS
        return np.asarray(distances < np.take_along_axis(ranges, nearest_rays, axis=1))


def likeness(a: Array, b: Array) -> Array:
    """Returns the intersection over union of each isovist of `a` with each of `b`, from 0 to 1."""
    shared = a.astype(np.float32) @ b.astype(np.float32).T
    return np.asarray(shared / np.maximum(a.sum(axis=1)[:, None] + b.sum(axis=1) - shared, 1))


def best_in_blocks(grid: OccupancyGrid, values: Array) -> Array:
    """Returns the position of the largest of `values` in each block of cells, if it is above 0."""
    count = len(values) // _BLOCK_CELLS
    blocks = values[: count * _BLOCK_CELLS, : count * _BLOCK_CELLS]
    blocks = blocks.reshape((count, _BLOCK_CELLS) * 2).swapaxes(1, 2).reshape(count, count, -1)
    filled = blocks.max(axis=2) > 0
    within = np.stack(np.divmod(blocks.argmax(axis=2)[filled], _BLOCK_CELLS), axis=1)
    return grid.point(np.argwhere(filled) * _BLOCK_CELLS + within)


def _grow(cells: Array, by: int) -> Array:
    return np.asarray(cv2.dilate(cells.view(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)) > 0)
