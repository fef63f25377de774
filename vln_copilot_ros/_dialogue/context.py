"""What carrying out an intent needs of the running episode, and what it gives back."""

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.errors import DeclinedError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import KeepOutRule, MapSnapshot, RobotPose, Sighting, Status, Step
from vln_copilot_ros.events import Listener
from vln_copilot_ros.language.intents import Confirm
from vln_copilot_ros.memory.recall import TeachableMemory
from vln_copilot_ros.memory.rooms import Match, RoomMap
from vln_copilot_ros.navigator import MobileWorld, Navigator, World
from vln_copilot_ros.policy._room_guide import forbidden_places

_AT_A_PLACE_M = 2.0  # The robot's own spacing of places, so that one is always this near.


class Reply(NamedTuple):
    """How an episode ends. `text` is one sentence, without its capital or full stop.

    An arrival `is_guess` if the map does not show the goal at the place where the policy stopped.
    """

    status: Status
    text: str
    sightings: tuple[Sighting, ...] = ()
    is_guess: bool = False


@dataclass
class EpisodeContext:
    """One running episode. `last_place` is where the previous one ended, if that is known."""

    id: str
    navigator: Navigator
    world: World
    snapshot: MapSnapshot
    publish: Listener
    may_ask: bool
    last_place: str = ""
    _moves: "count[int]" = field(default_factory=lambda: count(1))

    @property
    def rooms(self) -> RoomMap:
        return self.navigator.rooms

    @property
    def memory(self) -> TeachableMemory:
        """The memory, for what the owner tells the robot to keep."""
        memory = self.navigator.memory
        if not isinstance(memory, TeachableMemory):
            raise DeclinedError("my map cannot keep that")
        return memory

    def forbidden(self) -> dict[str, KeepOutRule]:
        return forbidden_places(self.rooms, self.snapshot.rules)

    def pose(self) -> RobotPose | None:
        return self.world.pose() if isinstance(self.world, MobileWorld) else None

    def next_move(self) -> Step:
        return Step(self.id, next(self._moves))

    def here(self) -> str:
        """The id of the place where the robot is, without moving. Empty if that is unknown."""
        if pose := self.pose():
            return pose.place or self.nearest_place(pose.position, mapped_only=True)
        path = self.navigator.outcome.path
        return path[-1] if path else self.last_place

    def look_here(self) -> str:
        """The id of the place where the robot is. Only at a new one does it turn, to map it."""
        self.navigator.walk(Confirm("stay here"), self.world)
        return self.navigator.outcome.path[-1]

    def nearest_place(self, position: Position, mapped_only: bool = False) -> str:
        """The id of the known place nearest to a position. Empty if none is near."""
        known = self.navigator.map
        distances = np.linalg.norm(known.positions - position, axis=1)
        if mapped_only:
            distances[~known.stood_on] = np.inf
        return known.places[distances.argmin()] if (distances < _AT_A_PLACE_M).any() else ""

    def sighting(self, match: Match, room: str = "") -> Sighting:
        """The stored view that shows a match. `room` is what to call its room."""
        stored = self.navigator.memory.observations(match.observation, match.observation + 1)
        if not (seen := next(iter(stored), None)):  # A memory need not keep what it is told.
            known = self.navigator.map
            x, y, z = known.positions[known.index[match.place]].tolist()
            return Sighting(match.place, (x, y, z), room or match.room.label, "")
        return match.sighting(seen, room or match.room.label)
