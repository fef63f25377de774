"""An evaluation run: sets up each episode's world, hands it to an agent, and scores the walks."""

import logging
import random
import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Protocol

from vln_copilot_ros.benchmarks.episodes import Episode, load_benchmark
from vln_copilot_ros.benchmarks.results import Result, submission_row
from vln_copilot_ros.benchmarks.scoring import Report, score
from vln_copilot_ros.benchmarks.senses import choose_senses, ground_truth_given
from vln_copilot_ros.core.files import make_folder, write_json
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.records import Outcome
from vln_copilot_ros.core.settings import MapSettings, PolicySettings, RunSettings
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.navigator import Navigator
from vln_copilot_ros.policy.base import PolicyInfo
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.scenery import Senses, load_scenery
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

_log = logging.getLogger(__name__)


class Agent(Protocol):
    """A navigator and its map, in this process or across ROS. It is told no ground truth."""

    transport: str
    policy: PolicyInfo
    max_steps: int
    retention: str

    def enter(self, building: str) -> int:
        """Open a building's map. Returns how many observations of earlier runs it recalls."""

    def navigate(self, instruction: str, world: MatterportWorld, label: str) -> Outcome: ...


class LocalAgent:
    transport = "in-process"

    def __init__(self, policy: PolicySettings, maps: MapSettings) -> None:
        loaded = load_policy(policy.policy, policy.provider)
        self._memory = LocalMemory(maps)
        self._navigator = Navigator(loaded, self._memory, policy.max_steps)
        self.policy, self.max_steps = loaded.info, policy.max_steps
        self.retention: str = maps.memory

    def enter(self, building: str) -> int:
        return self._memory.open(building)

    def navigate(self, instruction: str, world: MatterportWorld, label: str) -> Outcome:
        return self._navigator.navigate(instruction, world, label)

    def close(self) -> None:
        self._memory.close()


class Evaluation:
    """Reads and checks the episodes at once, so that bad input costs no start-up."""

    def __init__(self, settings: RunSettings) -> None:
        self._started = time.monotonic()
        self._settings = settings
        self._folder = DataFolder(settings.data)
        self._benchmark = load_benchmark(settings, self._folder)
        self._episodes = ordered(self._benchmark.episodes, settings)
        self._rows: dict[str, dict[str, object]] = {}
        self._results: list[Result] = []
        self._recalled = 0
        self.out = settings.out or Path("runs", f"{settings.task}-{datetime.now():%Y%m%d-%H%M%S}")

    def run(self, agent: Agent) -> Report:
        """Writes results.json and metrics.json, or results.partial.json if it is cut short."""
        by_scan: dict[str, list[Episode]] = {}
        for episode in self._episodes:
            by_scan.setdefault(episode.scan, []).append(episode)
        senses = choose_senses(self._settings, agent.policy, self._folder, by_scan)
        make_folder(self.out)
        try:
            self._walk_all(agent, senses, by_scan)
        except BaseException:
            if self._rows:
                path = self._write_results("results.partial.json")
                _log.warning("the %d episodes that finished are in %s", len(self._rows), path)
            raise
        self._write_results("results.json")
        report = score(self._results, self._benchmark, self._folder)
        report["produced_by"] |= self._provenance(agent, senses)
        write_json(self.out / "metrics.json", report)
        return report

    def _walk_all(self, agent: Agent, senses: Senses, by_scan: dict[str, list[Episode]]) -> None:
        """Scan by scan. Each has its own map, so only the order within one matters."""
        with progress(None, "evaluating", total=len(self._episodes), unit="episode") as bar:
            for scan, episodes in by_scan.items():
                scenery = load_scenery(self._folder, scan, senses)
                self._recalled += agent.enter(scan)
                for episode in episodes:
                    world = MatterportWorld(scenery, episode.path[0], episode.heading)
                    outcome = agent.navigate(episode.instruction, world, episode.id)
                    self._record(episode, world, outcome.box)
                    bar.update()

    def _record(self, episode: Episode, world: MatterportWorld, box: str | None) -> None:
        """What is scored is the world's own trajectory, not the agent's account of it."""
        task, walked = self._settings.task, world.trajectory
        self._rows[episode.id] = submission_row(task, episode.id, walked, box)
        self._results.append(Result(episode.id, tuple(stance.place for stance in walked), box))

    def _write_results(self, name: str) -> Path:
        rows = [self._rows[episode.id] for episode in self._episodes if episode.id in self._rows]
        write_json(self.out / name, rows, indent=None)
        return self.out / name

    def _provenance(self, agent: Agent, senses: Senses) -> Report:
        files = [file.path.name for file in (senses.view_features, senses.object_features) if file]
        return {
            "policy": agent.policy.name,
            "policy_sha256": agent.policy.digest,
            "runtime": agent.policy.runtime,
            "transport": agent.transport,
            "input": " and ".join(files) or "captions",
            "ground_truth_given": ground_truth_given(senses),
            "memory": agent.retention,
            "observations_recalled": self._recalled,
            "max_steps": agent.max_steps,
            **self._settings.model_dump(include={"order", "seed", "limit"}),
            "seconds": round(time.monotonic() - self._started, 1),
        }


def ordered(episodes: Sequence[Episode], settings: RunSettings) -> list[Episode]:
    chosen = list(episodes)
    if settings.order == "shuffled":
        random.Random(settings.seed).shuffle(chosen)
    return chosen[: settings.limit or None]
