"""What is kept of a mapped place to tell its room by: captions and geometry, and no images."""

import math
from functools import cached_property

import numpy as np

from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.language.vocabulary import format_caption
from vln_copilot_ros.memory._rooms.captions import HALLWAY, KINDS, evidence_of, phrase_of
from vln_copilot_ros.memory._rooms.free_floor import FreeFloor

_SAME_YAW_RAD = 0.1
_BLANK = format_caption(None, ())
# What a view along an edge counts for, since it may show the next room. Chosen on training scans.
_ALONG_EDGE = 0.5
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
        captions: Each view's.
        caption: The whole place's, if a robot made one.
    """

    def __init__(self, number: int, observation: Observation) -> None:
        self.number = number
        self.position = observation.position
        self.captions = [view.caption for view in observation.views]
        self.caption = observation.caption
        self.waypoints = observation.waypoints
        self.ranges = observation.ranges
        self._overlaps: dict[str, tuple[FreeFloor, float]] = {}
        self._yaws = [view.yaw for view in observation.views]

    def is_unchanged_in(self, observation: Observation) -> bool:
        """Whether a later observation has the same captions and waypoints."""
        return (
            self.waypoints == observation.waypoints
            and self.caption == observation.caption
            and self.captions == [view.caption for view in observation.views]
        )

    def overlap(self, id: str, other: "Place") -> float | None:
        """How much floor it has in sight together with the place `id`. None without ranges."""
        if not (self.ranges and other.ranges):
            return None
        if id not in self._overlaps or self._overlaps[id][0] is not other.floor:
            self._overlaps[id] = other.floor, self.floor.overlap(other.floor)
        return self._overlaps[id][1]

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
        return own.pop() if len(own) == 1 and not self.caption and _BLANK not in own else ""

    @cached_property
    def words(self) -> set[str]:
        """Those of all the views' captions, as `phrase_of` gives them."""
        return {word for caption in self.captions for word in phrase_of(caption)}

    @cached_property
    def view_evidence(self) -> Array:
        """How much each view suggests each kind of room, shaped (views, kinds)."""
        return np.array([evidence_of(caption) for caption in self.captions])

    @cached_property
    def evidence(self) -> Array:
        """How much the place's own captions suggest each kind of room."""
        if self.sole_caption:
            return evidence_of(self.sole_caption)
        weights = np.ones(len(self.captions))
        weights[list(self.views_along_edges)] = _ALONG_EDGE
        evidence: Array = weights @ self.view_evidence / weights.sum()
        if self.caption:
            return (1 - _PLACE_CAPTION) * evidence + _PLACE_CAPTION * evidence_of(self.caption)
        return np.asarray(evidence * _KIND_WEIGHTS)
