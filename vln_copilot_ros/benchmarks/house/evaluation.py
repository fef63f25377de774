"""Runs instructions one after another in a simulated house, and scores the robot's true path."""

import time
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache, partial
from itertools import chain
from pathlib import Path
from statistics import fmean

import numpy as np
from tqdm import tqdm

from vln_copilot_ros import __version__
from vln_copilot_ros.benchmarks.house._shortest_drive import USUAL_LIMITS, time_ratio
from vln_copilot_ros.benchmarks.house._things import (
    describe_things,
    draw_thing_goals,
    score_thing,
    summarise_things,
)
from vln_copilot_ros.benchmarks.house.episodes import (
    HouseEpisode,
    HouseStep,
    episode_row,
    measure_episode,
)
from vln_copilot_ros.benchmarks.house.goals import HouseGoal, Polygon, draw_goals, goal_regions
from vln_copilot_ros.benchmarks.house.trace import HouseTrace
from vln_copilot_ros.benchmarks.scores.copilot_usage import question_metrics
from vln_copilot_ros.benchmarks.scores.scoring import FORMAT_VERSION, Report, count_statuses
from vln_copilot_ros.core.files import make_folder, run_folder, write_json
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.records import Array, Decision, Guidance, Observation, Outcome
from vln_copilot_ros.core.settings import HouseSettings
from vln_copilot_ros.events import Decided, EpisodeStarted, Event, Guided, Observed
from vln_copilot_ros.language.intents import Intent, Resume, Stop
from vln_copilot_ros.language.parser import parse
from vln_copilot_ros.policy.base import PolicyInfo
from vln_copilot_ros.reports.page import write_report
from vln_copilot_ros.reports.trace import TRACE
from vln_copilot_ros.reports.tracer import Tracer
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.worlds.house._setting_up import draw_house, start_simulator
from vln_copilot_ros.worlds.house.free_space import FreeSpace
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.library import furniture_folder

# Takes an instruction and a label. Returns the outcome, and the error's message or an empty string.
Navigate = Callable[[str, str], tuple[Outcome, str]]
_REPORTED_SETTINGS = {
    "house",
    "start",
    "sensors",
    "robot",
    "layout",
    "doors",
    "people",
    "day",
    "localisation",
}


class HouseEvaluation:
    """Runs and scores episodes in a simulated house. Ground truth never reaches the agent.

    Args:
        settings: The house, the start, the sensors, and the instructions to give.
        localiser: Whether the simulator gives the robot's pose in the house's frame. If not, the
            map's frame is that of odometry, which begins at the start.
        limits: The robot's top speed and rate of turn, for the time of the shortest drive.

    Attributes:
        requests: The instructions to give, each with its goal regions.
        may_ask: Whether they are a person's own, so that the robot may ask what is meant.
        trips: The episodes so far.
        out: The folder for the results.
    """

    def __init__(
        self, settings: HouseSettings, localiser: bool = True, limits: Velocity = USUAL_LIMITS
    ) -> None:
        self._limits = limits
        self.settings = settings
        self.furniture = Furniture(furniture_folder())
        plan = self.plan = draw_house(settings, self.furniture)
        self.out = settings.out or run_folder("demo")
        own = settings.own_instructions
        for instruction in own:
            check_instruction(instruction)
        self.may_ask = bool(own) or settings.reads_terminal
        self.requests = [goal_regions(plan, instruction) for instruction in own]
        if settings.reads_terminal:
            parse("go to the kitchen")  # This loads its model, for which no typed line should wait.
        if settings.requests != "usual":
            self.requests = draw_thing_goals(plan, settings.requests)
        elif not self.may_ask:
            self.requests = draw_goals(plan, settings.episodes)
        if self.requests or self.may_ask:
            make_folder(self.out)
        self.trips: list[HouseEpisode] = []
        self._intent: Intent | None = None  # The running episode's, if the agent has told it.
        self._unfinished: list[Polygon] = []  # The goal that "carry on" would resume.
        self._started = self._printed_at = time.time()
        self._began_s = time.monotonic()
        self._panorama_times: set[float] = set()
        self._status = tqdm(disable=True)  # A line that shows the latest step, if `brief`.
        self.simulator, self._map_from_house = start_simulator(
            settings, plan, self.furniture, localiser
        )
        self._free_space = cache(partial(FreeSpace, plan, self.simulator.shape))  # By shut doors.

    def on_event(self, event: Event) -> None:
        """Note and print what the agent does. Over ROS an event may come twice."""
        if isinstance(event, EpisodeStarted):
            self._intent = event.intent
        elif isinstance(event, Observed):
            self._note_observation(event.step.number, event.observation)
        elif isinstance(event, Guided):
            self._note_guidance(event.step.number, event.guidance)
        elif isinstance(event, Decided):
            self._note_decision(event.decision)

    def run(
        self, pursue: Navigate, policy: PolicyInfo, transport: str, more: Iterable[str] = ()
    ) -> Report:
        """Run every episode, and write metrics.json, episodes.json, the trace and report.html.

        All but the page are written after each episode.

        Args:
            pursue: Has the agent follow one instruction. Its events must reach `on_event`.
            policy: The agent's policy, which the report names.
            transport: "in-process" or "ros".
            more: A person's instructions, to follow `requests`. Each is read only when it is due.

        Returns:
            The content of metrics.json.
        """
        agent = {"policy": policy.name, "policy_sha256": policy.digest, "transport": transport}
        with closing(Tracer(self.out / TRACE, f"House {self.plan.seed}, {policy.name}")) as tracer:
            trace = HouseTrace(tracer, self.plan, self.furniture, self._map_from_house)
            try:
                report = self._drive_all(pursue, more, agent, trace)
                tracer.summarise(report)
            finally:  # Ctrl-C is a usual way to leave the terminal.
                write_report([tracer.path], self.out / "report.html")
        return report

    def _note_observation(self, number: int, observation: Observation) -> None:
        steps = self.trips[-1].stops
        if number not in steps:
            taken_at = observation.taken_at
            recalled = taken_at < self._started or taken_at in self._panorama_times
            self._panorama_times.add(taken_at)
            steps[number] = HouseStep(self.simulator.pose, observation, recalled)
            sight = f"{'recalls' if recalled else 'sees'} {observation.caption}"
            before = steps.get(number - 1)
            if before and before.decision and before.decision.object_position:
                sight = f"looks again, and sees {observation.views[-1].caption}"
            elif recalled and observation.views[-1].taken_at > self._printed_at:
                sight = f"glances ahead, and sees {observation.views[-1].caption}"
            self._printed_at = max(self._printed_at, observation.views[-1].taken_at)
            if self.settings.brief:
                self._status.set_description_str(f"  {sight}")
            else:
                print(f"  {number:2}. {sight}", flush=True)

    def _note_guidance(self, number: int, guidance: Guidance) -> None:
        is_new = self.trips[-1].heard.setdefault(number, guidance) is guidance
        if is_new and not self.settings.brief:
            answer = (
                f"gave no answer: {guidance.failure}" if guidance.failure else f'"{guidance.text}"'
            )
            print(f"      copilot, {guidance.kind}: {answer}", flush=True)

    def _note_decision(self, decision: Decision) -> None:
        if step := self.trips[-1].stops.get(decision.step.number):
            step.decision = decision

    def _drive_all(
        self, navigate: Navigate, more: Iterable[str], agent: dict[str, str], trace: HouseTrace
    ) -> Report:
        for goal in chain(self.requests, (HouseGoal(text, []) for text in more)):
            print(f'\n"{goal.instruction}"', flush=True)
            quiet = None if self.settings.brief else True  # None shows it only on a terminal.
            with tqdm(bar_format="{desc}", leave=False, disable=quiet) as self._status:
                episode = self._drive(goal, navigate)
            trace.add(episode)
            print(f"  {episode.outcome.reply}", flush=True)
            if not self.settings.brief:
                driven = f"{episode.metrics['tl']:.1f} m in {episode.metrics['seconds']:.0f} s"
                print(f"  {episode.verdict} ({driven})", flush=True)
            self._write_results(agent)
        return self._write_results(agent)

    def _write_results(self, agent: dict[str, str]) -> Report:
        write_json(self.out / "episodes.json", [*map(episode_row, self.trips)], indent=None)
        report = self._build_report(agent)
        write_json(self.out / "metrics.json", report)
        return report

    def _drive(self, goal: HouseGoal, navigate: Navigate) -> HouseEpisode:
        simulator = self.simulator
        episode = HouseEpisode(f"request {len(self.trips) + 1}", goal, is_own=self.may_ask)
        self._intent = None
        first = len(simulator.trace) - 1
        collisions = simulator.collisions
        bumps = simulator.bumps
        shut = simulator.shut_doors
        self.trips.append(episode)
        episode.outcome, episode.failure = navigate(goal.instruction, episode.label)
        if episode.is_own:
            episode.request = self._meant_goal(goal.instruction, episode.outcome)
        episode.poses = simulator.trace[first:]
        episode.collisions = simulator.collisions - collisions
        episode.bumps = simulator.bumps - bumps
        episode.room = self.plan.room_at(*episode.poses[-1].xy).kind
        episode.metrics = measure_episode(episode, self._free_space(shut), self._limits)
        episode.is_shut_off = bool(shut and episode.request.goals) and "sr" not in episode.metrics
        if goal.kind and not episode.is_shut_off:
            ending = episode.outcome.status, simulator.pose, self._believed_position(episode)
            episode.thing = score_thing(self.plan, goal, *ending)
        return episode

    def _believed_position(self, episode: HouseEpisode) -> Array | None:
        """The x and y of the last object that the agent set out for, in the house's frame."""
        for step in reversed(episode.stops.values()):
            if step.decision and (position := step.decision.object_position):
                return self._map_from_house.inverse().apply(np.array(position[:2]))
        return None

    def _meant_goal(self, instruction: str, outcome: Outcome) -> HouseGoal:
        """What a person's instruction is judged by. One that was not followed to its end is not."""
        intent = self._intent or parse(instruction)
        goals = goal_regions(self.plan, instruction, intent).goals
        if isinstance(intent, Resume):
            goals = self._unfinished
        if outcome.status in ("arrived", "not_found", "failed"):
            self._unfinished = goals if outcome.status == "failed" else []
            return HouseGoal(instruction, goals)
        if outcome.status == "stopped" and not isinstance(intent, Stop):
            self._unfinished = goals
        return HouseGoal(instruction, [])

    def _build_report(self, agent: dict[str, str]) -> Report:
        metrics = [episode.metrics for episode in self.trips]

        def mean(key: str, scale: int = 1) -> float | None:
            values = [one[key] for one in metrics if key in one]
            return scale * fmean(values) if values else None

        guidance = [episode.outcome.guidance for episode in self.trips]
        things = summarise_things(episode.thing for episode in self.trips if episode.thing)
        return {
            "episodes": len(self.trips),
            **{key: mean(key, 100) for key in ("sr", "osr", "spl")},
            **{key: mean(key) for key in ("tl", "ne", "seconds", "drive_to_goal_s")},
            "time_ratio": time_ratio(metrics, "drive_to_goal_s"),
            "time_ratio_to_stop": time_ratio(metrics, "drive_to_stop_s"),
            "collisions": self.simulator.collisions,
            "bumps": self.simulator.bumps,
            "shut_off": sum(episode.is_shut_off for episode in self.trips),
            "loop_closures": self.simulator.loop_closures,
            "panoramas": sum(
                not s.recalled for episode in self.trips for s in episode.stops.values()
            ),
            **count_statuses(episode.outcome.status for episode in self.trips),
            **({"copilot": question_metrics(guidance)} if any(guidance) else {}),
            **({"things": things} if things else {}),
            "format_version": FORMAT_VERSION,
            "produced_by": {
                "package": f"vln_copilot_ros {__version__}",
                "task": "house",
                **self.settings.model_dump(include=_REPORTED_SETTINGS),
                **agent,
                "seconds": round(time.monotonic() - self._began_s, 1),
            },
        }


def summary(report: Report, out: Path) -> str:
    """The line to print after an evaluation: SR, SPL, collisions and the report page's path."""
    judged = "" if report["sr"] is None else f"SR {report['sr']:.0f}, SPL {report['spl']:.0f}, "
    if ratio := report.get("time_ratio"):
        judged += f"{ratio:.2f} times as long as the shortest drive, "
    things = f"{describe_things(report['things'])}\n" if "things" in report else ""
    return f"\n{things}{judged}collisions {report['collisions']}. Open {out / 'report.html'}"
