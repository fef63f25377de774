"""Reads the episodes of R2R, REVERIE, RxR, CVDN-target and GSA-R2R, or of a user's table."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat

from vln_copilot_ros.benchmarks.datasets.splits import find_split
from vln_copilot_ros.core._json_lines import is_json_lines, read_json_lines
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_json
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.settings import EpisodeSettings, Start, Task
from vln_copilot_ros.core.tables import Row, read_table
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.regions import room_kinds


def _id_as_text(value: object) -> object:
    """Converts a numeric id to text, so that 7, 7.0 and "7" are the same id."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) is int else value


Id = Annotated[str, BeforeValidator(_id_as_text)]
Places = Annotated[tuple[str, ...], Field(min_length=1)]


@dataclass(frozen=True)
class Episode:
    """An instruction with its ground truth, which only scoring and training may read.

    Attributes:
        scan: The building.
        heading: The starting heading in radians, clockwise from +y.
        path: The annotated viewpoints. The first is the start.
        goals: The viewpoints to reach, or None where a test split hides them. For REVERIE they are
            those from which `target` is visible, and there may be none.
        target: The id of REVERIE's object.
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
    """The episodes of one file, with their task and how their starts were chosen."""

    task: Task
    file: Path
    episodes: tuple[Episode, ...]
    start: Start = "benchmark"


class _Row(BaseModel):
    """A row of R2R or REVERIE. The token ids of `_enc` files go unread: each policy tokenises."""

    scan: Id
    heading: FiniteFloat
    path: Places
    instructions: tuple[str, ...]

    def _make_episodes(
        self, name: str, goals: tuple[str, ...] | None, target: str | None = None
    ) -> Iterator[Episode]:
        for i, text in enumerate(self.instructions):
            yield Episode(
                id=f"{name}_{i}",
                scan=self.scan,
                instruction=text,
                heading=self.heading,
                path=self.path,
                goals=goals,
                target=target,
            )


class _R2rRow(_Row):
    path_id: Id

    def episodes(self, folder: DataFolder) -> Iterator[Episode]:
        return self._make_episodes(self.path_id, self.path[-1:] if len(self.path) > 1 else None)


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
        return self._make_episodes(self.id, goals, self.target)


class _RxrRow(BaseModel):
    """A line of RxR's guide files. A test split has only the start of its `path`."""

    instruction_id: Id
    scan: Id
    heading: FiniteFloat
    path: Places
    instruction: str

    def episode(self) -> Episode:
        goals = self.path[-1:] if len(self.path) > 1 else None
        return Episode(
            self.instruction_id, self.scan, self.instruction, self.heading, self.path, goals
        )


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
        yield Episode(
            id=self.inst_idx,
            scan=self.scan,
            instruction=f"find the {self.target}",
            heading=self.start_pano.heading,
            path=self.planner_path or (self.start_pano.pano,),
            goals=self.end_panos,
        )


class _TableRow(Row):
    """An episode in the user's own table. `goals` are viewpoints, or the label of a room."""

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
        if not places.keys() >= {*goals}:
            goals = _find_room(self.goals, scans[0], folder) or goals
        if start not in places:
            start = next(iter(_find_room(self.start, scans[0], folder)), start)
        return Episode(
            id=str(number),
            scan=scans[0],
            instruction=self.instruction,
            heading=self.heading,
            path=(start,),
            goals=tuple(goals),
        )


def _find_room(label: str, scan: str, folder: DataFolder) -> list[str]:
    """Returns the places that have this room label, if the building has labels."""
    words = " ".join(label.lower().split()).removeprefix("the ")
    with suppress(InputError):
        return [place for place, room in room_kinds(folder, scan).items() if room == words]
    return []


def load_benchmark(settings: EpisodeSettings, folder: DataFolder) -> Benchmark:
    """Reads the episodes that the settings name, in order, and checks them against the graphs."""
    file = settings.episodes or find_split(folder, settings.task, settings.split)
    if file.suffix.lower() in (".csv", ".tsv"):
        lines = enumerate(read_table(file, _TableRow), 1)
        episodes = tuple(line.episode(number, folder) for number, line in lines)
    elif is_json_lines(file):
        if settings.task not in ("r2r", "gsa-r2r"):
            raise InputError(f"{file} is in RxR's form, which is scored as R2R is: give --task r2r")
        episodes = tuple(row.episode() for row in read_json_lines(file, _RxrRow))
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
    building = folder.building(episode.scan)
    start = episode.path[0]
    for place in (*episode.path, *(episode.goals or ())):
        if place not in building.positions:
            raise InputError(f"{place} is not a viewpoint of {episode.scan}")
    if any(math.isinf(building.distance(place, start)) for place in episode.path):
        raise InputError("its path joins viewpoints that the graph does not connect")
    if episode.goals and all(math.isinf(building.distance(goal, start)) for goal in episode.goals):
        raise InputError(f"no goal can be reached from {start}")
