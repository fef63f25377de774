"""Evaluation on Matterport3D: builds each episode's world, runs an agent in it, and scores it."""

import logging
import random
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, Protocol

import vln_copilot_ros
from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.datasets.observation_spec import (
    choose_observation_spec,
    ground_truth_given,
)
from vln_copilot_ros.benchmarks.datasets.starts import load_episodes
from vln_copilot_ros.benchmarks.scores.copilot_usage import question_metrics, write_questions
from vln_copilot_ros.benchmarks.scores.curve import (
    BuildingRun,
    adaptation_report,
    draw_curve,
    success_curve,
)
from vln_copilot_ros.benchmarks.scores.metrics import episode_metrics
from vln_copilot_ros.benchmarks.scores.results import Result, outcome_row, submission_row
from vln_copilot_ros.benchmarks.scores.scoring import (
    Report,
    count_statuses,
    over_orders,
    score,
    summary,
)
from vln_copilot_ros.benchmarks.trace import trace_episode
from vln_copilot_ros.core.errors import BlockedError, InputError, NotFoundError
from vln_copilot_ros.core.files import make_folder, run_folder, write_json
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.records import Guidance, Outcome, Status
from vln_copilot_ros.core.settings import (
    AskingSettings,
    CopilotSettings,
    MapSettings,
    PolicySettings,
    RunSettings,
)
from vln_copilot_ros.events import Listener
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.navigator import World
from vln_copilot_ros.policy.base import PolicyInfo
from vln_copilot_ros.reports.trace import TRACE, Note
from vln_copilot_ros.reports.tracer import Tracer
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import (
    ObservationSpec,
    ScanObservations,
    load_observations,
)
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

_log = logging.getLogger(__name__)


class EvaluatedAgent(Protocol):
    """What an evaluation needs of an agent, in this process or over ROS. It gets no ground truth.

    Attributes:
        transport: "in-process" or "ros".
        adaptation: The name of its adaptation method, or "none".
        policy: What its policy is, and which input it reads.
        max_steps: The most decisions for one goal.
        retention: Its kind of memory: "fresh", "retained" or "explored".
        asking: When it asks the copilot. None without a copilot.
    """

    transport: str
    adaptation: str
    policy: PolicyInfo
    max_steps: int
    retention: str
    asking: AskingSettings | None

    def enter(self, building: str) -> int:
        """Open a building's map, and return how many observations of earlier runs it recalls."""

    def navigate(self, instruction: str, world: MatterportWorld, label: str) -> Outcome:
        """Follow an instruction in `world`, as the episode named `label`, asking nothing back.

        A blocked way, or a goal that is not found, is an outcome. Any other fault is raised.
        """


class LocalAgent:
    """An `EvaluatedAgent` that runs an `Agent` in this process."""

    transport = "in-process"
    adaptation = "none"

    def __init__(
        self,
        policy: PolicySettings,
        maps: MapSettings,
        copilot: CopilotSettings | None = None,
        asking: AskingSettings | None = None,
        adapt: Literal["none", "auto"] = "none",
    ) -> None:
        self._agent = vln_copilot_ros.Agent.load(
            policy, map=maps, copilot=copilot, asking=asking, adapt=adapt
        )
        self.adaptation = adapt
        self._memory = self._agent.map
        self.asking = self._agent.navigator.asker.settings
        self.policy = self._agent.navigator.policy.info
        self.max_steps = policy.max_steps
        self.retention: str = maps.memory

    @property
    def map(self) -> LocalMemory:
        """The present building's map."""
        return self._memory

    @property
    def outcome(self) -> Outcome:
        """How far the latest episode came, even if it ended with an error."""
        return self._agent.outcome

    def subscribe(self, listener: Listener) -> None:
        """Call `listener` with each event of every later episode."""
        self._agent.subscribe(listener)

    def enter(self, building: str) -> int:
        return self._memory.open(building)

    def navigate(self, instruction: str, world: World, label: str) -> Outcome:
        with suppress(BlockedError, NotFoundError):  # The outcome tells of these.
            self._agent.navigate(instruction, world, label=label, may_ask=False, check=True)
        return self._agent.outcome

    def close(self) -> None:
        self._agent.close()


class Evaluation:
    """One evaluation of an agent on a benchmark's episodes.

    Making one reads and checks the episodes, so that bad input is found before a model is loaded.

    Args:
        settings: The episodes, and where the results go.
        drivable: Whether to keep only the episodes that a robot could drive on a floor plan.

    Attributes:
        out: The folder for the results.
    """

    def __init__(self, settings: RunSettings, drivable: bool = False) -> None:
        self._started = time.monotonic()
        if settings.orders > 1:
            settings = settings.model_copy(update={"order": "shuffled"})
        self._settings = settings
        self._folder = DataFolder(settings.data)
        self._benchmark = load_episodes(settings, self._folder)
        if drivable:
            from vln_copilot_ros.benchmarks.floors.selection import keep_drivable  # Needs OpenCV.

            self._benchmark = keep_drivable(self._benchmark, self._folder)
        self._drivable = drivable
        self._chosen = select_shard(
            order_episodes(self._benchmark.episodes, settings), settings.shard
        )
        self._recalled = 0
        self._building_runs: list[BuildingRun] = []
        self._guidance: list[tuple[Episode, tuple[Guidance, ...]]] = []
        self._statuses: list[Status] = []
        self.out = settings.out or run_folder(settings.task)

    def run(self, agent: EvaluatedAgent) -> Report:
        """Run and score every episode, and write the results, metrics.json and the trace.

        The results are results.json and outcomes.json. A run that is cut short writes them as
        <name>.partial.json. Each further order of the episodes has maps of its own, and writes
        <name>-<number>.json. The trace shows the first order.

        Returns:
            The content of metrics.json.
        """
        settings = self._settings
        spec = choose_observation_spec(settings, agent.policy, self._folder, by_scan(self._chosen))
        make_folder(self.out)
        title = f"{self.out.resolve().name}: {agent.policy.name} on {self._benchmark.file.stem}"
        with closing(Tracer(self.out / TRACE, title)) as tracer:
            if settings.orders > 1:
                note = f"The figures are means of {settings.orders} orders. The first is shown."
                tracer.write(Note(text=note))
            report = self._run_orders(agent, spec, tracer)
            tracer.summarise(report)
        return report

    def summarise(self, report: Report) -> str:
        """Format what `run` returned for a terminal."""
        return summary(report, self.out)

    def _run_orders(self, agent: EvaluatedAgent, spec: ObservationSpec, tracer: Tracer) -> Report:
        settings = self._settings
        reports = []
        for number in range(1, settings.orders + 1):
            episodes = list(self._chosen)
            suffix = f"-{number}" if number > 1 else ""
            if number > 1:
                random.Random(f"{settings.seed}/{number}").shuffle(episodes)
            reports.append(self._run_order(agent, spec, episodes, suffix, tracer))
        report = over_orders(reports) if len(reports) > 1 else reports[0]
        report["produced_by"] |= self._describe_run(agent, spec)
        report |= count_statuses(self._statuses)
        if agent.asking:
            report["copilot"] = question_metrics([guidance for _, guidance in self._guidance])
            report["copilot"] |= agent.asking.model_dump()
            write_questions(self._guidance, self.out / "guidance.json")
        remembers = agent.retention != "fresh" or agent.adaptation != "none"
        if remembers and any(building_run.successes for building_run in self._building_runs):
            report["adaptation"] = adaptation_report(self._building_runs)
            report["sr_by_episode"] = success_curve(
                [building_run.successes for building_run in self._building_runs]
            )
            draw_curve(report["sr_by_episode"], self.out / "success.svg")
        write_json(self.out / "metrics.json", report)
        return report

    def walks(self, agent: EvaluatedAgent) -> Iterator[Episode]:
        """Run the episodes, and yield each when it has ended. Nothing is scored or written."""
        spec = choose_observation_spec(
            self._settings, agent.policy, self._folder, by_scan(self._chosen)
        )
        return (episode for episode, *_ in self._walk_all(agent, spec, self._chosen, ""))

    def _run_order(
        self,
        agent: EvaluatedAgent,
        spec: ObservationSpec,
        episodes: list[Episode],
        suffix: str,
        tracer: Tracer,
    ) -> Report:
        """Run one order, and score the world's trajectories, not the agent's account of them."""
        rows: dict[str, dict[str, object]] = {}
        outcomes: dict[str, dict[str, object]] = {}
        results = []
        task = self._settings.task

        def write(ending: str) -> Path:
            done = [episode.id for episode in episodes if episode.id in rows]
            path = self.out / f"results{ending}"
            write_json(path, [rows[name] for name in done], indent=None)
            write_json(self.out / f"outcomes{ending}", [outcomes[name] for name in done])
            return path

        try:
            for episode, world, outcome in self._walk_all(agent, spec, episodes, suffix):
                places = tuple(stance.place for stance in world.trajectory)
                box = outcome.box
                self._statuses.append(outcome.status)
                outcomes[episode.id] = outcome_row(episode.id, outcome)
                rows[episode.id] = submission_row(task, episode.id, world.trajectory, box)
                results.append(Result(episode.id, places, box))
                building = self._folder.building(episode.scan)
                metrics = episode_metrics(task, building, episode, places, box)
                self._building_runs[-1].successes += [metrics["sr"]] if "sr" in metrics else []
                if not suffix:
                    trace_episode(tracer, building, episode, world, outcome, metrics)
        except BaseException:
            if rows:
                path = write(".partial.json")
                _log.warning("the %d episodes that finished are in %s", len(rows), path)
            raise
        write(f"{suffix}.json")
        return score(results, self._benchmark, self._folder)

    def _walk_all(
        self, agent: EvaluatedAgent, spec: ObservationSpec, episodes: list[Episode], suffix: str
    ) -> Iterator[tuple[Episode, MatterportWorld, Outcome]]:
        """Run the episodes scan by scan. Each has its own map, so only the order within matters."""
        with progress(None, "evaluating", total=len(episodes), unit="episode") as bar:
            for scan, scan_episodes in by_scan(episodes).items():
                observations = load_observations(self._folder, scan, spec)
                self._recalled += agent.enter(scan + suffix)
                self._building_runs.append(building_run := BuildingRun(scan, len(observations)))
                if agent.retention == "explored":
                    building_run.known = _explore(
                        agent, scan, observations, [e.path[0] for e in scan_episodes]
                    )
                for episode in scan_episodes:
                    world = MatterportWorld(observations, episode.path[0], episode.heading, scan)
                    outcome = agent.navigate(episode.instruction, world, episode.id)
                    building_run.add_episode(seen for seen, _ in world.decisions)
                    self._guidance.append((episode, outcome.guidance))
                    yield episode, world, outcome
                    bar.update()

    def _describe_run(self, agent: EvaluatedAgent, spec: ObservationSpec) -> Report:
        files = [file.path.name for file in (spec.view_features, spec.object_features) if file]
        return {
            "policy": agent.policy.name,
            "policy_sha256": agent.policy.digest,
            "runtime": agent.policy.runtime,
            "window": agent.policy.window,
            "transport": agent.transport,
            "input": "images" if spec.pictured else " and ".join(files) or "captions",
            "ground_truth_given": ground_truth_given(spec),
            "memory": agent.retention,
            "adapt": agent.adaptation,
            "observations_recalled": self._recalled,
            "max_steps": agent.max_steps,
            **self._settings.model_dump(
                include={"order", "orders", "seed", "limit", "views", "shard"}
            ),
            **({"drivable": True} if self._drivable else {}),
            "seconds": round(time.monotonic() - self._started, 1),
        }


def order_episodes(episodes: Sequence[Episode], settings: RunSettings) -> list[Episode]:
    """Put the episodes in the settings' order, and keep the first `settings.limit` if it is set."""
    chosen = list(episodes)
    if settings.order == "shuffled":
        random.Random(settings.seed).shuffle(chosen)
    return chosen[: settings.limit or None]


def by_scan(episodes: Iterable[Episode]) -> dict[str, list[Episode]]:
    """Group the episodes by their scan, keeping their order."""
    scans: dict[str, list[Episode]] = {}
    for episode in episodes:
        scans.setdefault(episode.scan, []).append(episode)
    return scans


def select_shard(episodes: Sequence[Episode], shard: str) -> list[Episode]:
    """For the shard "K/N", select the Kth of N parts of about equal size. A scan is never split."""
    number, count = map(int, shard.split("/"))
    scans = sorted(by_scan(episodes).items(), key=lambda item: (-len(item[1]), item[0]))
    if not number <= count <= len(scans):
        raise InputError(f"there is no shard {shard} of {len(scans)} scans")
    sizes = [0] * count
    shard_of = {}
    for scan, scan_episodes in scans:
        shard_of[scan] = sizes.index(min(sizes))
        sizes[shard_of[scan]] += len(scan_episodes)
    return [episode for episode in episodes if shard_of[episode.scan] == number - 1]


def _explore(
    agent: EvaluatedAgent, scan: str, observations: ScanObservations, starts: list[str]
) -> set[str]:
    """Explore each part of the building in which an episode starts. Returns the places passed."""
    covered: set[str] = set()
    for start in starts:
        if start not in covered:
            world = MatterportWorld(observations, start, 0, scan)
            agent.navigate("explore", world, "explore")
            covered |= {stance.place for stance in world.trajectory}
    return covered
