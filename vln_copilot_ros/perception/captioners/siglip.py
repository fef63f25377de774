"""The fast captioner: SigLIP's best room and objects, worded as BLIP would word them."""

from collections.abc import Sequence
from hashlib import sha256

import cv2
import numpy as np
import torch
from scipy.special import softmax
from transformers import AutoTokenizer, SiglipTextModel, SiglipVisionModel

from vln_copilot_ros.core.files import cache_folder
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.captioners.base import Captions
from vln_copilot_ros.perception.embedding_cache import EmbeddingCache
from vln_copilot_ros.perception.torch_models import pretrained, pretrained_network
from vln_copilot_ros.perception.vocabulary import OBJECTS, RARER_ROOMS, ROOMS, with_article, worded

MODEL = "google/siglip-base-patch16-224"
SIZE_PX = (192, 144)  # Half the patches that the model was trained on, and twice as fast.
_NOTHING = ("a white wall", "an empty room", "a doorway", "the corner of an empty room")
_SHARPNESS = 100.0
_RARITY = 2.5  # In logits. Without it any cabinet makes a closet, and any table leg a balcony.
_BARENESS = 2.0  # Likewise: most views are mostly wall, whatever stands before it.
_OBJECT_CHANCE = 0.2
_ROOM_CHANCE = 0.4
_BATCH = 12


class Siglip:
    def __init__(self, model: str, device: str) -> None:
        self.name, self._device = model or MODEL, device
        self._network = pretrained_network(SiglipVisionModel, self.name, device)
        self._rooms = self._embed_phrases([*map(with_article, ROOMS), *_NOTHING])
        self._objects = self._embed_phrases([*map(with_article, OBJECTS), *_NOTHING])

    def caption(self, pictures: Sequence[Array]) -> Captions:
        embeddings = self.embed(pictures)
        priors = np.array([-_RARITY * (room in RARER_ROOMS) for room in (*ROOMS, *_NOTHING)])
        rooms = softmax(_SHARPNESS * embeddings @ self._rooms.T + priors, axis=1)
        priors = np.repeat([0, -_BARENESS], [len(OBJECTS), len(_NOTHING)])
        objects = softmax(_SHARPNESS * embeddings @ self._objects.T + priors, axis=1)
        views = [_worded(*chances) for chances in zip(rooms, objects, strict=True)]
        # A bare wall says nothing of the room that it stands in.
        room = rooms[:, : len(ROOMS)].sum(axis=0)
        return Captions(views, _worded(room / room.max(), objects.sum(axis=0) / 4))

    @torch.inference_mode()
    def embed(self, pictures: Sequence[Array]) -> Array:
        small = np.stack([cv2.resize(p, SIZE_PX, interpolation=cv2.INTER_AREA) for p in pictures])
        pixels = torch.from_numpy(small).to(self._device).permute(0, 3, 1, 2) / 127.5 - 1
        parts = [
            self._network(part, interpolate_pos_encoding=True) for part in pixels.split(_BATCH)
        ]
        return _unit(torch.cat([part.pooler_output for part in parts]))

    @torch.inference_mode()
    def _embed_phrases(self, phrases: list[str]) -> Array:
        """Cached, so that the text model is loaded on the first run alone."""
        weights = self._network.get_input_embeddings().weight.cpu().numpy()
        cache = EmbeddingCache(
            cache_folder() / f"siglip-v1-{sha256(weights).hexdigest()[:16]}.sqlite"
        )
        prompts = [f"a photo of {phrase}." for phrase in phrases]
        known = cache.get(prompts)
        if new := [prompt for prompt in prompts if prompt not in known]:
            network = pretrained_network(SiglipTextModel, self.name, self._device)
            tokens = pretrained(AutoTokenizer, self.name)(
                new, padding="max_length", max_length=64, return_tensors="pt"
            )
            vectors = _unit(network(tokens["input_ids"].to(self._device)).pooler_output)
            known |= dict(zip(new, vectors, strict=True))
            cache.put(known)
        return np.array([known[prompt] for prompt in prompts])


def _worded(rooms: Array, objects: Array) -> str:
    """From the chances of ROOMS and of OBJECTS, which those of _NOTHING may follow."""
    likeliest = np.argsort(-objects[: len(OBJECTS)])[:2]
    things = [list(OBJECTS)[i] for i in likeliest if objects[i] > _OBJECT_CHANCE]
    room = int(rooms[: len(ROOMS)].argmax())
    return worded(ROOMS[room] if rooms[room] > _ROOM_CHANCE else None, things)


def _unit(vectors: torch.Tensor) -> Array:
    return torch.nn.functional.normalize(vectors, dim=1).cpu().numpy()
