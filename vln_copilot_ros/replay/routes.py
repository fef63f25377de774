"""Plans a route for each instruction on a finished map, and scores those that have a goal."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from pydantic import Field, model_validator

from vln_copilot_ros.agent import Agent
from vln_copilot_ros.benchmarks.scores.metrics import RADIUS_M, efficiency, shown_figures
from vln_copilot_ros.copilot.client import CopilotClient
from vln_copilot_ros.core.errors import (
    BlockedError,
    DeclinedError,
    InputError,
    MapError,
    NotFoundError,
)
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.records import (
    Decision,
    MapSnapshot,
    Observation,
    Outcome,
    RobotPose,
    Step,
)
from vln_copilot_ros.core.tables import Row, read_table
from vln_copilot_ros.events import EpisodeStarted, Event
from vln_copilot_ros.language.intents import Search, subgoals
from vln_copilot_ros.memory.places import PlaceIndex
from vln_copilot_ros.memory.recall import FixedMemory
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.reports.trace import EpisodeRecord
from vln_copilot_ros.reports.tracer import Tracer, translation

OPEN_LOOP = (
    "Every figure is open-loop: the routes are planned on a map of what the bag saw, "
    "and were not driven."
)
_BUILDING = "the bag's map"


class RouteQuery(Row):
    """An instruction to plan a route for.

    It starts at the place nearest `start_x` and `start_y`, in metres in the map's frame, or by
    default where the bag ends.
    """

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
    """A query that can be scored: success is to end within `radius` metres of `x` and `y`."""

    x: float
    y: float
    radius: float = Field(default=RADIUS_M, gt=0)


def read_goals(path: Path) -> list[Goal]:
    """Read a table with the columns instruction, x and y, and optionally radius and a start."""
    return read_table(path, Goal)


class Router:
    """Runs an agent on a stored map, for which it is itself the `World`.

    Each query starts from the same map, so their order does not matter.

    Args:
        store: The map.
        policy: The agent's.
        limits: The agent's `max_steps` and `min_confidence`.
        asker: The agent's copilot.
        to: The trace to which each route is written.

    Attributes:
        places: The mapped places, by id.

    Raises:
        MapError: The map has no observation.
    """

    def __init__(
        self,
        store: MapStore,
        policy: Policy,
        limits: tuple[int, float],
        asker: CopilotClient,
        to: Tracer,
    ) -> None:
        index = PlaceIndex(store.id, 0)
        self._store = store
        self._tracer = to
        for numbered in store.current_observations(embeddings=False):
            index.add(*numbered)
        self.places = {place.id: place for place in index.places({}) if place.stood_on}
        if not self.places:
            raise MapError("the bag holds no observation to make a map of")
        self._numbers = sorted(place.observation for place in self.places.values())
        self._end = self._here = max(self.places, key=lambda id: self.places[id].observation)
        memory = FixedMemory(
            MapSnapshot(store.id, 0, len(self._numbers), store.names()), self._read_recalled
        )
        max_steps, min_confidence = limits
        self._navigator = Agent.load(
            policy, memory=memory, max_steps=max_steps, min_confidence=min_confidence
        ).navigator
        self._graph = TopoMap()
        self._navigator.asker = asker
        self._steps: list[tuple[Observation, Decision | None]] = []
        for seen in self._read_recalled(0, len(self._numbers)):
            self._graph.add(seen)
            to.survey(_BUILDING, seen)

    def answer(self, question: RouteQuery, label: str) -> tuple[EpisodeRecord, dict[str, float]]:
        """Plan a query's route, and write it to the trace as the episode `label`.

        Returns:
            The episode, and its metrics: `tl`, and for a `Goal` also `sr`, `osr` and `spl`, with
            `ne` and `gp` if a path leads there. Only the status "arrived" can be a success.
        """
        self._here = self._end
        if question.start_x is not None and question.start_y is not None:
            self._here = self._nearest(question.start_x, question.start_y)[1]
        outcome, failure = self._navigate(question.instruction, label)
        end = self.places[outcome.path[-1]]
        metrics = {"tl": sum(self._travel_m(a, b) for a, b in pairwise(outcome.path))}
        if isinstance(question, Goal):
            gave_up = outcome.status != "arrived"
            metrics |= self._score(question, outcome.path, metrics["tl"], gave_up)
        x, y, _ = end.position
        record = EpisodeRecord(
            id=label,
            building=_BUILDING,
            instruction=question.instruction,
            success=bool(metrics["sr"]) if "sr" in metrics else None,
            verdict=f"gives up: {failure}"
            if failure
            else f"ends at ({x:.1f}, {y:.1f}): {end.caption}",
            status=outcome.status,
            reply=outcome.reply,
            figures=shown_figures(metrics),
            translation=translation(outcome.guidance),
            path=outcome.path,
            moves=[
                self._tracer.move(_BUILDING, seen, decision, not decision)
                for seen, decision in self._steps
            ],
            areas=[_circle(question)] if isinstance(question, Goal) else [],
        )
        self._tracer.write(record)
        return record, metrics

    def look(self, step: Step) -> Observation:
        seen = self._observation(self.places[self._here].observation)
        self._steps.append((seen, None))
        return seen

    def follow(self, decision: Decision) -> None:
        self._here = decision.target
        self._steps[-1] = (self._steps[-1][0], decision)

    def pose(self) -> RobotPose:
        """The present place. A planned route has no heading, so the yaw is 0."""
        return RobotPose(self.places[self._here].position, 0.0, self._here)

    def move(self, step: Step, forward_m: float, turn_rad: float) -> None:
        """Decline, since routes run only between the map's places."""
        raise DeclinedError("I can only go from place to place here")

    def _navigate(self, instruction: str, label: str) -> tuple[Outcome, str]:
        """Returns the outcome, and why the agent gave up, if it did."""
        self._steps = []
        events: list[Event] = []
        agent = Agent(self._navigator)  # A new one, which recalls nothing of other queries.
        try:
            outcome = agent.navigate(
                instruction, self, label=label, on_event=events.append, may_ask=False, check=True
            )
        except (NotFoundError, BlockedError) as error:
            return agent.outcome, str(error)
        goal = next(subgoals(e.intent)[-1] for e in events if isinstance(e, EpisodeStarted))
        if outcome.status == "arrived" and isinstance(goal, Search) and not goal.avoid:
            outcome = self._refine_stop(outcome)
        return outcome, ""

    def _refine_stop(self, outcome: Outcome) -> Outcome:
        """Extend the route by one place, if stopping looks better at a neighbour of its end.

        A map made from a drive has places in doorways, from which a room looks as if it were
        reached.
        """
        policy = self._navigator.policy
        graph = self._navigator.map
        visits = list(dict.fromkeys(seen.place for seen, _ in self._steps))
        best = self._here
        confidence = outcome.confidence
        for waypoint in self._observation(self.places[best].observation).waypoints:
            if waypoint.place not in visits:
                policy.observe(self._observation(self.places[waypoint.place].observation))
                if (
                    there := policy.score(graph, [*visits, waypoint.place]).confidence
                ) > confidence:
                    best = waypoint.place
                    confidence = there
        seen, decision = self._steps[-1]
        if decision is None or best == self._here:
            return outcome
        self._steps[-1] = seen, replace(decision, route=(*decision.route, best))
        return replace(outcome, path=(*outcome.path, best), confidence=confidence)

    def _read_recalled(self, first: int, end: int) -> Iterator[Observation]:
        """The map's observations, and after them those that the present query has looked at."""
        looked_at = [self.places[seen.place].observation for seen, _ in self._steps]
        return map(self._observation, (self._numbers + looked_at)[first:end])

    def _observation(self, number: int) -> Observation:
        """Read an observation, without its waypoints to frontiers."""
        (seen,) = self._store.observations(number, number + 1)
        return replace(seen, waypoints=tuple(w for w in seen.waypoints if w.place in self.places))

    def _nearest(self, x: float, y: float) -> tuple[float, str]:
        return min((math.dist(p.position[:2], (x, y)), p.id) for p in self.places.values())

    def _travel_m(self, a: str, b: str) -> float:
        return float(self._graph.paths_from(a).lengths[self._graph.index[b]])

    def _score(
        self, goal: Goal, path: Sequence[str], length_m: float, gave_up: bool
    ) -> dict[str, float]:
        """Score a path. Distances run along the map to the goal's nearest place, then straight."""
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
