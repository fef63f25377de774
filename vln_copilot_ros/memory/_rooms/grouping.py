"""Gives each place a kind of room, and joins neighbours of one kind into rooms.

A place's kind depends only on its neighbours, so one room can be found without the others.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

import numpy as np

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.vocabulary import ROOMS
from vln_copilot_ros.memory._pictures.index import PictureIndex
from vln_copilot_ros.memory._rooms.captions import HALLWAY, KINDS, kind_called, names_kind
from vln_copilot_ros.memory._rooms.places import Place
from vln_copilot_ros.memory._rooms.records import Room

# These were chosen on Matterport3D's training scans.
_MIN_EVIDENCE = 0.1  # With less, a place has no kind.
_MIN_ROOM_EVIDENCE = 0.2  # A room has no kind unless one of its places has this much.
_SURE_EVIDENCE = 0.4
_NEIGHBOUR_M = 2.0  # A neighbour's weight falls by a factor of e over this length.

# Places that overlap less have a doorway between them. Chosen on simulated houses' plans.
_MIN_OVERLAP = 0.55
_OPEN_CLOSENESS = 0.4  # The least for two places with no doorway between them.
_GLIMPSES = 0.6  # How much of its doubt the views through its doorway can take from a place.
# Where two places of such a kind overlap little, furniture parts them more often than a wall does.
_RARELY_TWO = ("kitchen", "living room", "dining room", "gym", "garage")
_MIN_SOLE_EVIDENCE = 0.5  # What a place's only caption needs: a sofa will do, and a piano not.
_BY_THINGS = 0.75  # How certain the kind is if that caption names no room.


class Grouping:
    """The rooms of one state of a map. It must be made anew when any argument changes.

    Args:
        places: The mapped places by id, in the order in which they were first mapped.
        edges: The neighbours of each mapped place and each frontier.
        names: The owner's name for each of some places.
        pictures: Those of the places that have any.
    """

    def __init__(
        self,
        places: Mapping[str, Place],
        edges: Mapping[str, Mapping[str, None]],
        names: Mapping[str, str],
        pictures: PictureIndex,
    ) -> None:
        self.pictures = pictures
        self.places = places
        self.edges = edges
        self.names = names
        self._evidence: dict[str, Array] = {}
        self._own: dict[str, Array] = {}
        self._kinds: dict[str, str] = {}
        self._rooms: dict[str, Room] = {}

    @cached_property
    def rooms(self) -> list[Room]:
        """Every room, in the order in which they were first mapped."""
        return list({room.centre: room for room in map(self.room_of, self.places)}.values())

    def room_of(self, place: str) -> Room:
        """The room of a mapped place."""
        if place not in self._rooms:
            for places in self._split_by_name(self._spread([place], self._are_joined)):
                self._rooms.update(dict.fromkeys(places, self._make_room(places)))
        return self._rooms[place]

    def neighbours(self, place: str) -> list[str]:
        """The mapped places that an edge joins to this mapped place or frontier."""
        return [other for other in self.edges[place] if other in self.places]

    def adjoining(self, room: Room) -> list[Room]:
        """The other rooms that an edge leads to."""
        others = (self.room_of(other) for p in room.places for other in self.neighbours(p))
        return [other for other in dict.fromkeys(others) if other is not room]

    def lengths_from(self, starts: Iterable[str]) -> dict[str, float]:
        """The metres along the edges from the nearest of `starts` to each place that they reach."""
        return {place: m for place, (m, _) in self._spread(starts, lambda a, b: True).items()}

    def evidence(self, place: str) -> Array:
        """How much the views at a place and at its neighbours suggest each of `KINDS`."""
        if place not in self._evidence:
            own = self.places[place]
            evidence = self._own_evidence(place)
            others = [] if own.sole_caption else self.neighbours(place)
            if others:
                weights = np.array([self._weigh(place, other) for other in others])
                around = weights @ np.array([self._own_evidence(other) for other in others])
                evidence = (evidence + around) / (1 + weights.sum())
            self._evidence[place] = evidence
        return self._evidence[place]

    def certainty(self, room: Room) -> float:
        """From 0 to 1, how strong the evidence is for the kind of a room that has one."""
        kind = room.kind or room.other_kind
        if kind_called(room.name) == kind:
            return 1.0
        if caption := self.places[room.centre].sole_caption:
            return 1.0 if names_kind(caption, kind) else _BY_THINGS
        return min(1.0, float(self.evidence(room.centre)[KINDS.index(kind)]) / _SURE_EVIDENCE)

    def likeliest_kind(self, place: str) -> str:
        """One of `KINDS`, or empty. It needs less evidence than a room's kind does."""
        if place not in self._kinds:
            evidence = self.evidence(place)
            best = int(evidence.argmax())
            needed = _MIN_SOLE_EVIDENCE if self.places[place].sole_caption else _MIN_EVIDENCE
            self._kinds[place] = KINDS[best] if evidence[best] >= needed else ""
        return self._kinds[place]

    @cached_property
    def _order(self) -> dict[str, int]:
        return {place: index for index, place in enumerate(self.places)}

    def beyond_doors(self, place: str) -> list[Position]:
        """The neighbours that the ranges show to lie beyond a doorway."""
        own = self.places[place]
        overlaps = {p: own.overlap(p, self.places[p]) for p in self.neighbours(place)}
        apart = [
            p for p, overlap in overlaps.items() if overlap is not None and overlap < _MIN_OVERLAP
        ]
        return [self.places[other].position for other in apart]

    def _own_evidence(self, place: str) -> Array:
        """That of the place's own views, less what they see through doorways."""
        own = self.places[place]
        if place not in self._own:
            self._own[place] = own.evidence
            if own.pictures and (beyond := self.beyond_doors(place)):
                # A hallway is so narrow that its own places seem to have doorways between them.
                is_hallway = np.array(KINDS) == HALLWAY
                inside = own.pool(own.view_evidence, beyond)
                self._own[place] = np.where(is_hallway, own.evidence, inside)
            if own.pictures and own.ranges:
                self._own[place] = self._add_glimpses(place, self._own[place])
        return self._own[place]

    def _add_glimpses(self, place: str, evidence: Array) -> Array:
        """Strengthens a place's likeliest kind, if its neighbours saw that through its doorway."""
        seen = np.zeros(len(KINDS))
        for other in self.neighbours(place):
            if pictures := self.places[other].pictures:
                seen += pictures.rooms_through_doorway(self.places[place].position)
        seen[KINDS.index(HALLWAY)] = 0
        is_likeliest = (evidence == evidence.max()) & (evidence > _MIN_EVIDENCE)
        gain = _GLIMPSES * is_likeliest * seen / (seen.sum() + _GLIMPSES)
        return np.asarray(evidence + gain * (1 - evidence.sum()))

    def _length(self, a: str, b: str) -> float:
        return math.dist(self.places[a].position, self.places[b].position)

    def _closeness(self, a: str, b: str) -> float:
        """From 0 to 1, how likely two neighbours are to lie in one room, by geometry alone."""
        overlap = self.places[a].overlap(b, self.places[b])
        if overlap is None:
            return math.exp(-self._length(a, b) / _NEIGHBOUR_M)
        return max(0.0, (overlap - _MIN_OVERLAP) / (1 - _MIN_OVERLAP))

    def _weigh(self, place: str, neighbour: str) -> float:
        """What a neighbour's evidence counts for, where the place's own counts for 1."""
        own, other = self.places[place], self.places[neighbour]
        closeness = max(self._closeness(place, neighbour), _OPEN_CLOSENESS * own.is_open_to(other))
        return closeness * other.fullness / own.fullness

    def _are_joined(self, a: str, b: str) -> bool:
        """Whether two neighbours lie in one room."""
        kind = self.likeliest_kind(a)
        if kind != self.likeliest_kind(b):
            return False
        if kind == HALLWAY:
            return True
        overlap = self.places[a].overlap(b, self.places[b])
        if overlap is not None:
            return overlap >= _MIN_OVERLAP or kind in _RARELY_TWO
        return len({self.places[a].sole_caption, self.places[b].sole_caption} - {""}) < 2

    def _spread(
        self, starts: Iterable[str], may_cross: Callable[[str, str], bool]
    ) -> dict[str, tuple[float, str]]:
        """For each place that can be reached, the metres from the nearest start, and that start."""
        reached: dict[str, tuple[float, str]] = {}
        queue = sorted((0.0, start, start) for start in starts)
        while queue:
            length, start, place = heapq.heappop(queue)
            if place not in reached:
                reached[place] = length, start
                for other in self.neighbours(place):
                    if other not in reached and may_cross(place, other):
                        heapq.heappush(queue, (length + self._length(place, other), start, other))
        return reached

    def _split_by_name(self, joined: Iterable[str]) -> list[list[str]]:
        """Where several places of a room have names, each takes the places nearest to it."""
        places = sorted(joined, key=self._order.__getitem__)
        named = [place for place in places if self.names.get(place)]
        if len(named) < 2:
            return [places]
        nearest = self._spread(named, self._are_joined)
        return [[place for place in places if nearest[place][1] == one] for one in named]

    def _make_room(self, places: list[str]) -> Room:
        kind = self.likeliest_kind(places[0])
        name = next(filter(None, map(self.names.get, places)), "")
        centre = self._find_centre(places, kind)
        if self.evidence(centre).max() < _MIN_ROOM_EVIDENCE:
            kind = ""
        kind = kind_called(name) or kind
        return Room(
            places=tuple(places),
            centre=centre,
            kind=kind if kind in ROOMS else "",
            name=name,
            other_kind="" if kind in ROOMS else kind,
        )

    def _find_centre(self, places: list[str], kind: str) -> str:
        """The place with the most evidence for the kind, and then the nearest to the middle."""
        middle = np.mean([self.places[place].position for place in places], axis=0).tolist()

        def rank(place: str) -> tuple[float, float]:
            evidence = self.evidence(place)[KINDS.index(kind)] if kind else 0.0
            return -round(float(evidence), 3), math.dist(self.places[place].position, middle)

        return min(places, key=rank)
