"""Says where the robot is in the map's frame, and checks that frame against the stored scans."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.errors import MapError, TransformError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.memory.places import KnownPlace
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile, ScanMatch, match_scans
from vln_copilot_ros.robot.capture import CameraMount, Capture, retry_until
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings

_COMPARED_PLACES = 4  # The robot's scan is checked against this many of the nearest places.
_MIN_AGREEMENT = 0.6  # The fraction of the compared outline that must agree with the map.
_MIN_EVIDENCE_M = 2.0  # With less outline to compare, the check says nothing.
_log = logging.getLogger(__name__)


class Localisation:
    """Converts between the odometry's frame, in which the robot measures, and the map's.

    Attributes:
        frame: The name of the map's frame: the localiser's if there is one, or else the odometry's.
        matched: The id of the map that was last found to fit this building.
    """

    def __init__(
        self,
        settings: LookSettings,
        sensors: Sensors,
        body: CameraMount,
        read_observation: Callable[[int], Observation],
    ) -> None:
        self._settings = settings
        self._sensors = sensors
        self._mount = body
        self._read_observation = read_observation
        self.frame = ""
        self.matched = ""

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
        return replace(self._read_observation(place.observation), yaw=self.yaw())

    def measure_profile(self, capture: Capture) -> RangeProfile:
        """Returns the obstacles around the robot, in the map's frame."""
        return RangeProfile.of(self.position(), self.to_map(capture.hits))

    def compare(self, capture: Capture, stored: Observation) -> ScanMatch:
        """Measures how well the obstacles around the robot agree with a stored observation's."""
        if not stored.ranges:
            return ScanMatch()
        profile = RangeProfile(np.array(stored.position[:2]), np.array(stored.ranges))
        return match_scans(self.measure_profile(capture), profile)

    def check_match(self, capture: Capture, mapped: list[KnownPlace], known: bool = False) -> None:
        """Raises a MapError if the robot's scan disagrees with the nearest mapped places.

        Until the map is `known` to be this building's, too little overlap is a failure too.
        """
        if not capture.all_round:
            capture.turn_round()
        nearest = self.sort_by_distance(mapped)[:_COMPARED_PLACES]
        found = sum((self.compare(capture, self.recall(p)) for p in nearest), ScanMatch())
        x, y = self.position()
        if found.shared_m + found.disputed_m < _MIN_EVIDENCE_M:
            if not known:
                raise MapError(
                    f"nothing seen from ({x:.1f}, {y:.1f}) is on the map, which is left as it is. "
                    "Start the robot in a part that is mapped, or choose another `map`"
                )
        elif found.agreement < _MIN_AGREEMENT:
            self.matched = ""
            raise MapError(
                f"only {found.agreement:.0%} of what is seen from ({x:.1f}, {y:.1f}) agrees with "
                "the map, which is left as it is. Check the localiser's pose, or choose another "
                "`map`"
            )
