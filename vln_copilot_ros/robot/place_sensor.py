"""Finds which place the robot is at, and recalls its observation or takes a new panorama."""

import math
import time
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array, Observation, Waypoint
from vln_copilot_ros.memory.places import KnownPlace, PlaceList
from vln_copilot_ros.perception._picture_faults import BadPictureError, describe
from vln_copilot_ros.perception.panorama import SPACING_RAD, Panorama, Shot, shot_towards
from vln_copilot_ros.perception.ranging.waypoints import (
    Reach,
)
from vln_copilot_ros.robot._camera_check import find_present_fault
from vln_copilot_ros.robot._localisation import Localisation
from vln_copilot_ros.robot._placement import choose_waypoints, make_place_id
from vln_copilot_ros.robot.capture import CameraMount, Capture
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings

_AT_M = 0.6  # The robot is at a place within this distance.
_NEAR_M = 2.5  # Between places, it starts from a mapped one within this much travel.
_CHANGED_M = 1.2  # A place has changed if this much of its outline disagrees with the map.
_INCOMPLETE_S = 3600  # A panorama that lacks some views is taken anew once it is this old.
_RECALLED_PLACES = 5
_RETRY_S = 600  # The wait before a place is taken again, after its pictures were bad.


class MapReader(Protocol):
    """Read access to the map, for recognising places."""

    def directory(self) -> PlaceList:
        """Returns every mapped place and frontier."""

    def observation(self, number: int) -> Observation:
        """Returns the stored observation that a `KnownPlace.observation` refers to."""


class PlaceSensor:
    """Answers the navigator's `look` on a robot.

    `body` points the camera, and `atlas` reads the map. Its answers' positions are in `frame`.
    """

    def __init__(
        self, settings: LookSettings, sensors: Sensors, body: CameraMount, atlas: MapReader
    ) -> None:
        self._settings = settings
        self._sensors = sensors
        self._mount = body
        self._map = atlas
        self._localisation = Localisation(settings, sensors, body, lambda n: atlas.observation(n))
        self._turned_in_vain: dict[str, float] = {}  # When, by the place's id.
        self._last_close_view: tuple[KnownPlace, Array] | None = None  # Its place, and its spot.

    @property
    def frame(self) -> str:
        """The localiser's frame if there is one, or else the odometry's. Empty before a look."""
        return self._localisation.frame

    def look(self) -> Panorama | Observation:
        """Returns the stored observation at an unchanged mapped place, or else a new panorama.

        If the camera now fails to show what the stored one does, that is kept, with a warning.

        Raises:
            MapError: The surroundings do not match the map, or a saved map has no localiser.
            WorldError: A sensor is silent, a turn failed, or a new place's pictures are bad.
        """
        capture = Capture(self._settings, self._sensors, self._mount)
        directory = self._map.directory()
        self._localisation.choose_frame(directory.saved)
        mapped = [place for place in directory.places if place.stood_on]
        here = self._find_place_here(directory.places)
        if mapped and (here is None or self._localisation.matched != directory.map_id):
            self._localisation.check_match(capture, mapped, known=bool(self._came_from(mapped)))
        self._localisation.matched = directory.map_id

        if here is None and (near := self._find_place_in_reach(capture, mapped)):
            return self._localisation.recall(near)
        if not (here and here.stood_on):
            return self._take_panorama(capture, here, directory.places)
        if self._has_changed(capture, stored := self._localisation.recall(here)):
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
        return replace(stored, yaw=self._localisation.yaw(), warning=warning)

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
        self._localisation.choose_frame(directory.saved)
        self._last_close_view = known, self._localisation.position()
        earlier = self._map.observation(known.observation)
        shot = capture.shot_ahead(self.frame, earlier.position)
        return Panorama(place, earlier.position, self._localisation.yaw(), (shot,), earlier=earlier)

    def _came_from(self, places: list[KnownPlace]) -> list[KnownPlace]:
        """Returns the one of `places` that the robot left for an object, if it still stands there.

        The object may be beyond the reach of every place.
        """
        if self._last_close_view is None:
            return []
        left, spot = self._last_close_view
        is_there = math.dist(spot, self._localisation.position()) < _AT_M
        return [p for p in places if is_there and (p.id, p.position) == (left.id, left.position)]

    def _find_place_here(self, places: list[KnownPlace]) -> KnownPlace | None:
        nearest = self._localisation.sort_by_distance(places)[:1]
        return next(
            (
                p
                for p in nearest
                if math.dist(p.position[:2], self._localisation.position()) < _AT_M
            ),
            None,
        )

    def _find_place_in_reach(self, capture: Capture, mapped: list[KnownPlace]) -> KnownPlace | None:
        """Returns the nearest mapped place by travel, for a robot put down between places."""
        if not mapped:
            return None
        travel_m = self._measure_reach(capture, self._settings.range_topics[:1]).to(
            self._localisation.in_odom(mapped)
        )
        return mapped[travel_m.argmin()] if travel_m.min() < _NEAR_M else None

    def _measure_reach(self, capture: Capture, seen_by: list[str]) -> Reach:
        floor = capture.floor.floor(0, seen_by)
        return Reach.of(floor, self._sensors.pose().xy, self._settings.radius_m)

    def _has_changed(self, capture: Capture, stored: Observation) -> bool:
        age_s = time.time() - stored.taken_at
        if age_s > self._settings.refresh_days * 86400:
            return True
        if age_s > _INCOMPLETE_S and capture.lacks_views(stored, self._recall_near):
            return True
        return self._localisation.compare(capture, stored).disputed_m > _CHANGED_M

    def _recall_near(self) -> list[Observation]:
        """Returns the observations of the nearest mapped places, which a look need not repeat."""
        mapped = [place for place in self._map.directory().places if place.stood_on]
        nearest = self._localisation.sort_by_distance(mapped)[:_RECALLED_PLACES]
        return [self._map.observation(place.observation) for place in nearest]

    def _take_panorama(
        self, capture: Capture, here: KnownPlace | None, places: list[KnownPlace]
    ) -> Panorama:
        shots = capture.shots(self.frame, [] if here and here.stood_on else self._recall_near())
        self._localisation.check_match(
            capture, [place for place in places if place.stood_on], known=True
        )
        reach = self._measure_reach(capture, [])
        position = self._localisation.position()
        points = choose_waypoints(reach, self._localisation, self._settings, here, places)
        if here is None and not any(place.stood_on and place.id in points for place in places):
            points |= {place.id: place.position for place in self._came_from(places)}
        taken = {place.id for place in places}
        x, y = position.tolist()
        waypoints = tuple(
            Waypoint(place, at, shot_towards(shots, math.atan2(at[1] - y, at[0] - x)))
            for place, at in points.items()
        )
        ranges = tuple(self._localisation.measure_profile(capture).ranges.tolist())
        place = here.id if here else place_id(x, y, taken)
        return Panorama(
            place=place,
            position=(x, y, 0.0),
            yaw=self._localisation.yaw(),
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
    return make_place_id(x, y, taken)
