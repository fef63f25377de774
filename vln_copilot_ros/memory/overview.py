"""A whole map as people look at it: places, edges and words, without the pictures."""

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from vln_copilot_ros.core.records import Edge, Observation
from vln_copilot_ros.language.words import find_phrase
from vln_copilot_ros.memory.places import PlaceIndex
from vln_copilot_ros.memory.store import MapStore

if TYPE_CHECKING:
    from vln_copilot_ros.language.sentence_encoder import SentenceEncoder

_BEST_VIEWS = 3


class MapOverview:
    def __init__(self, store: MapStore) -> None:
        self.captions: dict[str, list[str]] = {}
        self._edges: dict[Edge, None] = {}
        index = PlaceIndex(store.id, 0)
        index.extend(self._noted(store))
        self.places = {place.id: place for place in index.places(store.names())}
        self.edges = list(self._edges)

    def length_m(self, *edges: Edge) -> float:
        """Of these edges, or of all."""
        ends = ((self.places[a], self.places[b]) for a, b in edges or self.edges)
        return sum(math.dist(a.position, b.position) for a, b in ends)

    def describe(self, id: str, caption: str = "") -> str:
        place = self.places[id]
        where = ", ".join(f"{value:.1f}" for value in place.position)
        name = f'"{place.name}"' if place.name else ""
        return "  ".join(filter(None, (id, f"({where})", name, caption or place.caption)))

    def labels(self) -> dict[str, str]:
        """A few words for each place that has some."""
        rooms = {id: re.sub("^an? | with .*", "", p.caption) for id, p in self.places.items()}
        labels = {id: place.name or rooms[id][:30] for id, place in self.places.items()}
        return {id: label for id, label in labels.items() if label}

    def search(self, words: str, encoder: "SentenceEncoder") -> list[tuple[float, str, str]]:
        """A fit up to 1, a place and its best caption; the best first. A name fits fully."""
        wanted, found = encoder.embed([words], keep=False)[0], []
        for id, place in self.places.items():
            texts = list(filter(None, [place.name, place.caption, *self.captions.get(id, ())]))
            if place.name and find_phrase(place.name, words) >= 0:
                found.append((1.0, id, place.caption))
            elif texts:
                fits = encoder.embed(texts) @ wanted
                found.append((float(np.sort(fits)[-_BEST_VIEWS:].mean()), id, texts[fits.argmax()]))
        return sorted(found, key=lambda hit: -hit[0])

    def _noted(self, store: MapStore) -> Iterator[Observation]:
        for seen in store.observations():
            self.captions[seen.place] = [view.caption for view in seen.views]
            for way in seen.waypoints:
                self._edges[min(seen.place, way.place), max(seen.place, way.place)] = None
            yield seen
