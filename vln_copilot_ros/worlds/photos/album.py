"""Finds the panoramas in a folder, and cuts each into Matterport3D's 36 views."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_bytes
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.images import decompress_colour, shrink
from vln_copilot_ros.perception.panorama import CUT_FIELD_RAD, Shot, sample_sphere, view_rays
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS

_IMAGE_NAME = re.compile(
    r"(?P<place>[^.].*?)(?:_equirectangular|_skybox(?P<face>[0-5]_sami|_small))?\.(?:jpe?g|png|webp)",
    re.IGNORECASE,
)
_MAX_WIDTH_PX = 3072  # More would be finer than a view's pixels, and only alias.
# A skybox's faces in their order, each by the directions of its centre, its right and its bottom.
_FACES = np.array(
    [
        [[0, -1, 0], [-1, 0, 0], [0, 0, -1]],
        [[0, 0, -1], [-1, 0, 0], [0, 1, 0]],
        [[-1, 0, 0], [0, 0, 1], [0, 1, 0]],
        [[0, 0, 1], [1, 0, 0], [0, 1, 0]],
        [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
        [[0, 1, 0], [-1, 0, 0], [0, 0, 1]],
    ],
    np.float32,
)


def place_of(name: str) -> str:
    """Returns the place id in an image's file name. An id is returned as it is."""
    name = name.replace("\\", "/").rpartition("/")[2]
    return match["place"] if (match := _IMAGE_NAME.fullmatch(name)) else name


class Album:
    """The panoramas of one building, equirectangular or as skyboxes, by place id in any case.

    They may lie in the folder, in <scan>/ or in <scan>/matterport_skybox_images/.
    """

    def __init__(self, folder: Path, scan: str = "") -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        self.folder = folder
        self._files: dict[str, dict[str, Path]] = {}
        for inner in (
            f"{scan or '.'}/matterport_skybox_images",
            "matterport_skybox_images",
            scan,
            "",
        ):
            for file in sorted((folder / inner).glob("*")):
                if match := _IMAGE_NAME.fullmatch(file.name):
                    parts = self._files.setdefault(match["place"].lower(), {})
                    parts.setdefault((match["face"] or "").lower(), file)

    def __contains__(self, place: object) -> bool:
        return str(place).lower() in self._files

    def files(self, place: str) -> list[Path]:
        """Returns a place's six skybox faces, or else its one strip of faces or panorama."""
        parts = self._files.get(place.lower(), {})
        for names in ([f"{face}_sami" for face in range(6)], ["_small"], [""]):
            if parts.keys() >= {*names}:
                return [parts[name] for name in names]
        lack = "all six faces" if parts else "a panorama"
        raise InputError(f"{self.folder} lacks {lack} of {place}")

    def shots(self, place: str, world_from_camera: Array) -> tuple[Shot, ...]:
        """Cuts a place's panorama into the 36 views, given the camera's 4 x 4 pose."""
        sample = self._make_sampler(self.files(place))
        rotation = world_from_camera[:3, :3].astype(np.float32)
        return tuple(
            Shot(yaw, elevation, CUT_FIELD_RAD, sample(view_rays(yaw, elevation) @ rotation))
            for yaw, elevation in VIEW_DIRECTIONS
        )

    def _make_sampler(self, files: list[Path]) -> Callable[[Array], Array]:
        """Returns a function from rays to colours. In rays, x is right, y down and z forward."""
        if len(files) == 6:
            faces = [_read(file, 1) for file in files]
            side = min(len(faces[0]), _MAX_WIDTH_PX // 4)
            small = [cv2.resize(face, (side, side), interpolation=cv2.INTER_AREA) for face in faces]
            return partial(_sample_cube, np.hstack(small))
        if files[0].stem.lower().endswith("_skybox_small"):
            return partial(_sample_cube, _read(files[0], 6))
        pixels = shrink(_read(files[0], 2), _MAX_WIDTH_PX)
        return lambda rays: sample_sphere(
            pixels, rays[..., [2, 0, 1]] * np.array([1, -1, -1], "f4")
        )


def _read(file: Path, aspect: int) -> Array:
    content = read_bytes(file)
    try:
        pixels = decompress_colour(content)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    height, width = pixels.shape[:2]
    if abs(width / height / aspect - 1) > 0.02:
        raise InputError(
            f"{file} is {width} x {height}, and must have the proportions {aspect} to 1"
        )
    return pixels


def _sample_cube(strip: Array, rays: Array) -> Array:
    side = len(strip)
    face = (rays @ _FACES[:, 0].T).argmax(axis=-1)
    depth, right, down = np.moveaxis(np.einsum("hwij,hwj->hwi", _FACES[face], rays), -1, 0)
    column, row = (
        ((offset / depth + 1) * side / 2 - 0.5).clip(0, side - 1) for offset in (right, down)
    )
    return cv2.remap(strip, (column + side * face).astype(np.float32), row, cv2.INTER_LINEAR)
