"""The fast captioner: SigLIP's best room and objects, worded as BLIP would word them."""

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
_NOTHING = ("a white wall", "an empty room", "a doorway", "the corner of an empty room")
_SHARPNESS = 100.0
_RARITY = 2.5  # In logits. Without it any cabinet makes a closet, and any table leg a balcony.
_BARENESS = 2.0  # Likewise: most views are mostly wall, whatever stands before it.
_OBJECT_CHANCE = 0.2
_ROOM_CHANCE = 0.4
_BATCH = 12
_log = logging.getLogger(__name__)


class Siglip:
    """It runs in ONNX Runtime, from files that its first run puts in the cache."""

    def __init__(self, model: str, provider: Provider) -> None:
        self.name = model or MODEL
        key = sha256(ascii((model_identity(self.name), SIZE_PX)).encode()).hexdigest()
        make_folder(folder := cache_folder() / f"siglip-v2-{key[:16]}")
        self._folder = folder
        on_first_provider(provider, self._open_encoder)
        self._rooms = self._embed_phrases([*map(with_article, ROOMS), *_NOTHING])
        self._objects = self._embed_phrases([*map(with_article, OBJECTS), *_NOTHING])

    def caption(self, pictures: Sequence[Array]) -> Captions:
        embeddings = np.array(self.embed(pictures))
        priors = np.array([-_RARITY * (room in RARER_ROOMS) for room in (*ROOMS, *_NOTHING)])
        rooms = softmax(_SHARPNESS * embeddings @ self._rooms.T + priors, axis=1)
        priors = np.repeat([0, -_BARENESS], [len(OBJECTS), len(_NOTHING)])
        objects = softmax(_SHARPNESS * embeddings @ self._objects.T + priors, axis=1)
        views = [_worded(*chances) for chances in zip(rooms, objects, strict=True)]
        # A bare wall says nothing of the room that it stands in.
        room = rooms[:, : len(ROOMS)].sum(axis=0)
        return Captions(views, _worded(room / room.max(), objects.sum(axis=0) / 4))

    def _embed(self, pictures: Sequence[Array]) -> Array:
        small = [cv2.resize(pixels, SIZE_PX, interpolation=cv2.INTER_AREA) for pixels in pictures]
        return _unit(self._encoder.run(None, {"pixels": np.array(small, np.float32)})[0])

    def _open_encoder(self, provider: Provider) -> None:
        """int8 scales a batch as one, so there each picture goes alone, and depends on no other."""
        int8 = provider == "cpu"
        if not (path := self._folder / ("int8.onnx" if int8 else "fp32.onnx")).exists():
            from vln_copilot_ros.perception.captioners.siglip_graphs import export_encoder

            _log.info("exporting %s to %s, once", self.name, path)
            export_encoder(self.name, SIZE_PX, int8, path)
        shapes = {"pixels": [(count, *SIZE_PX[::-1], 3) for count in (1, 1, _BATCH)]}
        self._encoder = open_model(path, provider, Engine(str(path), shapes, fp16=False))
        self.device = self._encoder.get_providers()[0] + " int8" * int8
        self.embed = RecentViews(self._embed, 1 if int8 else _BATCH)
        self.embed([np.zeros((*SIZE_PX[::-1], 3), np.uint8)])

    def _embed_phrases(self, phrases: list[str]) -> Array:
        cache = EmbeddingCache(self._folder / "phrases.sqlite")
        known = cache.get(prompts := [f"a photo of {phrase}." for phrase in phrases])
        if new := [prompt for prompt in prompts if prompt not in known]:
            from vln_copilot_ros.perception.captioners.siglip_graphs import embed_phrases

            known |= dict(zip(new, _unit(embed_phrases(self.name, new)), strict=True))
            cache.put(known)
        return np.array([known[prompt] for prompt in prompts])


def _worded(rooms: Array, objects: Array) -> str:
    """From the chances of ROOMS and of OBJECTS, which those of _NOTHING may follow."""
    likeliest = np.argsort(-objects[: len(OBJECTS)])[:2]
    things = [list(OBJECTS)[i] for i in likeliest if objects[i] > _OBJECT_CHANCE]
    room = int(rooms[: len(ROOMS)].argmax())
    return format_caption(ROOMS[room] if rooms[room] > _ROOM_CHANCE else None, things)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
