"""The floor that is in sight of a place, from its ranges."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Array

MAX_RANGE_M = 6.0
_DISC_M = 1.5  # The radius that is assumed where there are no ranges.
_DEGREES = np.arange(360)
_DIRECTIONS = np.stack([np.cos(np.radians(_DEGREES)), np.sin(np.radians(_DEGREES))], axis=1)
_INSET = 0.9  # The fraction of a range at which the outline lies, to be clear of the obstacle.


class FreeFloor:
    """The floor between a place and the obstacles around it, or a disc if they are unknown.

    Args:
        position: The place's.
        ranges: An observation's. An unknown one is interpolated from those beside it.

    Attributes:
        centre: The place's x and y.
        ranges: The metres to its edge on each degree of yaw, at most `MAX_RANGE_M`.
    """

    def __init__(self, position: Position, ranges: Sequence[float] = ()) -> None:
        self.centre = np.array(position[:2], float)
        known = np.flatnonzero(np.array(ranges) > 0)
        self.ranges = np.full(len(_DEGREES), _DISC_M)
        if len(known):
            metres = np.minimum(np.array(ranges)[known], MAX_RANGE_M)
            self.ranges = np.interp(_DEGREES, known, metres, period=len(_DEGREES))

    def contains(self, points: Array) -> Array:
        """Whether each of `points`, shaped (..., 2), lies on it."""
        x, y = np.moveaxis(points - self.centre, -1, 0)
        degrees = np.round(np.degrees(np.arctan2(y, x))).astype(int) % len(_DEGREES)
        return np.asarray(np.hypot(x, y) <= self.ranges[degrees])

    def overlap(self, other: "FreeFloor") -> float:
        """The fraction of each one's outline that the other has in sight, as a mean of the two.

        It is about 0.8 within a furnished room, and about 0.45 across a doorway.
        """
        return (
            float(other.contains(self._outline).mean() + self.contains(other._outline).mean()) / 2
        )

    @property
    def _outline(self) -> Array:
        return np.asarray(self.centre + _DIRECTIONS * (_INSET * self.ranges)[:, None])
