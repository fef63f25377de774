"""Tells a range sensor that has failed, but goes on publishing, from one that has nothing to see.

A dark sofa, a window or a far wall gives no reading either, and a robot at rest may get the same
reading again and again. The difference shows when the robot moves: a fault moves with it.
"""

import math

import numpy as np

from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS, Sweep
from vln_copilot_ros.robot.transforms import Pose

AHEAD_DEG = 15  # The sector ahead spans this much on each side of the heading.
_FAILED_FRACTION = 0.45  # Of that sector.
_SUDDEN_DEG = 8  # A loss of this much from one sweep to the next is not the robot's own doing.
_SAME_SPOT_M = 0.05
_NEARBY_M = 0.3
_FAR_M = 1.0  # A turn may bring a nearer thing within a sensor's minimum range.
_LOST_DEG = 25  # A sector is dead once it has hidden this much that the rest of the sensor saw,
_ALL_ROUND_RAD = math.radians(300)  # or has stayed blind through this much of a turn.
# A reading is frozen if it is repeated from this many poses, over this drive or this turn.
_FROZEN_REPEATS = 2
_FROZEN_M = 0.08
_FROZEN_RAD = 0.3


class RangeFaultError(WorldError):
    """A range sensor goes on publishing, but is blind or frozen."""


class RangeWatch:
    """Judges one range sensor by its sweeps, which `add` takes in order.

    Attributes:
        is_blind_ahead: Whether much of the sector ahead has no reading in the latest sweep.
        is_suspect: Whether that came suddenly, and not by turning to something seen dark before.
    """

    def __init__(self) -> None:
        self._repeats = _Repeats()
        self.restart()

    def restart(self) -> None:
        """Forgets what blind sectors have shown, so that the robot may turn and test them anew."""
        self.is_blind_ahead = False
        self.is_suspect = False
        self._previous: tuple[Sweep, Pose] | None = None
        self._spell: _BlindSpell | None = None

    @property
    def fault(self) -> str:
        """What is wrong, to follow the sensor's name in a sentence. Empty if nothing is."""
        if self._repeats.is_frozen:
            return "is frozen: it repeats one reading while the robot moves"
        if self._spell and self._spell.is_dead:
            return "measures nothing ahead, whichever way the robot turns"
        return ""

    def add(self, sweep: Sweep, pose: Pose, raw_ahead: Array) -> None:
        """Takes in a new sweep, and the robot's pose at its time.

        `raw_ahead` is the reading's own numbers for the sector ahead, with a row for each beam or
        column, and 0 where there is no range.
        """
        self._repeats.add(raw_ahead, pose)
        ahead = sector_ahead(pose)
        blind = sweep.blind & ahead
        self.is_blind_ahead = bool(blind.sum() >= _FAILED_FRACTION * ahead.sum())
        if not self.is_blind_ahead:
            self.is_suspect = False
            self._spell = None
        else:
            self.is_suspect |= self._is_sudden(blind, pose)
            if not self._spell or math.dist(self._spell.spot, pose.xy) > _SAME_SPOT_M:
                self._spell = _BlindSpell(pose)
            self._spell.add(blind, (sweep.free_m > _FAR_M) & ~ahead, pose.yaw)
        self._previous = sweep, pose

    def _is_sudden(self, blind: Array, pose: Pose) -> bool:
        if not self._previous or math.dist(self._previous[1].xy, pose.xy) > _NEARBY_M:
            return True
        return bool((blind & ~self._previous[0].blind).sum() >= _SUDDEN_DEG)


class _BlindSpell:
    """What the robot has seen from one spot, for as long as it has been blind ahead."""

    def __init__(self, pose: Pose) -> None:
        self.spot = pose.xy
        self._yaw = pose.yaw
        self._turned_rad = 0.0
        self._seen = np.zeros(BEARINGS, bool)
        self._lost = np.zeros(BEARINGS, bool)

    @property
    def is_dead(self) -> bool:
        return bool(self._lost.sum() >= _LOST_DEG or abs(self._turned_rad) >= _ALL_ROUND_RAD)

    def add(self, blind_ahead: Array, seen_aside: Array, yaw: float) -> None:
        self._turned_rad += wrap(yaw - self._yaw)
        self._yaw = yaw
        self._lost |= blind_ahead & self._seen
        self._seen |= seen_aside


class _Repeats:
    """Finds a reading that stays the same to the last bit while the robot moves."""

    def __init__(self) -> None:
        self.is_frozen = False
        self._first: Array = np.empty((0, 0))
        self._same: Array = np.empty(0, bool)
        self._poses: list[Pose] = []

    def add(self, raw: Array, pose: Pose) -> None:
        if raw.shape == self._first.shape:
            self._same &= (raw == self._first).all(axis=1)
        if raw.shape != self._first.shape or self._same.sum() <= _FAILED_FRACTION * len(raw):
            self.is_frozen = False
            self._first, self._same, self._poses = raw, np.asarray(raw.any(axis=1)), [pose]
        elif not self.is_frozen and _has_moved(self._poses[-1], pose, 0.1):
            self._poses = [self._poses[0], *self._poses[1:][-_FROZEN_REPEATS:], pose]
            is_repeated = len(self._poses) > _FROZEN_REPEATS
            self.is_frozen = is_repeated and _has_moved(self._poses[0], pose)


def sector_ahead(pose: Pose, half_deg: int = AHEAD_DEG) -> Array:
    """Returns whether each of a sweep's bearings is within `half_deg` of the robot's heading."""
    turned = (np.arange(BEARINGS) - round(math.degrees(pose.yaw)) + half_deg) % BEARINGS
    return np.asarray(turned <= 2 * half_deg)


def _has_moved(before: Pose, now: Pose, scale: float = 1.0) -> bool:
    has_turned = abs(wrap(now.yaw - before.yaw)) > scale * _FROZEN_RAD
    return has_turned or math.dist(before.xy, now.xy) > scale * _FROZEN_M
