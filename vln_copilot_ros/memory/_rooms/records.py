"""The records that a `RoomMap` returns."""

import math
import re
from dataclasses import dataclass

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Observation, Sighting
from vln_copilot_ros.memory._pictures.query import GOOD_CHANCE

_SAME_M = 1.5  # Two estimates of one object's position lie within this of each other.
# The end of a name such as "bedroom four" or "room B".
NUMBERED = re.compile(r"\s(\d+|\w|one|two|three|four|five|six|seven|eight|nine|ten)$")
# A name that needs no article: it has one, or says whose it is, or is numbered.
_DEFINITE = re.compile(
    rf"^(the|an?|my|our|your|his|her|their)\b|\w['\u2019]s?\s|{NUMBERED.pattern}", re.I
)


@dataclass(frozen=True)
class Room:
    """Mapped places that lie in one room.

    Attributes:
        places: Their ids, in the order in which they were first mapped.
        centre: The place to stand on, to be well inside it.
        kind: One of `vocabulary.ROOMS`, or empty if that is unclear.
        name: The owner's name for one of its places, or empty.
        other_kind: What it seems to be, if that is none of `vocabulary.ROOMS`: a "pantry".
    """

    places: tuple[str, ...]
    centre: str
    kind: str = ""
    name: str = ""
    other_kind: str = ""

    @property
    def label(self) -> str:
        """What to call it in a sentence: "the nursery", "Ann's den", "the kitchen", "a room"."""
        if self.name:
            return _with_definite_article(self.name)
        kind = self.kind or self.other_kind
        return f"the {kind}" if kind else "a room"


@dataclass(frozen=True)
class Match:
    """A room that fits a mention.

    Attributes:
        room: The room.
        place: Where in it to go: its centre, the named place, or where the thing is best seen.
        fit: From 0 to 1, how strong the evidence is. From images it is a calibrated chance.
        observation: The number of the stored observation that shows it best.
        view: The index of the view in that observation.
        yaw: The direction in which it is seen, if the match is from images. Else None.
        position: The x, y and z of a thing, if its range is known.
    """

    room: Room
    place: str
    fit: float
    observation: int
    view: int
    yaw: float | None = None
    position: Position | None = None

    @property
    def is_doubtful(self) -> bool:
        """Whether images gave it, with a chance so low that it is better to look on."""
        return self.yaw is not None and self.fit < GOOD_CHANCE

    def is_at(self, position: Position) -> bool:
        """Whether it is the same object as one that was thought to be there."""
        return self.position is not None and math.dist(self.position[:2], position[:2]) < _SAME_M

    def sighting(self, seen: Observation, room: str) -> Sighting:
        """The view that shows it, given the stored `observation` and what to call its room."""
        view = seen.views[self.view]
        return Sighting(
            place=seen.place,
            position=seen.position,
            room=room,
            caption=view.caption,
            taken_at=view.taken_at or seen.taken_at,
            thumbnail=view.thumbnail,
            object_position=self.position,
        )


def _with_definite_article(name: str) -> str:
    return name if _DEFINITE.search(name) else f"the {name}"
