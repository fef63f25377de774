"""Places that came from another tool's graph. Their edges are known, but nothing was seen there.

The map stores each as an observation with one blank view. It counts as a frontier, so a search
looks there, but unlike other frontiers it may be passed through.
"""

from collections.abc import Iterable

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Observation, View, Waypoint

_BLANK = (View(0.0, 0.0, "a place that was not seen yet"),)


def unvisited(place: str, position: Position, ways: Iterable[tuple[str, Position]]) -> Observation:
    """Returns what the map stores of such a place. `ways` are its neighbours, with positions."""
    waypoints = tuple(Waypoint(other, at, 0) for other, at in ways)
    return Observation(place, position, 0.0, 0.0, _BLANK, waypoints)


def is_unvisited(observation: Observation) -> bool:
    return len(observation.views) == 1 and observation.views[0].caption == _BLANK[0].caption
