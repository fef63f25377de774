"""Rooms, objects and storeys as training targets. They are never the network's input."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.learning.data.templates import floor_numbers
from vln_copilot_ros.policy.model.context import floor_fractions
from vln_copilot_ros.policy.model.featurizers import stem
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.folder import DataFolder, Objects
from vln_copilot_ros.worlds.matterport.regions import ROOM_KINDS, room_kinds


def common_objects(scans: Iterable[dict[str, Objects]], count: int) -> list[str]:
    kinds = Counter(
        _kind(seen.name) for scan in scans for objects in scan.values() for seen in objects.values()
    )
    return sorted(kinds, key=lambda kind: (-kinds[kind], kind))[:count]


class Labels:
    """A row of zeros says that nothing is known."""

    def __init__(
        self, folder: DataFolder, building: Building, kinds: list[str], width: int
    ) -> None:
        self._index = {place: row for row, place in enumerate(building.positions)}
        self._rooms = np.zeros((len(self._index), len(ROOM_KINDS)), np.float32)
        self._objects = np.zeros((len(self._index), width), np.float32)
        self._storeys = floor_fractions(np.array([*floor_numbers(building).values()])).astype(
            np.float32
        )
        self._columns: dict[str | None, int] = {}
        for place, room in room_kinds(folder, building.scan).items():
            self._rooms[self._index[place], ROOM_KINDS.index(room)] = 1
        for place, objects in folder.objects(building.scan).items():
            for key, seen in objects.items():
                if _kind(seen.name) in kinds:
                    self._columns[key] = kinds.index(_kind(seen.name))
                    self._objects[self._index[place], self._columns[key]] = 1

    def of_places(self, places: Sequence[str]) -> tuple[Array, Array]:
        """Each one's room, and the objects that are visible from it."""
        rows = [self._index[place] for place in places]
        return self._rooms[rows], self._objects[rows]

    def of_episode(self, episode: Episode) -> tuple[Array, Array, Array]:
        """The room, object and storey that it asks for."""
        rows = [self._index[place] for place in episode.goals or ()]
        target = np.zeros(self._objects.shape[1], np.float32)
        if episode.target in self._columns:
            target[self._columns[episode.target]] = 1
        return self._rooms[rows].mean(axis=0), target, self._storeys[rows].mean(axis=0)


def _kind(name: str) -> str:
    """A "dining#chair" is a chair."""
    return stem(name.replace("#", " ").rpartition(" ")[2])
