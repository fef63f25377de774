"""Following instructions through what a memory bank remembers, without moving."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from vln_copilot_ros.agent import Agent
from vln_copilot_ros.benchmarks.scores.metrics import RADIUS_M, efficiency
from vln_copilot_ros.core.records import Decision, MapSnapshot, Observation, Step
from vln_copilot_ros.learning.adaptation.memory_bank import InstructedRoute, MemoryBank
from vln_copilot_ros.memory.recall import FixedMemory
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.speaker.routes import Route


class _Remembered:
    def __init__(self, bank: MemoryBank, route: Route) -> None:
        self._bank, self.walked = bank, Route(route.places[:1], route.yaw)

    def look(self, step: Step) -> Observation:
        return self._bank.walk(self.walked)[-1]

    def follow(self, decision: Decision) -> None:
        self.walked = self.walked._replace(places=self.walked.places + decision.route)


@dataclass(frozen=True)
class _Growing(FixedMemory):
    """Counts what it is told, so that the navigator need never take the map in again."""

    stands: list[Observation] = field(default_factory=list)

    def begin_episode(self, episode: str, label: str, instruction: str) -> MapSnapshot:
        return MapSnapshot("", 0, len(self.stands))

    def observations(self, first: int, end: int) -> Iterable[Observation]:
        return self.stands[first:end]

    def add_observation(self, step: Step, observation: Observation) -> None:
        self.stands.append(observation)


def simulate_rollouts(
    policy: Policy, bank: MemoryBank, lessons: Iterable[InstructedRoute]
) -> Iterator[tuple[float, float]]:
    """Each one's success and SPL, from 0 to 1. The bank must have no frontier."""
    agent = Agent.load(policy, memory=_Growing(stands=list(bank.seen.values())))
    for instruction, route in lessons:
        agent.navigate(instruction, world := _Remembered(bank, route), may_ask=False, check=True)
        to_goal = bank.map.paths_from(route.places[-1]).lengths
        success = float(to_goal[bank.map.index[world.walked.places[-1]]] < RADIUS_M)
        yield success, success * efficiency(bank.length_m(route), bank.length_m(world.walked))
