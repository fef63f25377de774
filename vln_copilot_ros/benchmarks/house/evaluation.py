"""Requests in a simulated house, one after another, scored by where the robot truly went."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import fmean

from vln_copilot_ros import __version__
from vln_copilot_ros.benchmarks.house.episodes import (
    HouseEpisode,
    HouseStep,
    episode_row,
    measure_episode,
)
from vln_copilot_ros.benchmarks.house.goals import HouseGoal, draw_goals, goal_regions
from vln_copilot_ros.benchmarks.house.trace import HouseTrace
from vln_copilot_ros.benchmarks.scores.copilot_usage import question_metrics
from vln_copilot_ros.benchmarks.scores.scoring import FORMAT_VERSION, Report
from vln_copilot_ros.core.files import make_folder, run_folder, write_json
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.records import Decision, Guidance, Observation, Outcome
from vln_copilot_ros.core.settings import HouseSettings
from vln_copilot_ros.events import Decided, Event, Guided, Observed
from vln_copilot_ros.policy.base import PolicyInfo
from vln_copilot_ros.reports.page import write_report
from vln_copilot_ros.reports.trace import TRACE
from vln_copilot_ros.reports.tracer import Tracer
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house.builder import build_plan
from vln_copilot_ros.worlds.house.free_space import FreeSpace
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.library import furniture_folder
from vln_copilot_ros.worlds.house.simulator import Simulator

# Follows an instruction, under a label. Gives the outcome, and why it failed or else nothing.
Navigate = Callable[[str, str], tuple[Outcome, str]]


class HouseEvaluation:
    """Runs and scores episodes in a simulated house. Ground truth never reaches the agent."""

    def __init__(self, settings: HouseSettings, localiser: bool = True) -> None:
        self.settings, self.furniture = settings, Furniture(furniture_folder())
        plan = self.plan = build_plan(settings.house, self.furniture)
        self.out = settings.out or run_folder("demo")
        self.requests = draw_goals(plan, settings.episodes)
        if settings.instruction:
            check_instruction(settings.instruction)
            self.requests = [goal_regions(plan, settings.instruction)]
        if self.requests:
            make_folder(self.out)
        self.trips: list[HouseEpisode] = []
        self._ground, self._started = FreeSpace(plan), time.time()
        self._panoramas: set[float] = set()
        start, laser = self._ground.start(settings.start), settings.sensors == "laser"
        self.simulator = Simulator(plan, self.furniture, start, laser, localiser)
        self._map_from_house = Pose(0, 0, 0) if localiser else start.inverse()

    def on_event(self, event: Event) -> None:
        """Note and print what the agent does. Over ROS an event may come twice."""
        if isinstance(event, Observed):
            self._note_observation(event.step.number, event.observation)
        elif isinstance(event, Guided):
            self._note_guidance(event.step.number, event.guidance)
        elif isinstance(event, Decided):
            self._note_decision(event.decision)

    def run(self, pursue: Navigate, policy: PolicyInfo, transport: str) -> Report:
        """Writes metrics.json, episodes.json and the trace after each trip, and then the page."""
        agent = {"policy": policy.name, "policy_sha256": policy.digest, "transport": transport}
        with closing(Tracer(self.out / TRACE, f"House {self.plan.seed}, {policy.name}")) as tracer:
            trace = HouseTrace(tracer, self.plan, self.furniture, self._map_from_house)
            report = self._drive_all(pursue, agent, trace)
            tracer.summarise(report)
        write_report([tracer.path], self.out / "report.html")
        return report

    def _note_observation(self, number: int, observation: Observation) -> None:
        steps = self.trips[-1].stops
        if number not in steps:
            taken_at = observation.taken_at
            recalled = taken_at < self._started or taken_at in self._panoramas
            self._panoramas.add(taken_at)
            steps[number] = HouseStep(self.simulator.pose, observation, recalled)
            verb = "recalls" if recalled else "sees"
            print(f"  {number:2}. {verb} {observation.caption}", flush=True)

    def _note_guidance(self, number: int, guidance: Guidance) -> None:
        if self.trips[-1].heard.setdefault(number, guidance) is guidance:
            said = (
                f"gave no answer: {guidance.failure}" if guidance.failure else f'"{guidance.text}"'
            )
            print(f"      copilot, {guidance.kind}: {said}", flush=True)

    def _note_decision(self, decision: Decision) -> None:
        if step := self.trips[-1].stops.get(decision.step.number):
            step.decision = decision

    def _drive_all(self, pursue: Navigate, agent: dict[str, str], trace: HouseTrace) -> Report:
        report: Report = {}
        for request in self.requests:
            print(f'\n"{request.instruction}"', flush=True)
            trip = self._drive(request, pursue)
            trace.add(trip)
            driven = f"{trip.metrics['tl']:.1f} m in {trip.metrics['seconds']:.0f} s"
            print(f"  {trip.verdict} ({driven})", flush=True)
            write_json(self.out / "episodes.json", [*map(episode_row, self.trips)], indent=None)
            report = self._report(agent)
            write_json(self.out / "metrics.json", report)
        return report

    def _drive(self, request: HouseGoal, pursue: Navigate) -> HouseEpisode:
        simulator, trip = self.simulator, HouseEpisode(f"request {len(self.trips) + 1}", request)
        first, collisions = len(simulator.trace) - 1, simulator.collisions
        self.trips.append(trip)
        trip.outcome, trip.failure = pursue(request.instruction, trip.label)
        trip.poses, trip.collisions = simulator.trace[first:], simulator.collisions - collisions
        trip.room = self.plan.room_at(*trip.poses[-1].xy).kind
        trip.metrics = measure_episode(trip, self._ground)
        return trip

    def _report(self, agent: dict[str, str]) -> Report:
        def mean(key: str, scale: int = 1) -> float | None:
            values = [trip.metrics[key] for trip in self.trips if key in trip.metrics]
            return scale * fmean(values) if values else None

        heard = [trip.outcome.guidance for trip in self.trips]
        return {
            "episodes": len(self.trips),
            **{key: mean(key, 100) for key in ("sr", "osr", "spl")},
            **{key: mean(key) for key in ("tl", "ne", "seconds")},
            "collisions": self.simulator.collisions,
            "panoramas": sum(not s.recalled for trip in self.trips for s in trip.stops.values()),
            **({"copilot": question_metrics(heard)} if any(heard) else {}),
            "format_version": FORMAT_VERSION,
            "produced_by": {
                "package": f"vln_copilot_ros {__version__}",
                "task": "house",
                **self.settings.model_dump(include={"house", "start", "sensors"}),
                **agent,
                "seconds": round(time.time() - self._started, 1),
            },
        }


def summary(report: Report, out: Path) -> str:
    judged = "" if report["sr"] is None else f"SR {report['sr']:.0f}, SPL {report['spl']:.0f}, "
    return f"\n{judged}collisions {report['collisions']}. Open {out / 'report.html'}"
