"""Reads furniture models from Sweet Home 3D's .sh3f libraries."""

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from vln_copilot_ros.core.disk_cache import DiskCache
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import cache_folder
from vln_copilot_ros.core.records import Array

_CATALOGUE = "PluginFurnitureCatalog.properties"
_PROPERTY = re.compile(r"^(\w+)#(\d+)=(.*?)\s*$", re.MULTILINE)
_Y_UP_TO_Z_UP = np.array([[-1, 0, 0], [0, 0, 1], [0, 1, 0]])  # And the front from +z to +y.
_TEXTURE_PX = 256


@dataclass(frozen=True, eq=False)
class Surface:
    """The triangles of a model that share one material.

    Attributes:
        vertices: (V, 3) metres.
        faces: (F, 3) indices of vertices.
        colour: Red, green, blue and alpha, from 0 to 1.
        texture: An RGB image, if it has one.
        uv: (V, 2) each vertex's position in the texture.
    """

    vertices: Array
    faces: Array
    colour: tuple[float, ...]
    texture: Array | None = None
    uv: Array | None = None


class Furniture:
    """The models of a folder's .sh3f libraries, by ids such as "Scopia#bed1"."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cache = DiskCache(cache_folder() / "furniture-v1.sqlite")
        self._entries: dict[str, tuple[Path, dict[str, str]]] = {}
        for path in sorted(folder.glob("*.[sS][hH]3[fF]")):
            self._entries |= {entry["id"]: (path, entry) for entry in _read_catalogue(path)}

    def size(self, model: str) -> tuple[float, float, float]:
        """A model's width, depth and height, in metres."""
        entry = self._entry(model)[1]
        width, depth, height = (float(entry[key]) / 100 for key in ("width", "depth", "height"))
        return width, depth, height

    def creator(self, model: str) -> str:
        """The person to credit for a model, or else its library."""
        return self._entry(model)[1].get("creator", model.partition("#")[0])

    def surfaces(self, model: str) -> list[Surface]:
        """Load a model's meshes, scaled to its size, standing on the origin and facing +y.

        They are cached on disk, since parsing a house's models takes many seconds.
        """
        library = self._entry(model)[0].stat()
        key = f"{model} {library.st_size} {library.st_mtime_ns}"
        if packed := self._cache.get([key]).get(key):
            return _unpack(packed)
        surfaces = self._read_surfaces(model)
        self._cache.put({key: _pack(surfaces)})
        return surfaces

    def _read_surfaces(self, model: str) -> list[Surface]:
        path, entry = self._entry(model)
        meshes = _read_meshes(path, entry["model"].lstrip("/"))
        rotation = np.array(entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float)
        turned = [mesh.vertices @ (_Y_UP_TO_Z_UP @ rotation.reshape(3, 3)).T for mesh in meshes]
        low = np.vstack(turned).min(axis=0)
        high = np.vstack(turned).max(axis=0)
        foot = np.array([*(low + high)[:2] / 2, low[2]])
        scale = np.array(self.size(model)) / np.maximum(high - low, 1e-9)
        return [
            _build_surface(mesh, (vertices - foot) * scale)
            for mesh, vertices in zip(meshes, turned, strict=True)
        ]

    def _entry(self, model: str) -> tuple[Path, dict[str, str]]:
        if model not in self._entries:
            raise InputError(f"no .sh3f library in {self._folder} holds the model {model}")
        return self._entries[model]


def _pack(surfaces: list[Surface]) -> bytes:
    return safetensors.numpy.save(
        {
            f"{number} {name}": np.ascontiguousarray(value)
            for number, surface in enumerate(surfaces)
            for name, value in vars(surface).items()
            if value is not None
        }
    )


def _unpack(packed: bytes) -> list[Surface]:
    fields: dict[int, dict[str, Any]] = defaultdict(dict)
    for key, value in safetensors.numpy.load(packed).items():
        number, name = key.split()
        fields[int(number)][name] = tuple(value.tolist()) if name == "colour" else value
    return [Surface(**fields[number]) for number in sorted(fields)]


def _read_catalogue(path: Path) -> list[dict[str, str]]:
    try:
        with zipfile.ZipFile(path) as library:
            text = library.read(_CATALOGUE).decode("unicode_escape")
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a furniture library: {error}") from error
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in _PROPERTY.findall(text):
        entries[number][key] = value
    return [entry for entry in entries.values() if "id" in entry]


def _read_meshes(path: Path, name: str) -> list[Any]:
    import trimesh

    folder = name.rpartition("/")[0] + "/"
    with zipfile.ZipFile(path) as library:
        beside = [n for n in library.namelist() if n.startswith(folder) and n != folder]
        files = {n.removeprefix(folder): library.read(n) for n in beside if not n.endswith(".obj")}
        content = io.BytesIO(library.read(name))
    scene = trimesh.load_scene(content, "obj", resolver=files, process=False, group_material=True)
    return [mesh for mesh in scene.geometry.values() if len(getattr(mesh, "faces", ())) > 1]


def _build_surface(mesh: Any, vertices: Array) -> Surface:
    material = getattr(mesh.visual, "material", None)
    faces = np.asarray(mesh.faces)
    if material is None:
        return Surface(vertices, faces, (0.8, 0.8, 0.8, 1))
    image = material.image
    uv = mesh.visual.uv
    if image is None or uv is None or min(image.size) <= 2:
        return Surface(vertices, faces, (*(material.diffuse[:3] / 255), 1))
    texture = np.asarray(image.convert("RGB").resize((_TEXTURE_PX, _TEXTURE_PX)))
    return Surface(vertices, faces, (1, 1, 1, 1), texture, uv * (1, -1) + (0, 1))
