"""Says where the robot is in the map's frame, and keeps the map's places in that frame."""

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np

from vln_copilot_ros.core.errors import FrameMovedError, MapError, TransformError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.memory._moving import MovableMap
from vln_copilot_ros.memory.places import KnownPlace, PlaceList
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile, ScanMatch, match_scans
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS, bearing_bins
from vln_copilot_ros.robot._alignment.outline import Outline
from vln_copilot_ros.robot._alignment.tracker import FrameTracker
from vln_copilot_ros.robot._alignment.verdict import Finding, Verdict
from vln_copilot_ros.robot.capture import CameraMount, Capture, retry_until
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings
from vln_copilot_ros.robot.transforms import Pose

T = TypeVar("T")

_MAX_MOVES = 4  # In one look.
_SAME_SPOT_M = 0.5
_HITS_A_DEGREE = 10  # One reading has no more.
_log = logging.getLogger(__name__)


class ObservationReader(Protocol):
    """A map that gives its stored observations. Its places can move if it is a `MovableMap` too."""

    def observation(self, number: int) -> Observation:
        """Returns the stored observation that a `KnownPlace.observation` refers to."""


class Localisation:
    """Converts between the odometry's frame, in which the robot measures, and the map's.

    Attributes:
        frame: The name of the map's frame: the localiser's if there is one, or else the odometry's.
        is_proven: False while the frame only seems to fit. The robot may then drive, but not map.
    """

    def __init__(
        self,
        settings: LookSettings,
        sensors: Sensors,
        body: CameraMount,
        atlas: ObservationReader,
    ) -> None:
        self._settings = settings
        self._sensors = sensors
        self._mount = body
        self._map = atlas
        self.frame = ""
        self.is_proven = True
        self._tracker = FrameTracker(lambda number: atlas.observation(number))
        self._best_centre: Array = np.zeros(2)  # Of the stored scan that an unproven one fits best.
        self._suggested_at: Array | None = None
        self._directory = PlaceList("", False, [])  # That of the present look.
        self._is_settled = False  # Whether this look has proved the frame, or moved the places.

    def choose_frame(self, saved: bool) -> None:
        """Sets `frame`. Raises a MapError if the map is `saved` and there is no localiser."""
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

    def position(self) -> Array:
        """Returns the robot's x and y in the map's frame."""
        return self.to_map(self._sensors.pose().xy)

    def yaw(self) -> float:
        """Returns the robot's yaw in the map's frame."""
        return wrap(self._sensors.pose().yaw - self._sensors.odom_from(self.frame).yaw)

    def to_map(self, points: Array) -> Array:
        """Converts points (..., 2) from the odometry's frame to the map's."""
        return self._sensors.odom_from(self.frame).inverse().apply(points)

    def in_odom(self, places: list[KnownPlace]) -> Array:
        """Returns the places' positions in the odometry's frame, (n, 2)."""
        points = np.reshape([place.position[:2] for place in places], (-1, 2))
        return self._sensors.odom_from(self.frame).apply(points)

    def sort_by_distance(self, places: list[KnownPlace]) -> list[KnownPlace]:
        """Returns the places, the nearest to the robot first."""
        position = self.position()
        return sorted(places, key=lambda place: math.dist(place.position[:2], position))

    def recall(self, place: KnownPlace) -> Observation:
        """Returns a mapped place's stored observation, with the robot's present yaw."""
        warning = "" if self.is_proven else "I was not sure where on my map I started"
        return replace(self._map.observation(place.observation), yaw=self.yaw(), warning=warning)

    def measure_profile(self, capture: Capture) -> RangeProfile:
        """Returns the obstacles around the robot, in the map's frame."""
        return _make_profile(capture.hits, *self._locate())

    def compare(self, capture: Capture, stored: Observation) -> ScanMatch:
        """Measures how well the obstacles around the robot agree with a stored observation's."""
        if not stored.ranges:
            return ScanMatch()
        profile = RangeProfile(np.array(stored.position[:2]), np.array(stored.ranges))
        return match_scans(self.measure_profile(capture), profile)

    def repeat_if_moved(self, look: Callable[[], T]) -> T:
        """Returns `look()`, and calls it again whenever its `check_frame` has moved the places."""
        self._is_settled = False
        for _ in range(_MAX_MOVES):
            with suppress(FrameMovedError):
                return look()
        raise MapError("the localiser's frame keeps jumping; wait until the localiser has settled")

    def check_frame(self, capture: Capture, directory: PlaceList) -> None:
        """Returns if the localiser's frame fits the map. It may turn the robot round to see.

        Raises:
            FrameMovedError: The frame had moved, and now the places have. Look again.
            MapError: It is not known where on the map the robot is. The map is left as it is.
        """
        self._directory = directory
        self._check(capture, ("right", "unproven"))

    def check_before_writing(self, capture: Capture) -> None:
        """As `check_frame`, later in the same look. A frame that merely fits is now refused."""
        self._check(capture, ("right",))

    def check_for_jump(self, capture: Capture, directory: PlaceList) -> None:
        """As `check_before_writing`, but only if the frame has jumped since it was last checked."""
        self._directory = directory
        if not self._tracker.is_steady(*self._locate()):
            self.check_before_writing(capture)

    def suggest_place(self) -> KnownPlace | None:
        """While the frame is unproven, returns a mapped place in sight, to go to and check again.

        It is not suggested twice running from one spot, since the agent then chose to stay.
        """
        spot, before = self._sensors.pose().xy, self._suggested_at
        is_repeat = before is not None and math.dist(spot, before) < _SAME_SPOT_M
        self._suggested_at = None if self.is_proven or is_repeat else spot
        if self._suggested_at is None:
            return None
        mapped = (place for place in self._directory.places if place.stood_on)
        return min(mapped, key=lambda place: math.dist(place.position[:2], self._best_centre))

    def _check(self, capture: Capture, accepted: tuple[Finding, ...]) -> None:
        directory = self._directory
        self._tracker.update(directory)
        self.is_proven = True
        if not any(place.stood_on for place in directory.places):
            self._tracker.trust(*self._locate())
            return
        if self._settings.trust_start and self._tracker.is_new:
            self._tracker.trust(*self._locate())
        if self._needs_no_judging(capture):
            return
        if not capture.all_round:
            capture.turn_round()
        odometry, map_from_odom = self._locate()
        scan = Outline(_make_profile(capture.hits, odometry, map_from_odom))
        verdict = self._tracker.judge(scan, odometry, map_from_odom)
        self._is_settled = verdict.finding == "right"
        self.is_proven = verdict.finding != "unproven"
        if not self.is_proven:
            self._best_centre = verdict.match.fits[0].stored.centre
        movable = self._map if self._settings.move_places else None
        if verdict.finding == "moved" and isinstance(movable, MovableMap):
            movable.move_places(directory.map_id, self._tracker.plan_moves(verdict))
            if verdict.rival:
                self._tracker.doubt()
            else:
                self._tracker.trust(odometry, map_from_odom)
            self._is_settled = not verdict.rival
            _log.warning("%s, so the places were moved with it", _describe_move(verdict, scan))
            raise FrameMovedError
        if verdict.finding not in accepted:
            raise MapError(_explain(verdict, scan))

    def _needs_no_judging(self, capture: Capture) -> bool:
        """In a steady frame, one verdict does for a look, and no turn is made without cause."""
        if self._is_settled and self._tracker.is_unchanged(*self._locate()):
            return True
        if capture.all_round or not self._tracker.is_steady(*self._locate()):
            return False
        return not self._tracker.raises_doubt(Outline(self.measure_profile(capture)))

    def _locate(self) -> tuple[Pose, Pose]:
        """Returns the robot's odometry, and the localiser's map_from_odom."""
        return self._sensors.pose(), self._sensors.odom_from(self.frame).inverse()


def _make_profile(hits: Array, odometry: Pose, map_from_odom: Pose) -> RangeProfile:
    """Makes a profile in the map's frame from the latest of `hits` on each bearing.

    The odometry's yaw slips by degrees in a turn, so all readings together would be a smear.
    """
    centre, points = map_from_odom.apply(odometry.xy), map_from_odom.apply(hits)
    bearings, order = bearing_bins(points - centre), np.arange(len(points))
    latest = np.zeros(BEARINGS, int)
    np.maximum.at(latest, bearings, order)
    return RangeProfile.of(centre, points[order > latest[bearings] - _HITS_A_DEGREE])


def _describe_move(verdict: Verdict, scan: Outline) -> str:
    pose = verdict.match.pose
    return (
        f"the localiser's frame is {math.dist(pose.xy, scan.centre):.1f} m and "
        f"{abs(math.degrees(wrap(pose.yaw))):.0f} degrees from the map's"
    )


def _explain(verdict: Verdict, scan: Outline) -> str:
    """Says why a frame is refused, and what to do."""
    seen = f"seen from {_write(scan.pose)}"
    left = "the map, which is left as it is"
    elsewhere = "Drive or carry the robot to"
    if verdict.finding == "moved":
        return f"{_describe_move(verdict, scan)}. Places may not move on {left}"
    if verdict.rival:
        return (
            f"what is {seen} fits both {_write(verdict.match.pose)} and {_write(verdict.rival)} "
            f"on {left}. {elsewhere} a spot that looks like no other, or check the localiser's pose"
        )
    if verdict.finding == "unproven":
        return (
            f"what is {seen} is too plain or too changed to confirm the robot's pose on {left}. "
            f"{elsewhere} another part that is mapped"
        )
    if verdict.finding == "unmapped":
        return (
            f"nothing {seen} is on {left}. {elsewhere} a part that is mapped, "
            "or choose another `map`"
        )
    return (
        f"only {verdict.match.evidence.agreement:.0%} of what is {seen} agrees with {left}. "
        "No part of it fits clearly. Check the localiser's pose, or choose another `map`"
    )


def _write(pose: Pose) -> str:
    return f"({pose.x:.1f}, {pose.y:.1f})"
