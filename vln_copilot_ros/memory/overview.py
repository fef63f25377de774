"""A summary of a stored map for people to list and search: places, edges and captions."""

import math
import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np

from vln_copilot_ros.core.records import Edge, KeepOutRule, Observation
from vln_copilot_ros.language.words import find_phrase
from vln_copilot_ros.memory.places import PlaceIndex
from vln_copilot_ros.memory.rooms import RoomMap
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
        ranges: The latest ranges of each mapped place, by its id. Only a robot measures any.
        rooms: The mapped places, grouped into rooms.
        rules: The rooms to keep out of, the oldest first.
        home: The id of the robot's home, if the owner has set one.
    """

    def __init__(self, store: MapStore) -> None:
        self.captions: dict[str, list[str]] = {}
        self.ranges: dict[str, tuple[float, ...]] = {}
        self.rooms = RoomMap()
        self.rooms.names = store.names()
        self.rules = store.rules()
        self.home = store.home()
        self._edges: dict[Edge, None] = {}
        index = PlaceIndex(store.id, 0)
        for number, observation in store.current_observations():
            index.add(number, observation)
            self._collect(number, observation)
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

    def describe_rooms(self) -> Iterator[str]:
        """One line for each room that has a kind or a name, for each rule, and for the home."""
        rooms = [room for room in self.rooms.rooms() if self.rooms.label_of(room.centre)]
        for room, words in zip(rooms, self.rooms.describe(rooms), strict=True):
            yield f"room: {words}, {_count_places(room.places)} around {room.centre}"
        for rule in self.rules:
            yield f"keep out: {self.describe_rule(rule)}"
        if self.home:
            yield f"home: {self.describe(self.home)}"

    def describe_rule(self, rule: KeepOutRule) -> str:
        """A rule's words, and how much it covers."""
        every = f" (every {rule.kind})" if rule.kind else ""
        return f"{rule.words}{every}, {_count_places(self.rooms.covered_by(rule))}"

    def forbidden(self) -> set[str]:
        """The ids of the mapped places and frontiers that the rules cover."""
        return {place for rule in self.rules for place in self.rooms.covered_by(rule)}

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

    def _collect(self, number: int, observation: Observation) -> None:
        here = observation.place
        self.rooms.add(number, observation)
        self.ranges[here] = observation.ranges
        self.captions[here] = [view.caption for view in observation.views]
        for waypoint in observation.waypoints:
            self._edges[min(here, waypoint.place), max(here, waypoint.place)] = None


def _count_places(places: Collection[str]) -> str:
    return "1 place" if len(places) == 1 else f"{len(places):,} places"
