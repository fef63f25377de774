"""Reads an occupancy map as Nav2's map server does: a YAML file, and the image that it names."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_bytes, read_yaml
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import AnyCase
from vln_copilot_ros.robot.transforms import Pose

MAX_MAP_PIXELS = 4096**2
MAX_MAP_SIDE_M = 250.0
_MAX_IMAGE_BYTES = 128 * 2**20
_FORMATS = ("PNG", "PPM", "BMP", "JPEG", "TIFF")  # Pillow's PPM takes in PGM and PBM.

_Fraction = Annotated[float, Field(ge=0, le=1)]
_Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]


class MapDescription(BaseModel, coerce_numbers_to_str=True):
    """A map's YAML file. The keys are Nav2's, but for `floor_height`.

    Attributes:
        floor_height: The floor's z in metres, which tells a building's floors apart.
    """

    image: str = Field(min_length=1)
    resolution: float = Field(ge=0.005, le=0.25)
    origin: tuple[_Coordinate, _Coordinate, FiniteFloat]
    negate: bool = False
    occupied_thresh: _Fraction = 0.65
    free_thresh: _Fraction = 0.25
    mode: Annotated[Literal["trinary", "scale", "raw"], AnyCase] = "trinary"
    floor_height: FiniteFloat | None = None

    @model_validator(mode="after")
    def _check_thresholds(self) -> "MapDescription":
        if self.free_thresh > self.occupied_thresh:
            raise ValueError("free_thresh is above occupied_thresh")
        return self


@dataclass(frozen=True, eq=False)
class Nav2Map:
    """The free floor of a map.

    Attributes:
        free: (rows, columns), whether each pixel is free. One that is unknown is not. Row 0 is the
            bottom of the image.
        resolution_m: The side of a pixel.
        origin: The pose of the image's bottom left corner, in the map's frame.
    """

    free: Array
    resolution_m: float
    origin: Pose


def read_nav2_map(path: Path) -> Nav2Map:
    """Reads the map that a YAML file describes.

    Raises:
        InputError: A file is missing or damaged, or the map is too large or has no free floor.
    """
    description = read_yaml(path, MapDescription)
    levels, opaque = _read_image(path.parent / description.image, description.resolution)
    if description.mode == "raw":  # A level is the occupancy in percent, and unknown above 100.
        occupancy = np.where(levels <= 100, levels / 100, 1)
    else:
        occupancy = levels / 255 if description.negate else 1 - levels / 255
    # Between the thresholds, a trinary pixel is unknown, and a scaled one costly but passable.
    if description.mode == "trinary":
        free = opaque & (occupancy <= description.free_thresh)
    else:
        free = opaque & (occupancy < description.occupied_thresh)
    if not free.any():
        raise InputError(f"{path} has no free floor: check its negate, mode and thresholds")
    return Nav2Map(free[::-1], description.resolution, Pose(*description.origin))


def _read_image(path: Path, resolution_m: float) -> tuple[Array, Array]:
    """Returns each pixel's level from 0 to 255, a mean of its colours, and whether it is opaque."""
    content = read_bytes(path, _MAX_IMAGE_BYTES)
    try:
        with Image.open(BytesIO(content), formats=_FORMATS) as image:
            _check_size(path, *image.size, resolution_m)
            if image.mode.startswith("I"):  # 16 bits
                return np.asarray(image, np.float32) / 257, np.ones(image.size[::-1], bool)
            pixels = np.asarray(image.convert("RGBA"))
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has over {MAX_MAP_PIXELS:,} pixels, the limit") from error
    except Exception as error:  # Pillow's readers raise many kinds on a damaged file.
        raise InputError(f"{path} is damaged, or is no PGM, PNG, BMP, JPEG or TIFF") from error
    return pixels[..., :3].mean(axis=2, dtype=np.float32), pixels[..., 3] == 255


def _check_size(path: Path, width: int, height: int, resolution_m: float) -> None:
    if width * height > MAX_MAP_PIXELS or max(width, height) * resolution_m > MAX_MAP_SIDE_M:
        raise InputError(
            f"{path} has {width} x {height} pixels of {resolution_m:g} m; the limits are "
            f"{MAX_MAP_PIXELS:,} pixels and {MAX_MAP_SIDE_M:g} m a side"
        )
