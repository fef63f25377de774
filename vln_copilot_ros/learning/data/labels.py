"""Rooms, objects and floors as targets for the semantic heads. They are never an input."""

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
    """Return the `count` kinds of object that are annotated most often."""
    kinds = Counter(
        _classify(annotation.name)
        for scan in scans
        for objects in scan.values()
        for annotation in objects.values()
    )
    return sorted(kinds, key=lambda kind: (-kinds[kind], kind))[:count]


class Labels:
    """One building's room, object and floor labels. A row of zeros means unknown.

    `kinds` are the object classes, and `width` is the number of columns kept for them.
    """

    def __init__(
        self, folder: DataFolder, building: Building, kinds: list[str], width: int
    ) -> None:
        self._index = {place: row for row, place in enumerate(building.positions)}
        self._rooms = np.zeros((len(self._index), len(ROOM_KINDS)), np.float32)
        self._objects = np.zeros((len(self._index), width), np.float32)
        heights = np.array([*floor_numbers(building).values()])
        self._floors = floor_fractions(heights).astype(np.float32)
        self._columns: dict[str | None, int] = {}
        for place, room in room_kinds(folder, building.scan).items():
            self._rooms[self._index[place], ROOM_KINDS.index(room)] = 1
        for place, objects in folder.objects(building.scan).items():
            for key, annotation in objects.items():
                if _classify(annotation.name) in kinds:
                    self._columns[key] = kinds.index(_classify(annotation.name))
                    self._objects[self._index[place], self._columns[key]] = 1

    def of_places(self, places: Sequence[str]) -> tuple[Array, Array]:
        """Return each place's room (n, rooms), and the objects visible from it (n, width)."""
        rows = [self._index[place] for place in places]
        return self._rooms[rows], self._objects[rows]

    def of_episode(self, episode: Episode) -> tuple[Array, Array, Array]:
        """Return the distributions of the room, object and floor that an episode asks for."""
        rows = [self._index[place] for place in episode.goals or ()]
        target = np.zeros(self._objects.shape[1], np.float32)
        if episode.target in self._columns:
            target[self._columns[episode.target]] = 1
        return self._rooms[rows].mean(axis=0), target, self._floors[rows].mean(axis=0)


def _classify(name: str) -> str:
    """Return the class of an annotated name: a "dining#chair" is a chair."""
    return stem(name.replace("#", " ").rpartition(" ")[2])
