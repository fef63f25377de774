"""Groups a map's places into rooms, each with a kind and perhaps a name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Array, KeepOutRule, Observation
from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.memory._pictures.index import PictureIndex
from vln_copilot_ros.memory._rooms import descriptions, keep_out, search
from vln_copilot_ros.memory._rooms.captions import kind_called
from vln_copilot_ros.memory._rooms.grouping import Grouping
from vln_copilot_ros.memory._rooms.places import Place
from vln_copilot_ros.memory._rooms.records import Match, Room
from vln_copilot_ros.memory._unvisited import is_unvisited

__all__ = ["Match", "Room", "RoomMap"]

_MAX_CACHED = 256  # Answers of `find`, and of `covered_by`.


class RoomMap:
    """The rooms of a building. `add` is cheap; rooms are worked out when they are asked for.

    It reads positions, edges, ranges, and the views' image embeddings or else their captions.

    Attributes:
        names: The owner's name for each of some places, by id. The caller sets it.
    """

    def __init__(self) -> None:
        self.names: Mapping[str, str] = {}
        self.clear()

    def clear(self) -> None:
        """Forget every observation. The names stay."""
        self._places: dict[str, Place] = {}
        self._pictures = PictureIndex()
        self._edges: dict[str, dict[str, None]] = {}
        self._waypoint_positions: dict[str, Position] = {}
        self._grouping: Grouping | None = None
        self._found: dict[Mention, list[Match]] = {}
        self._covered: dict[KeepOutRule, set[str]] = {}

    def add(self, number: int, observation: Observation) -> None:
        """Take in the map's stored observation of this number."""
        here = observation.place
        known = self._places.get(here)
        if known and known.is_unchanged_in(observation):
            known.number = number
            return
        if is_unvisited(observation):
            self._waypoint_positions[here] = observation.position
        else:
            self._places[here] = Place(number, observation)
            self._pictures.put(here, self._places[here].pictures)
        self._grouping = None
        neighbours = self._edges.setdefault(here, {})
        for waypoint in observation.waypoints:
            neighbours[waypoint.place] = None
            self._edges.setdefault(waypoint.place, {})[here] = None
            self._waypoint_positions[waypoint.place] = waypoint.position

    def rooms(self) -> list[Room]:
        """Every room, in the order in which they were first mapped."""
        return list(self._group().rooms)

    def room_of(self, place: str) -> Room | None:
        """The room that a place lies in. None for a frontier, or an unknown id."""
        return self._group().room_of(place) if place in self._places else None

    def label_of(self, place: str) -> str:
        """What to call the room there, without grouping the whole map. Empty if unknown."""
        room = self.room_of(place)
        if room is None:
            return Room((place,), place, name=name).label if (name := self.names.get(place)) else ""
        return room.label if room.name or room.kind or room.other_kind else ""

    def find(self, mention: Mention) -> list[Match]:
        """The rooms that fit a mention and its landmark, the best first, and else the oldest first.

        `which` and `ordinal` are left to the caller, who knows where the robot is. A mention with
        no room, thing, place or landmark fits nothing, unless it is a room's name.
        """
        grouping = self._group()
        if mention not in self._found:
            self._found[mention] = search.find(grouping, mention)
        return [replace(m, observation=self._places[m.place].number) for m in self._found[mention]]

    def _find_in_own_rooms(self, mention: Mention) -> list[Match]:
        """As `find`, but a thing that was seen through a door is given the room it stands in."""
        return search.in_own_rooms(self._group(), self.find(mention))

    def guess(self, mention: Mention) -> Match | None:
        """The place whose pictures are most like a mention, however little. None without any."""
        return search.guess(self._group(), mention)

    def is_pictured(self, place: str) -> bool:
        """Whether a mapped place has image embeddings, so that any words can be looked for."""
        return place in self._pictures.places

    @property
    def pictures(self) -> PictureIndex:
        """The views and embeddings of the places that have some."""
        return self._pictures

    def evidence(self, place: str) -> Array:
        """How much the views at and around a mapped place suggest each of `captions.KINDS`."""
        return self._group().evidence(place)

    def ways_into(self, room: str, place: str) -> list[str]:
        """A mapped place's neighbours towards which it sees more of a room than it does all round.

        There are none if `room` names no kind of room.
        """
        kind = kind_called(room)
        return self._places[place].ways_into(kind) if kind else []

    def describe(self, rooms: Sequence[Room]) -> list[str]:
        """Words that tell rooms apart: "the bedroom with the piano", "the gym next to the study".

        Rooms that nothing tells apart are numbered by where they stand in `rooms`, and one that
        is described alone by the order in which they were mapped.
        """
        return descriptions.describe(self._group(), rooms)

    def covered_by(self, rule: KeepOutRule) -> set[str]:
        """The ids of the mapped places, and of the frontiers, that lie in the rule's rooms.

        Frontiers that can be reached only from those rooms count too, unless nothing else has been
        mapped, so that the robot can leave.
        """
        grouping = self._group()
        if rule not in self._covered:
            self._covered[rule] = keep_out.covered_by(grouping, self._waypoint_positions, rule)
        return set(self._covered[rule])

    def _group(self) -> Grouping:
        if self._grouping is None or self._grouping.names != self.names:
            self._grouping = Grouping(self._places, self._edges, dict(self.names), self._pictures)
            self._found.clear()
            self._covered.clear()
        for cache in (self._found, self._covered):
            if len(cache) > _MAX_CACHED:
                cache.clear()
        return self._grouping
