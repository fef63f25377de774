"""A building's memory bank, as the methods read it. It holds nothing but the agent's own past."""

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
from vln_copilot_ros.language.patterns import is_exploring
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.speaker.routes import ROUTE_EDGES, Route

InstructedRoute = tuple[str, Route]  # An instruction, and the route that it means.


class PastEpisode(NamedTuple):
    """An episode as it went, right or wrong: what was observed at each of its decisions."""

    instruction: str
    stands: Sequence[Observation]


class MemoryBank:
    """`seen` has the latest observation of each place, and `observations` all, in order."""

    def __init__(self) -> None:
        self.map = TopoMap()
        self.observations: list[Observation] = []
        self.seen: dict[str, Observation] = {}
        self.trips: list[PastEpisode] = []
        self._episodes = 0

    @classmethod
    def without_frontier(cls, observations: Iterable[Observation]) -> "MemoryBank":
        """Of each place that was stood on, with every edge that joins two such."""
        bank, latest, ways = cls(), {}, defaultdict[str, dict[str, Waypoint]](dict)
        for seen in observations:
            latest[seen.place] = seen
            ways[seen.place] |= {way.place: way for way in seen.waypoints}
        for place, seen in latest.items():
            own = (way for way in ways[place].values() if way.place in latest)
            last_view = len(seen.views) - 1
            kept = tuple(replace(way, view=min(way.view, last_view)) for way in own)
            bank.add(replace(seen, waypoints=kept))
        return bank

    def add(self, observation: Observation) -> None:
        self.map.add(observation)
        self.observations.append(observation)
        self.seen[observation.place] = observation

    def catch_up(self, store: MapStore) -> None:
        for observation in store.observations(len(self.observations)):
            self.add(observation)
        for episode in store.episodes(self._episodes):
            self._episodes += 1
            stands = store.observations_of(episode.id)
            if stands and not is_exploring(episode.instruction):
                self.trips.append(PastEpisode(episode.instruction, stands))

    def draw_route(self, rng: random.Random, ends: Sequence[str] = ()) -> Route | None:
        """A shortest known path to one of the `ends`, or to anywhere. On a small map it may be
        shorter than ROUTE_EDGES, and from a place that is joined to none there is none."""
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
        """What would be observed along it, facing the way that one came."""
        stands = [self.seen[place] for place in route.places]
        yaws = [route.yaw, *(direction(a.position, b.position)[0] for a, b in pairwise(stands))]
        return [replace(s, yaw=yaw, elevation=0.0) for s, yaw in zip(stands, yaws, strict=True)]
