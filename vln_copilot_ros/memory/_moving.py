"""What the users of a map need to know when its places move, as after a loop closure.

A map's id changes whenever stored observations read differently. A move changes only the part after
the dot, since the places, their ids and the observations' numbers all stay.
"""

import uuid
from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from vln_copilot_ros.core.geometry import Position

# By a place's id, its new position, and the radians by which it turns to the left.
Moves = Mapping[str, tuple[Position, float]]


@runtime_checkable
class MovingMemory(Protocol):
    """A memory whose places may be moved during an episode."""

    def map_id(self) -> str:
        """Returns the map's present id."""


@runtime_checkable
class MovableMap(Protocol):
    """A map whose places the robot may move."""

    def move_places(self, map_id: str, moves: Moves) -> None:
        """Moves places. Raises a MapError, and moves none, unless the map still has this id."""


def unmoved_id(map_id: str) -> str:
    """Returns the part of a map's id that no move changes."""
    return map_id.partition(".")[0]


def make_moved_id(map_id: str) -> str:
    """Returns a new id for a map whose places are being moved."""
    return f"{unmoved_id(map_id)}.{uuid.uuid4().hex[:8]}"


def id_if_moved(memory: object, map_id: str) -> str:
    """Returns a memory's new id if its places have moved since it had `map_id`, or else none."""
    now = memory.map_id() if isinstance(memory, MovingMemory) else map_id
    return now if now != map_id and unmoved_id(now) == unmoved_id(map_id) else ""
