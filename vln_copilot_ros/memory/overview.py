"""A summary of a stored map for people to list and search: places, edges and captions."""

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

_BEST_VIEWS = 3  # A search scores a place by this many of its best-matching texts.


class MapOverview:
    """The places, edges and captions of a whole store, without its images.

    Attributes:
        places: Each place, by its id.
        edges: Each pair of joined places, once.
        captions: The captions of the latest views of each mapped place, by its id.
    """

    def __init__(self, store: MapStore) -> None:
        self.captions: dict[str, list[str]] = {}
        self._edges: dict[Edge, None] = {}
        index = PlaceIndex(store.id, 0)
        index.extend(self._collect(store))
        self.places = {place.id: place for place in index.places(store.names())}
        self.edges = list(self._edges)

    def length_m(self, *edges: Edge) -> float:
        """The total straight-line length of the given edges, or of all if none is given."""
        ends = ((self.places[a], self.places[b]) for a, b in edges or self.edges)
        return sum(math.dist(a.position, b.position) for a, b in ends)

    def describe(self, id: str, caption: str = "") -> str:
        """One line with a place's id, position, name and caption, which `caption` overrides."""
        place = self.places[id]
        where = ", ".join(f"{value:.1f}" for value in place.position)
        name = f'"{place.name}"' if place.name else ""
        return "  ".join(filter(None, (id, f"({where})", name, caption or place.caption)))

    def labels(self) -> dict[str, str]:
        """A short label for each place that has one: its name, or else the room in its caption."""
        rooms = {id: re.sub("^an? | with .*", "", p.caption) for id, p in self.places.items()}
        labels = {id: place.name or rooms[id][:30] for id, place in self.places.items()}
        return {id: label for id, label in labels.items() if label}

    def search(self, words: str, encoder: "SentenceEncoder") -> list[tuple[float, str, str]]:
        """Rank the places by how well their names and captions match the query `words`.

        Returns:
            The similarity, the place's id and its best-matching caption, with the best place first.
            The similarity is a cosine, or 1 if the query holds the place's name.
        """
        query = encoder.embed([words], keep=False)[0]
        found = []
        for id, place in self.places.items():
            texts = list(filter(None, [place.name, place.caption, *self.captions.get(id, ())]))
            if place.name and find_phrase(place.name, words) >= 0:
                found.append((1.0, id, place.caption))
            elif texts:
                similarities = encoder.embed(texts) @ query
                found.append(
                    (
                        float(np.sort(similarities)[-_BEST_VIEWS:].mean()),
                        id,
                        texts[similarities.argmax()],
                    )
                )
        return sorted(found, key=lambda hit: -hit[0])

    def _collect(self, store: MapStore) -> Iterator[Observation]:
        """Yield the store's observations, and note their captions and edges on the way."""
        for observation in store.observations():
            self.captions[observation.place] = [view.caption for view in observation.views]
            for waypoint in observation.waypoints:
                self._edges[
                    min(observation.place, waypoint.place), max(observation.place, waypoint.place)
                ] = None
            yield observation
