"""What is kept of a mapped place to tell its room by: captions, embeddings and geometry."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from vln_copilot_ros.core.geometry import HEADINGS, Position, direction
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.language.vocabulary import format_caption
from vln_copilot_ros.memory._pictures.pictures import Pictures
from vln_copilot_ros.memory._rooms.captions import HALLWAY, KINDS, caption_phrase, evidence_of
from vln_copilot_ros.memory._rooms.free_floor import FreeFloor
from vln_copilot_ros.perception.ranging._doorways import Sight

_SAME_YAW_RAD = 0.1
_BLANK = format_caption(None, ())
# What a view along an edge counts for, since it may show the next room. Chosen on training scans.
_ALONG_EDGE = 0.5
_BARE_VIEW = 0.15  # What a picture that shows no kind of room counts for.
_THROUGH_DOOR = 0.25  # What a picture that looks through a doorway counts for.
_THROUGH_DOOR_RAD = math.radians(40)  # Half a view's width, and a little.
DOORWAY_DEGREES = 8  # So much of a doorway in a view may be all that is not bare wall.
_WAY_IN_FACTOR = 1.3  # The views along a way into a room suggest it this much more than all do.
_PLACE_CAPTION = 0.4  # The fraction of the evidence that a robot's caption of the place gives.
# Captions of single views name some kinds of room too readily, and others too seldom. These
# corrections were chosen on training scans. A robot's caption of the whole place needs none.
_CORRECTIONS = {
    "bathroom": 0.6,
    "living room": 0.6,
    "kitchen": 0.8,
    "bedroom": 1.3,
    "dining room": 1.5,
    "closet": 1.5,
    "laundry room": 2.0,
    "gym": 2.0,
    HALLWAY: 2.0,
}
_KIND_WEIGHTS = np.array([_CORRECTIONS.get(kind, 1.0) for kind in KINDS])


class Place:
    """The latest observation of a mapped place. All that is derived from it is worked out lazily.

    Attributes:
        number: That of the stored observation.
        captions: Those of the panorama's views.
        pictures: The views' embeddings, if it has any.
        caption: The whole place's, if a robot made one.
    """

    def __init__(self, number: int, observation: Observation) -> None:
        self.number = number
        self.position = observation.position
        # A close view was taken elsewhere, perhaps in another room.
        views = [view for view in observation.views if not view.taken_at] or observation.views
        self.captions = [view.caption for view in views]
        self.pictures = Pictures.of(observation)
        self.caption = observation.caption
        self.waypoints = observation.waypoints
        self.ranges = observation.ranges
        self._overlaps: dict[str, tuple[FreeFloor, float]] = {}
        self._yaws = [view.yaw for view in views]
        self._elevations = [view.elevation for view in views]
        self._embeddings = observation.embeddings

    def is_unchanged_in(self, observation: Observation) -> bool:
        """Whether a later observation has the same captions, embeddings and waypoints."""
        return (
            self.waypoints == observation.waypoints
            and self.caption == observation.caption
            and self.captions == [view.caption for view in observation.views if not view.taken_at]
            and self._embeddings == observation.embeddings
            and (not self.pictures or self.pictures.seen.taken_at == observation.taken_at)
        )

    def overlap(self, id: str, other: "Place") -> float | None:
        """How much floor it has in sight together with the place `id`. None without ranges."""
        if not (self.ranges and other.ranges):
            return None
        if id not in self._overlaps or self._overlaps[id][0] is not other.floor:
            self._overlaps[id] = other.floor, self.floor.overlap(other.floor)
        return self._overlaps[id][1]

    def is_open_to(self, other: "Place") -> bool:
        """Whether a robot photographed both places, and saw no doorway between them."""
        if not (self.pictures and other.pictures and self.ranges and other.ranges):
            return False
        sights = (Sight(self.pictures.seen), other), (Sight(other.pictures.seen), self)
        return not any(sight.is_behind_doorway(place.position) for sight, place in sights)

    @property
    def fullness(self) -> float:
        """Up to 1, how much of a circle its views cover. A robot leaves out what it has seen."""
        return min(len(self.captions) / HEADINGS, 1) if self.pictures and self.ranges else 1.0

    @cached_property
    def floor(self) -> FreeFloor:
        return FreeFloor(self.position, self.ranges)

    @cached_property
    def views_towards(self) -> dict[str, list[int]]:
        """The views, at any elevation, that look along the edge to each waypoint."""
        yaws = np.array(self._yaws)
        aligned = np.cos(yaws[:, None] - yaws) > math.cos(_SAME_YAW_RAD)
        return {w.place: np.flatnonzero(aligned[w.view]).tolist() for w in self.waypoints}

    @cached_property
    def views_along_edges(self) -> set[int]:
        return {view for views in self.views_towards.values() for view in views}

    @cached_property
    def sole_caption(self) -> str:
        """The caption of all the views that look along no edge, if they agree. Else empty.

        Such a place is described as a whole, and its neighbours can add nothing to that.
        """
        own = {c for view, c in enumerate(self.captions) if view not in self.views_along_edges}
        is_sole = len(own) == 1 and not (self.caption or self.pictures or _BLANK in own)
        return own.pop() if is_sole else ""

    @cached_property
    def words(self) -> set[str]:
        """Those of all the views' captions, as `phrase_of` gives them."""
        return {word for caption in self.captions for word in caption_phrase(caption)}

    @cached_property
    def view_evidence(self) -> Array:
        """How much each view suggests each kind of room, shaped (views, kinds)."""
        told = np.array([evidence_of(caption) for caption in self.captions])
        return (told + self.pictures.rooms[: len(told)]) / 2 if self.pictures else told

    @cached_property
    def evidence(self) -> Array:
        """How much the place's own views suggest each kind of room."""
        if self.sole_caption:
            return evidence_of(self.sole_caption)
        if self.pictures:
            return self.pool(self.view_evidence)
        evidence: Array = self._view_weights @ self.view_evidence
        if self.caption:
            return (1 - _PLACE_CAPTION) * evidence + _PLACE_CAPTION * evidence_of(self.caption)
        return np.asarray(evidence * _KIND_WEIGHTS)

    def ways_into(self, kind: str) -> list[str]:
        """The waypoints towards which the views suggest a kind of room most."""
        evidence = self.view_evidence[:, KINDS.index(kind)]
        least = _WAY_IN_FACTOR * evidence.mean()
        towards = self.views_towards.items()
        return [place for place, views in towards if views and evidence[views].mean() > least]

    def pool(self, chances: Array, beyond_doors: Sequence[Position] = ()) -> Array:
        """Each kind's share of all that the views say, from (views, kinds) chances.

        A bare wall says nothing, and counts for little against a view that does. A view towards
        one of the places `beyond_doors` is taken for nearly bare, as it shows another room. One
        that the ranges show to look through a doorway is taken for bare.
        """
        weights = self._view_weights.copy()
        for position in beyond_doors:
            yaw, _ = direction(self.position, position)
            is_through = np.cos(np.subtract(self._yaws, yaw)) > math.cos(_THROUGH_DOOR_RAD)
            weights[is_through] = _THROUGH_DOOR * self._view_weights[is_through]
        if self.pictures and self.ranges:
            degrees = Sight(self.pictures.seen).doorway_degrees()[: len(weights)]
            weights[degrees >= DOORWAY_DEGREES] = 0
        sums = weights @ chances[: len(self.captions)]
        return np.asarray(sums / (sums.sum() + _BARE_VIEW * (1 - sums.sum())))

    @cached_property
    def _view_weights(self) -> Array:
        weights = np.ones(len(self.captions))
        weights[list(self.views_along_edges)] = _ALONG_EDGE
        if self.pictures:  # A view that looks down shows what is near, and so in this room.
            weights *= 1 - np.sin(self._elevations) + 1e-6
        return np.asarray(weights / weights.sum())
