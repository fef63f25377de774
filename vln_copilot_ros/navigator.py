"""The loop: look, remember, score, move. Every world and every transport runs this one."""

import uuid
from contextlib import suppress
from typing import Protocol

from vln_copilot_ros.core.errors import CancelledError, VlnError
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.records import Decision, Observation, Outcome, Scores, Step
from vln_copilot_ros.memory.recall import Memory, Recall
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy


class World(Protocol):
    def look(self, step: Step) -> Observation:
        """What is seen from where the agent stands."""

    def follow(self, decision: Decision) -> None:
        """Walk the decision's route, and return on arrival."""


class Navigator:
    """Follows instructions in turn. `outcome` is the latest one's, even if that failed."""

    def __init__(self, policy: Policy, memory: Memory, max_steps: int = 15) -> None:
        self.policy = policy
        self.memory = memory
        self.max_steps = max_steps
        self.map = TopoMap()
        self.outcome = Outcome()
        self._held: Recall | None = None

    def navigate(
        self, instruction: str, world: World, label: str = "", episode: str | None = None
    ) -> Outcome:
        self.outcome = Outcome()
        check_instruction(instruction)
        episode = episode or uuid.uuid4().hex
        recall = self.memory.begin_episode(episode, label, instruction)
        try:
            self._catch_up(recall)
            self._walk(episode, instruction, world)
        except VlnError as error:
            ending = "cancelled" if isinstance(error, CancelledError) else "failed"
            with suppress(VlnError):  # The first error is the one to report.
                self.memory.end_episode(episode, ending, self.outcome)
            raise
        self.memory.end_episode(episode, "stopped", self.outcome)
        return self.outcome

    def _walk(self, episode: str, instruction: str, world: World) -> None:
        self.policy.instruct(instruction)
        scored: dict[str, Scores] = {}
        for number in range(1, self.max_steps + 1):
            step = Step(episode, number)
            observation = world.look(step)
            self.memory.add_observation(step, observation)
            self._take_in(observation)
            here = observation.place
            self.outcome = Outcome(self.outcome.path or (here,))

            visits = [*scored, here]
            scores = self.policy.score(self.map, visits)
            scored[here] = scores
            target, stop = choose(scored, here, last=number == self.max_steps)
            decision = Decision(step, here, self.map.route(here, target), stop, scores)

            self.memory.add_decision(decision)
            world.follow(decision)
            path = self.outcome.path + decision.route
            if stop:
                self.outcome = Outcome(path, scored[target].box, scored[target].confidence)
                return
            self.outcome = Outcome(path)

    def _catch_up(self, recall: Recall) -> None:
        """Make the map and the policy hold just what the episode recalls."""
        held = self._held
        same = held and (held.map_id, held.first) == (recall.map_id, recall.first)
        if held is None or not same or held.end > recall.end:
            self.map = TopoMap()
            self.policy.forget()
            held = self._held = Recall(recall.map_id, recall.first, recall.first)
        for observation in self.memory.observations(held.end, recall.end):
            self._take_in(observation)

    def _take_in(self, observation: Observation) -> None:
        # If either refuses the observation they no longer agree, and must both be rebuilt.
        held, self._held = self._held, None
        self.map.add(observation)
        self.policy.observe(observation)
        self._held = held and Recall(held.map_id, held.first, held.end + 1)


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
