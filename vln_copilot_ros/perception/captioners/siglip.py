"""Captions images quickly, by naming the room and objects that SigLIP finds most similar."""

import logging
from collections.abc import Sequence
from hashlib import sha256

import cv2
import numpy as np
from scipy.special import softmax

from vln_copilot_ros.core.files import cache_folder, make_folder
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.inference.hub import model_identity
from vln_copilot_ros.inference.sessions import on_first_provider, open_model
from vln_copilot_ros.inference.tensorrt import Engine
from vln_copilot_ros.language.embedding_cache import EmbeddingCache
from vln_copilot_ros.language.vocabulary import (
    OBJECTS,
    RARER_ROOMS,
    ROOMS,
    format_caption,
    with_article,
)
from vln_copilot_ros.perception.captioners.base import Captions, RecentViews

MODEL = "google/siglip-base-patch16-224"
SIZE_PX = (192, 144)  # Half the patches that the model was trained on, and twice as fast.
# Phrases that compete with the vocabulary, so that a bare view names no room and no object.
_BACKGROUND = ("a white wall", "an empty room", "a doorway", "the corner of an empty room")
_LOGIT_SCALE = 100.0  # Turns cosine similarities into logits.
# Taken from the logits of RARER_ROOMS. Without it any cabinet makes a closet, and any table leg a
# balcony.
_RARE_ROOM_PENALTY = 2.5
# Taken from the logits of _BACKGROUND when objects are named, since most views are mostly wall,
# whatever stands before it. It was checked on two simulated development houses.
_BACKGROUND_PENALTY = 2.0
# A caption names only what is more probable than these.
_MIN_OBJECT_PROBABILITY = 0.2
_MIN_ROOM_PROBABILITY = 0.4
_BATCH_SIZE = 12
_log = logging.getLogger(__name__)


class Siglip:
    """A Captioner that chooses among ROOMS and OBJECTS, and words its choice as BLIP would.

    It runs in ONNX Runtime, from files that its first run exports into the cache with PyTorch.
    `model` is a name on Hugging Face or a folder, or "" for MODEL.

    Attributes:
        embed: Gives a unit vector for each RGB image of a list.
    """

    def __init__(self, model: str, provider: Provider) -> None:
        self.name = model or MODEL
        key = sha256(ascii((model_identity(self.name), SIZE_PX)).encode()).hexdigest()
        make_folder(folder := cache_folder() / f"siglip-v2-{key[:16]}")
        self._folder = folder
        on_first_provider(provider, self._open_encoder)
        self._rooms = self._embed_phrases([*map(with_article, ROOMS), *_BACKGROUND])
        self._objects = self._embed_phrases([*map(with_article, OBJECTS), *_BACKGROUND])

    def caption(self, pictures: Sequence[Array]) -> Captions:
        embeddings = np.array(self.embed(pictures))
        priors = np.array(
            [-_RARE_ROOM_PENALTY * (room in RARER_ROOMS) for room in (*ROOMS, *_BACKGROUND)]
        )
        rooms = softmax(_LOGIT_SCALE * embeddings @ self._rooms.T + priors, axis=1)
        priors = np.repeat([0, -_BACKGROUND_PENALTY], [len(OBJECTS), len(_BACKGROUND)])
        objects = softmax(_LOGIT_SCALE * embeddings @ self._objects.T + priors, axis=1)
        views = [
            _write_caption(*probabilities) for probabilities in zip(rooms, objects, strict=True)
        ]
        # A bare wall says nothing of the room that it stands in.
        room = rooms[:, : len(ROOMS)].sum(axis=0)
        return Captions(views, _write_caption(room / room.max(), objects.sum(axis=0) / 4))

    def _embed(self, images: Sequence[Array]) -> Array:
        small = [cv2.resize(pixels, SIZE_PX, interpolation=cv2.INTER_AREA) for pixels in images]
        return _normalise(self._encoder.run(None, {"pixels": np.array(small, np.float32)})[0])

    def _open_encoder(self, provider: Provider) -> None:
        """Opens the image encoder, in int8 on a CPU, and exports it first if need be.

        int8 uses one scale for a whole batch, so there each image is run alone, to depend on no
        other.
        """
        int8 = provider == "cpu"
        if not (path := self._folder / ("int8.onnx" if int8 else "fp32.onnx")).exists():
            from vln_copilot_ros.perception.captioners.siglip_graphs import export_encoder

            _log.info("exporting %s to %s, once", self.name, path)
            export_encoder(self.name, SIZE_PX, int8, path)
        shapes = {"pixels": [(count, *SIZE_PX[::-1], 3) for count in (1, 1, _BATCH_SIZE)]}
        self._encoder = open_model(path, provider, Engine(str(path), shapes, fp16=False))
        self.device = self._encoder.get_providers()[0] + (" int8" if int8 else "")
        self.embed = RecentViews(self._embed, 1 if int8 else _BATCH_SIZE)
        self.embed([np.zeros((*SIZE_PX[::-1], 3), np.uint8)])

    def _embed_phrases(self, phrases: list[str]) -> Array:
        cache = EmbeddingCache(self._folder / "phrases.sqlite")
        known = cache.get(prompts := [f"a photo of {phrase}." for phrase in phrases])
        if new := [prompt for prompt in prompts if prompt not in known]:
            from vln_copilot_ros.perception.captioners.siglip_graphs import embed_phrases

            known |= dict(zip(new, _normalise(embed_phrases(self.name, new)), strict=True))
            cache.put(known)
        return np.array([known[prompt] for prompt in prompts])


def _write_caption(rooms: Array, objects: Array) -> str:
    """Writes a caption from the probabilities of ROOMS and OBJECTS, ignoring any that follow."""
    most_probable = np.argsort(-objects[: len(OBJECTS)])[:2]
    things = [list(OBJECTS)[i] for i in most_probable if objects[i] > _MIN_OBJECT_PROBABILITY]
    room = int(rooms[: len(ROOMS)].argmax())
    return format_caption(ROOMS[room] if rooms[room] > _MIN_ROOM_PROBABILITY else None, things)


def _normalise(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
