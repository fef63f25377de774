"""Captions images quickly, by naming the room and the things that SigLIP finds in them."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.language.vocabulary import format_caption
from vln_copilot_ros.perception._image_text import regions
from vln_copilot_ros.perception._image_text.image_embedder import ImageEmbedder
from vln_copilot_ros.perception._image_text.phrases import ROOM_KINDS, THINGS, phrases_of
from vln_copilot_ros.perception._image_text.scoring import (
    LOGIT_SCALE,
    baseline,
    room_probabilities,
)
from vln_copilot_ros.perception.captioners.base import Captions

MODEL = regions.MODEL
SIZE_PX = (224, 224)  # That of MODEL. Each model runs at the size at which it was trained.

_MIN_THING_SCORE = 5.5  # A caption names a thing only with this match score, in some region.
_MIN_ROOM_PROBABILITY = 0.4
_MAX_THINGS = 3
_MIN_VIEWS = 2  # That must name a thing, for the place's caption to.


class Siglip:
    """A Captioner that chooses among 24 rooms and 400 things, and words its choice as BLIP would.

    It runs in ONNX Runtime, from files that its first run exports into the cache with PyTorch.
    `model` is a name on Hugging Face or a folder, or "" for MODEL.

    Attributes:
        embedder: What embeds the images. It remembers the latest, so others may share it.
    """

    def __init__(self, model: str, provider: Provider) -> None:
        self.name = model or MODEL
        self.embedder = ImageEmbedder(self.name, provider)
        self.device = self.embedder.device
        self._phrases = phrases_of(self.name)

    def embed(self, pictures: Sequence[Array]) -> list[Array]:
        """Gives a unit vector for each RGB image."""
        return list(regions.to_unit(self.embedder.embed(pictures).vectors[:, 0]))

    def caption(self, pictures: Sequence[Array]) -> Captions:
        views = regions.to_unit(self.embedder.embed(pictures).vectors)
        rooms = room_probabilities(views[:, 0], self._phrases, penalty=0)
        votes = room_probabilities(views[:, 0], self._phrases)
        things = np.array([self._weigh_things(view) for view in views])
        # A bare wall says nothing of the room that it stands in, so the kinds share what is left.
        room = votes.sum(axis=0) / max(votes.sum(), 1.0)
        is_repeated = np.count_nonzero(things, axis=0) >= min(_MIN_VIEWS, len(views))
        place = _write_caption(room, things.sum(axis=0) * is_repeated)
        return Captions(list(map(_write_caption, rooms, things)), place)

    def _weigh_things(self, view: Array) -> Array:
        """For each of THINGS, the sum of its scores in the regions that it fits best, and well."""
        logits = LOGIT_SCALE * view @ self._phrases.things.T
        scores = logits.max(axis=1) - baseline(view, self._phrases)
        weights = np.where(scores >= _MIN_THING_SCORE, scores, 0)
        return np.bincount(logits.argmax(axis=1), weights, len(logits.T))[: len(THINGS)]


def _write_caption(rooms: Array, things: Array) -> str:
    """Writes a caption from the probabilities of ROOM_KINDS and the weights of THINGS."""
    named = [THINGS[i] for i in np.argsort(-things)[:_MAX_THINGS] if things[i]]
    room = ROOM_KINDS[rooms.argmax()] if rooms.max() > _MIN_ROOM_PROBABILITY else None
    return format_caption(room, named)
