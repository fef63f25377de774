"""Collects the steps of a run without a copilot, each with the policy's confusion.

They serve to choose the confusion threshold, for VLN-Copilot's pre-analysis, and for training.
"""

import math
import random
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.evaluation import Evaluation, LocalAgent
from vln_copilot_ros.copilot.scene import describe
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Observation, Situation
from vln_copilot_ros.core.settings import MapSettings, PolicySettings, RunSettings
from vln_copilot_ros.events import Decided, EpisodeStarted, Event, Observed
from vln_copilot_ros.worlds.matterport.building import Building


@dataclass(frozen=True)
class UnaidedStep:
    """A step, of a run without a copilot, at which the agent could have asked for guidance.

    Attributes:
        episode: The benchmark's episode.
        seen: The episode's observations so far. The last is this step's.
        confusion: The entropy of the policy's choice, in bits.
    """

    episode: Episode
    seen: tuple[Observation, ...]
    confusion: float

    def situation(self) -> Situation:
        """What the copilot would be told of this step."""
        return describe(self.episode.instruction, self.seen)

    def right_action(self, building: Building) -> str:
        """Describe the best action in words. This is ground truth, for the pre-analysis alone."""
        here = self.seen[-1]
        to_goal = building.distances_to(self.episode.goals or ())
        if not to_goal.get(here.place, math.inf) or not here.waypoints:
            return "to stop here"
        best = min(
            here.waypoints,
            key=lambda waypoint: (
                math.dist(here.position, waypoint.position) + to_goal.get(waypoint.place, math.inf)
            ),
        )
        return f"the way to {here.views[best.view].caption}"


def unaided_steps(
    run: RunSettings, policy: PolicySettings, maps: MapSettings
) -> Iterator[list[UnaidedStep]]:
    """Run an evaluation without a copilot, and yield each episode's steps."""
    evaluation = Evaluation(run)
    events: list[Event] = []
    with closing(LocalAgent(policy, maps)) as agent:
        agent.subscribe(events.append)
        for episode in evaluation.walks(agent):
            start = max(i for i, event in enumerate(events) if isinstance(event, EpisodeStarted))
            seen = [event.observation for event in events[start:] if isinstance(event, Observed)]
            decisions = [event.decision for event in events[start:] if isinstance(event, Decided)]
            events.clear()
            steps = enumerate(decisions[: policy.max_steps - 1], 1)  # The last never asks.
            yield [
                UnaidedStep(episode, tuple(seen[:n]), decision.confusion) for n, decision in steps
            ]


def confused_steps(
    episodes: Iterator[list[UnaidedStep]], threshold: float, count: int, seed: int
) -> list[UnaidedStep]:
    """Sample up to `count` steps whose confusion is at least `threshold` bits.

    No two are of one episode, since those are much alike.

    Raises:
        InputError: No step reaches the threshold.
    """
    rng = random.Random(seed)
    confused = ([step for step in steps if step.confusion >= threshold] for steps in episodes)
    chosen = [rng.choice(steps) for steps in confused if steps]
    if not chosen:
        raise InputError(f"no step reached {threshold:g} bits; lower --threshold")
    return rng.sample(chosen, min(count, len(chosen)))
