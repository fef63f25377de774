"""The file in which `vln-copilot world` keeps what a robot would keep besides the views' captions.

It is perception/<scan>.safetensors. Each place has these tensors, whose names start with its id:
`/caption` and `/encoder` in UTF-8, `/thumbnail/<view>` in JPEG, and `/embeddings` in int8.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_bytes
from vln_copilot_ros.core.records import Array, Observation, ViewEmbeddings
from vln_copilot_ros.perception.objects import find_objects

_MAX_BYTES = 2**31  # About 4,000 panoramas.


def perception_file(folder: Path, scan: str) -> Path:
    return folder / f"perception/{scan}.safetensors"


def tensors_of(seen: Observation) -> dict[str, Array]:
    """One place's part of the file."""
    blobs = {f"thumbnail/{number}": view.thumbnail for number, view in enumerate(seen.views)}
    blobs["caption"] = seen.caption.encode()
    if seen.embeddings:
        blobs["encoder"] = seen.embeddings.encoder.encode()
    tensors = {f"{seen.place}/{name}": np.frombuffer(blob, "u1") for name, blob in blobs.items()}
    if seen.embeddings:
        tensors[f"{seen.place}/embeddings"] = seen.embeddings.vectors
    return tensors


def add_perception(path: Path, observations: dict[str, Observation]) -> dict[str, Observation]:
    """Give the observations, which have their captions, the rest of what the file holds."""
    try:
        tensors = load(read_bytes(path, _MAX_BYTES))
        return {place: _complete(seen, tensors) for place, seen in observations.items()}
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, or is another building's ({error}): run `vln-copilot world` again"
        ) from error


def _complete(seen: Observation, tensors: dict[str, Array]) -> Observation:
    def blob(name: str) -> bytes:
        return tensors[f"{seen.place}/{name}"].tobytes()

    views = tuple(replace(v, thumbnail=blob(f"thumbnail/{n}")) for n, v in enumerate(seen.views))
    embeddings = None
    if (vectors := tensors.get(f"{seen.place}/embeddings")) is not None:
        if vectors.ndim != 3 or len(vectors) != len(views) or vectors.dtype != np.int8:
            raise ValueError(f"embeddings of the shape {vectors.shape}, in {vectors.dtype}")
        embeddings = ViewEmbeddings(blob("encoder").decode(), vectors)
    return replace(
        seen,
        views=views,
        boxes=seen.boxes if seen.boxes or seen.features else find_objects(views),
        caption=blob("caption").decode(),
        embeddings=embeddings,
    )
