"""Finds the doorways in sight of a place, from its ranges, and what is seen through them."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS, bearing_bins

_WIDTH_M = (0.55, 1.25)
_DEPTH_M = 0.4  # Some of what is seen through a doorway lies this far behind it.
_LEAP_M = 0.3  # From the range of a jamb to that of the next degree.
_MAX_RANGE_M = 4.5  # Further away, a degree is too coarse to tell a wall by.
_MAX_DEGREES = 150
# Distances from a doorway. Wall is seen in the first stretch on both sides, and in all on one.
_WALL_BINS_M = (0.12, 0.4, 0.65, 0.9)
_STRAIGHT_M = 0.15  # A wall keeps this near to its line.
_THICK_M = 0.22  # Or it lies this far before it, as the gap may be between the far corners.
_FLAT_M = 0.03  # The root mean square of a wall's points' distances from their own line.
_BESIDE_DEGREES = 6
_IN_SIGHT_M = 0.5  # A thing may lie this far behind what it stands on.
_CLEAR_M = 0.35  # A point this far behind a doorway is out of it.
_SILL_M = 0.2  # A point this far before a doorway counts as in it.
# A point within these distances behind a doorway and beside it is in the room that it opens on.
_BEHIND_M = 2.0
_ASIDE_M = 0.45
_YAWS = np.radians(np.arange(BEARINGS))


class _Doorway(NamedTuple):
    """Its right jamb, the direction to its left one, and the degrees of yaw that pass through it.

    Points are complex numbers, in metres from the place.
    """

    jamb: complex
    along: complex
    width_m: float
    bearings: list[int]

    def place(self, points: Array | complex) -> Array:
        """Moves points to a frame in which the gap runs along +x, and the place is towards +y."""
        return np.asarray((points - self.jamb) / self.along)


class Sight:
    """What is in sight of an observation's place, and what only through a doorway.

    Without ranges, everything is in sight and nothing is behind a doorway.
    """

    def __init__(self, seen: Observation) -> None:
        self._seen = seen
        self._doorways = _find_doorways(seen.ranges)

    def yaw_to(self, point: Position | Array) -> float:
        """Returns the direction of a point."""
        x, y, _ = self._seen.position
        return math.atan2(point[1] - y, point[0] - x)

    def shows(self, point: Position | Array) -> bool:
        """Returns whether no obstacle lies well before a point, on its bearing or beside it."""
        return self.free_beyond_m(point) > -_IN_SIGHT_M

    def free_beyond_m(self, point: Position | Array) -> float:
        """Returns how far the place sees past a point. It is negative if the point is hidden."""
        ranges = np.take(self._seen.ranges or [math.inf], _near(self.yaw_to(point)), mode="wrap")
        return float(ranges.max()) - self._distance_m(point)

    def is_behind_doorway(self, point: Position | Array) -> bool:
        """Returns whether a point is in a doorway, just behind one, or seen through one."""
        return bool(self._list_doorways_before(point))

    def is_in_doorway(self, point: Position | Array) -> bool:
        """Returns whether a robot at a point would stand in a doorway, and so in neither room."""
        offset = complex(*np.subtract(point[:2], self._seen.position[:2]))
        depths_m = [-float(door.place(offset).imag) for door in self._list_doorways_before(point)]
        return bool(depths_m) and max(depths_m) < _CLEAR_M

    def doorway_degrees(self, before: Position | Array | None = None) -> Array:
        """Returns how many degrees of each view look through a doorway, or one `before` a point."""
        doorways = self._doorways if before is None else self._list_doorways_before(before)
        yaws = _YAWS[list({bearing for doorway in doorways for bearing in doorway.bearings})]
        views = self._seen.views
        halves_rad = np.array([v.geometry.width_rad / 2 if v.geometry else 0 for v in views])
        offsets = np.subtract.outer([view.yaw for view in views], yaws)
        return np.asarray((np.cos(offsets) > np.cos(halves_rad)[:, None]).sum(axis=1))

    def are_seen_through_doorway(self, points: Array, depth_m: float) -> Array:
        """Returns which of `points` (n, 3) are seen through a doorway, and `depth_m` behind it."""
        offsets = points[:, :2] - self._seen.position[:2]
        beyond = np.zeros(len(points), bool)
        for doorway in self._doorways:
            is_deep = doorway.place(offsets @ (1, 1j)).imag < -depth_m
            beyond |= is_deep & np.isin(bearing_bins(offsets), doorway.bearings)
        return beyond

    def depths_behind(self, point: Array, points: Array) -> Array:
        """Returns how far each of `points` (n, 2) lies behind the doorway before a `point`.

        It is 0 for one that is before that doorway, or not seen through it.
        """
        offsets = points - self._seen.position[:2]
        for doorway in self._list_doorways_before(point)[:1]:
            depths_m = -doorway.place(offsets @ (1, 1j)).imag.clip(max=0)
            return np.asarray(depths_m * np.isin(bearing_bins(offsets), doorway.bearings))
        return np.zeros(len(points))

    def _list_doorways_before(self, point: Position | Array) -> list[_Doorway]:
        offset = complex(*np.subtract(point[:2], self._seen.position[:2]))
        bearing = round(math.degrees(self.yaw_to(point))) % BEARINGS
        found = []
        for doorway in self._doorways:
            at = complex(doorway.place(offset))
            is_close = at.imag > -_BEHIND_M and -_ASIDE_M < at.real < doorway.width_m + _ASIDE_M
            if at.imag < _SILL_M and (
                is_close or (bearing in doorway.bearings and self.shows(point))
            ):
                found.append(doorway)
        return found

    def _distance_m(self, point: Position | Array) -> float:
        return math.dist(self._seen.position[:2], point[:2])


def _near(yaw: float) -> Array:
    return round(math.degrees(yaw)) + np.arange(-_BESIDE_DEGREES, _BESIDE_DEGREES + 1)


@lru_cache(256)
def _find_doorways(ranges: tuple[float, ...]) -> list[_Doorway]:
    """Returns the gaps as wide as a door, in line with a wall. One doorway may be in it twice."""
    known = np.flatnonzero(ranges)
    if not len(known):
        return []
    metres = np.interp(np.arange(BEARINGS), known, np.take(ranges, known), period=BEARINGS)
    points = metres * np.exp(1j * _YAWS)
    found = []
    for first, last in _list_gaps(metres, points):
        between = np.arange(first + 1, last) % BEARINGS
        right = complex(points[first % BEARINGS])
        across = complex(points[last % BEARINGS]) - right
        gap = _Doorway(right, across / abs(across), abs(across), between.tolist())
        placed = gap.place(points)
        behind_m = -placed[between].imag
        is_open = behind_m.min() > -_STRAIGHT_M and behind_m.max() > _DEPTH_M
        if is_open and _has_walls(placed, gap.width_m):
            found.append(gap)
    return found


def _list_gaps(metres: Array, points: Array) -> list[tuple[int, int]]:
    """Returns pairs of bearings a door's width apart, with a leap in range at one or both."""
    steps = np.roll(metres, -1) - metres
    is_near = metres < _MAX_RANGE_M
    spans = np.arange(3, _MAX_DEGREES)
    gaps = set()
    for sign, leaps in ((1, steps > _LEAP_M), (-1, np.roll(steps, 1) < -_LEAP_M)):
        for jamb in np.flatnonzero(leaps & is_near).tolist():
            widths_m = np.abs(points[(jamb + sign * spans) % BEARINGS] - points[jamb])
            fits = np.flatnonzero((widths_m > _WIDTH_M[0]) & (widths_m < _WIDTH_M[1]))
            for index in fits[np.argsort(widths_m[fits])[:4]].tolist():
                other = jamb + sign * int(spans[index])
                gaps.add((min(jamb, other), max(jamb, other)))
    return sorted(gaps)


def _has_walls(points: Array, width_m: float) -> bool:
    """`points` are as `_Doorway.place` gives them."""
    near = points[(points.imag > -_STRAIGHT_M) & (points.imag < _THICK_M)]
    sides = [(beside, near.imag) for beside in (-near.real, near.real - width_m)]
    stretches = [np.histogram(x, _WALL_BINS_M)[0] > 0 for x, _ in sides]
    long = (side for side, seen in zip(sides, stretches, strict=True) if seen.all())
    return all(seen[0] for seen in stretches) and any(_is_flat(*side) for side in long)


def _is_flat(x: Array, y: Array) -> bool:
    """Returns whether the points beside a gap lie on a line, as those of furniture seldom do."""
    is_beside = (x > _WALL_BINS_M[0]) & (x < _WALL_BINS_M[-1])
    x, y = x[is_beside], y[is_beside]
    return bool(np.std(y - np.polyval(np.polyfit(x, y, 1), x)) < _FLAT_M)
