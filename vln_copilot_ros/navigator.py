"""The decision loop for one goal: observe, remember, score, move. Every world runs this one."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, TypeVar

from vln_copilot_ros._obstacles import Obstacles
from vln_copilot_ros.copilot._rooms import ROOM
from vln_copilot_ros.copilot.client import CopilotClient
from vln_copilot_ros.copilot.confusion import confusion
from vln_copilot_ros.core.cancellation import raise_if_cancelled
from vln_copilot_ros.core.errors import FrameMovedError, NotFoundError, VlnError
from vln_copilot_ros.core.limits import MAX_PLACES, SEARCH_BUDGET_S
from vln_copilot_ros.core.records import (
    Decision,
    Guidance,
    MapSnapshot,
    Observation,
    Outcome,
    Scores,
    Step,
)
from vln_copilot_ros.events import (
    Arrived,
    Decided,
    Guided,
    Listener,
    LookFailed,
    MoveFailed,
    Observed,
    TurnedAside,
)
from vln_copilot_ros.language.intents import Confirm, Explore, GoTo, Search, Subgoal
from vln_copilot_ros.memory.recall import Memory
from vln_copilot_ros.memory.rooms import RoomMap
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy._chores import with_chore_target
from vln_copilot_ros.policy._decisions import choose, face_object, plan_route
from vln_copilot_ros.policy._loaded_map import LoadedMap
from vln_copilot_ros.policy._revisits import Revisits
from vln_copilot_ros.policy._room_guide import RoomGuide
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.scripted import score_scripted
from vln_copilot_ros.worlds.base import InspectingWorld, MobileWorld, WatchingWorld, World

if TYPE_CHECKING:
    from vln_copilot_ros.agent import Agent

__all__ = ["InspectingWorld", "MobileWorld", "Navigator", "WatchingWorld", "World", "choose"]

_Seen = TypeVar("_Seen", Observation, Observation | None)

_MAX_APPROACHES = 3  # To objects that a close view may not bear out, for one goal.


class Navigator:
    """Walks to one goal after another. An `Agent` builds one, and hands it each subgoal.

    Args:
        policy: Scores stopping, and each place that may be chosen.
        memory: Stores what is seen and decided.
        max_steps: The most decisions for one goal. Exploring has no such limit.
        min_confidence: From 0 to 1. A stop with less confidence is a NotFoundError.
        asker: Asks the copilot at confused steps. By default there is none.
        search_budget_s: How many seconds a search may go on, before it makes do with what it saw.

    Attributes:
        uses_room_evidence: Whether the rooms that fit a goal gain in the policy's scores.
        outcome: How far the latest episode came, even if it failed.
        stop_confidence: What the latest decision had to compare with `min_confidence`, if anything.
        overrule: Is given each decision, and returns the one to carry out. A replay uses it to
            go where the recording went.
        overrule_turning_aside: Likewise, is given a glance's step and whether to abandon the move.
    """

    def __init__(
        self,
        policy: Policy,
        memory: Memory,
        max_steps: int = 15,
        min_confidence: float = 0,
        asker: CopilotClient | None = None,
        search_budget_s: float = SEARCH_BUDGET_S,
    ) -> None:
        self.search_budget_s = search_budget_s
        self.policy = policy
        self.memory = memory
        self.max_steps = max_steps
        self.min_confidence = min_confidence
        self.asker = asker or CopilotClient()
        self.uses_room_evidence = True
        self.outcome = Outcome()
        self.stop_confidence: float | None = None
        self.overrule: Callable[[Decision], Decision] = lambda decision: decision
        self.overrule_turning_aside: Callable[[Step, bool], bool] = lambda step, wish: wish
        self._loaded = LoadedMap()
        self._agent: Agent | None = None
        self._revisits = Revisits()
        self._instruction = ""  # What the policy was last given.
        self._is_spent = False  # Whether the latest walk used up its steps or its time.

    @property
    def map(self) -> TopoMap:
        """The graph of the places that the present episode knows."""
        return self._loaded.graph

    @map.setter
    def map(self, graph: TopoMap) -> None:
        self._loaded.graph = graph

    @property
    def rooms(self) -> RoomMap:
        """Those places, grouped into rooms."""
        return self._loaded.rooms

    def navigate(
        self, instruction: str, world: World, label: str = "", episode: str | None = None
    ) -> Outcome:
        """Follow one instruction, as `Agent.navigate` does with `check` and without `may_ask`."""
        from vln_copilot_ros.agent import Agent  # Here, since that module imports this one.

        self.outcome = Outcome()
        self._agent = self._agent or Agent(self)
        return self._agent.navigate(
            instruction, world, label=label, episode=episode, may_ask=False, check=True
        )

    def use_policy(self, policy: Policy) -> None:
        """Change the policy. The next episode has it embed the whole map."""
        self.policy = policy
        self._loaded.invalidate()

    def begin(
        self, episode: str, snapshot: MapSnapshot, publish: Listener, may_ask: bool = True
    ) -> None:
        """Load what the map holds for a new episode, whose events go to `publish`.

        An agent that may not ask, and stops with any confidence, is being benchmarked. It goes to
        its best guess even if it finds nothing.
        """
        self._step = Step(episode, 0)
        self._guesses = not may_ask and self.min_confidence == 0
        self._publish = publish
        self._loaded.load(snapshot, self.memory, self.policy)
        self._obstacles = Obstacles(self.map, self.memory, snapshot.blocked, snapshot.contacts)
        self._revisits.begin_episode()
        self._rules = snapshot.rules
        self.rooms.names = snapshot.names

    def walk(self, goal: Subgoal, world: World) -> None:
        """Look, score and move until the goal is reached. `outcome` then says where.

        Raises:
            NotFoundError: The best place to stop has less than `min_confidence`.
            BlockedError: Every known way to the goal is blocked.
            DeclinedError: The goal needs a room that the robot must keep out of.
        """
        deadline = time.monotonic() + self.search_budget_s if isinstance(goal, Search) else math.inf
        for _ in range(_MAX_APPROACHES):
            decision = self._walk_to_stop(goal, world, deadline)
            if not self._has_gone(goal, decision, world) or not isinstance(goal, Search):
                return

    def find_new_way(self, goal: Search, world: World) -> bool:
        """After a search that found nothing, look again where a door may have opened since.

        Returns:
            Whether the map has gained a place. If not, the agent is back where the search ended.
        """
        ended = self.outcome
        revisit = self._revisits.plan(goal.text, self.map, ended.path[-1])
        if revisit is None or goal.avoid or self._is_spent:
            return False
        self._walk_to_stop(revisit, world, time.monotonic() + self.search_budget_s)
        self.outcome = replace(ended, path=self.outcome.path)
        return len(self.map.places) > revisit.known

    def _walk_to_stop(self, goal: Subgoal, world: World, deadline: float) -> Decision:
        """Returns the decision to stop, once it has been carried out."""
        self._instruct(goal.text)
        rules = () if isinstance(goal, Confirm) else self._rules  # It may stay wherever it is.
        guide = RoomGuide(goal, self.rooms, self.map, rules, self.uses_room_evidence, self._guesses)
        scored: dict[str, Scores] = {}
        seen: dict[str, Observation] = {}
        max_steps = MAX_PLACES if isinstance(goal, Explore) else self.max_steps
        glance: Observation | None = None  # At which the last move was abandoned.
        for number in count(1):
            if time.monotonic() > deadline:
                max_steps = min(max_steps, number + 1)  # One step to go back, and one to stop.
            last = self._is_spent = number == max_steps
            observation = glance or self._look(world)
            step = self._step
            here = observation.place
            seen.pop(here, None)  # After a blocked move the agent may be where it was.
            seen[here] = observation
            guide.enter(here, self._obstacles.edges, may_explore=number + 1 < max_steps)
            self._obstacles.check_goal(guide.goal, here, self.rooms)
            scored = {p: s for p, s in scored.items() if p != here and guide.may_return(here, p)}
            scored[here], bits, guidance = self._score(step, guide, seen, last)
            target, stop = choose(
                {here: scored[here]} if guide.found_nothing else scored, here, last
            )
            decision = plan_route(self.map, step, here, target, stop, scored[here])
            decision = replace(decision, confusion=bits, guidance=guidance)
            self.stop_confidence = None
            if stop and not guide.found_nothing:
                self.stop_confidence = scored[target].confidence
                self._check_found(scored[target].confidence, len(scored))
                decision = face_object(decision, guide, seen[target], scored[target].box)
            decision = _start_from_pose(decision, world) if glance else decision
            decision = self.overrule(self._obstacles.add_contacts(decision))
            has_arrived, glance = self._move(decision, world, last, guide)
            if has_arrived and (decision.stop or last):
                break
        ending = scored[target if stop else here]
        self.outcome = Outcome(self.outcome.path, ending.box, ending.confidence)
        return decision

    def _has_gone(self, goal: Subgoal, decision: Decision, world: World) -> bool:
        """Take a close view of the object that the robot drove to. The map keeps what it shows."""
        goal = with_chore_target(goal) if decision.object_position else goal
        target = goal.target if isinstance(goal, Search | GoTo) else None
        if not (target and decision.object_position and isinstance(world, InspectingWorld)):
            return False
        if not self._observe(lambda step: world.look_again(step, decision.target)):
            return False
        if match := next(
            (m for m in self.rooms.find(target) if m.is_at(decision.object_position)), None
        ):
            self.outcome = replace(self.outcome, confidence=match.fit)
            return False
        self.outcome = replace(self.outcome, confidence=0.0)
        return True

    def _look(self, world: World) -> Observation:
        observation = self._observe(world.look)
        self._obstacles.see(observation)
        self._revisits.see(observation)
        self._add_to_path(observation.place)
        return observation

    def _add_to_path(self, *places: str) -> None:
        if self.outcome.path[-1:] != places:
            self.outcome = Outcome(self.outcome.path + places)

    def _observe(self, look: Callable[[Step], _Seen]) -> _Seen:
        """Look, as the next step, and remember what is seen."""
        step = replace(self._step, number=self._step.number + 1)
        try:
            raise_if_cancelled()
            observation = look(step)
        except VlnError as error:
            self._publish(LookFailed(step, error))
            raise
        if observation is not None:
            self._remember(step, observation)
        return observation

    def _remember(self, step: Step, observation: Observation) -> None:
        self._step = step
        self.memory.add_observation(step, observation)
        self._publish(Observed(step, observation))
        self._loaded.add(self.policy, observation)
        if self._loaded.reload_if_moved(self.memory, self.policy):
            self._obstacles.reload_contacts(step.episode)

    def _score(
        self, step: Step, guide: RoomGuide, seen: dict[str, Observation], last: bool
    ) -> tuple[Scores, float, Guidance | None]:
        """VLN-Copilot's Algorithm 1: when confused, ask, and score again with the answer.

        Returns:
            The scores, the unaided policy's confusion in bits, and the copilot's answer if any.
        """
        goal = guide.goal
        visits = list(seen)
        if not isinstance(goal, Search):
            due = self._revisits.due(goal, self.map)
            scores = score_scripted(goal, self.policy, self.map, visits, due)
            return guide.adjust(scores, visits[-1]), 0.0, None
        scores = self._score_search(guide, visits)
        bits = confusion([scores.stop, *scores.places.values()])
        if last or (guide.has_seen_goal() and self.asker._asks_for_rooms):
            return scores, bits, None
        if guidance := self.asker.guidance(step, bits, goal.text, [*seen.values()]):
            self._publish(Guided(step, guidance))
            if guidance.text and guidance.kind == ROOM:
                guide.take_room(guidance.text, visits[-1], self._obstacles.edges)
                scores = self._score_search(guide, visits)
            elif guidance.text:
                scores = self._score_search(guide, visits, guidance.text)
        return scores, bits, guidance

    def _score_search(self, guide: RoomGuide, visits: list[str], guidance: str = "") -> Scores:
        text, advice = guide.words()
        if text != self._instruction:
            self._instruct(text)
        if advice := guidance or advice:
            return guide.adjust(self.policy.score(self.map, visits, advice), visits[-1])
        return guide.adjust(self.policy.score(self.map, visits), visits[-1])

    def _instruct(self, text: str) -> None:
        self._instruction = text
        self.policy.instruct(text)

    def _check_found(self, confidence: float, places: int) -> None:
        if confidence < self.min_confidence:
            self.outcome = replace(self.outcome, confidence=confidence)
            raise self._obstacles.cut_off_by or NotFoundError(
                f"no place fits the instruction: the best of {places} visited has a confidence "
                f"of {confidence:.2f}, and {self.min_confidence:.2f} is needed"
            )

    def _move(
        self, decision: Decision, world: World, last: bool, guide: RoomGuide
    ) -> tuple[bool, Observation | None]:
        """Carry out a decision.

        Returns:
            Whether the agent arrived, and the glance at which it abandoned the move, if it did.
            With neither, an edge was blocked, and the walk can go on around it.
        """
        self.memory.add_decision(decision)
        self._publish(Decided(decision))
        try:
            raise_if_cancelled()
            if not (isinstance(world, WatchingWorld) and guide.watches) or decision.stop or last:
                world.follow(decision)
            elif glance := self._watch(decision, world, guide):
                return False, glance
        except VlnError as error:
            self._publish(MoveFailed(decision.step, error))
            has_jumped = isinstance(error, FrameMovedError)  # The next look sets the map right.
            pose = world.pose() if isinstance(world, MobileWorld) else None
            if not (has_jumped or self._obstacles.go_around(decision, error, pose)) or last:
                raise
            return False, None
        self._obstacles.arrive(decision)
        self.outcome = Outcome(self.outcome.path + decision.route)
        self._publish(Arrived(decision.step, decision.target))
        return True, None

    def _watch(
        self, decision: Decision, world: WatchingWorld, guide: RoomGuide
    ) -> Observation | None:
        """Follow a decision to its end, unless a glance shows the goal elsewhere. Returns that."""
        while glance := world.watch(
            decision, step := replace(self._step, number=self._step.number + 1)
        ):
            before = guide.sightings()
            self._remember(step, glance)
            wish = guide.turns_aside(glance.place, decision.target, before, self._obstacles.edges)
            if self.overrule_turning_aside(step, wish):
                route = (decision.place, *decision.route)
                passed = route[1 : route.index(glance.place)] if glance.place in route else ()
                self._add_to_path(*passed, glance.place)
                self._publish(TurnedAside(decision.step, glance.place))
                return glance
        return None


def _start_from_pose(decision: Decision, world: World) -> Decision:
    """An agent that is on its way need not go back to the place that its glance belongs to."""
    if not (isinstance(world, MobileWorld) and (pose := world.pose())):
        return decision
    return replace(decision, positions=(pose.position, *decision.positions[1:]))
