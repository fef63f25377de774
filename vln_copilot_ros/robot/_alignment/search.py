"""Proposes poses for a scan, by correlating it with a grid of the stored ones at every angle."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy import fft

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.robot._alignment.outline import MAX_RANGE_M, Outline
from vln_copilot_ros.robot.transforms import Pose

_CELL_M = 0.2
_STEP_RAD = math.radians(3)
_BLUR_M = 0.2  # Covers half a step of angle at the range of most walls.
_MARGIN_M = MAX_RANGE_M / 2  # Around the grid, since the FFT wraps its edges together.
_APART_M = 0.7  # Poses that are nearer than this and _APART_RAD are one.
_APART_RAD = math.radians(15)
_NEARBY_M = 1.6  # The drift that a loop may gather before it is closed.
_NEARBY_RAD = math.radians(21)


def is_same_pose(a: Pose, b: Pose) -> bool:
    """Returns whether two poses are so near that they are one answer, and no rivals."""
    return math.dist(a.xy, b.xy) < _APART_M and abs(wrap(a.yaw - b.yaw)) < _APART_RAD


def search_everywhere(scan: Outline, stored: Sequence[Outline], count: int) -> list[Pose]:
    """Returns up to `count` distinct poses at which the scan fits roughly, the best first."""
    grid = _Grid(stored)
    near_floor = cv2.dilate(grid.free, np.ones((9, 9), np.uint8)) > 0
    return grid.find_peaks(scan, np.arange(-math.pi, math.pi, _STEP_RAD), near_floor, count)


def search_nearby(scan: Outline, stored: Outline, guess: Pose) -> Pose:
    """Returns the pose within 1.6 m and 21 degrees of a guess at which the scan fits best."""
    grid = _Grid([stored])
    cells = np.moveaxis(np.indices(grid.free.shape), 0, -1)
    window = (np.abs(cells - grid.cell(guess.xy)) <= _NEARBY_M / _CELL_M).all(axis=-1)
    yaws = guess.yaw + np.arange(-_NEARBY_RAD, _NEARBY_RAD + _STEP_RAD / 2, _STEP_RAD)
    return next(iter(grid.find_peaks(scan, yaws, np.asarray(window), 1)), guess)


class _Grid:
    """Rewards a point of a scan near a stored surface, and penalises one on stored free floor."""

    def __init__(self, stored: Sequence[Outline]) -> None:
        points = np.vstack([each.centre + each.points for each in stored])
        self._origin = points.min(axis=0) - _MARGIN_M
        size = self.cell(points.max(axis=0) + _MARGIN_M)
        self.free = np.zeros([fft.next_fast_len(int(n), real=True) for n in size], np.uint8)
        angles = np.radians(np.arange(len(stored[0].open_m)))
        directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        for each in stored:
            corners = self.cell(each.centre + directions * each.open_m.clip(0)[:, None])
            cv2.fillPoly(self.free, [corners[:, ::-1].astype(np.int32)], (1,))
        empty = np.ones_like(self.free)
        empty[tuple(self.cell(points).T)] = 0
        distance_m = cv2.distanceTransform(empty, cv2.DIST_L2, 3) * _CELL_M
        near = np.exp(-((distance_m / _BLUR_M) ** 2) / 2)
        self._spectrum = fft.rfft2((near - self.free * (1 - near)).astype(np.float32))

    def cell(self, points: Array) -> Array:
        return np.asarray(np.rint((points - self._origin) / _CELL_M).astype(int))

    def find_peaks(self, scan: Outline, yaws: Array, allowed: Array, count: int) -> list[Pose]:
        """Returns the best distinct poses, of those with these yaws and in `allowed` cells."""
        peaks = []
        for yaw in yaws.tolist():
            scores = self._correlate(scan, yaw) * allowed
            is_peak = (scores == cv2.dilate(scores, np.ones((5, 5), np.uint8))) & (scores > 0)
            cells = np.argwhere(is_peak)
            for cell in cells[np.argsort(-scores[is_peak])[:count]]:
                peaks.append((scores[tuple(cell)], *(self._origin + cell * _CELL_M).tolist(), yaw))
        poses: list[Pose] = []
        for _, x, y, yaw in sorted(peaks, reverse=True):
            if not any(is_same_pose(Pose(x, y, yaw), pose) for pose in poses):
                poses.append(Pose(x, y, yaw))
            if len(poses) == count:
                break
        return poses

    def _correlate(self, scan: Outline, yaw: float) -> Array:
        """Returns the sum of the rewards of the scan's points, with its centre in each cell."""
        shape = self.free.shape
        kernel = np.zeros(shape, np.float32)
        cells = np.rint(-Pose(0, 0, yaw).apply(scan.points) / _CELL_M).astype(int) % shape
        np.add.at(kernel, tuple(cells.T), 1)
        return np.asarray(fft.irfft2(fft.rfft2(kernel) * self._spectrum, shape))
