"""The pictures taken at one place, before they are put into words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vln_copilot_ros.core.geometry import Position, wrap
from vln_copilot_ros.core.records import Array, Waypoint

HEADINGS = 12
SPACING_RAD = math.tau / HEADINGS
VIEW_WIDTH_PX = 640
_CUT_HEIGHT_PX = 480
_CUT_FOCAL_PX = _CUT_HEIGHT_PX / 2 / math.tan(math.radians(30))  # As in Matterport3D.
CUT_FIELD_RAD = 2 * math.atan2(VIEW_WIDTH_PX / 2, _CUT_FOCAL_PX)


@dataclass(frozen=True, eq=False)
class Shot:
    """An RGB picture, the direction of its centre, and its field of view from side to side."""

    yaw: float
    elevation: float
    field_rad: float
    pixels: Array


@dataclass(frozen=True)
class Panorama:
    """Its other fields are those of the Observation that it becomes."""

    place: str
    position: Position
    yaw: float
    shots: tuple[Shot, ...]
    waypoints: tuple[Waypoint, ...] = ()
    ranges: tuple[float, ...] = ()


def cut_equirectangular(pixels: Array, yaw: float) -> tuple[Shot, ...]:
    """36 views of a level picture whose centre looks along `yaw`."""
    return tuple(
        Shot(wrap(yaw + turn), tilt, CUT_FIELD_RAD, sample_sphere(pixels, view_rays(turn, tilt)))
        for tilt in (-SPACING_RAD, 0.0, SPACING_RAD)
        for turn in (SPACING_RAD * heading for heading in range(HEADINGS))
    )


def shot_towards(shots: Sequence[Shot], yaw: float) -> int:
    """The index of the shot that best shows the level direction `yaw`."""
    return int(np.argmin([math.hypot(wrap(shot.yaw - yaw), shot.elevation) for shot in shots]))


def view_rays(yaw: float, elevation: float) -> Array:
    """The direction of each pixel of a view, (height, width, 3), with z up."""
    left, up = np.meshgrid(
        (VIEW_WIDTH_PX - 1) / 2 - np.arange(VIEW_WIDTH_PX, dtype=np.float32),
        (_CUT_HEIGHT_PX - 1) / 2 - np.arange(_CUT_HEIGHT_PX, dtype=np.float32),
    )
    cos, sin = math.cos(elevation), math.sin(elevation)
    forward, up = _CUT_FOCAL_PX * cos - up * sin, _CUT_FOCAL_PX * sin + up * cos
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.stack([forward * cos - left * sin, forward * sin + left * cos, up], axis=-1)


def sample_sphere(pixels: Array, rays: Array) -> Array:
    """From an equirectangular picture whose centre looks along x."""
    (forward, left, up), (height, width) = np.moveaxis(rays, -1, 0), pixels.shape[:2]
    columns = (0.5 - np.arctan2(left, forward) / math.tau) % 1 * width - 0.5
    rows = (0.5 - np.arctan2(up, np.hypot(left, forward)) / math.pi) * height - 0.5
    return cv2.remap(pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
