"""Chooses which places a new panorama is joined to, and where its new frontiers go."""

import math
from collections.abc import Container
from itertools import chain, count

import numpy as np

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory.places import KnownPlace
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS
from vln_copilot_ros.perception.ranging.waypoints import (
    MAX_NEW_WAYPOINTS,
    REACH_M,
    Reach,
    new_waypoints,
)
from vln_copilot_ros.robot._entrances import move_to_entrances
from vln_copilot_ros.robot._localisation import Localisation
from vln_copilot_ros.robot.settings import LookSettings

_RECALLED_M = 7.0  # What was seen from places this near helps to choose the frontiers.


def choose_waypoints(
    reach: Reach,
    localisation: Localisation,
    settings: LookSettings,
    here: KnownPlace | None,
    places: list[KnownPlace],
    hits: Array | None = None,
) -> dict[str, Position]:
    """Returns the known places and new frontiers in direct reach, by id, in the map's frame.

    Args:
        reach: The path lengths from the robot, in the odometry's frame.
        localisation: Converts between the two frames.
        settings: The robot's size, and the spacing of places.
        here: The known place at which the robot stands, if any.
        places: All that the map has.
        hits: The obstacles all round, (n, 2). With them, a room's frontier is at its entrance.
    """
    others = [place for place in places if place is not here]
    known = localisation.in_odom(others)
    travel_m = reach.to(known)
    joined = [
        others[i] for i in travel_m.argsort()[:MAX_NEW_WAYPOINTS] if travel_m[i] < REACH_M + 1
    ]
    points = {place.id: place.position for place in joined}
    taken = {place.id for place in places}
    outlines = _recall_outlines(localisation, others, np.linalg.norm(known - reach.robot, axis=1))
    chosen = new_waypoints(reach, known, settings.spacing_m, outlines)
    if hits is not None:
        chosen = move_to_entrances(chosen, reach, hits, known)
    for x, y in localisation.to_map(chosen).tolist():
        points[make_place_id(x, y, taken)] = (x, y, 0.0)
    return points


def _recall_outlines(
    localisation: Localisation, places: list[KnownPlace], distances_m: Array
) -> dict[int, Array]:
    """Returns the ranges of the mapped places nearby, by index, turned to the odometry's frame."""
    origin, along_x = localisation.to_map(np.array([(0.0, 0.0), (1.0, 0.0)]))
    degrees = round(math.degrees(math.atan2(*(along_x - origin)[::-1])))
    return {
        index: np.roll(localisation.recall(place).ranges or np.zeros(BEARINGS), -degrees)
        for index, place in enumerate(places)
        if place.stood_on and distances_m[index] < _RECALLED_M
    }


def make_place_id(x: float, y: float, taken: Container[str]) -> str:
    """Returns an id that shows the coordinates, with a number added if that is `taken`."""
    first = f"x{x:+.1f}y{y:+.1f}"
    ids = chain([first], (f"{first}.{number}" for number in count(2)))
    return next(id for id in ids if id not in taken)
