"""Groups a map's places into rooms, each with a kind and perhaps a name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vln_copilot_ros.core.records import KeepOutRule, Observation
from vln_copilot_ros.language.intents import Mention


@dataclass(frozen=True)
class Room:
    """Mapped places that lie in one room.

    Attributes:
        places: Their ids, in the order in which they were first mapped.
        centre: The place to stand on, to be well inside it.
        kind: One of `vocabulary.ROOMS`, or empty if that is unclear.
        name: The owner's name for one of its places, or empty.
    """

    places: tuple[str, ...]
    centre: str
    kind: str = ""
    name: str = ""

    @property
    def label(self) -> str:
        """What to call it in a sentence: "the nursery", "Ann's den", "the kitchen", "a room"."""
        raise NotImplementedError


@dataclass(frozen=True)
class Match:
    """A room that fits a mention.

    Attributes:
        room: The room.
        place: Where in it to go: its centre, the named place, or where the thing is best seen.
        fit: From 0 to 1, how strong the evidence is.
        observation: The number of the stored observation that shows it best.
        view: The index of the view in that observation.
    """

    room: Room
    place: str
    fit: float
    observation: int
    view: int


class RoomMap:
    """The rooms of a building. `add` is cheap; rooms are worked out when they are asked for.

    Attributes:
        names: The owner's name for each of some places, by id. The caller sets it.
    """

    def __init__(self) -> None:
        self.names: Mapping[str, str] = {}

    def add(self, number: int, observation: Observation) -> None:
        """Take in the map's stored observation of this number."""
        raise NotImplementedError

    def rooms(self) -> list[Room]:
        """Every room, in the order in which they were first mapped."""
        raise NotImplementedError

    def room_of(self, place: str) -> Room | None:
        """None for a frontier, or an unknown id."""
        raise NotImplementedError

    def label_of(self, place: str) -> str:
        """What to call the room there, without grouping the whole map. Empty if unknown."""
        raise NotImplementedError

    def find(self, mention: Mention) -> list[Match]:
        """The rooms that fit a mention and its landmark, the best first, and else the oldest first.

        `which` and `ordinal` are left to the caller, who knows where the robot is.
        """
        raise NotImplementedError

    def describe(self, rooms: Sequence[Room]) -> list[str]:
        """Words that tell rooms apart: "the bedroom with the piano", "the bedroom by the study"."""
        raise NotImplementedError

    def covered_by(self, rule: KeepOutRule) -> set[str]:
        """The ids of the mapped places, and of the frontiers, that lie in the rule's rooms."""
        raise NotImplementedError
