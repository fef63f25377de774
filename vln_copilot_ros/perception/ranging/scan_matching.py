"""Measures whether the obstacles around the robot are those that the map holds for a place."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.spatial import KDTree

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS, bearing_bins, nearest_by_bearing

_MATCH_RADIUS_M = 0.25  # Points nearer to each other than this are the same obstacle.
_RESOLUTION_M = 0.1  # Obstacle points are thinned to a grid of this size.
_MAX_RANGE_M = 5.0  # Farther points are ignored.


@dataclass(frozen=True, eq=False)
class RangeProfile:
    """The distance to the nearest obstacle on each degree of bearing around a point.

    Attributes:
        centre: The point, (x, y) in metres.
        ranges: Metres, (360,), counter-clockwise from the x axis. 0 stands for unknown.
    """

    centre: Array
    ranges: Array

    @classmethod
    def of(cls, centre: Array, hits: Array) -> "RangeProfile":
        """Builds the profile of obstacle points `hits` (n, 2), rounded to centimetres."""
        return cls(centre, nearest_by_bearing(hits - centre).round(2))

    @property
    def points(self) -> Array:
        """The obstacles' positions, (n, 2), in the frame of `centre`."""
        angles = np.radians(np.arange(BEARINGS))
        offsets = np.stack([np.cos(angles), np.sin(angles)], axis=1) * self.ranges[:, None]
        return np.asarray(self.centre + offsets[self.ranges > 0])


@dataclass(frozen=True)
class ScanMatch:
    """How well two range profiles agree.

    Attributes:
        shared_m: The length of obstacle boundary that both have.
        disputed_m: The length that one has where the other saw free floor.
    """

    shared_m: float = 0.0
    disputed_m: float = 0.0

    def __add__(self, other: "ScanMatch") -> "ScanMatch":
        return ScanMatch(self.shared_m + other.shared_m, self.disputed_m + other.disputed_m)

    @property
    def agreement(self) -> float:
        """The shared fraction of the compared length, from 0 to 1. It is 0 if none was compared."""
        return self.shared_m / max(self.shared_m + self.disputed_m, _RESOLUTION_M)


def match_scans(a: RangeProfile, b: RangeProfile) -> ScanMatch:
    """Compares two profiles that are in the same frame. It does not search for an alignment."""
    return _match_one_way(a, b) + _match_one_way(b, a)


def _match_one_way(profile: RangeProfile, other: RangeProfile) -> ScanMatch:
    """Counts lengths of boundary, not bearings, so that a person beside the robot weighs little."""
    points = np.unique(np.rint(profile.points / _RESOLUTION_M), axis=0) * _RESOLUTION_M
    points = points[np.linalg.norm(points - profile.centre, axis=1) < _MAX_RANGE_M]
    if not len(points) or not other.ranges.any():
        return ScanMatch()
    shared = KDTree(other.points).query(points)[0] < _MATCH_RADIUS_M
    open_m = minimum_filter1d(other.ranges, 7, mode="wrap")
    offsets = points - other.centre
    limit_m = np.minimum(open_m[bearing_bins(offsets)] - _MATCH_RADIUS_M, _MAX_RANGE_M)
    disputed = ~shared & (np.hypot(*offsets.T) < limit_m)
    return ScanMatch(shared.sum() * _RESOLUTION_M / 2, disputed.sum() * _RESOLUTION_M)
