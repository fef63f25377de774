"""Writes the floor of the forbidden rooms as a mask for Nav2's keepout filter."""

from pathlib import Path

import numpy as np
import yaml

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, replacing
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory._rooms.free_floor import MAX_RANGE_M, FreeFloor
from vln_copilot_ros.memory.overview import MapOverview

_CELL_M = 0.05
_CLEARANCE_M = 0.35  # Left open around allowed places and edges: a base's radius, and a margin.
_MAX_SIDE_M = 200
_MAX_HEIGHT_M = 2.0
_FORBIDDEN = 0
# Nav2 reads this grey as unknown, which the filter skips. It would copy a free cell over a
# costmap's unknown one, and so open space that was never mapped.
_UNKNOWN = 205


def write_keepout_mask(overview: MapOverview, path: Path) -> None:
    """Write the mask's YAML file at `path`, and its PGM image beside that, in the map's frame.

    A cell is forbidden if the nearest place that has it in sight is. Allowed mapped places, and
    the edges between them, always stay open.

    Raises:
        InputError: The map has several floors or is too wide, or a file cannot be written.
    """
    grid = _Grid(np.array([place.position for place in overview.places.values()] or [(0, 0, 0)]))
    pixels = np.where(_cover(overview, grid), _FORBIDDEN, _UNKNOWN).astype(np.uint8)
    image = path.with_suffix(".pgm")
    description = {
        "image": image.name,
        "mode": "trinary",
        "resolution": _CELL_M,
        "origin": [*grid.origin.round(2).tolist(), 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.1,
    }
    header = f"P5\n{pixels.shape[1]} {pixels.shape[0]}\n255\n".encode()
    make_folder(path.parent)
    with replacing(path) as yaml_draft, replacing(image) as image_draft:
        image_draft.write_bytes(header + pixels[::-1].tobytes())  # The top row comes first.
        yaml_draft.write_text(yaml.safe_dump(description, sort_keys=False))


class _Grid:
    """Cells that reach past every place by the longest range. Rows run along +y."""

    def __init__(self, positions: Array) -> None:
        *sides, height = np.ptp(positions, axis=0)
        if height > _MAX_HEIGHT_M:
            raise InputError(f"a mask shows one floor, but the map is {height:.1f} m high")
        if max(sides) > _MAX_SIDE_M:
            raise InputError(f"a mask may be {_MAX_SIDE_M} m wide, not {max(sides):,.0f} m")
        self.origin = np.floor(positions[:, :2].min(axis=0) - MAX_RANGE_M - 1)
        columns, rows = self._cell(positions[:, :2].max(axis=0) + MAX_RANGE_M + 1)
        self.shape = rows, columns

    def around(self, points: Array, margin_m: float) -> tuple[tuple[slice, slice], Array]:
        """The cells near some points, as an index and as centres shaped (rows, columns, 2)."""
        left, bottom = self._cell(points.min(axis=0) - margin_m)
        right, top = self._cell(points.max(axis=0) + margin_m + _CELL_M)
        cells = np.stack(np.meshgrid(np.arange(left, right), np.arange(bottom, top)), axis=-1)
        return (slice(bottom, top), slice(left, right)), self.origin + (cells + 0.5) * _CELL_M

    def _cell(self, point: Array) -> list[int]:
        return [int(value) for value in (point - self.origin) / _CELL_M]


def _cover(overview: MapOverview, grid: _Grid) -> Array:
    forbidden = overview.forbidden()
    covered = np.zeros(grid.shape, bool)
    nearest_m = np.full(grid.shape, np.inf, np.float32)
    for id, place in overview.places.items():
        floor = FreeFloor(place.position, overview.ranges.get(id, ()))
        window, centres = grid.around(floor.centre[None], floor.ranges.max())
        metres = np.linalg.norm(centres - floor.centre, axis=-1)
        nearer = floor.contains(centres) & (metres < nearest_m[window])
        nearest_m[window][nearer] = metres[nearer]
        covered[window][nearer] = id in forbidden
    allowed = {id for id, place in overview.places.items() if place.stood_on} - forbidden
    for edge in [(id, id) for id in allowed] + overview.edges:
        if allowed.issuperset(edge):
            ends = np.array([overview.places[id].position[:2] for id in edge], float)
            window, centres = grid.around(ends, _CLEARANCE_M)
            covered[window] &= _metres_from_segment(centres, *ends) > _CLEARANCE_M
    return covered


def _metres_from_segment(points: Array, start: Array, end: Array) -> Array:
    along = end - start
    fractions = np.clip((points - start) @ along / max(along @ along, 1e-9), 0, 1)
    return np.asarray(np.linalg.norm(points - start - fractions[..., None] * along, axis=-1))
