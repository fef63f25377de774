"""Finds which place the robot is at, and recalls its observation or takes a new panorama."""

import logging
import math
import time
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from typing import Protocol

import numpy as np

from vln_copilot_ros.core.errors import MapError, TransformError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array, Observation, Waypoint
from vln_copilot_ros.memory.places import KnownPlace, PlaceList
from vln_copilot_ros.perception._picture_faults import BadPictureError, describe
from vln_copilot_ros.perception.panorama import HEADINGS, SPACING_RAD, Panorama, Shot, shot_towards
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile, ScanMatch, match_scans
from vln_copilot_ros.perception.ranging.waypoints import (
    MAX_NEW_WAYPOINTS,
    REACH_M,
    Reach,
    new_waypoints,
)
from vln_copilot_ros.robot._camera_check import find_present_fault
from vln_copilot_ros.robot.capture import CameraMount, Capture, retry_until
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings

_AT_M = 0.6  # The robot is at a place within this distance.
_NEAR_M = 2.5  # Between places, it starts from a mapped one within this much travel.
_CHANGED_M = 1.2  # A place has changed if this much of its outline disagrees with the map.
_COMPARED_PLACES = 4  # The robot's scan is checked against this many of the nearest places.
_MIN_AGREEMENT = 0.6  # The fraction of the compared outline that must agree with the map.
_MIN_EVIDENCE_M = 2.0  # With less outline to compare, the check says nothing.
_INCOMPLETE_S = 3600  # A panorama that lacks some views is taken anew once it is this old.
_RETRY_S = 600  # The wait before a place is taken again, after its pictures were bad.
_log = logging.getLogger(__name__)


class MapReader(Protocol):
    """Read access to the map, for recognising places."""

    def directory(self) -> PlaceList:
        """Returns every mapped place and frontier."""

    def observation(self, number: int) -> Observation:
        """Returns the stored observation that a `KnownPlace.observation` refers to."""


class PlaceSensor:
    """Answers the navigator's `look` on a robot.

    `body` points the camera, and `atlas` reads the map. The attribute `frame` names the frame of
    the last answer's positions: the localiser's if there is one, or else the odometry's.
    """

    def __init__(
        self, settings: LookSettings, sensors: Sensors, body: CameraMount, atlas: MapReader
    ) -> None:
        self._settings = settings
        self._sensors = sensors
        self._mount = body
        self._map = atlas
        self.frame = ""
        self._turned_in_vain: dict[str, float] = {}  # When, by the place's id.
        self._matched = ""  # The id of the map that was last found to fit this building.
        self._last_close_view: tuple[KnownPlace, Array] | None = None  # Its place, and its spot.

    def look(self) -> Panorama | Observation:
        """Returns the stored observation at an unchanged mapped place, or else a new panorama.

        If the camera now fails to show what the stored one does, that is kept, with a warning.

        Raises:
            MapError: The surroundings do not match the map, or a saved map has no localiser.
            WorldError: A sensor is silent, a turn failed, or a new place's pictures are bad.
        """
        capture = Capture(self._settings, self._sensors, self._mount)
        directory = self._map.directory()
        self._choose_frame(directory.saved)
        mapped = [place for place in directory.places if place.stood_on]
        here = self._find_place_here(directory.places)
        if mapped and (here is None or self._matched != directory.map_id):
            self._check_match(capture, mapped, known=bool(self._came_from(mapped)))
        self._matched = directory.map_id

        if here is None and (near := self._find_place_in_reach(capture, mapped)):
            return self._recall(near)
        if not (here and here.stood_on):
            return self._take_panorama(capture, here, directory.places)
        if self._has_changed(capture, stored := self._recall(here)):
            return self._retake(capture, stored, here, directory.places)
        return stored

    def _retake(
        self, capture: Capture, stored: Observation, here: KnownPlace, places: list[KnownPlace]
    ) -> Panorama | Observation:
        """Returns a new panorama, unless it would lose a view of the `stored` one.

        A turn is slow, so none is made in the dark, or soon after one that was in vain.
        """
        fault = find_present_fault(self._settings, self._sensors)
        warning = describe(self._settings.camera_topic, [fault])
        waited_s = self._mount.now() - self._turned_in_vain.get(here.id, -math.inf)
        if fault != "dark" and not 0 <= waited_s < _RETRY_S:
            with suppress(BadPictureError):
                panorama = self._take_panorama(capture, here, places)
                if not any(_has_view(stored, shot) for shot in capture.rejected):
                    return panorama
            self._turned_in_vain[here.id] = self._mount.now()
            warning = capture.warning
        warning = warning and f"{warning}, so I kept my older pictures"
        return replace(stored, yaw=self._yaw(), warning=warning)

    def look_again(self, place: str) -> Panorama:
        """Returns one view straight ahead, to be added to the observation of a mapped place.

        Raises:
            MapError: The place is not mapped.
            WorldError: The camera gives no good image.
        """
        directory = self._map.directory()
        known = next((p for p in directory.places if p.id == place and p.stood_on), None)
        if known is None:
            raise MapError(f"a close view cannot be added to {place!r}, which is not mapped")
        capture = Capture(self._settings, self._sensors, self._mount)
        self._choose_frame(directory.saved)
        self._last_close_view = known, self._position()
        earlier = self._map.observation(known.observation)
        shot = capture.shot_ahead(self.frame, earlier.position)
        return Panorama(place, earlier.position, self._yaw(), (shot,), earlier=earlier)

    def _came_from(self, places: list[KnownPlace]) -> list[KnownPlace]:
        """Returns the one of `places` that the robot left for an object, if it still stands there.

        The object may be beyond the reach of every place.
        """
        if self._last_close_view is None:
            return []
        left, spot = self._last_close_view
        is_there = math.dist(spot, self._position()) < _AT_M
        return [p for p in places if is_there and (p.id, p.position) == (left.id, left.position)]

    def _choose_frame(self, saved: bool) -> None:
        settings = self._settings
        if saved:
            try:
                wait_s = settings.sensor_timeout_s
                retry_until(self._mount, wait_s, self._sensors.odom_from, settings.map_frame)
            except TransformError as error:
                raise MapError(
                    f"a saved map needs a localiser, but {error}. Start AMCL or a SLAM node, "
                    "or run without a `map`"
                ) from error
            self.frame = settings.map_frame
        elif not self.frame:
            try:
                self._sensors.odom_from(settings.map_frame)
                self.frame = settings.map_frame
            except TransformError:
                self.frame = settings.odom_frame
                _log.warning("no localiser: the map drifts with the odometry, and is not saved")

    def _position(self) -> Array:
        return self._to_map(self._sensors.pose().xy)

    def _yaw(self) -> float:
        return wrap(self._sensors.pose().yaw - self._sensors.odom_from(self.frame).yaw)

    def _to_map(self, points: Array) -> Array:
        return self._sensors.odom_from(self.frame).inverse().apply(points)

    def _in_odom(self, places: list[KnownPlace]) -> Array:
        points = np.reshape([place.position[:2] for place in places], (-1, 2))
        return self._sensors.odom_from(self.frame).apply(points)

    def _sort_by_distance(self, places: list[KnownPlace]) -> list[KnownPlace]:
        position = self._position()
        return sorted(places, key=lambda place: math.dist(place.position[:2], position))

    def _find_place_here(self, places: list[KnownPlace]) -> KnownPlace | None:
        nearest = self._sort_by_distance(places)[:1]
        return next(
            (p for p in nearest if math.dist(p.position[:2], self._position()) < _AT_M), None
        )

    def _find_place_in_reach(self, capture: Capture, mapped: list[KnownPlace]) -> KnownPlace | None:
        """Returns the nearest mapped place by travel, for a robot put down between places."""
        if not mapped:
            return None
        travel_m = self._measure_reach(capture, self._settings.range_topics[:1]).to(
            self._in_odom(mapped)
        )
        return mapped[travel_m.argmin()] if travel_m.min() < _NEAR_M else None

    def _measure_reach(self, capture: Capture, seen_by: list[str]) -> Reach:
        floor = capture.floor.floor(0, seen_by)
        return Reach.of(floor, self._sensors.pose().xy, self._settings.radius_m)

    def _recall(self, place: KnownPlace) -> Observation:
        return replace(self._map.observation(place.observation), yaw=self._yaw())

    def _compare(self, capture: Capture, stored: Observation) -> ScanMatch:
        if not stored.ranges:
            return ScanMatch()
        profile = RangeProfile(np.array(stored.position[:2]), np.array(stored.ranges))
        return match_scans(self._measure_profile(capture), profile)

    def _measure_profile(self, capture: Capture) -> RangeProfile:
        return RangeProfile.of(self._position(), self._to_map(capture.hits))

    def _has_changed(self, capture: Capture, stored: Observation) -> bool:
        age_s = time.time() - stored.taken_at
        is_incomplete = sum(not view.taken_at for view in stored.views) % HEADINGS
        if age_s > self._settings.refresh_days * 86400 or (is_incomplete and age_s > _INCOMPLETE_S):
            return True
        return self._compare(capture, stored).disputed_m > _CHANGED_M

    def _check_match(self, capture: Capture, mapped: list[KnownPlace], known: bool = False) -> None:
        """Raises a MapError if the robot's scan disagrees with the nearest mapped places.

        Until the map is `known` to be this building's, too little overlap is a failure too.
        """
        if not capture.all_round:
            capture.turn_round()
        nearest = self._sort_by_distance(mapped)[:_COMPARED_PLACES]
        found = sum((self._compare(capture, self._recall(p)) for p in nearest), ScanMatch())
        x, y = self._position()
        if found.shared_m + found.disputed_m < _MIN_EVIDENCE_M:
            if not known:
                raise MapError(
                    f"nothing seen from ({x:.1f}, {y:.1f}) is on the map, which is left as it is. "
                    "Start the robot in a part that is mapped, or choose another `map`"
                )
        elif found.agreement < _MIN_AGREEMENT:
            self._matched = ""
            raise MapError(
                f"only {found.agreement:.0%} of what is seen from ({x:.1f}, {y:.1f}) agrees with "
                "the map, which is left as it is. Check the localiser's pose, or choose another "
                "`map`"
            )

    def _take_panorama(
        self, capture: Capture, here: KnownPlace | None, places: list[KnownPlace]
    ) -> Panorama:
        shots = capture.shots(self.frame)
        self._check_match(capture, [place for place in places if place.stood_on], known=True)
        reach = self._measure_reach(capture, [])
        position = self._position()
        others = [place for place in places if place is not here]
        known = self._in_odom(others)
        travel_m = reach.to(known)
        joined = [
            others[i] for i in travel_m.argsort()[:MAX_NEW_WAYPOINTS] if travel_m[i] < REACH_M + 1
        ]
        if here is None and not any(place.stood_on for place in joined):
            joined += self._came_from(others)
        points = {place.id: place.position for place in joined}
        taken = {place.id for place in places}
        for x, y in self._to_map(new_waypoints(reach, known, self._settings.spacing_m)).tolist():
            points[place_id(x, y, taken)] = (x, y, 0.0)
        x, y = position.tolist()
        waypoints = tuple(
            Waypoint(place, at, shot_towards(shots, math.atan2(at[1] - y, at[0] - x)))
            for place, at in points.items()
        )
        ranges = tuple(self._measure_profile(capture).ranges.tolist())
        place = here.id if here else place_id(x, y, taken)
        return Panorama(
            place=place,
            position=(x, y, 0.0),
            yaw=self._yaw(),
            shots=shots,
            waypoints=waypoints,
            ranges=ranges,
            warning=capture.warning and f"{capture.warning}, which I left out",
        )


def _has_view(stored: Observation, shot: Shot) -> bool:
    """Returns whether a stored panorama has a view in a shot's direction."""
    return any(
        max(abs(wrap(view.yaw - shot.yaw)), abs(view.elevation - shot.elevation))
        < 0.6 * SPACING_RAD
        for view in stored.views
        if not view.taken_at
    )


def place_id(x: float, y: float, taken: Container[str] = ()) -> str:
    """Returns an id for a new place that is not `taken`.

    It shows the coordinates to help a person, and is never parsed: the place may move later.
    """
    first = f"x{x:+.1f}y{y:+.1f}"
    ids = chain([first], (f"{first}.{number}" for number in count(2)))
    return next(id for id in ids if id not in taken)
