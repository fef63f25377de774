"""Finds which place the robot is at, and recalls its observation or takes a new panorama."""

import math
import time
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Protocol

import numpy as np

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.geometry import Position, wrap
from vln_copilot_ros.core.records import Array, Contact, Observation, Waypoint
from vln_copilot_ros.memory.places import KnownPlace, PlaceList
from vln_copilot_ros.perception._picture_faults import BadPictureError, describe
from vln_copilot_ros.perception.panorama import SPACING_RAD, Panorama, Shot, shot_towards
from vln_copilot_ros.perception.ranging.waypoints import (
    Reach,
)
from vln_copilot_ros.robot._camera_check import find_present_fault
from vln_copilot_ros.robot._changes import COVERED_M, find_new_floor, has_opened, is_beside
from vln_copilot_ros.robot._contacts import with_contacts
from vln_copilot_ros.robot._localisation import Localisation
from vln_copilot_ros.robot._placement import choose_waypoints, make_place_id
from vln_copilot_ros.robot._touches import pose_of
from vln_copilot_ros.robot.capture import CameraMount, Capture, takes_quick_panoramas
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings

_AT_M = 0.6  # The robot is at a place within this distance.
_SAME_PLACE_M = 0.9  # A new way that is seen from this near to a place is added to that place.
_NEW_FLOOR_M = 1.5  # A frontier this near to floor that no place saw leads there.
_COMPARED_PLACES = 12
_NEAR_M = 2.5  # Between places, it starts from a mapped one within this much travel.
_IN_REACH_M = 4.0  # The grid ends a little beyond this.
_CHANGED_M = 1.2  # A place has changed if this much of its outline disagrees with the map.
_SETTLED_S = 3600  # It is taken anew for that no more often, since people come and go.
_INCOMPLETE_S = 3600  # A panorama that lacks some views is taken anew once it is this old.
_RECALLED_PLACES = 5
_RECENT_S = 3600  # Things may have been moved since an older view was taken.
_SEEN_ROUND_S = 600  # A robot without a laser turns round at a mapped place this seldom.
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
        self._localisation = Localisation(settings, sensors, body, atlas)
        self._turned_in_vain: dict[str, float] = {}  # When, by the place's id.
        self._seen_round_at: dict[str, float] = {}  # Likewise.
        self._taken_at: dict[str, float] = {}  # The Unix time of each place's new panorama.
        self._contacts: tuple[Contact, ...] = ()  # The map's, at the present look.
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
        self._sensors.restart_watches()
        return self._localisation.repeat_if_moved(self._look)

    def _look(self) -> Panorama | Observation:
        capture = Capture(self._settings, self._sensors, self._mount)
        directory = self._map.directory()
        self._localisation.choose_frame(directory.saved)
        self._localisation.check_frame(capture, directory)
        self._contacts = directory.contacts
        places = directory.places
        here = self._find_place_here(places)
        if (here and not here.stood_on) or not any(place.stood_on for place in places):
            return self._map_if_proven(capture, here, places)

        self._look_round(capture, here)
        reach = self._measure_reach(capture, self._settings.range_topics[:1])
        known = here or self._find_place_near(reach, [p for p in places if p.stood_on])
        if known is None:
            return self._map_if_proven(capture, None, places)
        stored = replace(self._localisation.recall(known), in_reach=self._in_reach(reach, places))
        if not self._localisation.is_proven:
            return stored
        if self._shows_new_way(reach, stored, known, places, is_there=here is not None):
            is_near = math.dist(known.position[:2], self._localisation.position()) < _SAME_PLACE_M
            return self._retake(capture, stored, known if is_near else None, places)
        if here and self._has_changed(capture, stored):
            return self._retake(capture, stored, here, places)
        return stored

    def _map_if_proven(
        self, capture: Capture, here: KnownPlace | None, places: list[KnownPlace]
    ) -> Panorama | Observation:
        """Returns a new panorama, or in an unproven frame a mapped place at which to prove it."""
        if place := self._localisation.suggest_place():
            return self._localisation.recall(place)
        return self._take_panorama(capture, here, places)

    def _look_round(self, capture: Capture, here: KnownPlace | None) -> None:
        """Turns a robot without a laser round, unless it lately saw all round this place."""
        now = self._mount.now()
        seen_at = self._seen_round_at.get(here.id, -math.inf) if here else -math.inf
        if not (capture.all_round or 0 <= now - seen_at < _SEEN_ROUND_S):
            capture.turn_round()
        if here and capture.all_round:
            self._seen_round_at[here.id] = now

    def _in_reach(self, reach: Reach, places: list[KnownPlace]) -> tuple[str, ...]:
        is_in_reach = reach.to(self._localisation.in_odom(places)) < _IN_REACH_M
        return tuple(place.id for place in compress(places, is_in_reach))

    def _shows_new_way(
        self,
        reach: Reach,
        stored: Observation,
        known: KnownPlace,
        places: list[KnownPlace],
        is_there: bool,
    ) -> bool:
        """Returns whether an obstacle of the stored look has gone, and a new waypoint shows.

        A new edge between known places counts only if the robot `is_there`, at the `known` one.
        """
        if not has_opened(stored, reach, self._sensors.odom_from(self.frame)):
            return False
        joined = {p.id for p in places if not is_there or known.id in (p.id, *p.neighbours)}
        return not self._choose_again(reach, known, places).keys() <= {*known.neighbours, *joined}

    def _choose_again(
        self, reach: Reach, here: KnownPlace, places: list[KnownPlace]
    ) -> dict[str, Position]:
        """Returns the waypoints in a part that is mapped, with frontiers only for unseen floor.

        Otherwise each move of the furniture would add places.
        """
        points = choose_waypoints(reach, self._localisation, self._settings, here, places)
        known = {place.id for place in places}
        if points.keys() <= known:
            return points
        odom_from_map = self._sensors.odom_from(self.frame)
        new_floor = find_new_floor(self._recall_near(_COMPARED_PLACES), reach, odom_from_map)
        return {
            place: at
            for place, at in points.items()
            if place in known or (np.hypot(*(new_floor - at[:2]).T) < _NEW_FLOOR_M).any()
        }

    def _retake(
        self,
        capture: Capture,
        stored: Observation,
        here: KnownPlace | None,
        places: list[KnownPlace],
    ) -> Panorama | Observation:
        """Returns a new panorama, unless it would lose a view of the `stored` one.

        A turn is slow, so none is made in the dark, or soon after one that was in vain.
        """
        fault = find_present_fault(self._settings, self._sensors)
        warning = describe(self._settings.camera_topic, [fault])
        waited_s = self._mount.now() - self._turned_in_vain.get(stored.place, -math.inf)
        if fault != "dark" and not 0 <= waited_s < _RETRY_S:
            with suppress(BadPictureError):
                panorama = self._take_panorama(capture, here, places)
                if not any(_has_view(stored, shot) for shot in capture.rejected):
                    return panorama
            self._turned_in_vain[stored.place] = self._mount.now()
            warning = capture.warning
        warning = warning and f"{warning}, so I kept my older pictures"
        return replace(stored, yaw=self._localisation.yaw(), warning=warning)

    def look_again(self, place: str) -> Panorama:
        """Returns one view straight ahead, to be added to the observation of a mapped place.

        Raises:
            MapError: The place is not mapped.
            WorldError: The camera gives no good image.
        """
        return self._localisation.repeat_if_moved(lambda: self._look_again(place))

    def glance(self) -> Panorama | None:
        """Returns a view ahead, taken on the move, to be added to the nearest mapped place.

        None if the map has a recent view of what it would show, or only full panoramas are taken.

        Raises:
            WorldError: The camera gives no good image, or a sensor is silent.
        """
        if not takes_quick_panoramas(self._settings, self._mount):
            return None
        capture = Capture(self._settings, self._sensors, self._mount)
        recent = [seen for seen in self._recall_near() if time.time() - seen.taken_at < _RECENT_S]
        if 0 not in capture.find_unseen(self.frame, recent):
            return None
        reach = self._measure_reach(capture, self._settings.range_topics[:1])
        mapped = [place for place in self._map.directory().places if place.stood_on]
        if not (mapped and (known := self._find_place_near(reach, mapped))):
            return None
        earlier = self._map.observation(known.observation)
        shot = capture.shot_ahead(self.frame, earlier.position, moving=True)
        yaw = self._localisation.yaw()
        return Panorama(known.id, earlier.position, yaw, (shot,), earlier=earlier)

    def _look_again(self, place: str) -> Panorama:
        directory = self._map.directory()
        known = next((p for p in directory.places if p.id == place and p.stood_on), None)
        if known is None:
            raise MapError(f"a close view cannot be added to {place!r}, which is not mapped")
        capture = Capture(self._settings, self._sensors, self._mount)
        self._localisation.choose_frame(directory.saved)
        self._localisation.check_for_jump(capture, directory)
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

    def _find_place_near(self, reach: Reach, mapped: list[KnownPlace]) -> KnownPlace | None:
        """Returns a covered place that the robot is beside, or else the nearest mapped one."""
        robot = self._localisation.position()
        points = self._localisation.in_odom(mapped)
        travel_m = reach.to(points)
        straight_m = np.linalg.norm(points - reach.robot, axis=1)
        for i in np.flatnonzero(np.isinf(travel_m) & (straight_m < COVERED_M)):
            if is_beside(self._localisation.recall(mapped[i]), robot):
                travel_m[i] = straight_m[i] - COVERED_M  # It can be come no nearer to.
        return mapped[travel_m.argmin()] if travel_m.min() < _NEAR_M else None

    def _measure_reach(self, capture: Capture, seen_by: list[str]) -> Reach:
        radius_m = self._settings.radius_m
        odom_from_map = self._sensors.odom_from(self.frame)
        felt = [odom_from_map.compose(pose_of(contact)) for contact in self._contacts]
        floor = with_contacts(capture.floor.floor(0, seen_by), felt, radius_m)
        return Reach.of(floor, self._sensors.pose().xy, radius_m)

    def _has_changed(self, capture: Capture, stored: Observation) -> bool:
        age_s = time.time() - stored.taken_at
        if age_s > self._settings.refresh_days * 86400:
            return True
        if age_s > _INCOMPLETE_S and capture.lacks_views(stored, self._recall_near):
            return True
        if abs(time.time() - self._taken_at.get(stored.place, -math.inf)) < _SETTLED_S:
            return False
        return self._localisation.compare(capture, stored).disputed_m > _CHANGED_M

    def _recall_near(self, count: int = _RECALLED_PLACES) -> list[Observation]:
        """Returns the observations of the nearest mapped places, which a look need not repeat."""
        mapped = [place for place in self._map.directory().places if place.stood_on]
        nearest = self._localisation.sort_by_distance(mapped)[:count]
        return [self._map.observation(place.observation) for place in nearest]

    def _take_panorama(
        self, capture: Capture, here: KnownPlace | None, places: list[KnownPlace]
    ) -> Panorama:
        shots = capture.shots(self.frame, [] if here and here.stood_on else self._recall_near())
        self._localisation.check_before_writing(capture)
        reach = self._measure_reach(capture, [])
        position = self._localisation.position()
        if here and here.stood_on:
            points = self._choose_again(reach, here, places)
        else:
            points = choose_waypoints(
                reach, self._localisation, self._settings, here, places, capture.hits
            )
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
        self._taken_at[place] = time.time()
        return Panorama(
            place=place,
            position=(x, y, 0.0),
            yaw=self._localisation.yaw(),
            shots=shots,
            waypoints=waypoints,
            ranges=ranges,
            warning=capture.warning and f"{capture.warning}, which I left out",
            in_reach=self._in_reach(reach, places),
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
