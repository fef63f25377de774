"""Lives through a house's days, each with a new agent on the map that the last one left."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout
from datetime import datetime, timedelta, timezone
from pathlib import Path
from unittest.mock import patch

from vln_copilot_ros.benchmarks.house._assembly import load_agent, put_in_house
from vln_copilot_ros.benchmarks.house._month.phantoms import find_phantoms
from vln_copilot_ros.benchmarks.house._month.records import WEEK, Day, Point, Request, Routine
from vln_copilot_ros.benchmarks.house.episodes import HouseEpisode
from vln_copilot_ros.benchmarks.house.evaluation import HouseEvaluation
from vln_copilot_ros.benchmarks.house.goals import HouseGoal, draw_goals
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, read_json, write_json
from vln_copilot_ros.memory._store.lock import take_lock
from vln_copilot_ros.perception.observer import Observer
from vln_copilot_ros.profiles.layers import Parameters

_MAP = "map.sqlite"
_RECORD = "day.json"
_FIRST_MORNING = datetime(2025, 3, 3, 8, tzinfo=timezone.utc)
_WAKING_S = 12 * 3600  # A day's requests are spread over this time.
_LOCALISATIONS = ("slam", "amcl", "slam", "new-slam", "amcl", "slam", "amcl")  # By weekday.


class _Clock:
    """Stands in for `time.time`, by which the map's evidence ages. No two readings are equal."""

    def __init__(self, day: int, requests: int) -> None:
        self._base_s = (_FIRST_MORNING + timedelta(days=day - 1)).timestamp()
        self._gap_s = _WAKING_S / requests
        self.evaluation: HouseEvaluation | None = None

    def __call__(self) -> float:
        self._base_s += 1e-5
        if self.evaluation is None:
            return self._base_s
        waited_s = self._gap_s * len(self.evaluation.trips)
        return self._base_s + waited_s + self.evaluation.simulator.now


class Home:
    """One house of a month, and the folder that holds a folder for each of its days.

    Args:
        seed: The house's.
        routine: What its days have in common.
        parameters: Each node's, for the robot and its agent.
        observer: Captions the panoramas. It alone is not loaded anew each morning.
        folder: Where the days are kept.
    """

    def __init__(
        self, seed: int, routine: Routine, parameters: Parameters, observer: Observer, folder: Path
    ) -> None:
        self._seed = seed
        self._routine = routine
        self._parameters = parameters
        self._observer = observer
        self._folder = folder

    def live(self, days: int) -> Iterator[Day]:
        """Yield each day. One that is done is only read, and one that was cut short begins again.

        Yesterday's map is deleted in the evening, unless the day went wrong and may be run again.

        Raises:
            InputError: The folder holds days of another routine, or lacks the map to go on from.
        """
        taken_from: dict[str, Point] = {}
        for number in range(1, days + 1):
            record = self._day_folder(number) / _RECORD
            if not record.exists():
                self._copy_map(number)
                day = self._run_day(number, taken_from)
                write_json(record, day.model_dump(mode="json"))
                if not (day.collisions or day.refusals or day.phantoms):
                    (self._day_folder(number - 1) / _MAP).unlink(missing_ok=True)
            day = read_json(record, Day)
            if day.routine != self._routine:
                raise InputError(
                    f"{record} was run with {day.routine}. Give those, or another --out"
                )
            taken_from = day.taken_from
            yield day

    def _day_folder(self, number: int) -> Path:
        return self._folder / f"day-{number:02}"

    def _copy_map(self, number: int) -> None:
        today = self._day_folder(number)
        yesterdays = self._day_folder(number - 1) / _MAP
        if number > 1 and not yesterdays.exists():
            raise InputError(f"day {number} cannot be run without {yesterdays}. Give another --out")
        make_folder(today)
        with take_lock(today / _MAP):  # Another run may be in the middle of this day.
            for unfinished in today.glob(f"{_MAP}*"):
                unfinished.unlink()
            if number > 1:
                shutil.copyfile(yesterdays, today / _MAP)

    def _run_day(self, number: int, taken_from: dict[str, Point]) -> Day:
        parameters = self._parameters_of(number)
        clock = _Clock(number, self._routine.requests_a_day)
        with ExitStack() as stack:
            log = stack.enter_context(
                (self._day_folder(number) / "log.txt").open("w", encoding="utf-8")
            )
            stack.enter_context(redirect_stdout(log))
            stack.enter_context(patch("time.time", clock))
            agent = stack.enter_context(load_agent(parameters))
            evaluation, navigate = put_in_house(parameters, agent, stack, self._observer)
            evaluation.requests = self._draw_requests(evaluation, number)
            clock.evaluation = evaluation
            report = evaluation.run(navigate, agent.navigator.policy.info, "in-process")
            taken_from = taken_from | _find_panoramas(evaluation.trips)
            is_steady = evaluation.settings.localisation == "amcl"
            return Day(
                house=self._seed,
                number=number,
                routine=self._routine,
                requests=[_describe(trip) for trip in evaluation.trips if trip.request.goals],
                places=len(agent.map.directory().places),
                phantoms=find_phantoms(agent.map, evaluation.plan, taken_from)
                if is_steady
                else None,
                taken_from=taken_from,
                **{
                    key: report[key]
                    for key in ("collisions", "bumps", "loop_closures", "panoramas")
                },
            )

    def _parameters_of(self, number: int) -> Parameters:
        """The robot wakes in the hallway on every other weekday, and else anywhere."""
        weekday = (number - 1) % WEEK
        folder = self._day_folder(number)
        house = self._routine.model_dump(exclude={"requests_a_day", "slam"}) | {
            "house": self._seed,
            "day": number - 1,
            "start": number if weekday % 2 else 0,
            "localisation": _LOCALISATIONS[weekday] if self._routine.slam else "amcl",
            "episodes": 1,
            "out": folder,
        }
        own: Parameters = {"house_sim": house, "topo_map": {"map": folder / _MAP}}
        return {node: {**values, **own.get(node, {})} for node, values in self._parameters.items()}

    def _draw_requests(self, evaluation: HouseEvaluation, number: int) -> list[HouseGoal]:
        """Each week has the same requests, so that weeks differ only by what has changed."""
        count = self._routine.requests_a_day
        first = (number - 1) % WEEK * count
        goals = draw_goals(evaluation.plan, WEEK * count)[first : first + count]
        return [HouseGoal("explore", []), *goals] if number == 1 else goals


def _find_panoramas(trips: list[HouseEpisode]) -> dict[str, Point]:
    steps = (step for trip in trips for step in trip.stops.values() if not step.recalled)
    return {step.observation.place: (step.pose.x, step.pose.y) for step in steps}


def _describe(trip: HouseEpisode) -> Request:
    return Request(
        instruction=trip.request.instruction,
        status=trip.outcome.status,
        reply=trip.outcome.reply,
        sr=trip.metrics.get("sr"),
        spl=trip.metrics.get("spl"),
        seconds=trip.metrics["seconds"],
    )
