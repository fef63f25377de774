"""Follows instructions through a memory bank's observations, without moving a robot."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from vln_copilot_ros.agent import Agent
from vln_copilot_ros.benchmarks.scores.metrics import RADIUS_M, efficiency
from vln_copilot_ros.core.errors import BlockedError, NotFoundError
from vln_copilot_ros.core.records import Decision, MapSnapshot, Observation, Step
from vln_copilot_ros.learning.adaptation.memory_bank import InstructedRoute, MemoryBank
from vln_copilot_ros.memory.recall import FixedMemory
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.speaker.routes import Route


class _RememberedWorld:
    """A `World` that shows the stored observation of each place."""

    def __init__(self, bank: MemoryBank, route: Route) -> None:
        self._bank = bank
        self.walked = Route(route.places[:1], route.yaw)

    def look(self, step: Step) -> Observation:
        return self._bank.walk(self.walked)[-1]

    def follow(self, decision: Decision) -> None:
        self.walked = self.walked._replace(places=self.walked.places + decision.route)


@dataclass(frozen=True)
class _GrowingMemory(FixedMemory):
    """A `Memory` that keeps each observation, so that the navigator never rebuilds its map."""

    stored: list[Observation] = field(default_factory=list)

    def begin_episode(self, episode: str, label: str, instruction: str) -> MapSnapshot:
        return MapSnapshot("", 0, len(self.stored))

    def observations(self, first: int, end: int) -> Iterable[Observation]:
        return self.stored[first:end]

    def add_observation(self, step: Step, observation: Observation) -> None:
        self.stored.append(observation)


def simulate_rollouts(
    policy: Policy, bank: MemoryBank, lessons: Iterable[InstructedRoute]
) -> Iterator[tuple[float, float]]:
    """Follow each instruction from its route's start, and yield success and SPL, from 0 to 1.

    The policy knows the bank's whole map, which must have no frontier.
    """
    agent = Agent.load(policy, memory=_GrowingMemory(stored=list(bank.seen.values())))
    for instruction, route in lessons:
        world = _RememberedWorld(bank, route)
        with suppress(BlockedError, NotFoundError):  # It is scored where it stands.
            agent.navigate(instruction, world, may_ask=False, check=True)
        to_goal = bank.map.paths_from(route.places[-1]).lengths
        success = float(to_goal[bank.map.index[world.walked.places[-1]]] < RADIUS_M)
        yield success, success * efficiency(bank.length_m(route), bank.length_m(world.walked))
