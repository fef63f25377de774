"""Readers for R2R, REVERIE, CVDN-target and GSA-R2R."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat

from vln_copilot_ros.benchmarks.datasets.splits import find_split
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_json
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.settings import EpisodeSettings, Start, Task
from vln_copilot_ros.core.tables import Row, read_table
from vln_copilot_ros.worlds.matterport.folder import DataFolder


def _id_as_text(value: object) -> object:
    """Ids are compared as text, and 7, 7.0 and "7" are the same id."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) is int else value


Id = Annotated[str, BeforeValidator(_id_as_text)]
Places = Annotated[tuple[str, ...], Field(min_length=1)]


@dataclass(frozen=True)
class Episode:
    """An instruction with its ground truth, which only scoring and training may read.

    `goals` is None where a test split hides them. For REVERIE they are the places
    that see the `target` object, and there may be none.
    """

    id: str
    scan: str
    instruction: str
    heading: float
    path: tuple[str, ...]
    goals: tuple[str, ...] | None
    target: str | None = None


@dataclass(frozen=True)
class Benchmark:
    task: Task
    file: Path
    episodes: tuple[Episode, ...]
    start: Start = "benchmark"


class _Row(BaseModel):
    """The `_enc` files add token ids. They go unread: each policy tokenises for itself."""

    scan: Id
    heading: FiniteFloat
    path: Places
    instructions: tuple[str, ...]

    def _numbered(
        self, name: str, goals: tuple[str, ...] | None, target: str | None = None
    ) -> Iterator[Episode]:
        for i, text in enumerate(self.instructions):
            yield Episode(f"{name}_{i}", self.scan, text, self.heading, self.path, goals, target)


class _R2rRow(_Row):
    path_id: Id

    def episodes(self, folder: DataFolder) -> Iterator[Episode]:
        return self._numbered(self.path_id, self.path[-1:] if len(self.path) > 1 else None)


class _ReverieRow(_Row):
    id: Id
    target: Id | None = Field(default=None, alias="objId")
    goals: Places | None = None

    def episodes(self, folder: DataFolder) -> Iterator[Episode]:
        goals = self.goals
        if goals is None and self.target is not None:
            visible = folder.objects(self.scan)
            goals = tuple(place for place in visible if self.target in visible[place])
        if goals is None and len(self.path) > 1:
            raise InputError(f"the row {self.id} has a path but neither `objId` nor `goals`")
        return self._numbered(self.id, goals, self.target)


class _NdhStart(BaseModel):
    pano: str
    heading: FiniteFloat


class _NdhRow(BaseModel):
    inst_idx: Id
    scan: Id
    target: str = Field(min_length=1)
    start_pano: _NdhStart
    planner_path: Places | None = None
    end_panos: Places | None = None

    def episodes(self, folder: DataFolder) -> Iterator[Episode]:
        path = self.planner_path or (self.start_pano.pano,)
        instruction = f"find the {self.target}"
        heading = self.start_pano.heading
        yield Episode(self.inst_idx, self.scan, instruction, heading, path, self.end_panos)


class _TableRow(Row):
    """An episode of one's own. `goals` are viewpoints, parted by spaces."""

    instruction: str
    start: str
    goals: str
    scan: str = ""
    heading: float = 0.0

    def episode(self, number: int, folder: DataFolder) -> Episode:
        scans = [self.scan] if self.scan else folder.scans()
        if len(scans) != 1:
            raise InputError(f"{folder.root} has {len(scans)} scans, so each row must name its own")
        places = folder.building(scans[0]).positions
        ids = {place.lower(): place for place in places} | {place: place for place in places}
        given = [self.start, *filter(None, re.split(r"[\s,;|]+", self.goals))]
        start, *goals = (ids.get(name) or ids.get(name.lower(), name) for name in given)
        return Episode(str(number), scans[0], self.instruction, self.heading, (start,), (*goals,))


def load_benchmark(settings: EpisodeSettings, folder: DataFolder) -> Benchmark:
    """The episodes that the settings name, in the file's order, checked against the graphs."""
    file = settings.episodes or find_split(folder, settings.task, settings.split)
    if file.suffix.lower() in (".csv", ".tsv"):
        lines = enumerate(read_table(file, _TableRow), 1)
        episodes = tuple(line.episode(number, folder) for number, line in lines)
    else:
        rows = _read_rows(file, settings.task)
        episodes = tuple(episode for row in rows for episode in row.episodes(folder))
    if not episodes:
        raise InputError(f"{file} holds no episodes")
    name, count = Counter(episode.id for episode in episodes).most_common(1)[0]
    if count > 1:
        raise InputError(f"{file}: {count} episodes have the id {name}")
    for episode in episodes:
        try:
            _check(episode, folder)
        except InputError as error:
            raise InputError(f"{file}: episode {episode.id}: {error}") from error
    return Benchmark(settings.task, file, episodes)


def _read_rows(file: Path, task: Task) -> list[_R2rRow] | list[_ReverieRow] | list[_NdhRow]:
    if task == "reverie":
        return read_json(file, list[_ReverieRow])
    if task == "cvdn-target":
        return read_json(file, list[_NdhRow])
    return read_json(file, list[_R2rRow])


def _check(episode: Episode, folder: DataFolder) -> None:
    check_instruction(episode.instruction)
    building, start = folder.building(episode.scan), episode.path[0]
    for place in (*episode.path, *(episode.goals or ())):
        if place not in building.positions:
            raise InputError(f"{place} is not a viewpoint of {episode.scan}")
    if any(math.isinf(building.distance(place, start)) for place in episode.path):
        raise InputError("its path joins viewpoints that the graph does not connect")
    if episode.goals and all(math.isinf(building.distance(goal, start)) for goal in episode.goals):
        raise InputError(f"no goal can be reached from {start}")
