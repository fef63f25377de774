"""A `MobileWorld` in which the agent hops between viewpoints, as in the Matterport3D simulator."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from vln_copilot_ros.core.errors import BlockedError, WorldError
from vln_copilot_ros.core.geometry import direction, wrap
from vln_copilot_ros.core.records import Decision, Observation, RobotPose, Step, Waypoint
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS, VIEW_SPACING
from vln_copilot_ros.worlds.matterport.observations import ScanObservations

_MAX_DECISIONS = 1000  # Only the latest so many are kept for a trace.
_MAX_DEVIATION_RAD = math.radians(45)  # An edge within this angle of a direction leads that way.
_MAX_SHORTFALL_M = 2.0  # About one edge. A dead end that leaves more of a drive has blocked it.


class Stance(NamedTuple):
    """Where the agent stands, and the index of the view that it faces."""

    place: str
    view: int


class MatterportWorld:
    """One episode's walk through a scanned building.

    The agent starts level, at its heading rounded to 30 degrees. After following a route it faces
    the way that it walked.

    Args:
        scenery: The observation of each place, from `load_observations`.
        start: The id of the first viewpoint.
        heading: In radians clockwise from +y, as Matterport3D's benchmarks give it.
        scan: The building's id.

    Attributes:
        trajectory: Where the agent has truly been, from the start. This is what is scored. A turn
            on the spot repeats its place.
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

    def pose(self) -> RobotPose:
        """The present viewpoint, and the yaw of the view that the agent faces."""
        place, view = self.trajectory[-1]
        return RobotPose(self.scenery[place].position, VIEW_DIRECTIONS[view][0], place)

    def move(self, step: Step, forward_m: float, turn_rad: float) -> None:
        """Turn to the nearest view, then hop along edges for as long as that fits the distance.

        Each hop is within 45 degrees of the direction, and ends nearer to the point asked for. So a
        distance of up to half an edge moves nothing. The agent keeps its heading while it hops.

        Raises:
            BlockedError: No edge leads that way, or the edges end over 2 m short. The agent stays
                where it has come to.
        """
        place, view = self.trajectory[-1]
        if turn_rad:
            view = 12 + (view - round(turn_rad / VIEW_SPACING)) % 12  # Views count clockwise.
            self.trajectory.append(Stance(place, view))
        if forward_m:
            self._hop_straight(forward_m)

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

    def _hop_straight(self, forward_m: float) -> None:
        start = self.pose()
        view = self.trajectory[-1].view
        x, y, _ = start.position
        target = x + forward_m * math.cos(start.yaw), y + forward_m * math.sin(start.yaw)
        yaw = start.yaw if forward_m > 0 else start.yaw + math.pi
        here = self.scenery[start.place]
        while ways := _waypoints_towards(here, yaw):
            best = min(ways, key=lambda way: math.dist(way.position[:2], target))
            if math.dist(best.position[:2], target) >= math.dist(here.position[:2], target):
                return
            self.trajectory.append(Stance(best.place, view))
            here = self.scenery[best.place]
        if here.place == start.place or math.dist(here.position[:2], target) > _MAX_SHORTFALL_M:
            raise BlockedError(f"no edge leads that way from {here.place}")


def _waypoints_towards(seen: Observation, yaw: float) -> list[Waypoint]:
    return [
        way
        for way in seen.waypoints
        if abs(wrap(direction(seen.position, way.position)[0] - yaw)) <= _MAX_DEVIATION_RAD
    ]
