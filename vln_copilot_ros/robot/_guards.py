"""Holds back the velocity that a behaviour wants, for people who walk and for blind sensors."""

import math
from collections import deque

import numpy as np
from scipy.ndimage import minimum_filter1d

from vln_copilot_ros.core.errors import HaltedError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.sweeps import Sweep, bearing_bins
from vln_copilot_ros.robot._contacts import CREEP_M_S
from vln_copilot_ros.robot._range_watch import AHEAD_DEG
from vln_copilot_ros.robot.behaviours import Behaviour, DriveState, Turn, Velocity
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import MotionSettings
from vln_copilot_ros.robot.transforms import Pose

_HISTORY_S = 1.0  # A thing moves if it stands where the floor was free within this time,
_STEP_M = 0.15  # by this much,
_MIN_WIDTH_DEG = 3  # and is wider than the leg of a chair, which a sweep may miss.
# The robot gives way to what moves within these gaps to its edge: in front, and on any side.
_FRONT_GAP_M = 1.1
_NEAR_GAP_M = 0.7
_LINGER_S = 0.5  # It waits this long after the last movement.
_POLITE_S = 3.0  # After this long it creeps on, unless the movement is near.

_DOUBT_S = 0.5  # The wait for a blind sector to clear, before the robot turns to test it.
_TEST_RAD_S = 1.0
_TEST_S = 15.0  # The deadline of a test, for a robot that turns very slowly.
_RETEST_M = 0.5
_TURNING_RAD_S = 0.15
_TOO_NEAR_M = 1.0  # A known obstacle this near explains why a depth camera sees no floor.
_DISTRUST_S = 60.0  # As long as the floor is remembered.


class GiveWay:
    """Stops the robot while something moves near it, since its grid shows only where that was."""

    def __init__(self, radius_m: float) -> None:
        self._radius_m = radius_m
        self._history: deque[tuple[float, Array, Array]] = deque()  # Time, origin and free range.
        self._near_at = self._moved_at = self._began = -math.inf

    def add(self, sweep: Sweep, pose: Pose, now: float) -> None:
        """Takes in a new sweep of one sensor, with the robot's pose in the same frame."""
        history = self._history
        while history and not 0 <= now - history[0][0] <= _HISTORY_S:
            history.popleft()
        if history:
            ahead, aside = pose.inverse().apply(self._find_moving(sweep, pose)).T
            gaps_m = np.hypot(ahead, aside) - self._radius_m
            is_near = (gaps_m < _NEAR_GAP_M).any()
            if is_near or (ahead > 0).any():
                self._began = self._began if self.is_waiting(now) else now
                self._moved_at = now
                self._near_at = now if is_near else self._near_at
        history.append((now, sweep.origin, minimum_filter1d(sweep.free_m, 7, mode="wrap")))

    def is_waiting(self, now: float) -> bool:
        """Returns whether something has just moved near the robot."""
        return 0 <= now - self._moved_at < _LINGER_S

    def max_speed_m_s(self, now: float) -> float:
        if not self.is_waiting(now):
            return math.inf
        may_creep = now - self._began > _POLITE_S and now - self._near_at > _LINGER_S
        return CREEP_M_S if may_creep else 0.0

    def _find_moving(self, sweep: Sweep, pose: Pose) -> Array:
        hits = sweep.hits[np.hypot(*(sweep.hits - pose.xy).T) < self._radius_m + _FRONT_GAP_M]
        is_new = np.zeros(len(hits), bool)
        for _, origin, free_m in (self._history[0], self._history[-1]):
            offsets = hits - origin
            is_new |= np.hypot(*offsets.T) < free_m[bearing_bins(offsets)] - _STEP_M
        width_deg = len(set(bearing_bins(hits[is_new] - sweep.origin).tolist()))
        return np.asarray(hits[is_new & (width_deg >= _MIN_WIDTH_DEG)])


class BlindGuard:
    """Keeps the robot from driving on remembered floor while a range sensor is blind ahead.

    If the robot is then stuck, it turns until the sensor sees again, and turns back. A sensor that
    is at fault never does, and `Sensors.sweep` names it.
    """

    def __init__(self, settings: MotionSettings, sensors: Sensors) -> None:
        self._settings = settings
        self._sensors = sensors
        self._laser_lost: tuple[float, Array] | None = None  # When and where it last was suspect.
        self.begin()

    def begin(self) -> None:
        """Prepares for a new move."""
        self._stuck_at = math.inf
        self._has_laser_seen = False
        self._tested: tuple[float, Pose] | None = None
        self._turn_back: Behaviour | None = None

    def test(self, state: DriveState) -> Velocity | None:
        """Returns the velocity of a test that is under way, in place of a behaviour's."""
        if not (self._tested and self._turn_back):
            return None
        if self._stuck_at < math.inf:
            if self._is_blind(state) and state.now - self._tested[0] < _TEST_S:
                return Velocity(0, _TEST_RAD_S)
            self._stuck_at = math.inf
        if (velocity := self._turn_back.steer(state)) is None:
            self._turn_back = None
        return velocity

    def limit(self, wanted: Velocity, state: DriveState) -> Velocity:
        """Returns what is safe of a behaviour's velocity."""
        is_blind = self._is_blind(state)
        is_stuck = is_blind and abs(wanted.turn_rad_s) < _TURNING_RAD_S
        self._stuck_at = min(self._stuck_at, state.now) if is_stuck else math.inf
        is_tested = self._tested and math.dist(self._tested[1].xy, state.pose.xy) < _RETEST_M
        if state.now - self._stuck_at > _DOUBT_S and not is_tested:
            self._tested = state.now, state.pose
            self._turn_back = Turn(self._settings.odom_frame, state.pose.yaw)
        return Velocity(0, wanted.turn_rad_s) if is_blind else wanted

    def check_other_driver(self, state: DriveState) -> None:
        """Raises a HaltedError if a sensor is blind ahead while Nav2 drives.

        The robot cannot then turn to test it. A laser that was so from the start may face a window.
        """
        is_laser_blind = self._is_laser_blind(state)
        self._has_laser_seen |= not is_laser_blind
        topic = self._settings.laser_topic if is_laser_blind and self._has_laser_seen else ""
        topic = topic or (self._settings.depth_topic if self._is_depth_blind(state) else "")
        self._stuck_at = min(self._stuck_at, state.now) if topic else math.inf
        if state.now - self._stuck_at > _DOUBT_S:
            raise HaltedError(f"halted: `{topic}` is blind ahead, or something dark is in the way")

    def _is_blind(self, state: DriveState) -> bool:
        return self._is_laser_blind(state) or self._is_depth_blind(state)

    def _is_laser_blind(self, state: DriveState) -> bool:
        """A window or a far wall gives no return either, so only a sudden loss counts."""
        watch = self._sensors.watches.get(self._settings.laser_topic)
        if not (watch and watch.is_blind_ahead):
            return False
        if watch.is_suspect:
            self._laser_lost = state.now, state.pose.xy
        lost_at, spot = self._laser_lost or (-math.inf, state.pose.xy)
        return state.now - lost_at < _DISTRUST_S and math.dist(spot, state.pose.xy) < _RETEST_M

    def _is_depth_blind(self, state: DriveState) -> bool:
        watch = self._sensors.watches.get(self._settings.depth_topic)
        if not (watch and watch.is_blind_ahead):
            return False
        floor = state.floor
        ahead, aside = state.pose.inverse().apply(floor.point(np.argwhere(floor.blocked))).T
        in_view = np.abs(aside) < (ahead + self._settings.radius_m) * math.radians(AHEAD_DEG)
        return not (in_view & (ahead > 0) & (ahead < _TOO_NEAR_M)).any()
