"""An empty room with a red stripe on one wall, as a robot's sensors would see it."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from vln_copilot_ros.perception.images import Intrinsics
from vln_copilot_ros.robot.transforms import Transform

LOW, HIGH = np.array([-1.0, -2.0, 0.0]), np.array([6.0, 1.5, 2.5])
STRIPE_RAD = 1.0  # Seen from the origin.
LENS = Intrinsics(0.8, 0.8 * 4 / 3, 0.5, 0.5)


def distances(origin, rays):
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.abs(np.where(rays > 0, HIGH - origin, LOW - origin) / rays).min(axis=-1)


def laser_ranges(pose, angles):
    yaws = pose.yaw + angles
    rays = np.stack([np.cos(yaws), np.sin(yaws), 0 * yaws], axis=-1)
    return distances(np.array([pose.x, pose.y, 0.4]), rays)


def optical(yaw, elevation):
    return Rotation.from_euler("ZY", [yaw, -elevation]) * Rotation.from_quat([-1, 1, -1, 1])


def camera_mount(base, stamp, elevation, height_m):
    return Transform(base, "optical", stamp, (0, 0, height_m), optical(0, elevation).as_quat())


def camera_rays(pose, elevation, width):
    height = width * 3 // 4
    right, down = np.meshgrid(*((np.arange(n) + 0.5) / n - 0.5 for n in (width, height)))
    rays = np.stack([right / LENS.fx, down / LENS.fy, np.ones_like(right)], axis=-1)
    return rays @ optical(pose.yaw, elevation).as_matrix().T


def depth_m(pose, elevation=0.0, height_m=0.3):
    return distances(np.array([pose.x, pose.y, height_m]), camera_rays(pose, elevation, 128))


def colour(pose, elevation=0.0):
    rays = camera_rays(pose, elevation, 128)
    return _painted(np.arctan2(rays[..., 1], rays[..., 0]))


def equirectangular(pose):
    return _painted(np.tile(pose.yaw + np.linspace(math.pi, -math.pi, 720), (360, 1)))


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


def _painted(bearings):
    stripe = np.cos(bearings - STRIPE_RAD) > math.cos(0.04)
    return np.where(stripe[..., None], (255, 0, 0), (200, 200, 200)).astype(np.uint8)
