"""Tells in which directions a camera would see something that the map has no near view of."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.ndimage import maximum_filter1d

from vln_copilot_ros.core.geometry import HEADINGS
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.perception.panorama import SPACING_RAD
from vln_copilot_ros.perception.ranging._doorways import Sight
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS, bearing_bins

_NEAR_M = 3.2  # A view from so near is good enough.
_NEARER = 1.3  # And so is one from no more than this many times as far as the robot is.
_SURFACE_M = 0.3  # A point this far behind a place's range is still on the surface that it saw.
_MIN_DEGREES = 8  # Of a heading's 30, that must show something unseen.
_GAP_DEGREES = 40  # A quick panorama leaves out less than this by choice.
_YAWS = np.radians(np.arange(BEARINGS))


def unseen_headings(
    profile: RangeProfile, zero_yaw: float, earlier: Iterable[Observation]
) -> set[int]:
    """Returns the headings, numbered to the left from `zero_yaw`, that are worth a picture.

    Args:
        profile: The obstacles around the robot, in the map's frame.
        zero_yaw: The camera's yaw in that frame.
        earlier: The observations of the mapped places nearby.
    """
    headings = np.rint((_YAWS - zero_yaw) / SPACING_RAD).astype(int) % HEADINGS
    counts = np.bincount(headings[_find_unseen(profile, earlier)], minlength=HEADINGS)
    return set(np.flatnonzero(counts >= _MIN_DEGREES).tolist())


def has_gap(stored: Observation, earlier: Iterable[Observation]) -> bool:
    """Returns whether much of what is around a place is in no view, of its own or of `earlier`."""
    profile = RangeProfile(np.array(stored.position[:2]), np.array(stored.ranges))
    return bool(_find_unseen(profile, [stored, *earlier]).sum() >= _GAP_DEGREES)


def _find_unseen(profile: RangeProfile, earlier: Iterable[Observation]) -> Array:
    """Returns whether the obstacle on each degree of bearing lacks a near view."""
    unseen = np.ones(BEARINGS, bool)
    if len(known := np.flatnonzero(profile.ranges)):
        ranges = np.interp(np.arange(BEARINGS), known, profile.ranges[known], period=BEARINGS)
        points = profile.centre + ranges[:, None] * np.stack([np.cos(_YAWS), np.sin(_YAWS)], axis=1)
        for seen in earlier:
            is_near = _viewing_distances_m(seen, points) < np.maximum(_NEAR_M, _NEARER * ranges)
            # A room is told by the views from inside it, so a glimpse through its door will not do.
            if (sight := Sight(seen)).is_behind_doorway(profile.centre):
                is_near &= ~sight.are_seen_through_doorway(points, 0.0)
            unseen &= ~is_near
    return unseen


def _viewing_distances_m(seen: Observation, points: Array) -> Array:
    """Returns how far a panorama was from each of `points` (n, 2). Infinite where it shows none."""
    views = [(v.yaw, v.geometry.width_rad) for v in seen.views if v.geometry and not v.taken_at]
    if not (views and seen.ranges):
        return np.full(len(points), math.inf)
    offsets = points - seen.position[:2]
    distances_m = np.hypot(*offsets.T)
    bearings = bearing_bins(offsets)
    # At a grazing angle, one degree makes much difference to the range.
    reach_m = maximum_filter1d(seen.ranges, 3, mode="wrap")[bearings]
    yaws, widths_rad = np.transpose(views)
    in_view = (np.cos(np.radians(bearings)[:, None] - yaws) > np.cos(widths_rad / 2)).any(axis=1)
    return np.where(in_view & (distances_m < reach_m + _SURFACE_M), distances_m, math.inf)
