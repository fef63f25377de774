"""Reduces a laser scan or a depth image to a sweep: obstacles and free floor in the plane."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from vln_copilot_ros.core.records import Array

if TYPE_CHECKING:  # It needs OpenCV, and the agent reads ranges without that.
    from vln_copilot_ros.perception.images import Intrinsics

BEARINGS = 360  # One for each degree, counter-clockwise from the world's x axis.
# A larger depth image is subsampled to about this size.
_DEPTH_COLUMNS = 160
_DEPTH_ROWS = 120
# A point is floor if its height is within this tolerance, which grows with its range.
_FLOOR_NOISE_M = 0.04
_FLOOR_NOISE_PER_M = 0.015
# A column of a depth image shows no free floor if it lacks this fraction of the near floor.
_MAX_MISSING_FRACTION = 0.3
_NEAR_FLOOR_M = 3.0
_BLIND_FRACTION = 0.7  # A column is blind if it lacks this much of its lowest quarter.
_UPRIGHT_M = (0.1, 0.8)  # The heights that an upright face spans,
_FACE_M = 0.2  # within this depth.
_MIN_DEPTH_M = 0.65  # A healthy camera may measure nothing that is nearer.


@dataclass(frozen=True, eq=False)
class LaserScan:
    """One reading of a planar laser, as in sensor_msgs/LaserScan.

    Attributes:
        stamp: When it was taken, in seconds.
        frame: The name of the laser's frame.
        angles: Each beam's direction in that frame, in radians.
        ranges: Each beam's range, in metres.
        range_min: The shortest valid range, in metres.
        range_max: The longest.
    """

    stamp: float
    frame: str
    angles: Array
    ranges: Array
    range_min: float
    range_max: float


@dataclass(frozen=True, eq=False)
class Sweep:
    """What one range reading shows of the floor, in metres in the world frame.

    Attributes:
        origin: The sensor's position, (x, y).
        hits: Obstacle points, (n, 2).
        free_m: How far the floor is free on each bearing from `origin`, (360,), or 0 if unknown.
        blind_m: Nearer than this, the sensor may miss an obstacle that it saw before.
        blind: Whether the sensor looks along each bearing, (360,), and gets no reading there.
        upright: Whether each hit is on a face that rises from the floor to above any sensor, as a
            person does. It has gone once any sensor sees past it. None stands for no such hit.
    """

    origin: Array
    hits: Array
    free_m: Array
    blind_m: float
    blind: Array = field(default_factory=lambda: np.zeros(BEARINGS, bool))
    upright: Array | None = None


def laser_sweep(scan: LaserScan, world_from_laser: Array) -> Sweep:
    """Makes a sweep from a laser scan and the laser's 4 x 4 pose in the world.

    A beam with no return shows no free floor, since RPLidars report glass and black cloth as
    infinitely far.
    """
    ranges = np.where(np.isneginf(scan.ranges), scan.range_min, scan.ranges)  # REP 117: too near.
    valid = np.isfinite(ranges) & (ranges > 0)
    valid &= (ranges >= scan.range_min) & (ranges <= scan.range_max)
    beams = np.stack([np.cos(scan.angles[valid]), np.sin(scan.angles[valid])], axis=1)
    offsets = (beams * ranges[valid, None]) @ world_from_laser[:2, :2].T
    origin = world_from_laser[:2, 3]
    free_m = _fill_gaps(nearest_by_bearing(offsets))
    blind = free_m <= scan.range_min + 1e-3
    return Sweep(origin, origin + offsets, free_m, blind_m=scan.range_min, blind=blind)


def depth_sweep(
    depth_m: Array,
    lens: "Intrinsics",
    world_from_camera: Array,
    height_m: float,
    body: tuple[Array, float] | None = None,
) -> Sweep:
    """Makes a sweep from a depth image, with the nearest obstacle in each of its columns.

    A column that lacks much of the near floor shows no free floor, since something in it may be too
    close to measure.

    Args:
        depth_m: Depth along the optical axis, (height, width). A missing value is 0 or not finite.
        lens: The camera's intrinsics.
        world_from_camera: The 4 x 4 pose of the optical frame, in a world whose floor is z = 0.
        height_m: The robot's height. Points above it are no obstacles.
        body: The robot's x and y, and the radius within which a point is part of it, as its arm is.
    """
    depth_m, rays = _subsample(depth_m, lens, world_from_camera[:3, :3])
    origin = world_from_camera[:2, 3]
    camera_height_m = world_from_camera[2, 3]
    valid = np.isfinite(depth_m) & (depth_m > 0)
    depth_m = np.where(valid, depth_m, 0)
    across = np.hypot(rays[..., 0], rays[..., 1])
    ranges = across * depth_m
    heights = camera_height_m + rays[..., 2] * depth_m
    noise = _FLOOR_NOISE_M + _FLOOR_NOISE_PER_M * ranges
    obstacle = valid & (heights > noise) & (heights < height_m)
    if body and (near := obstacle & (ranges < body[1] + math.dist(origin, body[0]))).any():
        offsets = origin - body[0] + rays[near, :2] * depth_m[near, None]
        obstacle[near] = np.hypot(*offsets.T) > body[1]
    floor = valid & (np.abs(heights) <= noise)

    columns = np.arange(depth_m.shape[1])
    hit = obstacle.any(axis=0)
    nearest = np.where(obstacle, ranges, np.inf).argmin(axis=0)
    rows = np.where(hit, nearest, np.where(floor, ranges, 0).argmax(axis=0))
    offsets = rays[rows, columns, :2] * depth_m[rows, columns, None]

    floor_m = camera_height_m * across / np.maximum(-rays[..., 2], 1e-6)
    near = floor_m < _NEAR_FLOOR_M
    trusted = (near & ~valid).sum(axis=0) < _MAX_MISSING_FRACTION * near.sum(axis=0)
    free_m = nearest_by_bearing(offsets[trusted & (hit | floor.any(axis=0))])
    free_m[bearing_bins(rays[len(rays) // 2, ~trusted, :2])] = 0
    blind_m = float(floor_m[-1].max()) + 0.1  # Just past where the bottom row meets the floor.
    blind = _find_blind_bearings(valid, rays, floor_m / across)
    upright = _is_upright(ranges, ranges[rows, columns], rays[..., 2] / across, camera_height_m)
    return Sweep(origin, origin + offsets[hit], free_m, blind_m, blind, upright[hit])


def shortfall_m(
    depth_m: Array, lens: "Intrinsics", world_from_camera: Array, point: Array
) -> float:
    """Returns how far short of `point` (x, y) the farthest thing seen on its bearing is.

    It is negative if the camera sees past the point. The other arguments are `depth_sweep`'s.
    """
    depth_m, rays = _subsample(depth_m, lens, world_from_camera[:3, :3])
    offset = complex(*(point - world_from_camera[:2, 3]))
    level = rays[..., 0] + 1j * rays[..., 1]
    towards = np.isfinite(depth_m) & (np.abs(np.angle(level * offset.conjugate())) < 0.04)
    return abs(offset) - float((np.abs(level[towards]) * depth_m[towards]).max(initial=0))


def bearing_bins(offsets: Array) -> Array:
    """Returns the bearing of each offset (..., 2), in whole degrees from 0 to 359."""
    turns = np.arctan2(offsets[..., 1], offsets[..., 0]) / math.tau
    return np.asarray(np.rint(turns * BEARINGS).astype(int) % BEARINGS)


def nearest_by_bearing(offsets: Array) -> Array:
    """Returns the distance to the nearest of `offsets` (n, 2) on each bearing, or 0 if none."""
    nearest = np.full(BEARINGS, np.inf)
    np.minimum.at(nearest, bearing_bins(offsets), np.hypot(*offsets.T))
    return np.where(np.isfinite(nearest), nearest, 0)


def _is_upright(ranges: Array, hit_m: Array, slopes: Array, camera_height_m: float) -> Array:
    """Returns whether each column shows one unbroken face at the range of its hit."""
    heights = camera_height_m + slopes * hit_m
    band = (heights > _UPRIGHT_M[0]) & (heights < _UPRIGHT_M[1])
    on_face = band & (np.abs(ranges - hit_m) < _FACE_M)
    is_in_view = heights[0] > camera_height_m + _FACE_M
    return np.asarray(is_in_view & (on_face.sum(axis=0) > 0.9 * band.sum(axis=0)))


def _find_blind_bearings(valid: Array, rays: Array, floor_depth_m: Array) -> Array:
    """Returns the bearings on which a depth image lacks the nearest floor that it could measure."""
    blind = np.zeros(BEARINGS, bool)
    depths_m = floor_depth_m[:, valid.shape[1] // 2]
    rows = np.flatnonzero(depths_m > _MIN_DEPTH_M)[-max(len(valid) // 4, 1) :]
    if len(rows) and depths_m[rows[-1]] < _NEAR_FLOOR_M:
        is_blind = 1 - valid[rows].mean(axis=0) > _BLIND_FRACTION
        blind[bearing_bins(rays[rows[0], is_blind, :2])] = True
    return blind


def _fill_gaps(ranges: Array, gap: int = 3) -> Array:
    """Gives an empty bearing the lesser range of its two neighbours, if both are within `gap`."""
    empty = np.flatnonzero(ranges == 0)
    sides = ranges.take(
        empty[:, None, None] + np.outer((1, -1), np.arange(1, gap + 1)), mode="wrap"
    )
    nearest = np.take_along_axis(sides, (sides > 0).argmax(axis=2)[..., None], axis=2)
    filled = ranges.copy()
    filled[empty] = nearest.min(axis=(1, 2))
    return filled


def _subsample(depth_m: Array, intrinsics: "Intrinsics", rotation: Array) -> tuple[Array, Array]:
    """Returns a coarser depth image, and each pixel's ray in the world for a depth of 1."""
    height, width = depth_m.shape
    rows = np.arange(0, height, max(height // _DEPTH_ROWS, 1))
    columns = np.arange(0, width, max(width // _DEPTH_COLUMNS, 1))
    right = ((columns + 0.5) / width - intrinsics.cx) / intrinsics.fx
    down = ((rows + 0.5) / height - intrinsics.cy) / intrinsics.fy
    rays = right[:, None] * rotation[:, 0] + down[:, None, None] * rotation[:, 1] + rotation[:, 2]
    return depth_m[np.ix_(rows, columns)], rays.astype(np.float32)
