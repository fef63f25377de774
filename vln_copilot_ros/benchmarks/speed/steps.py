"""Times whole decision steps: committing, map upkeep, input building, the network, the route."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import networkx as nx

from vln_copilot_ros.agent import Agent
from vln_copilot_ros.benchmarks.speed.synthetic_maps import synthetic_observations, unseen_places
from vln_copilot_ros.core.errors import CancelledError
from vln_copilot_ros.core.records import Decision, Observation, Outcome, Step
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.worlds.matterport.observations import ScanObservations

INSTRUCTION = (
    "Go to the bathroom on this floor that is next to the bedroom with the blue chair, "
    "and bring me the white towel that hangs beside the sink"
)
_EPISODE_STEPS = 4


class Course:
    """A mapped building, and a walk through it on which every other step is to a frontier.

    Every policy walks it, whatever it decides, so that all have the same work.

    Attributes:
        scenery: The observation at each place.
        remembered: The places that are mapped before the walk.
        walk: The place of each step.
    """

    def __init__(self, graph: nx.Graph, feature_width: int, steps: int) -> None:
        self.scenery: ScanObservations = synthetic_observations(graph, feature_width)
        unseen = unseen_places(graph, steps // 2 + 1)
        self.remembered = [place for place in graph if place not in unseen]
        walk = [place for new in unseen for place in (next(iter(graph[new])), new)]
        self.walk = [walk[number % len(walk)] for number in range(steps)]

    def memory(self, file: Path | None = None) -> LocalMemory:
        """Returns a memory that holds the remembered places, saved in `file` if one is given."""
        memory = LocalMemory(MapSettings(memory="retained"))
        memory.open("bench", file)
        memory.begin_episode("earlier", "", "explore")
        for number, place in enumerate(self.remembered, 1):
            memory.add_observation(Step("earlier", number), self.scenery[place])
        memory.end_episode("earlier", "stopped", Outcome())
        return memory


def time_steps(policy: Policy, course: Course) -> list[float]:
    """Returns the seconds from each observation to its decision, after a warm-up episode."""
    for place in {*course.walk} - {*course.remembered}:
        policy.observe(course.scenery[place])  # So that no caption is new to its cache.
    world = _Stopwatch(course.scenery, iter(course.walk[:1] * _EPISODE_STEPS + course.walk))
    with closing(course.memory()) as memory, suppress(CancelledError):
        agent = Agent.load(policy, memory=memory, max_steps=_EPISODE_STEPS)
        agent.navigator.overrule = lambda decision: replace(decision, stop=False)
        while True:
            agent.navigate(INSTRUCTION, world, may_ask=False, check=True)
    return world.seconds[_EPISODE_STEPS:]


class _Stopwatch:
    """A world that shows the walk's places in turn, and times each decision."""

    def __init__(self, observations: ScanObservations, walk: Iterator[str]) -> None:
        self._observations = observations
        self._walk = walk
        self.seconds: list[float] = []

    def look(self, step: Step) -> Observation:
        if (place := next(self._walk, None)) is None:
            raise CancelledError("the course is over")
        self._began = time.perf_counter()
        return self._observations[place]

    def follow(self, decision: Decision) -> None:
        self.seconds.append(time.perf_counter() - self._began)
