"""Reads the published HDF5 files of Matterport3D's view features and object features."""

from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.geometry import yaw_from_heading
from vln_copilot_ros.core.limits import MAX_BOXES, MAX_FEATURE_WIDTH
from vln_copilot_ros.core.records import Array, Box
from vln_copilot_ros.worlds.matterport.building import VIEW_HEIGHT, VIEW_WIDTH


class FeatureFile:
    """An HDF5 file with a table for each key `<scan>_<viewpoint>`: a row for each view or object.

    Attributes:
        width: The number of features in a row.

    Raises:
        InputError: The file is absent, is not HDF5 or holds no features.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"the feature file {path} does not exist")
        try:
            self._file = h5py.File(path, "r")
        except OSError as error:
            raise InputError(f"{path} is not a readable HDF5 file: {error}") from error
        # Published object files hold empty tables, of any shape, for places without objects.
        first = next((key for key in self._file if getattr(self._file[key], "size", 1)), None)
        if first is None:
            raise InputError(f"{path} holds no features")
        self.width: int = self._checked_table(first).shape[1]

    def check_views(self, keys: Iterable[str]) -> None:
        """Raise InputError unless each of these keys has a (36, width) table."""
        for key in keys:
            if key not in self._file:
                raise InputError(f"{self.path} has no features for {key}")
            if (shape := self._checked_table(key).shape) != (36, self.width):
                raise InputError(f"{self.path}: {key} has shape {shape}, not (36, {self.width})")

    def rows(self, key: str) -> Array:
        """Read a key's table, as (rows, width) float32."""
        try:
            return np.asarray(self._checked_table(key), np.float32)
        except OSError as error:
            raise InputError(f"{self.path}: {key} cannot be read: {error}") from error

    def boxes(self, key: str) -> tuple[tuple[Box, ...], Array]:
        """The objects at a place and their features. A missing key means that it has none."""
        if key not in self._file or not self._file[key].size:
            return (), np.empty((0, self.width), np.float32)
        rows = self.rows(key)
        attributes = self._file[key].attrs
        try:
            columns = [attributes[name] for name in ("obj_ids", "directions", "sizes")]
            return tuple(_read_box(*entry) for _, *entry in zip(rows, *columns, strict=True)), rows
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(
                f"{self.path}: {key} needs the attributes obj_ids, directions and sizes, "
                "each with an entry for every row"
            ) from error

    def _checked_table(self, key: str) -> h5py.Dataset:
        table = self._file[key]
        if not isinstance(table, h5py.Dataset) or table.ndim != 2 or table.dtype.kind not in "fiu":
            raise InputError(f"{self.path}: {key} is not a table of numbers")
        if table.shape[0] > MAX_BOXES or table.shape[1] > MAX_FEATURE_WIDTH:
            raise InputError(
                f"{self.path}: {key} has shape {table.shape}; "
                f"the limit is ({MAX_BOXES}, {MAX_FEATURE_WIDTH})"
            )
        return table


def _read_box(key: object, direction: Array, size_px: Array) -> Box:
    heading, elevation = map(float, direction)
    width, height = map(float, size_px)
    name = key.decode() if isinstance(key, bytes) else str(key)
    return Box(
        id=name,
        yaw=yaw_from_heading(heading),
        elevation=elevation,
        width=width / VIEW_WIDTH,
        height=height / VIEW_HEIGHT,
        caption="",
    )
