"""The steps of an unaided run, for choosing a threshold, the pre-analysis and training."""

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
    events: list[Event] = []
    with closing(LocalAgent(policy, maps)) as agent:
        agent.subscribe(events.append)
        for episode in evaluation.walks(agent):
            start = max(i for i, event in enumerate(events) if isinstance(event, EpisodeStarted))
            seen = [event.observation for event in events[start:] if isinstance(event, Observed)]
            made = [event.decision for event in events[start:] if isinstance(event, Decided)]
            events.clear()
            steps = enumerate(made[: policy.max_steps - 1], 1)  # The last never asks.
            yield [
                UnaidedStep(episode, tuple(seen[:n]), decision.confusion) for n, decision in steps
            ]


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
