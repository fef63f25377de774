"""Turning, approaching and following a route, each steered one control period at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.errors import BlockedError, WorldError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.occupancy_grid import OccupancyGrid
from vln_copilot_ros.robot.paths import (
    berth_ahead_m,
    free_ahead_m,
    is_straight_run,
    open_heading,
    plan_path,
    plan_tack,
    plan_wait,
    spare_m,
)
from vln_copilot_ros.robot.settings import MotionSettings
from vln_copilot_ros.robot.transforms import Pose

_FACING_RAD = 0.05  # A turn ends within this angle of its target.
_ARRIVED_M = 0.08  # A drive ends within this distance of its target.
_PASSED_M = 0.7  # A place on the way counts as passed within this distance.
_PROGRESS_M = 0.25  # Moving this far shows that the way is not blocked.
_STALLED = 0.03  # In m/s and rad/s. A robot that can do no more arrives from _PROGRESS_M.
_REPLAN_S = 1.0
_TACK_AFTER_S = 1.0  # The robot stands this long before unseen floor, and then steps aside.
_ROOMY_M = 0.25  # With less than this to spare, the robot steers around what it would graze.
_BRAKING_M_S2 = 0.4
_DRIVING_CONE_RAD = 0.7  # With a larger heading error, the robot turns on the spot.
_ALIGNED_RAD = 0.15  # With a larger one, it does not drive close by an obstacle.
_STEERING = 2.2  # The rate of turn, in rad/s for each radian of heading error.
_STAND_OFF_M = 1.2  # An approach ends this far from what is ahead.
_MAX_APPROACH_M = 1.6
_EXACT_M = 0.03  # A straight drive ends within this distance of its length.
_SHORT_OF_M = 0.15  # It keeps this gap between the robot's edge and an obstacle ahead.


class Velocity(NamedTuple):
    """A command for a differential base. A positive turn is anticlockwise, seen from above."""

    forward_m_s: float = 0.0
    turn_rad_s: float = 0.0


@dataclass(frozen=True)
class DriveState:
    """What a behaviour steers by in one control period.

    Attributes:
        now: The time in seconds, on the sensors' clock.
        pose: The robot, in the odometry's frame.
        floor: The obstacles and free space around it, in the odometry's frame.
        odom_from: Gives the transform from a named frame to the odometry's.
        sees_to: Is `Sensors.sees_to`.
    """

    now: float
    pose: Pose
    floor: OccupancyGrid
    odom_from: Callable[[str], Pose]
    sees_to: Callable[[Array, float], bool] = lambda point, within_m: True


class Behaviour:
    """One part of a move, such as a turn.

    `drives` is False where another program, such as Nav2, commands the base. The velocities from
    `steer` are then not sent.
    """

    drives = True

    def steer(self, situation: DriveState) -> Velocity | None:
        """Returns the velocity for this period, or None once the behaviour is done.

        Raises:
            WorldError: It cannot be done.
        """
        raise NotImplementedError

    def abandon(self) -> None:
        """Cleans up after a task that was halted during this behaviour."""


class Turn(Behaviour):
    """Turns on the spot until the robot faces `yaw`, in radians in `frame`."""

    def __init__(self, frame: str, yaw: float) -> None:
        self._frame = frame
        self._yaw = yaw

    def steer(self, situation: DriveState) -> Velocity | None:
        if not math.isfinite(self._yaw):
            raise WorldError(f"cannot turn to a yaw of {self._yaw}")
        error = wrap(situation.odom_from(self._frame).yaw + self._yaw - situation.pose.yaw)
        return None if abs(error) < _FACING_RAD else Velocity(0, _turn_rate(error))


class TurnBy(Behaviour):
    """Turns on the spot by an angle, in radians to the left, which may be a full circle or more."""

    def __init__(self, angle_rad: float) -> None:
        self._left_rad = angle_rad
        self._yaw: float | None = None

    def steer(self, situation: DriveState) -> Velocity | None:
        if self._yaw is not None:
            self._left_rad -= wrap(situation.pose.yaw - self._yaw)
        self._yaw = situation.pose.yaw
        if abs(self._left_rad) < _FACING_RAD / 2:
            return None
        return Velocity(0, _turn_rate(self._left_rad))


class Straight(Behaviour):
    """Drives a distance straight on, and only onto floor seen free.

    Short of an obstacle it waits for `patience_s`, and then raises a BlockedError.
    """

    def __init__(self, settings: MotionSettings, distance_m: float) -> None:
        self._settings = settings
        self._distance_m = distance_m
        self._start: Pose | None = None
        self._progress: tuple[float, float] | None = None  # When it last gained, and how far.

    def steer(self, situation: DriveState) -> Velocity | None:
        pose = situation.pose
        start = self._start = self._start or pose
        driven_m = float(start.inverse().apply(pose.xy)[0])
        left_m = self._distance_m - driven_m
        if left_m < _EXACT_M:
            return None
        self._check_progress(situation.now, driven_m)
        free_m = free_ahead_m(situation.floor, pose, self._settings.radius_m) - _SHORT_OF_M
        room_m = min(free_m, left_m)
        if room_m < _EXACT_M:
            return Velocity()
        speed = min(math.sqrt(2 * _BRAKING_M_S2 * room_m), 2 * room_m)
        return Velocity(speed, _STEERING * wrap(start.yaw - pose.yaw))

    def _check_progress(self, now: float, driven_m: float) -> None:
        settings = self._settings
        if self._progress is None or driven_m > self._progress[1] + _EXACT_M:
            self._progress = now, driven_m
        if now > self._progress[0] + settings.patience_s + 1 + _EXACT_M / settings.speed_m_s:
            raise BlockedError(
                f"the way is blocked after {max(driven_m, 0):.1f} m of {self._distance_m:.3g} m"
            )


class Approach(Behaviour):
    """Goes a little way straight on, towards whatever the robot faces. It never fails."""

    def __init__(self, settings: MotionSettings) -> None:
        self._settings = settings
        self._start: Pose | None = None

    def steer(self, situation: DriveState) -> Velocity | None:
        start = self._start = self._start or situation.pose
        room_m = free_ahead_m(situation.floor, situation.pose, self._settings.radius_m)
        left_m = min(
            room_m - _STAND_OFF_M, _MAX_APPROACH_M - math.dist(start.xy, situation.pose.xy)
        )
        return None if left_m < _ARRIVED_M else Velocity(math.sqrt(2 * _BRAKING_M_S2 * left_m))


class Follow(Behaviour):
    """Drives past each place in turn, around small obstacles, and only onto floor seen free.

    Args:
        settings: The robot's size and limits.
        frame: The frame of `points`.
        places: The ids of the route's places, which name a blocked edge in an error.
        points: Their positions in metres, (places, 2).
    """

    def __init__(
        self, settings: MotionSettings, frame: str, places: Sequence[str], points: Array
    ) -> None:
        self._settings = settings
        self._frame = frame
        self._places = places
        self._points = points
        self._next = 0
        self._path: Array | None = None
        self._is_barred = False  # Whether the path ends short of the next place.
        self._planned_at = -math.inf
        self._progress: tuple[float, Array] | None = None
        self._deadline = math.inf
        self._stalled_at = math.inf
        self._tack: Array | None = None

    def steer(self, situation: DriveState) -> Velocity | None:
        robot = situation.pose.xy
        points = situation.odom_from(self._frame).apply(self._points)
        if self._advance(situation, points) or situation.now >= self._planned_at + _REPLAN_S:
            self._plan(situation, points)
        is_overdue = self._is_overdue(situation)
        if (self._is_barred or is_overdue) and len(points) == 1:
            return None  # The robot's look has put it at this place already.
        if is_overdue:
            target = self._places[self._next]
            edge = (self._places[self._next - 1], target) if self._next else None
            raise BlockedError(f"the way to {target} is blocked", edge)
        if self._path is None:
            return Velocity()
        last = self._next == len(points) - 1
        left_m = math.dist(robot, self._path[-1]) if last or self._is_barred else math.inf
        velocity = self._pursue(situation, self._path, left_m)
        if left_m < (_ARRIVED_M if max(map(abs, velocity)) > _STALLED else _PROGRESS_M):
            return Velocity() if self._is_barred else None
        return self._tack_if_stalled(situation, velocity)

    def _tack_if_stalled(self, situation: DriveState, wanted: Velocity) -> Velocity:
        """Returns `wanted`, or the velocity of a step aside if unseen floor holds the robot up.

        A laser shows no floor towards what is out of its range, as down a long corridor. From a
        little aside, the beams that end on the walls cross that floor.
        """
        is_stalled = self._tack is None and _is_stalled(wanted)
        self._stalled_at = min(self._stalled_at, situation.now) if is_stalled else math.inf
        if situation.now > self._stalled_at + _TACK_AFTER_S:
            self._stalled_at = math.inf
            self._tack = plan_tack(situation.floor, situation.pose, self._settings.radius_m)
        if self._tack is None:
            return wanted
        left_m = math.dist(situation.pose.xy, self._tack)
        velocity = self._pursue(situation, self._tack[None], left_m + _ARRIVED_M)
        if left_m < _ARRIVED_M or _is_stalled(velocity):
            self._tack = None
        return velocity

    def _plan(self, situation: DriveState, points: Array) -> None:
        """Plans to the next place, or else past it, or else to where the robot can wait for it."""
        self._planned_at = situation.now
        start = situation.floor, situation.pose.xy
        radius_m = self._settings.radius_m
        self._path = plan_path(*start, points[self._next], radius_m)
        if self._path is None and self._next < len(points) - 1:
            onward = plan_path(*start, points[self._next + 1], radius_m)
            # Unseen floor counts as free, so a path across it may lead round a door that is shut.
            if onward is not None and situation.floor.seen[situation.floor.cell(onward)].all():
                self._path = onward
                self._next += 1
                self._set_deadline(situation, points)
        self._is_barred = self._path is None
        if self._is_barred:
            self._path = plan_wait(*start, points[self._next], radius_m)

    def _advance(self, situation: DriveState, points: Array) -> bool:
        """Aims further on once the next place is near, or the one after is in plain sight.

        Returns whether the target changed.
        """
        robot = situation.pose.xy
        before = self._next
        while self._next < len(points) - 1 and (
            math.dist(robot, points[self._next]) < _PASSED_M
            or is_straight_run(
                situation.floor, robot, points[self._next + 1], self._settings.radius_m
            )
        ):
            self._next += 1
        if self._next != before or math.isinf(self._deadline):
            self._set_deadline(situation, points)
        return self._next != before

    def _set_deadline(self, situation: DriveState, points: Array) -> None:
        length_m = math.dist(situation.pose.xy, points[self._next]) + 1
        self._deadline = (
            situation.now + 4 * length_m / self._settings.speed_m_s + 2 * self._waiting_s
        )

    @property
    def _waiting_s(self) -> float:
        return self._settings.patience_s + math.pi / self._settings.turn_rad_s

    def _is_overdue(self, situation: DriveState) -> bool:
        now = situation.now
        robot = situation.pose.xy
        if self._progress is None or math.dist(robot, self._progress[1]) > _PROGRESS_M:
            self._progress = now, robot
        return now > min(self._progress[0] + self._waiting_s, self._deadline)

    def _pursue(self, situation: DriveState, path: Array, left_m: float) -> Velocity:
        """Steers along the path by pure pursuit, looking less far ahead where it is tight."""
        pose = situation.pose
        floor = situation.floor
        settings = self._settings
        gap_m = spare_m(floor, pose.xy, settings.radius_m)
        gaps = np.linalg.norm(path - pose.xy, axis=1)
        nearest = gaps.argmin()
        beyond = np.flatnonzero(gaps[nearest:] > np.clip(2 * gap_m, 0.2, 0.6))
        aim = path[nearest + beyond[0] if len(beyond) else -1]
        yaw = math.atan2(*(aim - pose.xy)[::-1])
        if gap_m < _ROOMY_M:
            yaw = open_heading(floor, pose.xy, aim, settings.radius_m)
        error = wrap(yaw - pose.yaw)
        room_m = min(free_ahead_m(floor, pose, settings.radius_m), left_m)
        if gap_m < _ROOMY_M and abs(error) > _ALIGNED_RAD:
            room_m = min(room_m, berth_ahead_m(floor, pose, settings.radius_m))
        speed = min(settings.speed_m_s, math.sqrt(2 * _BRAKING_M_S2 * room_m), 2 * room_m)
        return Velocity(speed * max(1 - (error / _DRIVING_CONE_RAD) ** 2, 0), _STEERING * error)


def _is_stalled(velocity: Velocity) -> bool:
    """Returns whether a robot on a path stands, although it faces about the right way."""
    return velocity.forward_m_s < _STALLED and abs(velocity.turn_rad_s) < _STEERING * _ALIGNED_RAD


def _turn_rate(error_rad: float) -> float:
    """Returns a rate that grows with the error, with a minimum that overcomes friction."""
    return math.copysign(0.1 + 3 * abs(error_rad), error_rad)
