"""Says which mapped places a robot should look from again, since a door there may have opened."""

import time
from dataclasses import dataclass

import numpy as np

from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.language.intents import Explore, Subgoal
from vln_copilot_ros.memory.topo_map import TopoMap

_FRESH_S = 3600  # A search trusts a look for this long.


@dataclass(frozen=True)
class Revisit(Explore):
    """Look from the places that are due, until the map has more than its `known` places."""

    known: int = 0


class Revisits:
    """Remembers when a robot last looked from each place, since it started.

    To a range sensor a shut door is a wall, so any place may hide one. In a world without range
    sensors, such as a recorded graph, nothing changes, and no place is ever due.
    """

    def __init__(self) -> None:
        self._looked_at: dict[str, float] = {}
        self._in_episode: set[str] = set()
        self._has_ranges = False

    def begin_episode(self) -> None:
        self._in_episode = set()

    def see(self, observation: Observation) -> None:
        self._has_ranges = bool(observation.ranges)
        self._looked_at[observation.place] = time.time()
        self._in_episode.add(observation.place)

    def due(self, goal: Subgoal, topo_map: TopoMap) -> list[str]:
        """Exploring trusts only this episode's looks, and a `Revisit` those of the last hour."""
        if not (self._has_ranges and isinstance(goal, Explore)):
            return []
        fresh = self._in_episode
        if isinstance(goal, Revisit):
            fresh = {p for p, at in self._looked_at.items() if abs(time.time() - at) < _FRESH_S}
        mapped = (topo_map.places[i] for i in np.flatnonzero(topo_map.stood_on))
        return [place for place in mapped if place not in fresh]

    def plan(self, text: str, topo_map: TopoMap, here: str) -> Revisit | None:
        """What follows a search that found nothing, if no frontier is left and a place is due."""
        goal = Revisit(text, len(topo_map.places))
        has_frontier = (topo_map.choosable([here]) & ~topo_map.stood_on).any()
        is_due = any(topo_map.joins(here, place) for place in self.due(goal, topo_map))
        return goal if is_due and not has_frontier else None
