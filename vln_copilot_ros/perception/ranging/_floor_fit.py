"""Finds the floor's plane in depth images, since no camera is mounted to the degree."""

import math
from collections import deque
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.sweeps import _subsample

if TYPE_CHECKING:
    from vln_copilot_ros.perception.images import Intrinsics

_MAX_SLOPE = math.tan(math.radians(6))  # A plane that is further off than these is not the floor.
_MAX_OFFSET_M = 0.12
_MIN_SLOPE = math.tan(math.radians(0.5))  # One that is nearer needs no correction.
_MIN_OFFSET_M = 0.015
_MAX_RANGE_M = 3.5
_INLIER_M = 0.02
_MIN_POINTS = 40
_MIN_SPREAD_M = 0.4  # Ahead. A shorter strip of floor does not show its slope.
_STRIDE = 4  # Of the subsampled image's rows and columns.
_FITS = 15  # Their median is used, so that a rug or a ramp does not become the floor.
_IMAGES_PER_FIT = 10  # Once there are enough fits.


class FloorFit:
    """Corrects one depth camera's pose, so that the floor which it sees lies at z = 0.

    Attributes:
        plane: The floor's slope ahead and to the left, and its height under the camera in metres,
            as the uncorrected pose places it.
    """

    def __init__(self) -> None:
        self.plane: Array = np.zeros(3)
        self._fits: deque[Array] = deque(maxlen=_FITS)
        self._images = 0

    def level(self, depth_m: Array, lens: "Intrinsics", world_from_camera: Array) -> Array:
        """Takes in a depth image, and returns its camera's corrected 4 x 4 pose."""
        heading = Rotation.from_euler("z", math.atan2(*world_from_camera[1::-1, 2])).as_matrix()
        self._images += 1
        if len(self._fits) < _FITS or not self._images % _IMAGES_PER_FIT:
            depth_m, rays = _subsample(depth_m, lens, heading.T @ world_from_camera[:3, :3])
            thinned = np.s_[::_STRIDE, ::_STRIDE]
            depth_m = np.nan_to_num(depth_m[thinned], posinf=0, neginf=0)
            points = rays[thinned] * depth_m[..., None] + (0, 0, world_from_camera[2, 3])
            if (fit := _fit_plane(points, depth_m > 0)) is not None:
                self._fits.append(fit)
                self.plane = np.median(self._fits, axis=0)
        ahead, left, offset_m = self.plane
        if math.hypot(ahead, left) < _MIN_SLOPE and abs(offset_m) < _MIN_OFFSET_M:
            return world_from_camera
        tilt = Rotation.from_rotvec(heading @ (-math.atan(left), math.atan(ahead), 0))
        pose = world_from_camera.copy()
        pose[:3, :3] = tilt.as_matrix() @ pose[:3, :3]
        pose[2, 3] -= offset_m
        return pose


def _fit_plane(points: Array, valid: Array) -> Array | None:
    """Fits z = a x + b y + c to the level parts of an image's points, (rows, columns, 3)."""
    step = np.diff(points, axis=0)
    is_level = np.abs(step[..., 2]) < 2 * _MAX_SLOPE * np.hypot(step[..., 0], step[..., 1])
    x, y, z = points[1:][valid[1:] & valid[:-1] & is_level].T
    range_m = np.hypot(x, y)
    is_near = (range_m < _MAX_RANGE_M) & (np.abs(z) < _MAX_OFFSET_M + _MAX_SLOPE * range_m)
    design, z = np.stack([x, y, np.ones_like(x)], axis=1)[is_near], z[is_near]
    inliers = np.ones(len(z), bool)
    for tolerance_m in (3 * _INLIER_M, _INLIER_M, _INLIER_M):
        if inliers.sum() < _MIN_POINTS:
            return None
        plane: Array = np.linalg.lstsq(design[inliers], z[inliers], rcond=None)[0]
        inliers = np.abs(design @ plane - z) < tolerance_m
    if inliers.mean() < 0.7 or np.ptp(design[inliers, 0]) < _MIN_SPREAD_M:
        return None
    return plane if math.hypot(*plane[:2]) < _MAX_SLOPE and abs(plane[2]) < _MAX_OFFSET_M else None
