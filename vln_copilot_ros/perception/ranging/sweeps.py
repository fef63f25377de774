"""What one reading of a laser or a depth camera says about the floor around the robot."""

import math
from dataclasses import dataclass

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.images import Intrinsics

BEARINGS = 360
_DEPTH_COLUMNS, _DEPTH_ROWS = 160, 120
_FLOOR_NOISE_M, _FLOOR_NOISE_PER_M = 0.04, 0.015
_NEAR_FLOOR_M = 3.0
_MOST_MISSING = 0.3


@dataclass(frozen=True, eq=False)
class LaserScan:
    """`angles` and `ranges` are of each beam, in the laser's frame."""

    stamp: float
    frame: str
    angles: Array
    ranges: Array
    range_min: float
    range_max: float


@dataclass(frozen=True, eq=False)
class Sweep:
    """Obstacles (n, 2), and how far the floor is free on each degree of bearing from `origin`.

    Nearer than `blind_m` the sensor may miss an obstacle that it saw before.
    """

    origin: Array
    hits: Array
    free_m: Array
    blind_m: float


def laser_sweep(scan: LaserScan, world_from_laser: Array) -> Sweep:
    """A beam with no echo proves nothing: RPLidars report glass and black cloth as infinite."""
    ranges = np.where(np.isneginf(scan.ranges), scan.range_min, scan.ranges)  # REP 117: too near.
    valid = np.isfinite(ranges) & (ranges > 0)
    valid &= (ranges >= scan.range_min) & (ranges <= scan.range_max)
    beams = np.stack([np.cos(scan.angles[valid]), np.sin(scan.angles[valid])], axis=1)
    offsets = (beams * ranges[valid, None]) @ world_from_laser[:2, :2].T
    origin = world_from_laser[:2, 3]
    return Sweep(origin, origin + offsets, _bridged(nearest_by_bearing(offsets)), scan.range_min)


def depth_sweep(
    depth_m: Array, lens: Intrinsics, world_from_camera: Array, height_m: float
) -> Sweep:
    """In each column, the nearest point between the floor (z = 0) and `height_m`.

    A column that lacks much of the near floor says nothing: something is too close to measure.
    """
    depth_m, rays = _sampled(depth_m, lens, world_from_camera[:3, :3])
    origin, above_floor = world_from_camera[:2, 3], world_from_camera[2, 3]
    valid = np.isfinite(depth_m) & (depth_m > 0)
    depth_m = np.where(valid, depth_m, 0)
    across = np.hypot(rays[..., 0], rays[..., 1])
    ranges, heights = across * depth_m, above_floor + rays[..., 2] * depth_m
    noise = _FLOOR_NOISE_M + _FLOOR_NOISE_PER_M * ranges
    obstacle = valid & (heights > noise) & (heights < height_m)
    floor = valid & (np.abs(heights) <= noise)

    columns, hit = np.arange(depth_m.shape[1]), obstacle.any(axis=0)
    nearest = np.where(obstacle, ranges, np.inf).argmin(axis=0)
    rows = np.where(hit, nearest, np.where(floor, ranges, 0).argmax(axis=0))
    offsets = rays[rows, columns, :2] * depth_m[rows, columns, None]

    floor_m = above_floor * across / np.maximum(-rays[..., 2], 1e-6)
    near = floor_m < _NEAR_FLOOR_M
    trusted = (near & ~valid).sum(axis=0) < _MOST_MISSING * near.sum(axis=0)
    free_m = nearest_by_bearing(offsets[trusted & (hit | floor.any(axis=0))])
    free_m[bearing_bins(rays[len(rays) // 2, ~trusted, :2])] = 0
    return Sweep(origin, origin + offsets[hit], free_m, float(floor_m[-1].max()) + 0.1)


def bearing_bins(offsets: Array) -> Array:
    turns = np.arctan2(offsets[..., 1], offsets[..., 0]) / math.tau
    return np.asarray(np.rint(turns * BEARINGS).astype(int) % BEARINGS)


def nearest_by_bearing(offsets: Array) -> Array:
    """The distance to the nearest of the points on each degree, or 0 where there is none."""
    nearest = np.full(BEARINGS, np.inf)
    np.minimum.at(nearest, bearing_bins(offsets), np.hypot(*offsets.T))
    return np.where(np.isfinite(nearest), nearest, 0)


def _bridged(ranges: Array, gap: int = 3) -> Array:
    """A bearing with no beam takes the lesser range of its neighbours, if both are near."""
    sides = [ranges, ranges]
    for _ in range(gap):
        sides = [np.where(s > 0, s, np.roll(s, way)) for s, way in zip(sides, (1, -1), strict=True)]
    return np.asarray(np.minimum(*sides))


def _sampled(depth_m: Array, lens: Intrinsics, rotation: Array) -> tuple[Array, Array]:
    """A coarser picture, and each of its pixels' rays for a depth of 1."""
    height, width = depth_m.shape
    rows = np.arange(0, height, max(height // _DEPTH_ROWS, 1))
    columns = np.arange(0, width, max(width // _DEPTH_COLUMNS, 1))
    right = ((columns + 0.5) / width - lens.cx) / lens.fx
    down = ((rows + 0.5) / height - lens.cy) / lens.fy
    rays = right[:, None] * rotation[:, 0] + down[:, None, None] * rotation[:, 1] + rotation[:, 2]
    return depth_m[np.ix_(rows, columns)], rays.astype(np.float32)
