"""A scan as the outline of the obstacles around its centre, and how it fits another.

Throughout this package, a scan's *pose* is where its centre lies on the stored map, with the angle
by which it must be turned to fit there. In a right frame that angle is 0.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.spatial import cKDTree

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile
from vln_copilot_ros.perception.ranging.sweeps import bearing_bins
from vln_copilot_ros.robot.transforms import Pose

MAX_RANGE_M = 8.0  # Farther points are ignored.
POINT_M = 0.1  # Points are thinned to this spacing, so that a person close by weighs little.
_GATES_M = (0.6, 0.4, 0.25, 0.15, 0.1)  # How far ICP looks for a partner, in each iteration.
_DAMPING_M = 0.1  # ICP holds on to its guess as this much wall would, so it cannot slide far.
_SAME_M = 0.1  # A point lies on a surface within this distance, and within _SAME_PER_M more
_SAME_PER_M = 0.01  # for each metre of its range.
_ALONG_M = 0.3  # A surface extends this far from each of its points.
_CLEAR_M = 0.2  # Floor counts as seen free up to this far from the obstacle behind it.
_EXACT_M = 0.025  # The standard deviation of a point about its surface, at the right pose.


class Outline:
    """The surfaces that one scan shows.

    Attributes:
        centre: From where it was taken, (x, y) on the map.
        points: Offsets from the centre, (n, 2).
        normals: The surface's direction at each, (n, 2), pointing to the side that was seen.
        open_m: How far the floor is surely free on each degree of bearing, (360,).
    """

    def __init__(self, profile: RangeProfile) -> None:
        self.centre = profile.centre
        offsets = profile.points - profile.centre
        offsets = offsets[np.hypot(*offsets.T) < MAX_RANGE_M]
        cells = np.rint(offsets / POINT_M) @ (1, 1000)
        self.points = offsets[np.unique(cells, return_index=True)[1]]
        self._tree = cKDTree(self.points)
        self.normals = self._find_normals()
        known = np.where(profile.ranges > 0, profile.ranges, np.inf)
        nearest = minimum_filter1d(known, 5, mode="wrap")
        self.open_m = np.where(np.isinf(nearest), 0, nearest.clip(max=MAX_RANGE_M) - _CLEAR_M)

    @property
    def pose(self) -> Pose:
        """The pose that the scan claims."""
        return Pose(float(self.centre[0]), float(self.centre[1]), 0.0)

    @property
    def length_m(self) -> float:
        return len(self.points) * POINT_M

    def pair(
        self, other: "Outline", at: Pose, within_m: float = _ALONG_M
    ) -> tuple[Array, Array, Array, Array]:
        """Pairs each point of `other`, whose pose relative to this centre is `at`, with one here.

        Returns:
            The points as offsets from this centre, and for each the partner's normal, the distance
            to its surface, and whether it counts. It does not if it is beyond `within_m`, or if the
            two face opposite ways, as the two sides of a wall do.
        """
        points = at.apply(other.points)
        apart_m, partners = self._tree.query(points, distance_upper_bound=within_m)
        normals = self.normals.take(partners, axis=0, mode="clip")
        facing = _dot(Pose(0, 0, at.yaw).apply(other.normals), normals)
        across_m = _dot(points - self.points.take(partners, axis=0, mode="clip"), normals)
        return points, normals, across_m, (facing > -0.3) & (apart_m < within_m)

    def classify(self, other: "Outline", at: Pose) -> tuple[Array, Array]:
        """Returns the `Fit.closeness` of the points of `other`, and marks those on free floor."""
        points, _, across_m, is_paired = self.pair(other, at)
        range_m = np.hypot(*points.T)
        shared = (np.abs(across_m) < _SAME_M + _SAME_PER_M * range_m) & is_paired
        closeness = shared * np.exp(-((across_m / _EXACT_M) ** 2) / 2)
        return closeness, ~shared & (range_m < self.open_m[bearing_bins(points)])

    def _find_normals(self) -> Array:
        if len(self.points) < 2:
            return np.zeros_like(self.points)
        apart_m, nearest = self._tree.query(self.points, min(5, len(self.points)))
        steps = (self.points[nearest] - self.points[:, None]) @ (1, 1j)
        # A wall that is seen far off at a slant has few points, so the nearest always counts.
        steps *= apart_m <= np.maximum(4 * POINT_M, apart_m[:, 1:2])
        along = np.angle((steps**2).sum(axis=1)) / 2  # Squared, so that opposite steps add up.
        normals = np.stack([-np.sin(along), np.cos(along)], axis=1)
        return np.asarray(normals * -np.sign((normals * self.points).sum(axis=1, keepdims=True)))


@dataclass(frozen=True)
class Evidence:
    """How much of a scan agrees with stored ones.

    Attributes:
        shared_m: The length of outline that both have.
        exact_m: The same, with each point weighed by how exactly it fits. Rooms that look alike
            seldom have the same size to a few centimetres.
        new_m: The length that stands on floor which was seen free.
        gone_m: The stored length that the scan sees through.
    """

    shared_m: float = 0.0
    exact_m: float = 0.0
    new_m: float = 0.0
    gone_m: float = 0.0

    @classmethod
    def count(cls, closeness: Array, new: Array, gone: int) -> "Evidence":
        """Makes it from the marks on a scan's points, as a `Fit` has them."""
        counts = np.count_nonzero(closeness), closeness.sum(), np.count_nonzero(new), gone
        return cls(*(float(count) * POINT_M for count in counts))

    @property
    def disputed_m(self) -> float:
        return self.new_m + self.gone_m

    @property
    def compared_m(self) -> float:
        return self.shared_m + self.disputed_m

    @property
    def balance_m(self) -> float:
        return self.shared_m - self.disputed_m

    @property
    def agreement(self) -> float:
        """The shared fraction of the compared length. It is 0 if none was compared."""
        return self.shared_m / max(self.compared_m, POINT_M)

    @property
    def score(self) -> float:
        """In metres. Of two poses of one scan, the likelier has the higher.

        What is new counts less than what is gone, since it may be a person or a shut door.
        """
        return self.exact_m - self.new_m / 2 - self.gone_m

    def reaches(self, shared_m: float, agreement: float) -> bool:
        """Returns whether at least this much is shared, and at least this fraction agrees."""
        return self.shared_m >= shared_m and self.agreement >= agreement


class Fit:
    """How `scan`, at `pose`, agrees with one `stored` outline.

    Attributes:
        closeness: Of each of the scan's points to a stored surface, from 1 on it to 0 if off it.
        new: Marks the points that stand on floor which the stored scan saw free.
        gone: The stored points that the scan sees through, as offsets in the scan's own axes.
    """

    def __init__(self, scan: Outline, stored: Outline, pose: Pose) -> None:
        self.scan = scan
        self.stored = stored
        self.pose = pose
        self._relative = stored.pose.inverse().compose(pose)
        self.closeness, self.new = stored.classify(scan, self._relative)
        back = self._relative.inverse()
        self.gone = back.apply(stored.points[scan.classify(stored, back)[1]])
        self.evidence = Evidence.count(self.closeness, self.new, len(self.gone))

    @property
    def information(self) -> Array:
        """How firmly the shared surfaces hold x, y and yaw, (3, 3), in metres of wall."""
        points, normals, _, _ = self.stored.pair(self.scan, self._relative)
        rows = _differentiate(points - self._relative.xy, normals)[self.closeness > 0]
        return np.asarray(rows.T @ rows * POINT_M)


def refine(scan: Outline, stored: Outline, guess: Pose) -> Fit:
    """Fits a scan to a stored one by point-to-line ICP, from a guess within about 0.5 m."""
    start = np.array(stored.pose.inverse().compose(guess))
    estimate = start.copy()
    damping = np.eye(3) * _DAMPING_M / POINT_M
    for gate_m in _GATES_M:
        points, normals, across_m, is_paired = stored.pair(
            scan, Pose(*estimate.tolist()), max(gate_m, _ALONG_M)
        )
        weights = is_paired / (1 + (2 * across_m / gate_m) ** 2) ** 2
        rows = _differentiate(points - estimate[:2], normals)
        gradient = rows.T @ (weights * across_m) + damping @ (estimate - start) / 4
        estimate -= np.linalg.solve((rows.T * weights) @ rows + damping, gradient)
    return Fit(scan, stored, stored.pose.compose(Pose(*estimate.tolist())))


def hold_m(information: Array) -> float:
    """Returns the metres of wall that face the direction in which a fit could slide most easily.

    It is near 0 in a bare corridor.
    """
    turning = information[:2, 2:] @ information[2:, :2] / max(information[2, 2], math.ulp(1))
    return float(np.linalg.eigvalsh(information[:2, :2] - turning)[0])


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(a[:, 0] * b[:, 0] + a[:, 1] * b[:, 1])


def _differentiate(arms: Array, normals: Array) -> Array:
    """Returns how each point's distance to its surface changes with x, y and yaw, (n, 3)."""
    return np.column_stack([normals, arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]])
