"""Whether the walls and furniture around the robot are those that the map remembers."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS, bearing_bins, nearest_by_bearing

_SAME_M = 0.25
_PIECE_M = 0.1
_FARTHEST_M = 5.0


@dataclass(frozen=True, eq=False)
class RangeProfile:
    """The distance to the nearest obstacle on each degree about `centre`; 0 where unknown."""

    centre: Array
    ranges: Array

    @classmethod
    def of(cls, centre: Array, hits: Array) -> "RangeProfile":
        return cls(centre, nearest_by_bearing(hits - centre).round(2))

    @property
    def points(self) -> Array:
        angles = np.radians(np.arange(BEARINGS))
        offsets = np.stack([np.cos(angles), np.sin(angles)], axis=1) * self.ranges[:, None]
        return np.asarray(self.centre + offsets[self.ranges > 0])


@dataclass(frozen=True)
class ScanMatch:
    """Metres of outline that both have, and that one has where the other saw open floor."""

    shared_m: float = 0.0
    disputed_m: float = 0.0

    def __add__(self, other: "ScanMatch") -> "ScanMatch":
        return ScanMatch(self.shared_m + other.shared_m, self.disputed_m + other.disputed_m)

    @property
    def agreement(self) -> float:
        return self.shared_m / max(self.shared_m + self.disputed_m, _PIECE_M)


def match_scans(a: RangeProfile, b: RangeProfile) -> ScanMatch:
    return _against(a, b) + _against(b, a)


def _against(outline: RangeProfile, other: RangeProfile) -> ScanMatch:
    """Counted in pieces of equal length, so that a person beside the robot weighs little."""
    points = np.unique(np.rint(outline.points / _PIECE_M), axis=0) * _PIECE_M
    points = points[np.linalg.norm(points - outline.centre, axis=1) < _FARTHEST_M]
    if not len(points) or not other.ranges.any():
        return ScanMatch()
    shared = KDTree(other.points).query(points)[0] < _SAME_M
    open_m = np.minimum.reduce([np.roll(other.ranges, way) for way in range(-3, 4)])
    offsets = points - other.centre
    limit_m = np.minimum(open_m[bearing_bins(offsets)] - _SAME_M, _FARTHEST_M)
    disputed = ~shared & (np.hypot(*offsets.T) < limit_m)
    return ScanMatch(shared.sum() * _PIECE_M / 2, disputed.sum() * _PIECE_M)
