"""The loop: look, remember, score, move. Every world and every transport runs this one."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from typing import Protocol

from vln_copilot_ros.copilot.client import CopilotClient
from vln_copilot_ros.copilot.confusion import confusion
from vln_copilot_ros.core.errors import BlockedError, CancelledError, NotFoundError, VlnError
from vln_copilot_ros.core.limits import MAX_PLACES, check_instruction
from vln_copilot_ros.core.records import (
    Decision,
    Edge,
    Guidance,
    Observation,
    Outcome,
    Scores,
    Step,
)
from vln_copilot_ros.language.paraphrase import corrected
from vln_copilot_ros.memory.recall import MapSnapshot, Memory
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.perception.objects import asked_for
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.scripted import Scorer, choose_scorer, explore, legs

_PAGE = 64
_ENDINGS = {CancelledError: "cancelled", NotFoundError: "not found", BlockedError: "blocked"}


class World(Protocol):
    def look(self, step: Step) -> Observation:
        """What is seen from where the agent stands."""

    def follow(self, decision: Decision) -> None:
        """Walk the decision's route, and return on arrival or raise a WorldError."""


class Navigator:
    """Follows instructions in turn. `outcome` is the latest one's, even if that failed."""

    def __init__(
        self,
        policy: Policy,
        memory: Memory,
        max_steps: int = 15,
        min_confidence: float = 0,
        asker: CopilotClient | None = None,
    ) -> None:
        self.policy = policy
        self.memory = memory
        self.max_steps = max_steps
        self.min_confidence = min_confidence
        self.asker = asker or CopilotClient()
        self.map = TopoMap()
        self.outcome = Outcome()
        # A replay hears each decision, and has the recorded one carried out in its place.
        self.overrule: Callable[[Decision], Decision] = lambda decision: decision
        self._held: MapSnapshot | None = None
        self._obstacle: BlockedError | None = None

    def navigate(
        self, instruction: str, world: World, label: str = "", episode: str | None = None
    ) -> Outcome:
        self.outcome, self._obstacle = Outcome(), None
        check_instruction(instruction)
        self.asker.begin_episode()
        episode = episode or uuid.uuid4().hex
        recall = self.memory.begin_episode(episode, label, instruction)
        try:
            self._catch_up(recall)
            self._avoid(recall.blocked)
            steps = (Step(episode, number) for number in count(1))
            for leg in legs(self._plain(episode, instruction, recall.names), recall.names):
                self.policy.instruct(leg)
                self._walk(steps, leg, choose_scorer(leg, recall.names, self.policy), world)
        except VlnError as error:
            with suppress(VlnError):  # The first error is the one to report.
                self._end(episode, _ENDINGS.get(type(error), "failed"))
            raise
        self._end(episode, "stopped")
        return self.outcome

    def _walk(self, steps: Iterator[Step], instruction: str, score: Scorer, world: World) -> None:
        scored: dict[str, Scores] = {}
        seen: dict[str, Observation] = {}
        most = MAX_PLACES if score is explore else self.max_steps
        for number in range(1, most + 1):
            step, last = next(steps), number == most
            observation = self._look(step, world)
            here = observation.place
            seen.pop(here, None)  # After a blocked move the agent may be where it was.
            scored.pop(here, None)
            seen[here] = observation
            scored[here], bits, guidance = self._judge(step, instruction, score, seen, last)

            target, stop = choose(scored, here, last)
            decision = self._decision(step, here, target, stop, scored[here])
            decision = replace(decision, confusion=bits, guidance=guidance)
            if stop:
                self._check_found(scored[target].confidence, len(scored))
                asked = asked_for(instruction, seen[target].boxes, scored[target].box)
                decision = replace(decision, facing=asked.yaw if asked else None)
            decision = self.overrule(decision)
            if self._move(decision, world, last) and decision.stop:
                ending = scored[target if stop else here]
                self.outcome = Outcome(self.outcome.path, ending.box, ending.confidence)
                return

    def _judge(
        self, step: Step, instruction: str, score: Scorer, seen: dict[str, Observation], last: bool
    ) -> tuple[Scores, float, Guidance | None]:
        """VLN-Copilot's Algorithm 1: when confused, ask, and score again with the answer."""
        scores = score(self.map, list(seen))
        if score != self.policy.score:  # An errand leaves nothing to be confused about.
            return scores, 0.0, None
        bits = confusion([scores.stop, *scores.places.values()])
        guidance = None if last else self.asker.guidance(step, bits, instruction, [*seen.values()])
        if guidance and guidance.text:
            scores = self.policy.score(self.map, list(seen), guidance.text)
        return scores, bits, guidance

    def _plain(self, episode: str, request: str, names: Mapping[str, str]) -> str:
        """The user's own names for places mean nothing to a language model."""
        is_errand = choose_scorer(request, names, self.policy) != self.policy.score
        if is_errand:
            return request
        return self.asker.translated(Step(episode, 0), corrected(request) or request)

    def _end(self, episode: str, ending: str) -> None:
        self.outcome = replace(self.outcome, guidance=tuple(self.asker.heard))
        self.memory.end_episode(episode, ending, self.outcome)

    def _look(self, step: Step, world: World) -> Observation:
        observation = world.look(step)
        self.memory.add_observation(step, observation)
        self._take_in(observation)
        if self.outcome.path[-1:] != (observation.place,):
            self.outcome = Outcome((*self.outcome.path, observation.place))
        return observation

    def _decision(self, step: Step, here: str, target: str, stop: bool, scores: Scores) -> Decision:
        if not self.map.joins(here, target):
            raise BlockedError(f"every known way to {target} is blocked")
        route = self.map.route(here, target)
        positions = self.map.positions[[self.map.index[place] for place in (here, *route)]]
        return Decision(step, here, route, stop, scores, tuple(map(tuple, positions.tolist())))

    def _check_found(self, confidence: float, places: int) -> None:
        if confidence < self.min_confidence:
            self.outcome = replace(self.outcome, confidence=confidence)
            raise self._obstacle or NotFoundError(
                f"no place fits the instruction: the best of {places} visited has a confidence "
                f"of {confidence:.2f}, and {self.min_confidence:.2f} is needed"
            )

    def _move(self, decision: Decision, world: World, last: bool) -> bool:
        """False if an edge was blocked, and the episode can go on around it."""
        self.memory.add_decision(decision)
        try:
            world.follow(decision)
        except BlockedError as error:
            if error.edge is None:
                raise
            self.memory.block(error.edge)
            self.map.set_blocked([*self.map.blocked, error.edge])
            target = decision.route[-1]
            cut_off = not self.map.joins(decision.place, target)
            if last or (cut_off and self.map.stood_on[self.map.index[target]]):
                raise
            if cut_off:  # The goal may lie behind it.
                self._obstacle = error
            return False
        self.outcome = Outcome(self.outcome.path + decision.route)
        return True

    def _avoid(self, blocked: Sequence[Edge]) -> None:
        """An edge that was blocked in an earlier episode is tried if there is no way round it."""
        self.map.set_blocked(blocked)
        avoided = list(blocked)
        for edge in reversed(blocked):
            if not self.map.joins(*edge):
                avoided.remove(edge)
                self.map.set_blocked(avoided)

    def _catch_up(self, recall: MapSnapshot) -> None:
        """Make the map and the policy hold just what the episode recalls."""
        held = self._held
        same = held and (held.map_id, held.first) == (recall.map_id, recall.first)
        if held is None or not same or held.end > recall.end:
            self.map = TopoMap()
            self.policy.forget()
            held = self._held = MapSnapshot(recall.map_id, recall.first, recall.first)
        unread = iter(self.memory.observations(held.end, recall.end))
        while page := list(islice(unread, _PAGE)):
            self._take_in(*page)

    def _take_in(self, *observations: Observation) -> None:
        # If either refuses an observation they no longer agree, and must both be rebuilt.
        held, self._held = self._held, None
        for observation in observations:
            self.map.add(observation)
        self.policy.observe(*observations)
        self._held = held and MapSnapshot(held.map_id, held.first, held.end + len(observations))


def choose(scored: dict[str, Scores], here: str, last: bool) -> tuple[str, bool]:
    """Where to go, and whether the episode ends there.

    DUET's rule: take the highest score. On stop, with nowhere left to go, or at the last step,
    go back to the place where stopping looked best.
    """
    scores = scored[here]
    best = max(scores.places, key=scores.places.__getitem__, default=None)
    if best is None or last or scores.stop >= scores.places[best]:
        return max(scored, key=lambda place: scored[place].confidence), True
    return best, False
