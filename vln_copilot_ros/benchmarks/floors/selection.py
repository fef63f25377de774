"""Tells which episodes a robot can drive, and why it cannot drive the others."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import Literal

from vln_copilot_ros.benchmarks.datasets.episodes import Benchmark, Episode
from vln_copilot_ros.benchmarks.scores.metrics import RADIUS_M
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.settings import Task
from vln_copilot_ros.worlds.floors.floor import Floor, find_floors
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.folder import DataFolder

Exclusion = Literal["no_plan", "stairs", "unreachable"]
REASONS: dict[Exclusion, str] = {
    "no_plan": "its start is on no floor that has a plan",
    "stairs": "it needs stairs",
    "unreachable": "the robot does not fit through any way to its goal",
}


class FloorIndex:
    """The floors of a data folder's buildings.

    Raises:
        InputError: The folder has no plans.
    """

    def __init__(self, folder: DataFolder) -> None:
        if not (folder.root / "floors").is_dir():
            raise InputError(
                f"{folder.root / 'floors'} does not exist. `vln-copilot data fetch` downloads "
                "Matterport3D's floor plans, and --data names another folder"
            )
        self._folder = folder
        self._floors: dict[str, list[Floor]] = {}

    def floors(self, scan: str) -> list[Floor]:
        if scan not in self._floors:
            self._floors[scan] = find_floors(self._folder, scan)
        return self._floors[scan]

    def floor_of(self, episode: Episode) -> Floor | None:
        """Returns the floor on which an episode starts, if it has a plan."""
        return next((f for f in self.floors(episode.scan) if episode.path[0] in f.viewpoints), None)

    def _exclusion(self, episode: Episode, goals: set[str] | None) -> Exclusion | None:
        """Returns why an episode cannot be driven, or None if it can.

        One whose goals are hidden is driven if the robot fits at its start.
        """
        floor = self.floor_of(episode)
        if floor is None:
            return "no_plan"
        goals = {episode.path[0]} if goals is None else goals
        if goals & floor.reachable_from(episode.path[0]):
            return None
        return "stairs" if goals and not goals & floor.viewpoints.keys() else "unreachable"

    def exclusions(self, benchmark: Benchmark, episodes: Iterable[Episode]) -> dict[str, Exclusion]:
        """Returns the reason for each episode that cannot be driven, by its id."""
        found = {}
        for scan, group in groupby(sorted(episodes, key=attrgetter("scan")), attrgetter("scan")):
            for episode in group:
                goals = goal_viewpoints(benchmark.task, self._folder.building(scan), episode)
                if reason := self._exclusion(episode, goals):
                    found[episode.id] = reason
            for floor in self.floors(scan):
                floor.release()
        return found


def goal_viewpoints(task: Task, building: Building, episode: Episode) -> set[str] | None:
    """Returns the viewpoints at which stopping is success, or None if the goals are hidden."""
    if episode.goals and task in ("r2r", "gsa-r2r"):
        return {
            p for p, metres in building.distances_to(episode.goals).items() if metres < RADIUS_M
        }
    return None if episode.goals is None else {*episode.goals}


def keep_drivable(benchmark: Benchmark, folder: DataFolder) -> Benchmark:
    """Keeps only the episodes that can be driven, of which there must be one."""
    excluded = FloorIndex(folder).exclusions(benchmark, benchmark.episodes)
    kept = tuple(episode for episode in benchmark.episodes if episode.id not in excluded)
    if not kept:
        raise InputError(f"no episode of {benchmark.file} can be driven on a floor plan")
    return replace(benchmark, episodes=kept)
