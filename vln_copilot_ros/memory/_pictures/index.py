"""Picks the few places of a map that are worth scoring in full for some words."""

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory._pictures.pictures import Pictures
from vln_copilot_ros.perception._image_text.phrases import Phrases
from vln_copilot_ros.perception._image_text.regions import to_unit

_HOME_PLACES = 200  # All of so few places are scored, since a small thing may miss a shortlist.
_SHORTLIST = 32


class PictureIndex:
    """The pictures of each mapped place that has some.

    Attributes:
        places: By their ids.
    """

    def __init__(self) -> None:
        self.places: dict[str, Pictures] = {}
        self._table: tuple[Array, Array] | None = None
        self._positions: Array | None = None

    def put(self, place: str, pictures: Pictures | None) -> None:
        """Replace a place's pictures. Those of two encoders cannot be compared: the latest wins."""
        self._table = self._positions = None
        self.places.pop(place, None)
        if pictures:
            if self.places and pictures.encoder != next(iter(self.places.values())).encoder:
                self.places.clear()
            self.places[place] = pictures

    @property
    def phrases(self) -> Phrases:
        """The text side of the pictures' model. There must be some."""
        return next(iter(self.places.values())).phrases

    def around(self, point: Array, radius_m: float) -> list[Pictures]:
        """The places within some metres of a point."""
        places = list(self.places.values())
        if self._positions is None:
            self._positions = np.array([place.seen.position for place in places])
        distances = np.linalg.norm(self._positions - point, axis=1)
        return [places[i] for i in np.flatnonzero(distances < radius_m)]

    def shortlist(self, direction: Array) -> list[Pictures]:
        """The places that have the views whose mean embeddings point most in this direction."""
        places = list(self.places.values())
        if len(places) <= _HOME_PLACES:
            return places
        if self._table is None:
            rows = to_unit(np.concatenate([place.summary for place in places]))
            self._table = rows, np.cumsum([0] + [len(place.summary) for place in places[:-1]])
        rows, firsts = self._table
        best = np.maximum.reduceat(rows @ direction, firsts)
        return [places[i] for i in sorted(np.argpartition(-best, _SHORTLIST)[:_SHORTLIST])]
