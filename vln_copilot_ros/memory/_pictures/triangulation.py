"""Groups sightings that have bearings but no ranges, by where the bearings cross."""

from collections.abc import Iterator

import numpy as np

from vln_copilot_ros.core.records import Array

_RANGES_M = np.arange(0.5, 6.1, 0.25)  # Those that are tried along each bearing.
_BEARING_RAD = 0.2  # A bearing's standard deviation.
_FADE_M = 6.0  # A sighting's support falls by a factor of e over this distance.
_TEMPERATURE = 1.5  # And for so many logits below the best one's score.
_MIN_ALIGNMENT = 0.2  # Of 1, for a bearing that passes through the point.
_NEAR_M = 1.5  # Nearer is no better.
_LOGITS_PER_M = 1.0  # What a further place loses, as the one from which to see the object.


def triangulate(cameras: Array, yaws: Array, scores: Array) -> Iterator[list[int]]:
    """Yield the indices of each object's sightings, the best supported object first.

    The first index is that of the sighting to go to, which is both good and near.

    Args:
        cameras: (N, 2) the x and y from which each was seen.
        yaws: (N,) their bearings.
        scores: (N,) their match scores.
    """
    ways = np.column_stack([np.cos(yaws), np.sin(yaws)])
    points = (cameras[:, None] + _RANGES_M[:, None] * ways[:, None]).reshape(-1, 2)
    offsets = points[:, None] - cameras  # (points, N, 2)
    metres = np.linalg.norm(offsets, axis=2).clip(0.4)
    alignment = np.exp(((offsets * ways).sum(axis=2) / metres - 1) / _BEARING_RAD**2)
    support = alignment * np.exp((scores - scores.max()) / _TEMPERATURE - metres / _FADE_M)
    is_left = np.ones(len(scores), bool)
    while is_left.any():
        is_tried = is_left.repeat(len(_RANGES_M))
        best = np.where(is_tried, support @ is_left, -1).argmax()
        members = np.flatnonzero(is_left & (alignment[best] > _MIN_ALIGNMENT))
        merits = scores - _LOGITS_PER_M * (metres[best] - _NEAR_M).clip(0)
        yield members[np.argsort(-merits[members])].tolist()
        is_left[members] = False
