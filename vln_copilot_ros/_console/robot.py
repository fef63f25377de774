"""What the console needs of a robot, in this process or over ROS."""

from dataclasses import dataclass
from typing import Protocol

from vln_copilot_ros.core.records import KeepOutRule, Observation
from vln_copilot_ros.memory._store.episodes import PastEpisode
from vln_copilot_ros.memory.places import PlaceList


@dataclass(frozen=True)
class MapListing:
    """A map's places, with the owner's rules and the id of the robot's home."""

    places: PlaceList
    rules: tuple[KeepOutRule, ...]
    home: str


class Robot(Protocol):
    """`stop` and `send` never wait. The rest may, on one thread, and raise a VlnError."""

    def stop(self) -> None: ...

    def send(self, instruction: str) -> None: ...

    def list_map(self) -> MapListing: ...

    def observation(self, number: int) -> Observation: ...

    def episodes(self, count: int) -> list[PastEpisode]: ...

    def name_place(self, place: str, name: str) -> None: ...

    def set_home(self, place: str) -> None: ...

    def add_rule(self, rule: KeepOutRule) -> None: ...

    def remove_rule(self, words: str) -> None: ...

    def forget_place(self, place: str) -> None: ...

    def teach(self, request: str, place: str) -> None: ...
