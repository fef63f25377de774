"""Weighs one pose of a scan against all the stored scans that overlap it there."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from vln_copilot_ros.robot._alignment.outline import POINT_M, Evidence, Fit, Outline, hold_m, refine
from vln_copilot_ros.robot._alignment.search import search_nearby
from vln_copilot_ros.robot.transforms import Pose

NEAREST = 8  # A pose is compared with the scans of this many of the nearest places,
_FITTED = 4  # and fitted to those that overlap it most.
MIN_HOLD_M = 0.4  # With less, a fit could slide along its walls.
# The shared metres and the agreement that a fit needs to be believed on its own.
_SOUND = (3.0, 0.8)
_FAR_FROM_GUESS = (5.0, 0.87)
_GAIN_M = 1.0  # What a stored scan's own pose must add to its score.


def is_sound(fit: Fit) -> bool:
    """Returns whether a fit is good enough to say how the two scans lie to each other."""
    return fit.evidence.reaches(*_SOUND)


def widen(fit: Fit) -> Fit:
    """Returns a clearly better fit of the same two scans within a loop's drift, or else `fit`."""
    if fit.evidence.disputed_m < _GAIN_M or fit.evidence.reaches(*_FAR_FROM_GUESS):
        return fit
    other = refine(fit.scan, fit.stored, search_nearby(fit.scan, fit.stored, fit.pose))
    is_better = other.evidence.score > fit.evidence.score + 2 * _GAIN_M
    is_firm = other.evidence.reaches(*_FAR_FROM_GUESS) and hold_m(other.information) >= MIN_HOLD_M
    return other if is_better and is_firm else fit


class Match:
    """A scan's fits to several stored ones. Each has a pose of its own, since maps are not exact.

    Attributes:
        pose: That of the best fit, or without any the guess.
        evidence: Of all together, with each stretch of outline counted once.
    """

    def __init__(self, fits: Iterable[Fit], guess: Pose) -> None:
        self.fits = sorted(fits, key=lambda fit: -fit.evidence.score)
        self.pose = self.fits[0].pose if self.fits else guess
        self.evidence = _pool(self.fits) if self.fits else Evidence()

    @classmethod
    def near(cls, scan: Outline, stored: Sequence[Outline], guess: Pose) -> "Match":
        """Fits a scan to the stored ones around a guess, which may be about 0.5 m off."""
        if not len(scan.points):
            return cls([], guess)
        nearest = sorted(stored, key=lambda each: math.dist(each.centre, guess.xy))[:NEAREST]
        rough = sorted(
            (Fit(scan, each, guess) for each in nearest), key=lambda fit: -fit.evidence.compared_m
        )
        fits = [_improve(fit) for fit in rough[:_FITTED] if fit.evidence.compared_m]
        if not fits:
            return cls([], guess)
        best = max(fits, key=lambda fit: fit.evidence.score)
        return cls((f if is_sound(f) else Fit(scan, f.stored, best.pose) for f in fits), guess)

    def widened(self) -> "Match":
        """Returns the match with a wider search for each stored scan that disputes it."""
        return Match(map(widen, self.fits), self.pose)

    @cached_property
    def is_held(self) -> bool:
        """Whether the surfaces pin the pose in every direction, as a bare corridor's do not."""
        return any(hold_m(fit.information) >= MIN_HOLD_M for fit in self.fits)


def _improve(fit: Fit) -> Fit:
    refined = refine(fit.scan, fit.stored, fit.pose)
    return refined if refined.evidence.score > fit.evidence.score - _GAIN_M / 2 else fit


def _pool(fits: Sequence[Fit]) -> Evidence:
    closeness = np.max([fit.closeness for fit in fits], axis=0)
    new = np.any([fit.new for fit in fits], axis=0) & (closeness == 0)
    # Several scans show one surface a little differently, so coarser cells tell them apart.
    cells = np.rint(np.vstack([fit.gone for fit in fits]) / (2 * POINT_M)) @ (1, 1000)
    gone = max(len(np.unique(cells)), *(len(fit.gone) for fit in fits))
    return Evidence.count(closeness, new, gone)
