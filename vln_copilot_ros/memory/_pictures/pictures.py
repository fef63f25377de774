"""The embedded views of one mapped place."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Array, Observation, ViewEmbeddings
from vln_copilot_ros.perception._image_text.phrases import Phrases, phrases_of
from vln_copilot_ros.perception._image_text.regions import REGIONS, model_of, to_int8, to_unit
from vln_copilot_ros.perception._image_text.scoring import room_probabilities
from vln_copilot_ros.perception.ranging._doorways import Sight

_FULL_VIEW_DEGREES = 30  # A view that has this much of a doorway in it counts in full.


class Pictures:
    """A place's views with their embeddings. All that is derived from them is worked out lazily.

    Attributes:
        seen: The place's latest observation, without its thumbnails and features.
        vectors: (views, regions, width) in int8.
        is_close: (views,) True for a close view, which was taken away from the place.
    """

    def __init__(self, seen: Observation, embeddings: ViewEmbeddings) -> None:
        views = tuple(replace(view, thumbnail=b"") for view in seen.views)
        self.seen = replace(seen, views=views, features=None)
        self.encoder = embeddings.encoder
        self.vectors = embeddings.vectors
        self.is_close = np.array([bool(view.taken_at) for view in seen.views])

    @classmethod
    def of(cls, seen: Observation) -> "Pictures | None":
        """None unless the observation has embeddings of a kind that can be searched."""
        found = seen.embeddings
        if (
            found
            and model_of(found.encoder)
            and found.vectors.shape[:2] == (len(seen.views), REGIONS)
        ):
            return cls(seen, found)
        return None

    @property
    def phrases(self) -> Phrases:
        """The text side of the model that embedded the views."""
        return phrases_of(model_of(self.encoder))

    def taken_at(self, view: int) -> float:
        return self.seen.views[view].taken_at or self.seen.taken_at

    def cosines(self, queries: Array) -> Array:
        """(views, regions, queries) for the rows of `queries`."""
        rows = self.vectors.reshape(-1, self.vectors.shape[-1]).astype(np.float32)
        products = (rows @ queries.T).reshape(*self.vectors.shape[:2], -1)
        return np.asarray(products / self._lengths[..., None])

    def rooms_through_doorway(self, point: Position | Array) -> Array:
        """(kinds,) the sum of `rooms` over the views through the doorway before a point, if any."""
        weights = np.minimum(Sight(self.seen).doorway_degrees(point) / _FULL_VIEW_DEGREES, 1)
        return np.asarray((weights * ~self.is_close) @ self.rooms)

    @cached_property
    def summary(self) -> Array:
        """(views, width) in int8: the mean direction of each view's regions."""
        return to_int8(to_unit(self.vectors).sum(axis=1) + 1e-9)

    @cached_property
    def rooms(self) -> Array:
        """(views, kinds) the chance that each view shows each of `ROOM_KINDS`."""
        return room_probabilities(to_unit(self.vectors[:, 0]), self.phrases)

    @cached_property
    def _lengths(self) -> Array:
        rows = self.vectors.astype(np.float32)
        return np.asarray(np.sqrt(np.einsum("vrw,vrw->vr", rows, rows)).clip(1))
