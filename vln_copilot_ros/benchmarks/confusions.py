"""The steps of an unaided run, for choosing a threshold, the pre-analysis and training."""

import math
import random
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.evaluation import Evaluation, LocalAgent
from vln_copilot_ros.copilot.scene import describe
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Decision, Observation, Outcome, Situation, Step
from vln_copilot_ros.core.settings import MapSettings, PolicySettings, RunSettings
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.world import MatterportWorld


@dataclass(frozen=True)
class UnaidedStep:
    """A step at which the agent could ask, with all that the episode had `seen` by then."""

    episode: Episode
    seen: tuple[Observation, ...]
    confusion: float

    def situation(self) -> Situation:
        return describe(self.episode.instruction, self.seen)

    def right_action(self, building: Building) -> str:
        """Ground truth, in words, for the pre-analysis alone."""
        here, to_goal = self.seen[-1], building.distances_to(self.episode.goals or ())
        if not to_goal.get(here.place, math.inf) or not here.waypoints:
            return "to stop here"
        best = min(
            here.waypoints,
            key=lambda way: (
                math.dist(here.position, way.position) + to_goal.get(way.place, math.inf)
            ),
        )
        return f"the way to {here.views[best.view].caption}"


def unaided_steps(
    run: RunSettings, policy: PolicySettings, maps: MapSettings
) -> Iterator[list[UnaidedStep]]:
    """Episode by episode."""
    evaluation = Evaluation(run)
    with closing(_WatchedAgent(policy, maps)) as agent:
        for episode in evaluation.walks(agent):
            log = agent.log
            steps = enumerate(log.confusions[: policy.max_steps - 1], 1)  # The last never asks.
            yield [UnaidedStep(episode, tuple(log.seen[:number]), bits) for number, bits in steps]


def confused_steps(
    episodes: Iterator[list[UnaidedStep]], threshold: float, count: int, seed: int
) -> list[UnaidedStep]:
    """At most `count`, and no two of one episode, since those are much alike."""
    rng = random.Random(seed)
    confused = ([m for m in moments if m.confusion >= threshold] for moments in episodes)
    chosen = [rng.choice(moments) for moments in confused if moments]
    if not chosen:
        raise InputError(f"no step reached {threshold:g} bits; lower --threshold")
    return rng.sample(chosen, min(count, len(chosen)))


@dataclass
class _Log:
    """A World that notes what passes."""

    world: MatterportWorld
    seen: list[Observation] = field(default_factory=list)
    confusions: list[float] = field(default_factory=list)

    def look(self, step: Step) -> Observation:
        self.seen.append(self.world.look(step))
        return self.seen[-1]

    def follow(self, decision: Decision) -> None:
        self.confusions.append(decision.confusion)
        self.world.follow(decision)


class _WatchedAgent(LocalAgent):
    def navigate(self, instruction: str, world: MatterportWorld, label: str) -> Outcome:
        self.log = _Log(world)
        return self._navigator.navigate(instruction, self.log, label)
