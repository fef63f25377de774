"""Tells a picture that shows nothing from one of a plain scene.

Brightness alone marks a dark or a washed-out picture. A plain wall looks like a covered lens, and
a still scene like a frozen camera, so those two need to know where the camera was.
"""

import math
from collections.abc import Iterable
from typing import Literal

import cv2
import numpy as np

from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception._camera_geometry import gaze
from vln_copilot_ros.perception.images import Intrinsics

PictureFault = Literal["", "dark", "overexposed", "covered", "frozen"]

_SKETCH_SIZE = 64, 48  # Averaging down to this removes a sensor's noise.
# These four are in levels out of 255.
_DARK = 30  # In a dark picture, 95% of the pixels are below this.
_WHITE = 235  # A pixel is blown if it is this bright, and one of its channels is clipped.
_EDGE = 3  # A blank picture has no stronger edge. A step of 12 levels makes one this strong.
_ALIKE = 3  # In two pictures that are alike, 99% of the pixels differ by less.
_CLIPPED = 250
_BLOWN_SHARE = 0.7
_FLOOR_MARGIN = 1.5  # The room must reach this many times as far as the nearest visible floor.
_MOVED_M = 0.5
_TURNED_RAD = 0.25


class BadPictureError(WorldError):
    """The camera's pictures show nothing that can be trusted."""


class Sketch:
    """A small copy of an RGB image, on which it is judged."""

    def __init__(self, pixels: Array) -> None:
        self._small = cv2.resize(pixels, _SKETCH_SIZE, interpolation=cv2.INTER_AREA).astype("f4")
        self._smooth = cv2.GaussianBlur(self._small, (0, 0), 1)

    @property
    def exposure_fault(self) -> PictureFault:
        brightest = self._small.max(axis=2)
        if np.percentile(brightest, 95) < _DARK:
            return "dark"
        grey = cv2.cvtColor(self._small, cv2.COLOR_RGB2GRAY)
        blown = (brightest >= _CLIPPED) & (grey >= _WHITE)
        return "overexposed" if blown.mean() >= _BLOWN_SHARE else ""

    @property
    def is_blank(self) -> bool:
        """Whether it has no edges. Smooth shading, as through a finger or a cloth, is no edge."""
        edges = np.abs(self._smooth - cv2.GaussianBlur(self._small, (0, 0), 3)).max(axis=2)
        return bool(np.percentile(edges[4:-4, 4:-4], 99) < _EDGE)

    def repeats(self, other: "Sketch") -> bool:
        """Whether both show the same edges in the same places. Blank ones prove nothing."""
        difference = np.abs(self._smooth - other._smooth).max(axis=2)
        return bool(np.percentile(difference, 99) < _ALIKE) and not self.is_blank


def has_moved(a: Array, b: Array) -> bool:
    """Whether a camera must see something else from these two 4 x 4 poses."""
    cosine = (np.trace(a[:3, :3].T @ b[:3, :3]) - 1) / 2
    return bool(cosine < math.cos(_TURNED_RAD) or math.dist(a[:3, 3], b[:3, 3]) > _MOVED_M)


def must_show_edges(lens: Intrinsics, pose: Array, hits: Array) -> bool:
    """Whether a view must show where the floor ends, so that a blank one is of a covered lens.

    Args:
        lens: The upright image's intrinsics.
        pose: Its camera's 4 x 4 pose, in a world whose floor is z = 0.
        hits: The obstacles that a range sensor found, (n, 2) in that world.
    """
    yaw, elevation = gaze(pose)
    half_rad = math.atan2(0.5, lens.fy)
    offsets = hits - pose[:2, 3]
    ranges = np.hypot(*offsets.T)
    in_view = offsets @ (math.cos(yaw), math.sin(yaw)) >= ranges * math.cos(lens.field_rad / 2)
    if abs(elevation) >= 0.8 * half_rad or pose[2, 3] <= 0 or not in_view.any():
        return False
    floor_m = pose[2, 3] / math.tan(half_rad - elevation)
    return bool(ranges[in_view].min() > _FLOOR_MARGIN * floor_m)


def describe(topic: str, faults: Iterable[PictureFault]) -> str:
    """Such as "the camera on `image` is dark in 3 of 12 views". Empty if no view has a fault."""
    every = list(faults)
    bad: list[str] = [fault for fault in every if fault]
    share = f" in {len(bad)} of {len(every)} views" if len(bad) < len(every) else ""
    kinds = " or ".join(sorted(set(bad), key=lambda kind: (-bad.count(kind), kind)))
    return f"the camera on `{topic}` is {kinds}{share}" if bad else ""
