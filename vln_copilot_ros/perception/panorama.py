"""The images taken at one place, and how to cut them from an equirectangular image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vln_copilot_ros.core.geometry import HEADINGS, Position, wrap
from vln_copilot_ros.core.records import Array, Observation, ViewGeometry, Waypoint

SPACING_RAD = math.tau / HEADINGS
VIEW_WIDTH_PX = 640
_CUT_HEIGHT_PX = 480
_CUT_FOCAL_PX = _CUT_HEIGHT_PX / 2 / math.tan(math.radians(30))  # As in Matterport3D.
CUT_FIELD_RAD = 2 * math.atan2(VIEW_WIDTH_PX / 2, _CUT_FOCAL_PX)


@dataclass(frozen=True, eq=False)
class Shot:
    """One image of a panorama.

    Attributes:
        yaw: The direction of its centre in the map frame, in radians counter-clockwise from x.
        elevation: The angle of its centre above the horizon, in radians.
        field_rad: Its horizontal field of view.
        pixels: RGB, (height, width, 3) in uint8.
        geometry: Where it was taken from and what it covers, if a robot took it.
    """

    yaw: float
    elevation: float
    field_rad: float
    pixels: Array
    geometry: ViewGeometry | None = None


@dataclass(frozen=True)
class Panorama:
    """The images taken at one place, before they are captioned.

    Every field but `shots` passes unchanged into the Observation that is made from it.
    With `earlier`, the place's stored observation, it is one close view to be added to that.
    """

    place: str
    position: Position
    yaw: float
    shots: tuple[Shot, ...]
    waypoints: tuple[Waypoint, ...] = ()
    ranges: tuple[float, ...] = ()
    warning: str = ""
    earlier: Observation | None = None
    in_reach: tuple[str, ...] = ()


def cut_equirectangular(
    pixels: Array, yaw: float, level_from_image: Array | None = None
) -> tuple[Shot, ...]:
    """Cuts Matterport3D's 36 views from an equirectangular image whose centre faces `yaw`.

    There are 12 headings, counter-clockwise from `yaw`, at each of the elevations -30, 0 and 30
    degrees. A view has 640 x 480 pixels, and a vertical field of 60 degrees. If the camera was not
    level, the 3 x 3 `level_from_image` is its pitch and roll, with x forward and z up.
    """

    def rays(turn: float, tilt: float) -> Array:
        level = view_rays(turn, tilt)
        return level if level_from_image is None else level @ level_from_image.astype(np.float32)

    return tuple(
        Shot(
            yaw=wrap(yaw + turn),
            elevation=tilt,
            field_rad=CUT_FIELD_RAD,
            pixels=sample_sphere(pixels, rays(turn, tilt)),
        )
        for tilt in (-SPACING_RAD, 0.0, SPACING_RAD)
        for turn in (SPACING_RAD * heading for heading in range(HEADINGS))
    )


def shot_towards(shots: Sequence[Shot], yaw: float) -> int:
    """Returns the index of the shot whose centre is nearest the level direction `yaw`."""
    return int(np.argmin([math.hypot(wrap(shot.yaw - yaw), shot.elevation) for shot in shots]))


def view_rays(yaw: float, elevation: float) -> Array:
    """Returns the ray through each pixel of a view, (height, width, 3), with z up. Lengths vary."""
    left, up = np.meshgrid(
        (VIEW_WIDTH_PX - 1) / 2 - np.arange(VIEW_WIDTH_PX, dtype=np.float32),
        (_CUT_HEIGHT_PX - 1) / 2 - np.arange(_CUT_HEIGHT_PX, dtype=np.float32),
    )
    cos = math.cos(elevation)
    sin = math.sin(elevation)
    forward = _CUT_FOCAL_PX * cos - up * sin
    up = _CUT_FOCAL_PX * sin + up * cos
    cos = math.cos(yaw)
    sin = math.sin(yaw)
    return np.stack([forward * cos - left * sin, forward * sin + left * cos, up], axis=-1)


def sample_sphere(pixels: Array, rays: Array) -> Array:
    """Returns the colour along each ray, from an equirectangular image whose centre faces x."""
    forward, left, up = np.moveaxis(rays, -1, 0)
    height, width = pixels.shape[:2]
    columns = (0.5 - np.arctan2(left, forward) / math.tau) % 1 * width - 0.5
    rows = (0.5 - np.arctan2(up, np.hypot(left, forward)) / math.pi) * height - 0.5
    return cv2.remap(pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
