"""Turns panoramas into a data folder that `eval` reads."""

import io
import json
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import h5py
import numpy as np
from safetensors.numpy import load, save

from vln_copilot_ros.core.disk_cache import DiskCache
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, replacing, sha256, write_json
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import CaptionSettings, WorldSettings
from vln_copilot_ros.perception.observer import Observer, choose_captioner
from vln_copilot_ros.perception.panorama import Panorama
from vln_copilot_ros.worlds.graph_files import write_captions, write_connectivity
from vln_copilot_ros.worlds.matterport._perception_file import perception_file, tensors_of
from vln_copilot_ros.worlds.matterport.folder import check_scan
from vln_copilot_ros.worlds.photos.album import Album
from vln_copilot_ros.worlds.photos.poses import _read_rooms, read_poses

_CAPTIONS = "captions"  # The views', among the cached tensors of a place.
_POSES = re.compile(r"poses\.(csv|tsv|txt|json|ya?ml)|.*_connectivity\.json", re.IGNORECASE)


def make_world(folder: Path, settings: WorldSettings, models: CaptionSettings) -> list[Path]:
    """Writes the graph of the panoramas in `folder`, and what is seen in them or features.

    A place is described again only if its images, its pose or the model have changed.

    Returns:
        The files that were written.
    """
    poses_file = settings.poses or _find_poses(Album(folder).folder)
    named = re.fullmatch(r"(.*)_connectivity\.json", poses_file.name, re.IGNORECASE)
    scan = settings.name or (named[1] if named else re.sub(r"\W", "_", folder.resolve().name))
    check_scan(scan)
    album = Album(folder, scan)
    out = settings.out
    poses, edges = read_poses(poses_file, album, settings.reach_m, settings.floor_plan)
    files = {place: album.files(place) for place in poses}
    graph_file = out / f"connectivity/{scan}_connectivity.json"
    if graph_file.exists() and not (out / f".made/{scan}.sqlite").exists():
        raise InputError(f"{graph_file} was not made by this command: give another --out or --name")
    make_folder(graph_file.parent)
    disk_cache = DiskCache(out / f".made/{scan}.sqlite")
    model, describe = _make_describer(models)
    descriptions = {}
    for place, pose in progress(poses.items(), "describing", unit="panorama"):
        key = f"{model} {place} {sha256(files[place])} {pose[:3, :3].round(4).tolist()}"
        if key not in (cached := disk_cache.get([key])):
            cached = {key: describe(Panorama(place, (0, 0, 0), 0, album.shots(place, pose)))}
            disk_cache.put(cached)
        descriptions[place] = cached[key]
    write_connectivity(poses, edges, graph_file)
    written = [graph_file, *_write_rooms(_read_rooms(poses_file), out / f"rooms/{scan}.json")]
    if models.feature_model:
        return [*written, _write_features(descriptions, scan, out)]
    return [*written, *_write_perception(descriptions, scan, out)]


def _write_rooms(rooms: dict[str, str], path: Path) -> list[Path]:
    if not rooms:
        path.unlink(missing_ok=True)
        return []
    make_folder(path.parent)
    write_json(path, rooms)
    return [path]


def _find_poses(folder: Path) -> Path:
    found = sorted(file for file in folder.iterdir() if _POSES.fullmatch(file.name))
    if len(found) != 1:
        raise InputError(f"{folder} needs one poses.csv or *_connectivity.json, or give --poses")
    return found[0]


def _make_describer(models: CaptionSettings) -> tuple[str, Callable[[Panorama], bytes]]:
    """Returns the models' names, and a function that describes views. It loads on first use."""
    observer = cache(partial(Observer, models))

    def perceive(panorama: Panorama) -> bytes:
        seen = observer().observe(panorama)
        captions = json.dumps([view.caption for view in seen.views]).encode()
        return save(tensors_of(seen) | {_CAPTIONS: np.frombuffer(captions, "u1")})

    if not models.feature_model:
        return (
            f"{choose_captioner(models)} {models.caption_model} {models.embedding_model}",
            perceive,
        )
    from vln_copilot_ros.perception.image_encoder import ImageEncoder

    encoder = cache(partial(ImageEncoder, models.feature_model, models.provider))

    def features(panorama: Panorama) -> bytes:
        rows = encoder().encode([shot.pixels for shot in panorama.shots])
        np.save(buffer := io.BytesIO(), rows, allow_pickle=False)
        return buffer.getvalue()

    return f"features {models.feature_model}", features


def _write_perception(descriptions: dict[str, bytes], scan: str, out: Path) -> list[Path]:
    captions = {}
    tensors: dict[str, Array] = {}
    for place, description in descriptions.items():
        tensors |= load(description)
        captions[place] = json.loads(tensors.pop(_CAPTIONS).tobytes())
    write_captions(captions, captions_file := out / f"captions/{scan}.json")
    make_folder((path := perception_file(out, scan)).parent)
    with replacing(path) as draft:
        draft.write_bytes(save(tensors))
    return [captions_file, path]


def _write_features(descriptions: dict[str, bytes], scan: str, out: Path) -> Path:
    """Adds the building's features to the one file that serves the whole data folder."""
    path = out / "features.hdf5"
    with replacing(path) as draft, h5py.File(draft, "w") as file:
        for place, rows in descriptions.items():
            file[f"{scan}_{place}"] = np.load(io.BytesIO(rows), allow_pickle=False)
        if path.exists():
            with h5py.File(path, "r") as old:
                for key in old.keys() - file.keys():
                    old.copy(key, file)
    return path
