"""An empty room with a brown floor and a red stripe on one wall, as a robot senses it."""

import math
from functools import cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from vln_copilot_ros.perception.images import Intrinsics
from vln_copilot_ros.robot.transforms import Pose, Transform

LOW, HIGH = np.array([-1.0, -2.0, 0.0]), np.array([6.0, 1.5, 2.5])
STRIPE_RAD = 1.0  # Seen from the origin.
FLOOR = (150, 110, 40)
LENS = Intrinsics(0.8, 0.8 * 4 / 3, 0.5, 0.5)


def distances(origin, rays):
    with np.errstate(divide="ignore", invalid="ignore"):
        x, y, z = (
            np.abs(np.where(along > 0, high, low) / along)
            for along, low, high in zip(rays.T, LOW - origin, HIGH - origin, strict=True)
        )
    return np.minimum(np.minimum(x, y), z).T


def laser_ranges(pose, angles):
    yaws = pose.yaw + angles
    rays = np.stack([np.cos(yaws), np.sin(yaws), 0 * yaws], axis=-1)
    return distances(np.array([pose.x, pose.y, 0.4]), rays)


def optical(yaw, elevation):
    return Rotation.from_euler("ZY", [yaw, -elevation]) * Rotation.from_quat([-1, 1, -1, 1])


@cache
def _tilted(elevation, width):
    """The orientation of a camera that faces along x, and its rays."""
    height = width * 3 // 4
    right, down = np.meshgrid(*((np.arange(n) + 0.5) / n - 0.5 for n in (width, height)))
    rays = np.stack([right / LENS.fx, down / LENS.fy, np.ones_like(right)], axis=-1)
    return tuple(optical(0, elevation).as_quat()), rays @ optical(0, elevation).as_matrix().T


def camera_mount(base, stamp, elevation, height_m):
    return Transform(base, "optical", stamp, (0, 0, height_m), _tilted(elevation, 128)[0])


def camera_rays(pose, elevation, width):
    cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
    return _tilted(elevation, width)[1] @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def depth_m(pose, elevation=0.0, height_m=0.3):
    return distances(np.array([pose.x, pose.y, height_m]), camera_rays(pose, elevation, 128))


def colour(pose, elevation=0.0):
    return painted(pose, camera_rays(pose, elevation, 128))


def equirectangular(pose, rotation=None):
    """`rotation` is the camera's pitch and roll."""
    yaws, ups = np.meshgrid(np.linspace(math.pi, -math.pi, 720), np.linspace(1.57, -1.57, 360))
    rays = np.stack([np.cos(yaws), np.sin(yaws), np.tan(ups)], axis=-1)
    world = Rotation.from_euler("z", pose.yaw) * (rotation or Rotation.identity())
    return painted(pose, rays @ world.as_matrix().T)


def _add_noise(levels):
    noise = np.random.default_rng(0).normal(0, 3, levels.shape[:2])[..., None]
    return np.clip(levels + noise, 0, 255).astype(np.uint8)


def _cover(pixels):
    """A finger: red, and darker towards one side."""
    shade = np.linspace(0.6, 1, pixels.shape[1])[:, None]
    return _add_noise(np.ones(pixels.shape) * shade * (170, 70, 50))


# What each fault makes of a picture.
FAULTS = {
    "dark": lambda pixels: _add_noise(pixels * 0.05),
    "overexposed": lambda pixels: _add_noise(pixels * 8.0),
    "covered": _cover,
    "frozen": lambda pixels: cv2.resize(colour(Pose(4, 0, 1.3)), pixels.shape[1::-1]),
}


def stripe_bearings(shots):
    """Where each level shot that holds the whole stripe puts it."""
    bearings = []
    for shot in (shot for shot in shots if abs(shot.elevation) < 0.1):
        row = shot.pixels[len(shot.pixels) // 2, :, 1] < 100
        if row.any() and not row[0] and not row[-1]:
            right = 2 * (np.flatnonzero(row).mean() + 0.5) / len(row) - 1
            bearings.append(shot.yaw - math.atan(right * math.tan(shot.field_rad / 2)))
    assert bearings
    return bearings


def painted(pose, rays, height_m=0.3):
    """The colour along each ray."""
    stripe = np.cos(np.arctan2(rays[..., 1], rays[..., 0]) - STRIPE_RAD) > math.cos(0.04)
    floor = height_m + rays[..., 2] * distances(np.array([pose.x, pose.y, height_m]), rays) < 1e-6
    return np.array([(200, 200, 200), (255, 0, 0), FLOOR], np.uint8)[np.where(floor, 2, stripe)]
