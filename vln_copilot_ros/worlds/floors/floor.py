"""One floor of a building: its walls, its viewpoints, and where a robot can get to."""

import math
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_yaml
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.worlds.floors.nav2_map import MapDescription, Nav2Map, read_nav2_map
from vln_copilot_ros.worlds.floors.walls import Cell, Walls
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.folder import DataFolder

FITS_M = 0.2  # The robot counts as able to reach what a disc of this radius can.
_SAME_FLOOR_M = 0.35
_CAMERA_M = (0.0, 1.9)  # A camera of unknown height is within this range above the floor.
_SIGHT_M = 10.0
_SIGHT_YAWS = np.linspace(0, math.tau, 1440, endpoint=False)
_STANDING_M = 0.6  # The robot stands this near to a viewpoint, or cannot stand at it.
_GROUNDS_M = 3.0  # Where a plan is open to the outside, the floor ends this far out.


class Floor:
    """A plan, and the viewpoints that lie on it. This is ground truth. It is read when needed.

    Attributes:
        name: The file's, without its ending.
        viewpoints: The x and y of each, by its id.
    """

    def __init__(self, path: Path, viewpoints: dict[str, Array]) -> None:
        self.name = path.stem
        self.viewpoints = viewpoints
        self._path = path
        self._ids = [*viewpoints, ""]

    @cached_property
    def walls(self) -> Walls:
        return Walls(_fence(read_nav2_map(self._path), np.array([*self.viewpoints.values()])))

    def viewpoint_at(self, x: float, y: float) -> str:
        """Returns the id of the nearest viewpoint in line of sight, or "" if none is in sight."""
        return str(self._ids[self._nearest[self.walls.cell(x, y)]])

    def area_of(self, viewpoints: set[str]) -> Array:
        """Returns whether `viewpoint_at` gives one of these, for each cell of the walls' grid."""
        return np.asarray(np.array([id in viewpoints for id in self._ids])[self._nearest])

    def standing_spot(self, viewpoint: str) -> Array | None:
        """Returns the nearest x and y to a viewpoint at which the robot fits and sees it."""
        cell = self._standing_cells.get(viewpoint)
        if cell and cell == self.walls.cell(*self.viewpoints[viewpoint]):
            return self.viewpoints[viewpoint]
        return cell and self.walls.points(np.array(cell))

    def reachable_from(self, viewpoint: str) -> set[str]:
        """Returns the viewpoints whose standing spots the robot can drive to from this one's."""
        parts = self._standing_parts
        return {id for id, part in parts.items() if part == parts.get(viewpoint)}

    def release(self) -> None:
        """Frees the grids. They are made again if they are needed."""
        for name in ("walls", "_nearest", "_parts"):
            vars(self).pop(name, None)

    @cached_property
    def _parts(self) -> Array:
        """A number for each connected part of the floor on which the robot fits, and else 0."""
        return np.asarray(cv2.connectedComponents((self.walls.clearance_m >= FITS_M).view("u1"))[1])

    @cached_property
    def _standing_parts(self) -> dict[str, int]:
        return {id: self._parts[cell] for id, cell in self._standing_cells.items()}

    @cached_property
    def _standing_cells(self) -> dict[str, Cell]:
        walls = self.walls
        spots = {}
        for number, (id, point) in enumerate(self.viewpoints.items()):
            centre = np.array(walls.cell(*point))
            low = np.maximum(centre - math.ceil(_STANDING_M / walls.cell_m), 0)
            window = tuple(map(slice, low, 2 * centre - low + 1))
            cells = low + np.argwhere((self._nearest[window] == number) & (self._parts[window] > 0))
            gaps_m = np.linalg.norm(walls.points(cells) - point, axis=1)
            if gaps_m.min(initial=math.inf) <= _STANDING_M:
                spots[id] = tuple(cells[gaps_m.argmin()].tolist())
        return spots

    @cached_property
    def _nearest(self) -> Array:
        """For each cell, the index of the nearest viewpoint in sight, or -1."""
        walls = self.walls
        nearest = np.full(walls.solid.shape, -1, np.int16)
        squares = np.full(walls.solid.shape, np.inf, np.float32)
        directions = np.stack([np.cos(_SIGHT_YAWS), np.sin(_SIGHT_YAWS)], axis=1)
        for number, point in enumerate(self.viewpoints.values()):
            ranges = np.minimum(walls.cast(point[0], point[1], _SIGHT_YAWS, _SIGHT_M), _SIGHT_M)
            if not ranges.any():
                continue
            outline = walls.pixels(point + directions * ranges[:, None])
            outline = outline.clip(0, np.array(nearest.shape[::-1], np.int32) - 1)
            left, bottom, width, height = cv2.boundingRect(outline)
            window = slice(bottom, bottom + height), slice(left, left + width)
            in_sight = np.zeros((height, width), np.uint8)
            cv2.fillPoly(in_sight, [outline], (1,), offset=(-left, -bottom))
            column, row = walls.pixel(*point)
            rows, columns = np.ogrid[window]
            own = ((rows - row) ** 2).astype("f4") + ((columns - column) ** 2).astype("f4")
            nearer = in_sight.view(bool) & (own < squares[window])
            nearest[window][nearer] = number
            squares[window][nearer] = own[nearer]
        return nearest


def find_floors(folder: DataFolder, scan: str) -> list[Floor]:
    """Returns those of a building's floors that have a plan and a viewpoint.

    A plan is floors/<scan>_<n>.yaml, or floors/<scan>.yaml. A viewpoint lies on the one whose
    `floor_height` is nearest to the floor under it, within 0.35 m. A building's only plan may leave
    that out, and then has all of them.

    Raises:
        InputError: A plan's YAML file is wrong.
    """
    name = re.compile(rf"{re.escape(scan)}(_\d+)?(?i:\.ya?ml)")
    paths = sorted(p for p in (folder.root / "floors").glob("*") if name.fullmatch(p.name))
    heights = {path: read_yaml(path, MapDescription).floor_height for path in paths}
    building = folder.building(scan)
    on_floor: dict[Path, dict[str, Array]] = {path: {} for path in paths}
    for id, position in building.positions.items():
        if path := _plan_under(building, id, heights):
            on_floor[path][id] = np.array(position[:2])
    return [Floor(path, viewpoints) for path, viewpoints in on_floor.items() if viewpoints]


def _plan_under(building: Building, id: str, heights: dict[Path, float | None]) -> Path | None:
    z = building.positions[id][2]
    low_m, high_m = (camera_m,) * 2 if (camera_m := building.camera_heights[id]) else _CAMERA_M
    gaps_m = {}
    for path, height in heights.items():
        if height is None and len(heights) > 1:
            raise InputError(f"{path} needs a floor_height, since its building has several plans")
        gaps_m[path] = 0 if height is None else max(z - high_m - height, height + low_m - z, 0)
    nearest = min(gaps_m, key=gaps_m.__getitem__, default=None)
    return nearest if nearest and gaps_m[nearest] <= _SAME_FLOOR_M else None


def _fence(plan: Nav2Map, viewpoints: Array) -> Nav2Map:
    """Ends the outdoors a little outside the viewpoints, since a plan may leave it all free."""
    _, parts = cv2.connectedComponents(plan.free.astype(np.uint8), connectivity=4)
    edges = np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])
    pixels = plan.origin.inverse().apply(viewpoints) / plan.resolution_m
    hull = cv2.convexHull(pixels.clip(-(2**14), 2**14).astype(np.int32))
    grounds = cv2.fillConvexPoly(np.zeros(parts.shape, np.uint8), hull, (1,))
    cv2.polylines(grounds, [hull], True, (1,), round(2 * _GROUNDS_M / plan.resolution_m))
    free = plan.free & (grounds.view(bool) | ~np.isin(parts, np.unique(edges)))
    return replace(plan, free=free) if free.any() else plan
