"""Proposes waypoints: points in sight that the robot can reach without touching anything."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging._survey import Survey, best_in_blocks, likeness
from vln_copilot_ros.perception.ranging.occupancy_grid import OccupancyGrid, distance_to
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile

MAX_NEW_WAYPOINTS = 8
REACH_M = 3.0  # The longest drive to a new waypoint.
_MAX_DETOUR_RATIO = 1.3  # Of a path's length to the straight line.
_SQUEEZE_M = 0.03  # A way may lack this much of the margin: no cell lies on a gap's very middle.
_MIN_CLEARANCE_M = 0.06  # Between an obstacle and the edge of a robot that stands at a waypoint.
_UNSEEN_ROOM_M = 0.1  # Unseen floor beside a waypoint is taken to be free for this far.
_OPEN_CLEARANCE_M = 0.7  # Floor this far from obstacles counts as fully open.
_APART_M = 0.8  # Places are this far apart, so that the robot can tell at which it is.
_STEP_M = 0.55  # Or this far, where nothing else leads on.
# The rest were chosen on the floors of Matterport3D's training scans.
_HORIZON_M = 4.4  # Floor that takes a longer drive plays no part.
_LATER = 0.5  # What floor beyond REACH_M adds to a waypoint's worth, as a fraction.
_ALIKE = 0.5  # The intersection over union from which two isovists are much the same.
_SAME = 0.6  # Two places whose isovists overlap so much must be apart
_SAME_SPACING = 0.6  # by this fraction of the spacing.
_M_PER_ROOT_SPOT = 0.15  # A spot needs a place this near, times the root of the spots in its view.
_OPENING_M = 0.4  # Unknown floor that is this deep may lead somewhere.
_SHOWN_M = 2.0  # It is looked into from this near.
_MIN_SPOTS = 1.5  # The least that a waypoint must serve. A spot is 0.09 square metres.
_MANY_SPOTS = 5  # One that serves fewer is minor.
_ROOMY_M = 0.45  # A spot with less clearance counts for less than one.


@dataclass(frozen=True, eq=False)
class Reach:
    """How far the robot must drive to each cell of an occupancy grid.

    Attributes:
        floor: The grid.
        robot: The robot's position, (x, y) in metres.
        radius_m: The robot's radius.
        travel_m: The path length to each cell. It is infinite unless a nearly straight path leads
            there over floor that was seen free.
    """

    floor: OccupancyGrid
    robot: Array
    radius_m: float
    travel_m: Array

    @classmethod
    def of(cls, floor: OccupancyGrid, robot: Array, radius_m: float) -> "Reach":
        """Computes the path lengths. The floor under the robot counts as seen."""
        floor = floor.sharpened()
        straight_m = floor.distances_m(robot)
        underfoot = straight_m < radius_m + 0.1
        travel_m = floor.travel_m(
            robot[None], floor.passable(robot, radius_m - _SQUEEZE_M) & (floor.seen | underfoot)
        )
        direct = travel_m <= _MAX_DETOUR_RATIO * straight_m + 0.2
        return cls(floor, robot, radius_m, np.where(direct, travel_m, np.inf))

    def to(self, points: Array) -> Array:
        """Returns the path length in metres to each of `points` (n, 2), or infinity.

        The best cell within 0.1 m on each axis is taken, since a known place's position may be a
        little off.
        """
        nearby_m = cv2.erode(self.travel_m.astype(np.float32), np.ones((5, 5), np.uint8))
        straight_m = np.linalg.norm(points - self.robot, axis=1)
        return np.asarray(np.maximum(nearby_m[self.floor.cell(points)], straight_m))


def new_waypoints(
    reach: Reach, known: Array, spacing_m: float, outlines: Mapping[int, Array] | None = None
) -> Array:
    """Chooses up to eight new waypoints, and returns their positions, (n, 2).

    A place stands for the floor around it from which the view is much the same. That ends at a
    door, however near. Floor that no place stands for needs a waypoint, and so does an opening
    into what nobody has seen. The choice is greedy: each waypoint meets the most of what is left.

    Args:
        reach: The path lengths from the robot.
        known: The positions of the places that the map has already, (n, 2).
        spacing_m: The farthest that a place stands for, in open floor.
        outlines: The stored ranges of the mapped places, by their row in `known`, each with 360
            bearings in the grid's frame. The other places have yet to be looked from.
    """
    profiles = [RangeProfile(known[row], ranges) for row, ranges in (outlines or {}).items()]
    near = known[np.linalg.norm(known - reach.robot, axis=1) < _HORIZON_M + spacing_m]
    choice = _Choice(reach, Survey.of(reach.floor, profiles), near, spacing_m)
    choice.look_into_openings(choice.cover_floor())
    return choice.waypoints


class _Choice:
    """Chooses waypoints among the options, to serve the spots of floor that the robot fits on."""

    def __init__(self, reach: Reach, survey: Survey, known: Array, spacing_m: float) -> None:
        self._spacing_m = spacing_m
        self._survey = survey
        self._places = np.vstack([reach.robot, known])
        self._options, self._openness = _list_options(reach)
        self._chosen: list[int] = []
        self._floor = survey.spots()
        self._passable = survey.passable(reach.robot, reach.radius_m - _SQUEEZE_M)
        travel_m = survey.grid.travel_m(reach.robot[None], self._passable)
        travel_m = travel_m[survey.grid.cell(self._floor)]
        self._is_spot = travel_m < _HORIZON_M
        self._spots, self._travel_m = self._floor[self._is_spot], travel_m[self._is_spot]
        self._cells = survey.grid.cell(self._spots)
        # A slit between furniture counts for little.
        self._weights = np.minimum(survey.grid.clearance_m[self._cells] / _ROOMY_M, 1) ** 2
        self._option_views = survey.isovists(self._options, self._floor)
        self._place_views = survey.isovists(self._places, self._floor)
        self._option_gaps_m = cdist(self._options, self._spots)

    @property
    def waypoints(self) -> Array:
        return np.asarray(self._options[self._chosen])

    def cover_floor(self) -> Array:
        """Adds waypoints for the seen spots that no place stands for. Returns which are left."""
        views = self._survey.isovists(self._spots, self._floor)
        # From an alcove little is in view, so only a place that is near stands for it.
        spacing_m = np.clip(
            _M_PER_ROOT_SPOT * np.sqrt(views.sum(axis=1)), _APART_M, self._spacing_m
        )
        covered = likeness(self._place_views, views) > _ALIKE
        covered &= cdist(self._places, self._spots) < spacing_m
        left = self._survey.grid.seen[self._cells] & ~covered.any(axis=0)
        covers = (likeness(self._option_views, views) > _ALIKE) & (self._option_gaps_m < spacing_m)
        is_due = self._travel_m < REACH_M
        return self._choose(covers, covers * (_LATER + is_due), left, is_due)

    def look_into_openings(self, uncovered: Array) -> None:
        """Adds waypoints from which to see the unknown floor, or the `uncovered` spots, from near.

        What is nearer to another place is left to that one, from which it may be plain to see.
        """
        grid = self._survey.grid
        left = uncovered | (self._survey.depth_m[self._cells] > _OPENING_M)
        others = np.vstack([self._places[1:], self.waypoints])
        others = others[grid.holds(others)]
        if len(others) and left.any():
            left &= self._travel_m < grid.travel_m(others, self._passable)[self._cells]
        shows = self._option_views[:, self._is_spot] & (self._option_gaps_m < _SHOWN_M)
        worth = shows * (1 - self._option_gaps_m / _SHOWN_M)
        left = self._choose(shows, worth, left, left)
        # All that lies behind a tight corner may depend on one short step round it.
        served = shows @ (self._weights * left)
        gaps_m = cdist(self._options, np.vstack([self._places, self.waypoints])).min(axis=1)
        steps_m = gaps_m * ((served >= _MANY_SPOTS) & (gaps_m > _STEP_M))
        if steps_m.any() and len(self._chosen) < MAX_NEW_WAYPOINTS:
            self._chosen.append(int(steps_m.argmax()))

    def _stand_apart(self, is_minor: Array) -> Array:
        """Returns which options are far enough from every place. A minor one needs a new view."""
        gaps_m = cdist(self._options, np.vstack([self._places, self.waypoints]))
        views = np.vstack([self._place_views, self._option_views[self._chosen]])
        is_same = is_minor[:, None] & (likeness(self._option_views, views) > _SAME)
        return np.asarray(
            (gaps_m > np.maximum(is_same * _SAME_SPACING * self._spacing_m, _APART_M)).all(axis=1)
        )

    def _choose(self, serves: Array, worth: Array, left: Array, is_due: Array) -> Array:
        """Takes the best option for as long as one serves enough. Returns the spots still `left`.

        Args:
            serves: Whether each option would serve each spot, (options, spots).
            worth: How well.
            left: Whether each spot needs serving.
            is_due: Whether it cannot wait for a look from a nearer place.
        """
        while len(self._chosen) < MAX_NEW_WAYPOINTS:
            weights = self._weights * left
            served = serves @ (weights * is_due)
            allowed = (served >= _MIN_SPOTS) & self._stand_apart(served < _MANY_SPOTS)
            if not allowed.any():
                break
            best = int(np.where(allowed, worth @ weights * self._openness, -1).argmax())
            self._chosen.append(best)
            left = left & ~serves[best]
        return left


def _list_options(reach: Reach) -> tuple[Array, Array]:
    """Returns the points (n, 2) at which a waypoint could be, and how open each is, up to 1."""
    grid = reach.floor
    unseen_m = distance_to(~grid.seen)
    room_m = np.minimum(grid.clearance_m, unseen_m + _UNSEEN_ROOM_M)
    allowed = (reach.travel_m <= REACH_M) & (room_m >= reach.radius_m + _MIN_CLEARANCE_M)
    options = best_in_blocks(grid, np.where(allowed, room_m, 0))
    return options, np.minimum(room_m[grid.cell(options)] / _OPEN_CLEARANCE_M, 1)
