"""GSA-VLN's memory bank: the agent's own past in one building, with no labels."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.geometry import direction
from vln_copilot_ros.core.records import Observation, Waypoint
from vln_copilot_ros.language.intents import GoTo, Search, subgoals
from vln_copilot_ros.language.parser import parse
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.speaker.routes import ROUTE_EDGES, Route

InstructedRoute = tuple[str, Route]  # An instruction, and the route that it means.


class PastEpisode(NamedTuple):
    """An episode as it went, right or wrong. `stands` has the observation at each decision."""

    instruction: str
    stands: Sequence[Observation]


class MemoryBank:
    """What the adaptation methods learn from.

    Attributes:
        map: The graph of all that has been observed.
        observations: Every observation, in order.
        seen: The latest observation of each mapped place.
        trips: The past episodes, if they went to a goal that their words describe.
    """

    def __init__(self) -> None:
        self.map = TopoMap()
        self.observations: list[Observation] = []
        self.seen: dict[str, Observation] = {}
        self.trips: list[PastEpisode] = []
        self._episodes = 0

    @classmethod
    def without_frontier(cls, observations: Iterable[Observation]) -> "MemoryBank":
        """Build a bank of the mapped places alone, with every edge that joins two of them."""
        bank = cls()
        latest = {}
        waypoints = defaultdict[str, dict[str, Waypoint]](dict)
        for observation in observations:
            latest[observation.place] = observation
            waypoints[observation.place] |= {
                waypoint.place: waypoint for waypoint in observation.waypoints
            }
        for place, observation in latest.items():
            mapped = (
                waypoint for waypoint in waypoints[place].values() if waypoint.place in latest
            )
            last_view = len(observation.views) - 1
            kept = tuple(
                replace(waypoint, view=min(waypoint.view, last_view)) for waypoint in mapped
            )
            bank.add(replace(observation, waypoints=kept))
        return bank

    def add(self, observation: Observation) -> None:
        self.map.add(observation)
        self.observations.append(observation)
        self.seen[observation.place] = observation

    def catch_up(self, store: MapStore) -> None:
        """Add the observations and episodes that the store has gained since the last call."""
        for observation in store.observations(len(self.observations)):
            self.add(observation)
        for episode in store.episodes(self._episodes):
            self._episodes += 1
            observations = store.observations_of(episode.id)
            if observations and _describes_goal(episode.instruction, store):
                self.trips.append(PastEpisode(episode.instruction, observations))

    def draw_route(self, rng: random.Random, ends: Sequence[str] = ()) -> Route | None:
        """Draw a shortest known path of 4 to 6 edges to one of `ends`, or to any mapped place.

        On a small map it may be shorter. Returns None if the end is joined to no mapped place.
        """
        end = rng.choice(ends or list(self.seen))
        paths = self.map.paths_from(end)
        hops = np.where(np.isfinite(paths.lengths) & self.map.stood_on, paths.hops, 0)
        if not hops.any():
            return None
        wanted = min(rng.randint(*ROUTE_EDGES), hops.max())
        start = self.map.places[rng.choice(np.flatnonzero(hops == wanted).tolist())]
        return Route((start, *self.map.route(start, end)), rng.uniform(-math.pi, math.pi))

    def length_m(self, route: Route) -> float:
        return sum(math.dist(a.position, b.position) for a, b in pairwise(self.walk(route)))

    def walk(self, route: Route) -> list[Observation]:
        """Return the observation at each place of a route, facing the direction of arrival."""
        observations = [self.seen[place] for place in route.places]
        yaws = [
            route.yaw,
            *(direction(a.position, b.position)[0] for a, b in pairwise(observations)),
        ]
        return [
            replace(s, yaw=yaw, elevation=0.0) for s, yaw in zip(observations, yaws, strict=True)
        ]


def _describes_goal(instruction: str, store: MapStore) -> bool:
    """Exploring, going home and naming a place make observations too, and teach nothing."""
    intent = parse(instruction, store.names(), store.meanings())
    return isinstance(subgoals(intent)[-1], Search | GoTo)
