"""Answers instructions with routes on a finished map, and scores those that have a goal."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from pydantic import Field, model_validator

from vln_copilot_ros.agent import Agent
from vln_copilot_ros.benchmarks.scores.metrics import RADIUS_M, efficiency, shown_figures
from vln_copilot_ros.copilot.client import CopilotClient
from vln_copilot_ros.core.errors import BlockedError, InputError, MapError, NotFoundError
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.records import Decision, MapSnapshot, Observation, Outcome, Step
from vln_copilot_ros.core.tables import Row, read_table
from vln_copilot_ros.memory.places import PlaceIndex
from vln_copilot_ros.memory.recall import FixedMemory
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.reports.trace import EpisodeRecord
from vln_copilot_ros.reports.tracer import Tracer, translation

OPEN_LOOP = (
    "Every figure is open-loop: the routes are planned on a map of what the bag saw, "
    "and were not driven."
)
_BUILDING = "the bag's map"


class RouteQuery(Row):
    """It is asked where the bag ends, unless it has a start."""

    instruction: str
    start_x: float | None = None
    start_y: float | None = None

    @model_validator(mode="after")
    def _check(self) -> "RouteQuery":
        try:
            check_instruction(self.instruction)
        except InputError as error:
            raise ValueError(error) from error
        if (self.start_x is None) != (self.start_y is None):
            raise ValueError("give both start_x and start_y, or neither")
        return self


class Goal(RouteQuery):
    x: float
    y: float
    radius: float = Field(default=RADIUS_M, gt=0)


def read_goals(path: Path) -> list[Goal]:
    return read_table(path, Goal)


class Router:
    """A World too. Each question starts from the same map, so their order does not matter."""

    def __init__(
        self,
        store: MapStore,
        policy: Policy,
        limits: tuple[int, float],
        asker: CopilotClient,
        to: Tracer,
    ) -> None:
        index, self._store, self._tracer = PlaceIndex(store.id, 0), store, to
        index.extend(store.observations())
        self.places = {place.id: place for place in index.places({}) if place.stood_on}
        if not self.places:
            raise MapError("the bag holds no observation to make a map of")
        self._numbers = sorted(place.observation for place in self.places.values())
        self._end = self._here = max(self.places, key=lambda id: self.places[id].observation)
        memory = FixedMemory(
            MapSnapshot(store.id, 0, len(self._numbers), store.names()), self._recalled
        )
        max_steps, min_confidence = limits
        self._agent = Agent.load(
            policy, memory=memory, max_steps=max_steps, min_confidence=min_confidence
        )
        self._navigator = self._agent.navigator
        self._navigator.asker = asker
        self._steps: list[tuple[Observation, Decision | None]] = []
        for seen in self._recalled(0, len(self._numbers)):
            to.survey(_BUILDING, seen)

    def answer(self, question: RouteQuery, label: str) -> tuple[EpisodeRecord, dict[str, float]]:
        self._here, self._steps, failure = self._end, [], ""
        if question.start_x is not None and question.start_y is not None:
            self._here = self._nearest(question.start_x, question.start_y)[1]
        try:
            outcome = self._settled(self._agent.navigate(question.instruction, self, label=label))
        except (NotFoundError, BlockedError) as error:
            outcome, failure = self._agent.outcome, str(error)
        end = self.places[outcome.path[-1]]
        metrics = {"tl": sum(self._travel_m(a, b) for a, b in pairwise(outcome.path))}
        if isinstance(question, Goal):
            metrics |= self._scored(question, outcome.path, metrics["tl"], bool(failure))
        x, y, _ = end.position
        story = EpisodeRecord(
            id=label,
            building=_BUILDING,
            instruction=question.instruction,
            success=bool(metrics["sr"]) if "sr" in metrics else None,
            verdict=f"gives up: {failure}"
            if failure
            else f"ends at ({x:.1f}, {y:.1f}): {end.caption}",
            figures=shown_figures(metrics),
            translation=translation(outcome.guidance),
            path=outcome.path,
            moves=[
                self._tracer.move(_BUILDING, seen, made, not made) for seen, made in self._steps
            ],
            areas=[_circle(question)] if isinstance(question, Goal) else [],
        )
        self._tracer.write(story)
        return story, metrics

    def look(self, step: Step) -> Observation:
        seen = self._observation(self.places[self._here].observation)
        self._steps.append((seen, None))
        return seen

    def follow(self, decision: Decision) -> None:
        self._here, self._steps[-1] = decision.target, (self._steps[-1][0], decision)

    def _settled(self, outcome: Outcome) -> Outcome:
        """Ends one place further if stopping looks better there.

        A drive has places in doorways, from which a room looks as if it were reached.
        """
        policy, known = self._navigator.policy, self._navigator.map
        visits, best = list(dict.fromkeys(seen.place for seen, _ in self._steps)), self._here
        confidence = outcome.confidence
        for way in self._observation(self.places[best].observation).waypoints:
            if way.place not in visits:
                policy.observe(self._observation(self.places[way.place].observation))
                if (there := policy.score(known, [*visits, way.place]).confidence) > confidence:
                    best, confidence = way.place, there
        seen, decision = self._steps[-1]
        if decision is None or best == self._here:
            return outcome
        self._steps[-1] = seen, replace(decision, route=(*decision.route, best))
        return replace(outcome, path=(*outcome.path, best), confidence=confidence)

    def _recalled(self, first: int, end: int) -> Iterator[Observation]:
        return map(self._observation, self._numbers[first:end])

    def _observation(self, number: int) -> Observation:
        """Without the ways to places that the bag never saw from."""
        (seen,) = self._store.observations(number, number + 1)
        return replace(seen, waypoints=tuple(w for w in seen.waypoints if w.place in self.places))

    def _nearest(self, x: float, y: float) -> tuple[float, str]:
        return min((math.dist(p.position[:2], (x, y)), p.id) for p in self.places.values())

    def _travel_m(self, a: str, b: str) -> float:
        known = self._navigator.map
        return float(known.paths_from(a).lengths[known.index[b]])

    def _scored(
        self, goal: Goal, path: Sequence[str], length_m: float, gave_up: bool
    ) -> dict[str, float]:
        """Distances go along the map to the place nearest the goal, and straight from there."""
        beyond_m, nearest = self._nearest(goal.x, goal.y)
        to_goal = [self._travel_m(place, nearest) + beyond_m for place in path]
        success = float(to_goal[-1] < goal.radius and not gave_up)
        metrics = {"sr": success, "osr": float(min(to_goal) < goal.radius), "spl": 0.0}
        if math.isinf(to_goal[0]):
            return metrics
        spl = success * efficiency(to_goal[0] - beyond_m, length_m)
        return metrics | {"spl": spl, "ne": to_goal[-1], "gp": to_goal[0] - to_goal[-1]}


def _circle(goal: Goal) -> list[tuple[float, float]]:
    angles = (math.tau * i / 36 for i in range(36))
    return [
        (goal.x + goal.radius * math.cos(a), goal.y + goal.radius * math.sin(a)) for a in angles
    ]
