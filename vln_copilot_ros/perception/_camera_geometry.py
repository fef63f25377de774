"""Which way a camera looks, how to turn its images upright, and how far away their parts are.

A pose here is a 4 x 4 world_from_camera, in a world whose z is up. Its axes are the optical ones
of REP 103: x to the image's right, y down it, and z forward.
"""

import math
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.core.records import DEPTH_GRID, Array, ViewGeometry
from vln_copilot_ros.perception.images import CameraImage, Intrinsics

CameraAxes = Literal["auto", "optical", "body"]

BODY_FROM_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)
_QUARTER_RAD = math.pi / 2
_STEEPEST_RAD = 1.2  # A steeper camera sees only the floor or the ceiling.
_LEVEL_RAD = math.radians(2)  # Less roll than this is not worth resampling an image for.
_POINTS_ACROSS = 80  # A depth image is subsampled to about this many columns.
_MIN_CELL_FILL = 0.25  # A cell with less than this share of a full cell's points is unknown.


def frame_from_optical(frame: str, base_from_frame: Array, axes: CameraAxes = "auto") -> Array:
    """Returns the 4 x 4 rotation that gives a camera's frame optical axes.

    Drivers stamp images with an optical frame (z forward) or a body's (x forward, z up), and no
    message says which. "auto" takes the one that makes the more usual mount. A frame named
    "optical" is believed, unless it then looks straight up while its x looks ahead.
    """
    if axes == "auto":
        hint = 3.5 if "optical" in frame else -0.4 if frame.endswith(("link", "frame")) else 0.4
        as_body = _mount_cost(base_from_frame @ BODY_FROM_OPTICAL)
        axes = "optical" if _mount_cost(base_from_frame) - hint < as_body else "body"
    return BODY_FROM_OPTICAL if axes == "body" else np.eye(4)


def gaze(pose: Array) -> tuple[float, float]:
    """Returns the yaw and the elevation of a camera's optical axis."""
    x, y, z = pose[:3, 2]
    return math.atan2(y, x), math.atan2(z, math.hypot(x, y))


def roll(pose: Array) -> float:
    """Returns the angle by which a camera is turned clockwise, as seen from behind it."""
    return math.atan2(-pose[2, 0], -pose[2, 1])


def level_pose(position: Array, yaw: float, elevation: float) -> Array:
    """Returns the pose of a camera that has no roll."""
    right = np.array([math.sin(yaw), -math.cos(yaw), 0])
    forward = np.array([math.cos(yaw), math.sin(yaw), math.tan(elevation)]) * math.cos(elevation)
    pose = np.eye(4)
    pose[:3] = np.stack([right, np.cross(forward, right), forward, position], axis=1)
    return pose


def turn_by_quarters(image: CameraImage, pose: Array) -> tuple[CameraImage, Array]:
    """Turns a colour or depth image as near to upright as right angles can, and its pose too."""
    quarters = round(roll(pose) / _QUARTER_RAD) % 4
    if not quarters:
        return image, pose
    lens = image.lens
    for _ in range(quarters):
        lens = lens and Intrinsics(lens.fy, lens.fx, 1 - lens.cy, lens.cx)
        pose = pose[:, [1, 0, 2, 3]] * [-1, 1, 1, 1]

    def pixels() -> Array:
        return np.ascontiguousarray(np.rot90(image.pixels(), -quarters))

    return replace(image, pixels=pixels, lens=lens), pose


def make_upright(image: CameraImage, pose: Array) -> tuple[CameraImage, Array]:
    """Returns what a camera with no roll would have seen, and that camera's pose.

    Its optical axis passes through the image's centre. An image that is rolled by other than right
    angles is cropped, so that no corner is empty. Nothing is decoded until it is asked for.

    Raises:
        WorldError: The camera looks nearly straight up or down.
    """
    if abs(elevation := gaze(pose)[1]) > _STEEPEST_RAD:
        raise WorldError(
            f"the camera of the frame {image.frame!r} looks at the "
            f"{'ceiling' if elevation > 0 else 'floor'}: check its transform, or set camera_axes"
        )
    image, pose = turn_by_quarters(image, pose)
    lens = image.lens
    centre = ((0.5 - lens.cx) / lens.fx, (0.5 - lens.cy) / lens.fy, 1) if lens else (0, 0, 1)
    x, y, z = pose[:3, :3] @ centre
    level = level_pose(pose[:3, 3], math.atan2(y, x), math.atan2(z, math.hypot(x, y)))
    if abs(roll(pose)) < _LEVEL_RAD:
        return replace(image, lens=lens and lens._replace(cx=0.5, cy=0.5)), level

    def pixels() -> Array:
        source = image.pixels()
        height, width = source.shape[:2]
        real = lens or Intrinsics(1, width / height, 0.5, 0.5)  # Any focal length will do.
        crop = _crop(real, roll(pose))
        size = max(round(width * real.fx / crop.fx), 1), max(round(height * real.fy / crop.fy), 1)
        rotation = pose[:3, :3].T @ level[:3, :3]
        homography = real.matrix(width, height) @ rotation @ np.linalg.inv(crop.matrix(*size))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(source, homography, size, None, flags, cv2.BORDER_REPLICATE)

    return replace(image, pixels=pixels, lens=lens and _crop(lens, roll(pose))), level


def depth_points(depth: CameraImage, pose: Array) -> Array:
    """Returns some thousands of a depth image's points in the world, (n, 3)."""
    if depth.lens is None:
        return np.empty((0, 3))
    metres = depth.pixels()
    height, width = metres.shape
    step = max(width // _POINTS_ACROSS, 1)
    rows, columns = np.mgrid[step // 2 : height : step, step // 2 : width : step]
    metres = metres[rows, columns]
    valid = np.isfinite(metres) & (metres > 0)
    right = ((columns[valid] + 0.5) / width - depth.lens.cx) / depth.lens.fx
    down = ((rows[valid] + 0.5) / height - depth.lens.cy) / depth.lens.fy
    rays = np.stack([right, down, np.ones_like(right)], axis=1)
    return np.asarray(rays * metres[valid, None] @ pose[:3, :3].T + pose[:3, 3])


def view_geometry(
    lens: Intrinsics, pose: Array, offset: Array, points: Array | None = None
) -> ViewGeometry:
    """Returns the geometry of an upright image.

    Args:
        lens: Its intrinsics, as `make_upright` gives them.
        pose: Its camera's.
        offset: The camera's position less the observation's, along the map's axes.
        points: What a depth camera saw, (n, 3) in the world of `pose`. None without one.
    """
    x, y, z = offset.tolist()
    depths = () if points is None else tuple(_depth_grid(lens, pose, points).round(3).tolist())
    return ViewGeometry((x, y, z), lens.field_rad, 2 * math.atan2(0.5, lens.fy), depths)


def _mount_cost(base_from_camera: Array) -> float:
    """Returns how far a mount is from level and ahead. Beyond a right angle, all are as odd."""
    yaw, elevation = gaze(base_from_camera)
    if abs(elevation) > _STEEPEST_RAD:
        return 3 * _QUARTER_RAD
    return abs(elevation) + sum(min(abs(a), _QUARTER_RAD) for a in (yaw, roll(base_from_camera)))


def _crop(lens: Intrinsics, roll_rad: float) -> Intrinsics:
    """Returns the widest lens of the same shape whose image fits in a rolled one's."""
    cos, sin = abs(math.cos(roll_rad)), abs(math.sin(roll_rad))
    zoom = cos + sin * max(lens.fx / lens.fy, lens.fy / lens.fx)
    return Intrinsics(lens.fx * zoom, lens.fy * zoom, 0.5, 0.5)


def _depth_grid(lens: Intrinsics, pose: Array, points: Array) -> Array:
    """Returns the median depth of the points that fall in each cell, row by row."""
    rows, columns = DEPTH_GRID
    seen = (points - pose[:3, 3]) @ pose[:3, :3]
    right, down, depth = seen[seen[:, 2] > 0.01].T
    column = np.floor((right / depth * lens.fx + lens.cx) * columns)
    row = np.floor((down / depth * lens.fy + lens.cy) * rows)
    inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
    if not inside.any():
        return np.zeros(rows * columns)
    cells, depth = (row * columns + column)[inside].astype(int), depth[inside]
    counts = np.bincount(cells, minlength=rows * columns)
    middles = np.minimum(counts.cumsum() - counts + counts // 2, len(cells) - 1)
    filled = counts >= _MIN_CELL_FILL * np.median(counts[counts > 0])
    return np.where(filled, depth[np.lexsort((depth, cells))][middles], 0)
