"""Evaluation on floor plans: the robot's own stack drives each episode that it can."""

import logging
from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.evaluation import EvaluatedAgent, Evaluation, by_scan
from vln_copilot_ros.benchmarks.floors.runs import FloorRun, FloorRunner, exploration
from vln_copilot_ros.benchmarks.floors.scoring import (
    Row,
    add_up,
    episode_row,
    excluded_row,
    measure_run,
    walk_on_graph,
)
from vln_copilot_ros.benchmarks.floors.selection import REASONS, FloorIndex, goal_viewpoints
from vln_copilot_ros.benchmarks.floors.trace import trace_floor, trace_run
from vln_copilot_ros.benchmarks.scores.curve import BuildingRun
from vln_copilot_ros.benchmarks.scores.metrics import mean_metrics
from vln_copilot_ros.benchmarks.scores.results import submission_row
from vln_copilot_ros.benchmarks.scores.scoring import Report, provenance
from vln_copilot_ros.core.files import write_json
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.settings import RunSettings
from vln_copilot_ros.reports.tracer import Tracer
from vln_copilot_ros.worlds.floors.floor import Floor
from vln_copilot_ros.worlds.matterport.observations import (
    ObservationSpec,
    ScanObservations,
    load_observations,
)

_OUTCOME_KEYS = "instr_id", "status", "reply", "confidence"
_COST_KEYS = "collisions", "panoramas", "seconds"
_log = logging.getLogger(__name__)


class FloorEvaluation(Evaluation):
    """An `Evaluation` in which a robot drives. Each floor has its own map.

    It also writes episodes.json. The episodes that cannot be driven are listed there, and counted
    apart from the means.
    """

    def __init__(self, settings: RunSettings, drivable: bool = False) -> None:
        super().__init__(settings, drivable)
        self._index = FloorIndex(self._folder)
        self._excluded = self._index.exclusions(self._benchmark, self._chosen)
        self._runner: FloorRunner | None = None
        self._costs: list[Row] = []
        self._explorations: list[Row] = []  # Those that prepared an explored map.

    def summarise(self, report: Report) -> str:
        *lines, last = super().summarise(report).splitlines()
        if report["episodes"]:
            lines.append(
                f"driven on floor plans: {report['seconds']:.0f} simulated seconds each, "
                f"{report['panoramas']:,} panoramas, {report['collisions']:,} collisions"
            )
        if explored := report.get("explored"):
            lines.append(
                f"explored first: {explored['panoramas']:,} panoramas, "
                f"{explored['collisions']:,} collisions"
            )
        lines += [
            f"not run, since {REASONS[reason]}: {count:,}"
            for reason, count in report["excluded"].items()
            if count
        ]
        return "\n".join([*lines, last])

    def _run_order(
        self,
        agent: EvaluatedAgent,
        spec: ObservationSpec,
        episodes: list[Episode],
        suffix: str,
        tracer: Tracer,
    ) -> Report:
        rows = {
            e.id: excluded_row(e, self._folder.building(e.scan), self._excluded[e.id])
            for e in episodes
            if e.id in self._excluded
        }
        results: dict[str, Row] = {}

        def write(ending: str) -> None:
            done = [rows[e.id] for e in episodes if e.id in rows]
            write_json(self.out / f"episodes{ending}", done, indent=None)
            outcomes = [{key: row[key] for key in _OUTCOME_KEYS} for row in done]
            write_json(self.out / f"outcomes{ending}", outcomes)
            driven = [results[e.id] for e in episodes if e.id in results]
            write_json(self.out / f"results{ending}", driven, indent=None)

        try:
            for run in self._drive_all(agent, spec, episodes, suffix, tracer):
                rows[run.episode.id], results[run.episode.id] = self._score(run, suffix, tracer)
        except BaseException:
            if results:
                write(".partial.json")
                _log.warning("the %d episodes that finished are in %s", len(results), self.out)
            raise
        write(f"{suffix}.json")
        return self._report([rows[name] for name in results])

    def _drive_all(
        self,
        agent: EvaluatedAgent,
        spec: ObservationSpec,
        episodes: list[Episode],
        suffix: str,
        tracer: Tracer,
    ) -> Iterator[FloorRun]:
        """Drive the episodes floor by floor. Only the order within a floor matters."""
        drivable = [episode for episode in episodes if episode.id not in self._excluded]
        with progress(None, "driving", total=len(drivable), unit="episode") as bar:
            for scan, scan_episodes in by_scan(drivable).items():
                scenery = load_observations(self._folder, scan, spec)
                for floor in self._index.floors(scan):
                    if own := [e for e in scan_episodes if e.path[0] in floor.viewpoints]:
                        if not suffix:
                            trace_floor(tracer, floor)
                        for run in self._drive_floor(agent, floor, scenery, own, suffix):
                            yield run
                            bar.update()
                        floor.release()

    def _drive_floor(
        self,
        agent: EvaluatedAgent,
        floor: Floor,
        scenery: ScanObservations,
        episodes: list[Episode],
        suffix: str,
    ) -> Iterator[FloorRun]:
        runner = self._runner_for(agent)
        self._recalled += agent.enter(f"{floor.name}-driven{suffix}")
        self._building_runs.append(building_run := BuildingRun(floor.name, len(floor.viewpoints)))
        covered: set[str] = set()
        for episode in episodes if agent.retention == "explored" else ():
            if (start := episode.path[0]) not in covered:
                covered |= floor.reachable_from(start)
                run = runner.run(exploration("explore", episode.scan, start), floor, scenery)
                self._explorations.append(episode_row(run, measure_run(run, None)))
                building_run.known |= {*filter(None, run.seen.values())}
        for episode in episodes:
            run = runner.run(episode, floor, scenery)
            building_run.known |= {*filter(None, run.seen.values())}
            building_run.add_episode(())
            yield run

    def _runner_for(self, agent: EvaluatedAgent) -> FloorRunner:
        if not self._runner or self._runner.agent is not agent:
            self._runner = FloorRunner(agent, self._settings.seed)
        return self._runner

    def _score(self, run: FloorRun, suffix: str, tracer: Tracer) -> tuple[Row, Row]:
        """Return a run's rows in episodes.json and in results.json."""
        episode, task = run.episode, self._settings.task
        building = self._folder.building(episode.scan)
        goals = goal_viewpoints(task, building, episode)
        metrics = measure_run(run, goals)
        self._statuses.append(run.outcome.status)
        self._guidance.append((episode, run.outcome.guidance))
        self._building_runs[-1].successes += [metrics["sr"]] if "sr" in metrics else []
        if not suffix:
            trace_run(tracer, run, goals or set(), metrics)
        result = submission_row(task, episode.id, walk_on_graph(run, building), run.outcome.box)
        return episode_row(run, metrics), result

    def _report(self, rows: list[Row]) -> Report:
        """The means are this order's. The counts and the seconds are of all orders so far."""
        reasons = Counter(self._excluded.values())
        self._costs += [add_up([row], *_COST_KEYS) for row in rows]
        report = {
            "episodes": len(rows),
            **mean_metrics(rows),
            "seconds": fmean(row["seconds"] for row in self._costs) if rows else None,
            **add_up(self._costs, "collisions", "panoramas"),
            "excluded": {reason: reasons[reason] for reason in REASONS},
            "missing_episodes": len(self._benchmark.episodes) - len(self._chosen),
            "unknown_episodes": 0,
            "episodes_without_boxes": 0,
            **provenance(self._benchmark),
        }
        report["produced_by"]["world"] = "floors"
        if self._explorations:
            report["explored"] = add_up(self._explorations, *_COST_KEYS)
        return report
