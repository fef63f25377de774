"""Judges a map's places by the simulator's truth, whatever frame the map is in."""

import math
from collections.abc import Mapping

import numpy as np

from vln_copilot_ros.benchmarks.house._month.records import Phantom, PhantomKind, Point
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.robot.place_sensor import MapReader
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house.plan import FloorPlan

_SAME_M = 0.6  # Two places that are truly this near, with no wall between, are one.
_MISPLACED_M = 1.0  # The most that a panorama's position on the map may be wrong by.
_FITTED_SHARE = 0.7  # The frame is fitted again to this share of the panoramas, which fit best.


def find_phantoms(
    atlas: MapReader, plan: FloorPlan, taken_from: Mapping[str, Point]
) -> list[Phantom]:
    """List the mapped places and the frontiers that the house does not have.

    The map is laid over the house by the one rigid motion that best brings its panoramas to where
    they were truly taken. So a map that is only in another frame has no phantoms, and a bent one
    has.

    Args:
        atlas: The map.
        plan: The house.
        taken_from: For each mapped place, where in the house its latest panorama was taken.
    """
    places = atlas.directory().places
    mapped = [place for place in places if place.stood_on and place.id in taken_from]
    if len(mapped) < 2:
        return []
    stored = np.array([atlas.observation(place.observation).position[:2] for place in mapped])
    truth = np.array([taken_from[place.id] for place in mapped])
    errors_m = np.linalg.norm(_fit(stored, truth).apply(stored) - truth, axis=1)
    best = errors_m.argsort()[: math.ceil(_FITTED_SHARE * len(mapped))]
    house_from_map = _fit(stored[best], truth[best])
    errors = house_from_map.apply(stored) - truth
    # A panorama is taken near its place, not on it, and shares that place's error.
    spots = house_from_map.apply(np.array([place.position[:2] for place in mapped])) - errors
    kinds: dict[str, PhantomKind] = {}
    for number, place in enumerate(mapped):
        if any(_are_one_spot(plan, spots[number], earlier) for earlier in spots[:number]):
            kinds[place.id] = "duplicate"
        elif math.hypot(*errors[number]) > _MISPLACED_M:
            kinds[place.id] = "misplaced"
    phantoms = []
    for place in places:
        x, y = house_from_map.apply(np.array(place.position[:2])).round(2).tolist()
        if kind := _find_obstruction(plan, x, y) or kinds.get(place.id):
            phantoms.append(
                Phantom(place=place.id, kind=kind, is_frontier=not place.stood_on, position=(x, y))
            )
    return phantoms


def _fit(source: Array, target: Array) -> Pose:
    """The rigid motion that brings the points `source` (N, 2) nearest to `target`."""
    a, b = (points @ np.array([1, 1j]) for points in (source, target))
    yaw = float(np.angle(np.vdot(a - a.mean(), b - b.mean())))
    shift = b.mean() - a.mean() * np.exp(1j * yaw)
    return Pose(shift.real, shift.imag, yaw)


def _find_obstruction(plan: FloorPlan, x: float, y: float) -> PhantomKind | None:
    room = plan.room_at(x, y)
    if room.area.distance(x, y):
        return "outside"
    return None if all(wall.distance(x, y) for wall in plan.walls(room)) else "in a wall"


def _are_one_spot(plan: FloorPlan, a: Array, b: Array) -> bool:
    between = np.linspace(a, b, 20).tolist()
    return math.dist(a, b) < _SAME_M and not any(_find_obstruction(plan, *xy) for xy in between)
