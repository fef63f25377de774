"""The console's own copy of the map, so that drawing and searching it cost the robot nothing."""

import math
from collections import Counter

import numpy as np

from vln_copilot_ros._console.board import Json, sighting_json
from vln_copilot_ros._console.robot import MapListing, Robot
from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.limits import MAX_NAME_CHARS
from vln_copilot_ros.core.records import KeepOutRule, Observation, Sighting
from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.language.vocabulary import OBJECTS
from vln_copilot_ros.memory._search import check_search, find_words
from vln_copilot_ros.memory.places import KnownPlace, PlaceList
from vln_copilot_ros.memory.rooms import RoomMap

_MAX_OUTLINES = 300  # The walls are drawn from the latest so many panoramas.
_MAX_KINDS = 24  # Of object.
_MAX_RESULTS = 12
_APART_M = 0.6  # Of two names for one spot, the surer is drawn.
_UNDRAWN = ("window", "curtain", "rug", "painting", "pillow", "shelf", "cabinet", "chair")


class MapMirror:
    """Reads from the robot only the observations that are new. Use it from one thread."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._listing = MapListing(PlaceList("", False, []), (), "")
        self._objects: list[Json] = []
        self._clear()

    @property
    def places(self) -> list[KnownPlace]:
        return self._listing.places.places

    def refresh(self) -> None:
        listing = self._robot.list_map()
        if listing.places.map_id != self._listing.places.map_id:
            self._clear()
        self._listing = listing
        for place in sorted(self.places, key=lambda place: place.observation):
            if place.stood_on and self._numbers.get(place.id) != place.observation:
                self._seen[place.id] = seen = self._robot.observation(place.observation)
                self._numbers[place.id] = place.observation
                self._rooms.add(place.observation, seen)
                self._has_objects = False
        self._rooms.names = {place.id: place.name for place in self.places if place.name}

    def draw(self, with_objects: bool) -> Json:
        """Returns what the page draws. Locating the objects anew is slow, and so is optional."""
        if with_objects and not self._has_objects:
            self._objects, self._has_objects = self._locate_objects(), True
        rooms, rules = self._rooms, self._listing.rules
        closed = {place: rule.words for rule in rules for place in rooms.covered_by(rule)}
        latest = sorted(self._seen, key=self._numbers.__getitem__)[-_MAX_OUTLINES:]
        return {
            "places": [
                {
                    "id": place.id,
                    "at": place.position,
                    "mapped": place.stood_on,
                    "name": place.name,
                    "room": rooms.label_of(place.id),
                    "rule": closed.get(place.id, ""),
                    "ways": place.neighbours,
                }
                for place in self.places
            ],
            "outlines": [
                {
                    "at": seen.position,
                    "cm": np.rint(np.multiply(seen.ranges, 100)).astype(int).tolist(),
                }
                for seen in map(self._seen.__getitem__, latest)
                if seen.ranges
            ],
            "rooms": [
                {"label": label, "places": room.places}
                for room in rooms.rooms()
                if (label := rooms.label_of(room.centre))
            ],
            "objects": self._objects,
            "home": self._listing.home,
        }

    def pictures(self, place: str) -> list[Json]:
        seen = self._seen.get(place)
        views = (
            sorted(seen.views, key=lambda view: (abs(view.elevation) > 0.2, -view.yaw))
            if seen
            else []
        )
        return [
            sighting_json(
                Sighting(
                    place,
                    seen.position,
                    "",
                    view.caption,
                    view.taken_at or seen.taken_at,
                    view.thumbnail,
                )
            )
            for view in views
            if seen
        ]

    def search(self, words: str) -> list[Json]:
        check_search(words, _MAX_RESULTS)
        matches = find_words(self._rooms, words)[:_MAX_RESULTS]
        labels = self._rooms.describe([match.room for match in matches])
        return [
            sighting_json(match.sighting(self._seen[match.place], label)) | {"fit": match.fit}
            for match, label in zip(matches, labels, strict=True)
        ]

    def rule_around(self, place: str) -> KeepOutRule:
        """Returns the rule that keeps the robot out of this place's room, and of no other."""
        if not (room := self._rooms.room_of(place)):
            raise MapError("I have not been there yet, so I cannot tell which room it is")
        words = self._rooms.describe([room])[0] if self._rooms.label_of(place) else "the room"
        if words == "the room" or any(rule.words == words for rule in self._listing.rules):
            words = f"{words} at {room.centre}"
        return KeepOutRule(words[:MAX_NAME_CHARS], places=room.places)

    def _clear(self) -> None:
        self._rooms = RoomMap()
        self._seen: dict[str, Observation] = {}
        self._numbers: dict[str, int] = {}
        self._objects = []
        self._has_objects = False

    def _locate_objects(self) -> list[Json]:
        """Places the furniture that the captions name most often."""
        named = Counter(box.id for seen in self._seen.values() for box in seen.boxes)
        kinds = [
            kind for kind, _ in named.most_common() if kind in OBJECTS and kind not in _UNDRAWN
        ]
        found = [
            (match.fit, kind, match.position)
            for kind in kinds[:_MAX_KINDS]
            for match in self._rooms.find(Mention(kind, thing=kind))
            if match.position and not match.is_doubtful
        ]
        drawn: list[Json] = []
        for _, kind, position in sorted(found, reverse=True):
            if all(math.dist(position, other["at"]) > _APART_M for other in drawn):
                drawn.append({"name": kind, "at": position})
        return drawn
