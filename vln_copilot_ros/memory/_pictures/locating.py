"""Works out where a match in a view lies in the map, from the view's depths or the laser."""

import math

import numpy as np

from vln_copilot_ros.core.records import DEPTH_GRID, Array, Observation, View, ViewGeometry
from vln_copilot_ros.perception._image_text.regions import CELL_CENTRES, COLUMNS, ROWS, cell_centres
from vln_copilot_ros.perception.ranging._doorways import Sight

_FLOOR_M = 0.06  # A point that is lower is the floor.
_SURFACE_M = 0.5  # What lies further than this behind a cell's nearest part is background.
_FRAME_M = 0.3  # A door's frame reaches no further than this behind its doorway.
_SAME_THING_M = 0.8  # Cells whose points are further apart show two things.
_SAME_THING_RAD = 0.45  # And so do cells whose bearings are.
_MIN_RANGED = 0.3  # The share of the cells' weight that must have a range.
_TEMPERATURE = 1.5  # A cell's weight falls by a factor of e for so many logits below the best.
_HIDDEN_M = 0.5  # A surface this far before a point hides it.
_EDGE = 0.85  # Of half the image. A point beyond that is only partly in view.
_USUAL_FIELD = ViewGeometry((0.0, 0.0, 0.0), math.radians(75), math.radians(60))

_ROWS, _COLUMNS = DEPTH_GRID
_DEPTH_CENTRES = cell_centres(_COLUMNS, _ROWS)
_CELL_OF_DEPTH = (_DEPTH_CENTRES * (COLUMNS, ROWS)).astype(int) @ (1, COLUMNS)


def bearing(seen: Observation, views: Array, cell_scores: Array) -> float:
    """The yaw of a match. The arguments are those of `locate`."""
    rays = np.concatenate([_rays(seen.views[view], CELL_CENTRES)[:, :2] for view in views])
    ways = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    x, y = _merge_points(ways, _weights(cell_scores.ravel()), _SAME_THING_RAD)
    return math.atan2(y, x)


def locate(seen: Observation, views: Array, cell_scores: Array) -> Array | None:
    """The x, y and z of the surface that best matches, or None if its range is unknown.

    Args:
        seen: The observation.
        views: (K,) the indices of the views that show the thing.
        cell_scores: (K, cells) the scores of their cells.
    """
    weights = _weights(cell_scores.ravel())
    points, kept = [], []
    for index in np.argsort(-weights)[: 2 * len(views) + 2]:
        row, cell = divmod(index, cell_scores.shape[1])
        if (point := _cell_point(seen, seen.views[views[row]], cell)) is not None:
            points.append(point)
            kept.append(weights[index])
    if sum(kept) < _MIN_RANGED:
        return None
    return _merge_points(np.array(points), np.array(kept), _SAME_THING_M)


def _merge_points(points: Array, weights: Array, radius_m: float) -> Array:
    """The weighted mean of the points in the disc, around one of them, that has the most weight."""
    near = np.linalg.norm(points[:, None, :2] - points[:, :2], axis=2) < radius_m
    cluster = near[(near @ weights).argmax()] * weights
    return np.asarray(cluster @ points / cluster.sum())


def distance_in_view(seen: Observation, view: View, point: Array) -> float:
    """The metres from the camera to a point. Infinite if it is outside the image, or hidden."""
    if not (geometry := view.geometry):
        return math.inf
    forward, left, up = (point - _camera(seen, geometry)) @ _map_from_camera(view)
    across, down = -np.array([left, up]) / _half_extent(geometry) / max(forward, 1e-6)
    if max(abs(across), abs(down)) > _EDGE:
        return math.inf
    if geometry.depths:
        index = int((down + 1) / 2 * _ROWS) * _COLUMNS + int((across + 1) / 2 * _COLUMNS)
        if 0 < geometry.depths[index] < forward - _HIDDEN_M:
            return math.inf
    return math.hypot(forward, left, up)


def _cell_point(seen: Observation, view: View, cell: int) -> Array | None:
    """The middle of the nearest surface in a cell, other than the floor."""
    if not (geometry := view.geometry):
        return None
    camera = _camera(seen, geometry)
    inside = cell == _CELL_OF_DEPTH
    depths = np.array(geometry.depths)[inside] if geometry.depths else np.zeros(1)
    if (known := depths > 0).mean() >= 0.25:
        depths = depths[known]
        points = camera + _rays(view, _DEPTH_CENTRES[inside][known]) * depths[:, None]
        above = points[:, 2] > seen.position[2] + _FLOOR_M
        if above.any():  # Else it is something flat, such as a rug.
            points, depths = points[above], depths[above]
        # A door's frame is nearer than what is seen through it, and is seldom what matched.
        beyond = Sight(seen).are_seen_through_doorway(points, _FRAME_M)
        if beyond.any() and not view.taken_at:
            points, depths = points[beyond], depths[beyond]
        return np.asarray(points[depths < _near_side(depths) + _SURFACE_M].mean(axis=0))
    return None if view.taken_at else _laser_point(seen, view, geometry, cell)


def _laser_point(seen: Observation, view: View, geometry: ViewGeometry, cell: int) -> Array | None:
    """The laser sees what a thing stands on or hangs on, which is near enough."""
    (ray,) = _rays(view, CELL_CENTRES[cell : cell + 1])
    middle = round(math.degrees(math.atan2(ray[1], ray[0])))
    half = round(math.degrees(geometry.width_rad) / COLUMNS / 2)
    ranges = np.take(seen.ranges or [0], range(middle - half, middle + half + 1), mode="wrap")
    if not ranges.any():
        return None
    metres = _near_side(ranges[ranges > 0])
    point = np.add(seen.position, ray / np.hypot(*ray[:2]) * metres)
    point[2] = max(point[2] + geometry.offset[2], seen.position[2])
    return np.asarray(point)


def _near_side(metres: Array) -> float:
    """The first quintile, since the very nearest reading may be of an edge, or noise."""
    return float(np.sort(metres)[len(metres) // 5])


def _weights(scores: Array) -> Array:
    weights = np.exp((scores - scores.max()) / _TEMPERATURE)
    return np.asarray(weights / weights.sum())


def _rays(view: View, fractions: Array) -> Array:
    """The rays through points of the image, in the map's axes. Each is 1 long along the view."""
    left_and_up = (1 - 2 * fractions) * _half_extent(view.geometry or _USUAL_FIELD)
    axes = _map_from_camera(view).T
    return np.asarray(axes[0] + left_and_up @ axes[1:])


def _half_extent(geometry: ViewGeometry) -> Array:
    return np.tan(np.array([geometry.width_rad, geometry.height_rad]) / 2)


def _camera(seen: Observation, geometry: ViewGeometry) -> Array:
    return np.add(seen.position, geometry.offset)


def _map_from_camera(view: View) -> Array:
    """The rotation from the camera's axes, which are forward, left and up."""
    cos, sin = math.cos(view.yaw), math.sin(view.yaw)
    level, up = math.cos(view.elevation), math.sin(view.elevation)
    return np.array([[cos * level, -sin, -cos * up], [sin * level, cos, -sin * up], [up, 0, level]])
