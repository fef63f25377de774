"""Turns panoramas into a data folder that `eval` reads."""

import io
import json
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import h5py
import numpy as np

from vln_copilot_ros.core.disk_cache import DiskCache
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, replacing, sha256
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import CaptionSettings, WorldSettings
from vln_copilot_ros.perception.observer import choose_captioner, load_captioner
from vln_copilot_ros.worlds.graph_files import write_captions, write_connectivity
from vln_copilot_ros.worlds.matterport.folder import check_scan
from vln_copilot_ros.worlds.photos.album import Album
from vln_copilot_ros.worlds.photos.poses import read_poses

_POSES = re.compile(r"poses\.(csv|tsv|txt|json|ya?ml)|.*_connectivity\.json", re.IGNORECASE)


def make_world(folder: Path, settings: WorldSettings, models: CaptionSettings) -> list[Path]:
    """Writes the graph of the panoramas in `folder`, and their captions or features.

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
    poses, edges = read_poses(poses_file, album, settings.reach_m)
    files = {place: album.files(place) for place in poses}
    graph_file = out / f"connectivity/{scan}_connectivity.json"
    if graph_file.exists() and not (out / f".made/{scan}.sqlite").exists():
        raise InputError(f"{graph_file} was not made by this command: give another --out or --name")
    make_folder(graph_file.parent)
    disk_cache = DiskCache(out / f".made/{scan}.sqlite")
    model, describe = _make_describer(models)
    descriptions = {}
    for place, pose in progress(poses.items(), "describing", unit="panorama"):
        key = f"{model} {sha256(files[place])} {pose[:3, :3].round(4).tolist()}"
        if key not in (cached := disk_cache.get([key])):
            cached = {key: describe([shot.pixels for shot in album.shots(place, pose)])}
            disk_cache.put(cached)
        descriptions[place] = cached[key]
    write_connectivity(poses, edges, graph_file)
    write = _write_features if models.feature_model else _write_captions
    return [graph_file, write(descriptions, scan, out)]


def _find_poses(folder: Path) -> Path:
    found = sorted(file for file in folder.iterdir() if _POSES.fullmatch(file.name))
    if len(found) != 1:
        raise InputError(f"{folder} needs one poses.csv or *_connectivity.json, or give --poses")
    return found[0]


def _make_describer(models: CaptionSettings) -> tuple[str, Callable[[list[Array]], bytes]]:
    """Returns the model's name, and a function that describes views. It loads on first use."""
    from vln_copilot_ros.perception.image_encoder import ImageEncoder

    encoder = cache(partial(ImageEncoder, models.feature_model, models.provider))
    captioner = cache(partial(load_captioner, models))

    def features(images: list[Array]) -> bytes:
        np.save(buffer := io.BytesIO(), encoder().encode(images), allow_pickle=False)
        return buffer.getvalue()

    def captions(images: list[Array]) -> bytes:
        return json.dumps(captioner().caption(images).views).encode()

    if models.feature_model:
        return f"features {models.feature_model}", features
    return f"{choose_captioner(models)} {models.caption_model}", captions


def _write_captions(descriptions: dict[str, bytes], scan: str, out: Path) -> Path:
    captions = {place: json.loads(texts) for place, texts in descriptions.items()}
    write_captions(captions, path := out / f"captions/{scan}.json")
    return path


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
