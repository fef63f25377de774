"""Converts an observation to a row of a map's `panoramas` table, and back."""

import hashlib
import io
from dataclasses import dataclass, fields, replace

import numpy as np
from pydantic import ConfigDict, TypeAdapter, with_config

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import (
    Array,
    Box,
    Features,
    Observation,
    View,
    ViewEmbeddings,
    Waypoint,
)


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True)
class _Panorama:
    """The part of an observation that is the same whichever way the agent faces."""

    place: str
    position: Position
    views: tuple[View, ...]
    waypoints: tuple[Waypoint, ...]
    boxes: tuple[Box, ...]
    caption: str = ""
    ranges: tuple[float, ...] = ()
    taken_at: float = 0.0


_PANORAMA = TypeAdapter(_Panorama)


def write_row(observation: Observation) -> tuple[str | bytes | None, ...]:
    """Serialise an observation, all but its embeddings and the agent's yaw and elevation.

    Returns:
        The row's columns: a SHA-256 of the others, the JSON content, the encoder's name, and the
        views' and the boxes' features as .npy bytes. The last three are None without features.
    """
    panorama = _Panorama(*(getattr(observation, field.name) for field in fields(_Panorama)))
    content = _PANORAMA.dump_json(panorama, exclude_defaults=True)
    if (features := observation.features) is None:
        return hashlib.sha256(content).digest(), content.decode(), None, None, None
    arrays = _pack(features.views), _pack(features.boxes)
    digest = hashlib.sha256(b"\0".join((content, features.encoder.encode(), *arrays))).digest()
    return digest, content.decode(), features.encoder, *arrays


def read_row(
    yaw: float, elevation: float, content: str, encoder: str | None, views: bytes, boxes: bytes
) -> Observation:
    """Rebuild an observation from the agent's yaw and elevation and the columns of `write_row`."""
    observation = Observation(
        yaw=yaw, elevation=elevation, **vars(_PANORAMA.validate_json(content))
    )
    if encoder is None:
        return observation
    return replace(observation, features=Features(encoder, _unpack(views), _unpack(boxes)))


def write_embeddings(embeddings: ViewEmbeddings) -> tuple[str, bytes]:
    """The columns of a row of `embeddings`: the encoder's name, and the vectors as .npy bytes."""
    return embeddings.encoder, _pack(embeddings.vectors)


def read_embeddings(encoder: str, vectors: bytes) -> ViewEmbeddings:
    return ViewEmbeddings(encoder, _unpack(vectors))


def _pack(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _unpack(blob: bytes) -> Array:
    return np.asarray(np.load(io.BytesIO(blob), allow_pickle=False))
