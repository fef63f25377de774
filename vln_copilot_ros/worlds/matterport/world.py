"""A `World` in which the agent hops between viewpoints, as in the Matterport3D simulator."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.core.records import Decision, Observation, Step
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS, VIEW_SPACING
from vln_copilot_ros.worlds.matterport.observations import ScanObservations

_MAX_DECISIONS = 1000  # Only the latest so many are kept for a trace.


class Stance(NamedTuple):
    """Where the agent stands, and the index of the view that it faces."""

    place: str
    view: int


class MatterportWorld:
    """One episode's walk through a scanned building.

    The agent starts level, at its heading rounded to 30 degrees. After a move it faces the way that
    it walked.

    Args:
        scenery: The observation of each place, from `load_observations`.
        start: The id of the first viewpoint.
        heading: In radians clockwise from +y, as Matterport3D's benchmarks give it.
        scan: The building's id.

    Attributes:
        trajectory: Where the agent has truly been, from the start. This is what is scored.
        decisions: The latest decisions, each with the observation at which it was made.
    """

    def __init__(
        self, scenery: ScanObservations, start: str, heading: float, scan: str = ""
    ) -> None:
        self.scenery = scenery
        self.scan = scan
        self.trajectory = [Stance(start, 12 + math.floor(heading / VIEW_SPACING + 0.5) % 12)]
        self.decisions = deque[tuple[Observation, Decision]](maxlen=_MAX_DECISIONS)

    def look(self, step: Step) -> Observation:
        return self.observation()

    def follow(self, decision: Decision) -> None:
        self.decisions.append((self.observation(), decision))
        self.walk(decision.route)

    def observation(self) -> Observation:
        """The observation of the present place, with the direction in which the agent faces."""
        place, view = self.trajectory[-1]
        yaw, elevation = VIEW_DIRECTIONS[view]
        return replace(self.scenery[place], yaw=yaw, elevation=elevation)

    def walk(self, route: Sequence[str]) -> None:
        """Move through the places of a route.

        Raises:
            WorldError: No edge leads to one of them. The agent stays at the one before.
        """
        for place in route:
            here = self.trajectory[-1].place
            view = next((w.view for w in self.scenery[here].waypoints if w.place == place), None)
            if view is None:
                raise WorldError(f"no edge joins {here} to {place}")
            self.trajectory.append(Stance(place, view + 12 * (len(self.scenery[here].views) == 12)))
