"""Measures how many of a floor's rooms get a place when the robot explores it."""

import math
import random
from collections.abc import Iterator

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.evaluation import EvaluatedAgent, Evaluation, by_scan
from vln_copilot_ros.benchmarks.floors.runs import FloorRun, FloorRunner, exploration
from vln_copilot_ros.benchmarks.floors.scoring import Row, add_up, episode_row, measure_run
from vln_copilot_ros.benchmarks.floors.selection import FloorIndex
from vln_copilot_ros.benchmarks.floors.trace import trace_floor, trace_run
from vln_copilot_ros.benchmarks.scores.scoring import Report, provenance
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import write_json
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.settings import RunSettings
from vln_copilot_ros.reports.tracer import Tracer
from vln_copilot_ros.worlds.floors.floor import Floor
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.matterport.regions import find_rooms


class ExplorationEvaluation(Evaluation):
    """Explores each floor of the episodes' buildings from several `starts`, each with a new map.

    The episodes themselves are not run. episodes.json has a row for each exploration.
    """

    def __init__(self, settings: RunSettings, starts: int) -> None:
        super().__init__(settings)
        self._starts = starts
        index = FloorIndex(self._folder)
        self._floors = {scan: index.floors(scan) for scan in by_scan(self._chosen)}
        self._rooms = {
            floor.name: find_rooms(self._folder, scan, floor.viewpoints)
            for scan, floors in self._floors.items()
            for floor in floors
        }
        if not self._rooms:
            raise InputError(f"no building of {self._benchmark.file} has a floor plan")

    def summarise(self, report: Report) -> str:
        lines = [
            f"start {number}: {part['rooms_with_place']:,} of the {part['rooms']:,} rooms in reach "
            f"got a place ({part['coverage'] or 0:.1f}%), with {part['panoramas']:,} panoramas, "
            f"{part['seconds'] / 60:,.0f} simulated minutes and {part['collisions']:,} collisions"
            for number, part in enumerate(report["starts"], 1)
        ]
        if failed := report.get("statuses", {}).get("failed"):
            lines.append(f"explorations that ended with a fault: {failed:,}")
        last = f"episodes.json and metrics.json are in {self.out}, which `vln-copilot report` shows"
        return "\n".join([f"floors explored: {len(self._rooms):,}", *lines, last])

    def _run_order(
        self,
        agent: EvaluatedAgent,
        spec: ObservationSpec,
        episodes: list[Episode],
        suffix: str,
        tracer: Tracer,
    ) -> Report:
        rows = []
        try:
            for number, run in self._explore_all(agent, spec, tracer):
                metrics = measure_run(run, None)
                trace_run(tracer, run, set(), metrics)
                self._statuses.append(run.outcome.status)
                rows.append(
                    {"start": number, **self._count_rooms(run), **episode_row(run, metrics)}
                )
        except BaseException:
            write_json(self.out / "episodes.partial.json", rows, indent=None)
            raise
        write_json(self.out / "episodes.json", rows, indent=None)
        starts = [_total([r for r in rows if r["start"] == n + 1]) for n in range(self._starts)]
        report = {"episodes": len(rows), **_total(rows), "starts": starts}
        report |= provenance(self._benchmark)
        report["produced_by"]["world"] = "floors"
        return report

    def _explore_all(
        self, agent: EvaluatedAgent, spec: ObservationSpec, tracer: Tracer
    ) -> Iterator[tuple[int, FloorRun]]:
        """Yields each exploration with the number of its start, from 1."""
        seed = self._settings.seed
        runner = FloorRunner(agent, seed)
        with progress(None, "exploring", total=len(self._rooms), unit="floor") as bar:
            for scan, floors in self._floors.items():
                scenery = load_observations(self._folder, scan, spec) if floors else {}
                for floor in floors:
                    trace_floor(tracer, floor)
                    for number, episode in enumerate(_draw(floor, scan, self._starts, seed), 1):
                        agent.enter(episode.id)
                        yield number, runner.run(episode, floor, scenery)
                    floor.release()
                    bar.update()

    def _count_rooms(self, run: FloorRun) -> Row:
        """A room has a place if a panorama was taken where the robot saw one of its viewpoints."""
        reachable = run.floor.reachable_from(run.episode.path[0])
        rooms = [room for room in self._rooms[run.floor.name] if room & reachable]
        missed = sorted(sorted(room) for room in rooms if room.isdisjoint(run.seen.values()))
        return {"rooms": len(rooms), "rooms_with_place": len(rooms) - len(missed), "missed": missed}


def _draw(floor: Floor, scan: str, count: int, seed: int) -> list[Episode]:
    """Draws starts at viewpoints of the floor's largest part, each once if there are enough."""
    largest = max(map(floor.reachable_from, floor.viewpoints), key=len)
    part = sorted(largest)
    rng = random.Random(f"{seed}/{floor.name}")
    rng.shuffle(part)
    return [
        exploration(f"{floor.name}-{n + 1}", scan, part[n % len(part)], rng.uniform(0, math.tau))
        for n in range(count if part else 0)
    ]


def _total(rows: list[Row]) -> Row:
    """Adds up several explorations. `coverage` is the percentage of their rooms with a place."""
    total = add_up(rows, "rooms", "rooms_with_place", "panoramas", "collisions", "seconds")
    coverage = 100 * total["rooms_with_place"] / total["rooms"] if total["rooms"] else None
    return {"coverage": coverage, **total}
