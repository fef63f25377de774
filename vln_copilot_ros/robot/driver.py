"""The control loop that gives the robot its velocity. When in doubt, that velocity is zero."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from vln_copilot_ros.core.errors import CancelledError, HaltedError, VlnError, WorldError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.limits import MAX_MOVE_M
from vln_copilot_ros.core.records import Decision
from vln_copilot_ros.perception.ranging.occupancy_grid import OccupancyGrid, SweepBuffer
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS, Sweep
from vln_copilot_ros.robot._contacts import AroundContacts
from vln_copilot_ros.robot._frame_watch import FrameWatch
from vln_copilot_ros.robot._guards import BlindGuard, GiveWay
from vln_copilot_ros.robot._object_approach import ObjectApproach
from vln_copilot_ros.robot._range_watch import RangeFaultError
from vln_copilot_ros.robot.behaviours import (
    Approach,
    Behaviour,
    DriveState,
    Follow,
    Straight,
    Turn,
    TurnBy,
    Velocity,
)
from vln_copilot_ros.robot.paths import spare_m
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import MotionSettings
from vln_copilot_ros.robot.transforms import Pose

PERIOD_S = 0.1
Hazard = Literal["bump", "cliff", "wheel drop", "stall"]

_ACCELERATION = Velocity(0.6, 4.0)  # In m/s^2 and rad/s^2. Slowing down is never limited.
_SILENCE_S = 3.0  # The robot waits this long, at rest, for fresh readings.
_STUCK_M = 0.6  # It is stuck if told to move this far while its odometry stands still.
_JUMP_M = 0.5  # Odometry that moves this much more than the robot could has jumped.
_NUDGE_S = 2.0  # The robot rests this long after someone has walked into it,
_MAX_NUDGES = 3  # so many times in one task.
_TOUCHING_M = 0.05  # An obstacle that is seen this near to the robot's edge explains a bump.
_MAX_TURN_RAD = 2 * math.tau  # Of a relative move.
_MAX_OBJECT_M = 15.0  # From the end of the route.
_TASK_S = 1800.0  # The deadline of one move.


@dataclass
class DriveTask:
    """One move of the robot.

    Attributes:
        legs: The behaviours that are left, in order.
        finished: Called once, with None on success, or else with the reason for the failure.
    """

    legs: deque[Behaviour]
    finished: Callable[[VlnError | None], None]


def plan_behaviours(
    decision: Decision,
    frame: str,
    settings: MotionSettings,
    follow: Callable[..., Behaviour] = Follow,
) -> deque[Behaviour]:
    """Returns the behaviours that drive a decision's route, and approach its object if any.

    Args:
        decision: The route, and perhaps an object to drive to or a direction to face at its end.
        frame: The frame of the decision's positions.
        settings: The robot's size and limits.
        follow: Makes the behaviour that drives the route, from the arguments of `Follow`.

    Raises:
        WorldError: A place has no finite position, or the object is too far from the route's end.
    """
    places = (decision.place, *decision.route)
    points = np.reshape(decision.positions, (-1, 3))
    if len(points) != len(places) or not np.isfinite(points).all():
        raise WorldError("a decision must give a finite position for each of its places")
    legs = deque([follow(settings, frame, places, points[:, :2])])
    if (position := decision.object_position) is not None:
        if not math.dist(position, points[-1]) <= _MAX_OBJECT_M:
            raise WorldError(
                f"an object must be within {_MAX_OBJECT_M:g} m of the route's end, got {position}"
            )
        legs.append(ObjectApproach(settings, frame, position, follow))
    elif decision.facing is not None:
        legs += [Turn(frame, decision.facing), Approach(settings)]
    if decision.contacts or decision.probes:
        return deque(AroundContacts(leg, decision, frame, settings.radius_m) for leg in legs)
    return legs


def plan_move(forward_m: float, turn_rad: float, settings: MotionSettings) -> deque[Behaviour]:
    """Returns the behaviours that turn by an angle to the left, and then drive straight.

    The robot never reverses, since its bumper, its cliff sensors and its depth camera face forward.
    To go back it turns around, drives, and turns around again.

    Raises:
        WorldError: The move is too long, or is not finite.
    """
    if not (abs(forward_m) <= MAX_MOVE_M and abs(turn_rad) <= _MAX_TURN_RAD):
        raise WorldError(
            f"a move is at most {MAX_MOVE_M:g} m and two turns, "
            f"got {forward_m:g} m and {turn_rad:g} rad"
        )
    drive = Straight(settings, abs(forward_m))
    if forward_m < 0:
        return deque([TurnBy(turn_rad), TurnBy(math.pi), drive, TurnBy(-math.pi)])
    return deque([TurnBy(turn_rad), drive])


class Driver:
    """Runs one task at a time within the robot's limits, and halts it when it is unsafe.

    Call `tick` every PERIOD_S, and then send `velocity` to the base. It is None while another
    program, such as Nav2, drives. Each `now` is in seconds, on the sensors' clock.
    """

    def __init__(self, settings: MotionSettings, sensors: Sensors) -> None:
        self._settings = settings
        self._sensors = sensors
        self._frames = FrameWatch(sensors, settings.map_frame)
        self.task: DriveTask | None = None
        self.velocity: Velocity | None = Velocity()
        self._hazards: dict[object, Hazard] = {}
        self._pose: Pose | None = None
        self._grid: OccupancyGrid | None = None  # Made from `_floor`, until the next sweep.
        self._nudged_at = -math.inf
        self._bump_pose: Pose | None = None
        self._blind_guard = BlindGuard(settings, sensors)
        self._forget_floor()

    def begin(self, task: DriveTask, now: float) -> None:
        """Starts a task, and cancels the one that is running."""
        self.halt(CancelledError("a later move replaced this one"))
        self.task = task
        self._began = now
        self._read_at = now
        self._anchor: Pose | None = None
        self._unmoved_m = 0.0
        self._nudges = 0
        self._blind_guard.begin()

    def halt(self, reason: VlnError | None) -> None:
        """Sets the velocity to zero, and ends the task with `reason`. None means success."""
        task = self.task
        self.task = None
        self.velocity = Velocity()
        if task is not None:
            if task.legs:
                task.legs[0].abandon()
            task.finished(reason)

    def set_hazard(self, sensor: object, hazard: Hazard | None, now: float) -> bool:
        """Records what one sensor reports now. A new hazard halts the robot, and returns True.

        Someone who walks into the bumper during a task only makes the robot pause.
        """
        before = self._hazards.pop(sensor, None)
        if hazard is None:
            return False
        self._hazards[sensor] = hazard
        is_new_bump = hazard != before and hazard == "bump"
        if is_new_bump and (self._is_turning_away() or self._pauses_for_bump(now)):
            return False
        if is_new_bump:
            self._bump_pose = self._pose
        if hazard != before:
            cause = self._explain_bump(now) if hazard == "bump" else ""
            self.halt(HaltedError(f"halted by a {hazard}{cause}"))
            self._mark_the_front(now)
        return hazard != before

    def tick(self, now: float) -> None:
        """Updates `velocity` from the latest readings. Any fault halts the task."""
        if self.task is None:
            return
        try:
            self._check_hazards()
            if now - self._began > _TASK_S:
                raise WorldError(f"the move did not end within {_TASK_S:g} s")
            if state := self._read_state(now):
                self._steer(self.task.legs, state)
        except VlnError as error:
            self.halt(error)

    def _steer(self, behaviours: deque[Behaviour], state: DriveState) -> None:
        if testing := self._blind_guard.test(state):
            self._command(testing, state)
            return
        while behaviours and (wanted := behaviours[0].steer(state)) is None:
            behaviours.popleft()
        if not behaviours or wanted is None:
            self.halt(None)
        elif behaviours[0].drives:
            self._command(self._blind_guard.limit(wanted, state), state)
        else:
            self.velocity = None
            self._blind_guard.check_other_driver(state)

    def _command(self, wanted: Velocity, state: DriveState) -> None:
        is_pausing = state.now < self._nudged_at + _NUDGE_S
        self.velocity = self._limit(Velocity() if is_pausing else wanted, state.now)
        self._check_moving(self.velocity, state.pose)

    def _read_state(self, now: float) -> DriveState | None:
        """Returns what to steer by. In a short gap in the readings, rests and returns None."""
        settings = self._settings
        sensors = self._sensors
        try:
            pose = self._read_odometry(now)
            for topic in settings.range_topics:
                stamp = self._check_fresh(f"`{topic}`", sensors.stamp(topic), now)
                if stamp != self._swept.get(topic):
                    sweep = sensors.sweep(topic)
                    self._floor.add(topic, sweep, now)
                    if topic == settings.range_topics[0]:
                        self._give_way.add(sweep, pose, now)
                    self._swept[topic] = stamp
                    self._grid = None
        except HaltedError:
            raise
        except WorldError as error:
            if self.velocity is None or now - self._read_at > _SILENCE_S:
                if isinstance(error, RangeFaultError):
                    self._forget_floor()  # It holds what came before the fault was found out.
                    sensors.restart_watches()
                raise HaltedError(f"halted: {error}") from error
            self.velocity = Velocity()
            return None
        self._read_at = now
        self._grid = self._grid or self._floor.floor(now)
        self._frames.update(pose)
        return DriveState(now, pose, self._grid, self._frames.odom_from, sensors.sees_to)

    def _read_odometry(self, now: float) -> Pose:
        frames = self._settings.odom_frame, self._settings.base_frame
        stamp = self._sensors.transforms.latest(*frames)
        self._check_fresh(f"the transform from {frames[0]!r} to {frames[1]!r}", stamp, now)
        before = self._pose
        self._pose = self._sensors.pose()
        if before and math.dist(before.xy, self._pose.xy) > _JUMP_M + self._coasted_m(now):
            self._forget_floor()
            if self._anchor is not None:
                raise HaltedError("halted: the odometry jumped")
        return self._pose

    def _coasted_m(self, now: float) -> float:
        return self._settings.speed_m_s * (now - self._read_at)

    def _check_fresh(self, what: str, stamp: float, now: float) -> float:
        if not abs(now - stamp) <= self._settings.stale_s:
            raise WorldError(f"the latest of {what} is {now - stamp:.1f} s old")
        return stamp

    def _check_hazards(self) -> None:
        """Raises for any hazard but a bump: a robot that leans on its bumper may turn away."""
        for hazard in self._hazards.values():
            if hazard != "bump":
                raise HaltedError(f"halted: the base still reports a {hazard}")

    def _check_moving(self, velocity: Velocity, pose: Pose) -> None:
        anchor = self._anchor
        if not anchor or math.dist(anchor.xy, pose.xy) + abs(wrap(anchor.yaw - pose.yaw)) > 0.04:
            self._anchor = pose
            self._unmoved_m = 0.0
        self._unmoved_m += (velocity.forward_m_s + 0.3 * abs(velocity.turn_rad_s)) * PERIOD_S
        if self._unmoved_m > _STUCK_M:
            raise HaltedError("halted: the base is told to move, but its odometry stands still")

    def _limit(self, wanted: Velocity, now: float) -> Velocity:
        settings = self._settings
        speed_m_s = min(settings.speed_m_s, self._give_way.max_speed_m_s(now))
        maxima = (0 if self._hazards else speed_m_s, settings.turn_rad_s)
        parts = zip(wanted, self.velocity or Velocity(), maxima, _ACCELERATION, strict=True)
        return Velocity(*(_clamp(*part) for part in parts))

    def _is_turning_away(self) -> bool:
        """A robot that turns where it has bumped drags its other bumpers over the same thing."""
        if not (self.task and self.velocity and self._bump_pose and self._pose):
            return False
        is_on_the_spot = self.velocity.turn_rad_s != 0 and self.velocity.forward_m_s == 0
        return is_on_the_spot and math.dist(self._bump_pose.xy, self._pose.xy) < _TOUCHING_M

    def _pauses_for_bump(self, now: float) -> bool:
        is_pausing = now < self._nudged_at + _NUDGE_S
        if not (self.task and self.velocity and (is_pausing or self._give_way.is_waiting(now))):
            return False
        self._nudges += 1
        self._nudged_at = now
        self.velocity = Velocity()
        return self._nudges <= _MAX_NUDGES

    def _explain_bump(self, now: float) -> str:
        """Words a bump that the range sensors account for, so that `was_felt` does not store it."""
        if self._give_way.is_waiting(now) or now < self._nudged_at + _NUDGE_S:
            return " from something that moved"
        if self._pose and self._grid:
            is_seen = spare_m(self._grid, self._pose.xy, self._settings.radius_m) < _TOUCHING_M
            return " against something in sight" if is_seen else ""
        return ""

    def _mark_the_front(self, now: float) -> None:
        """Marks an obstacle just ahead, since the range sensors missed whatever was felt there."""
        with suppress(WorldError):
            pose = self._sensors.pose()
            angles = np.linspace(-0.8, 0.8, 9)
            arc = np.stack([np.cos(angles), np.sin(angles)], 1) * (self._settings.radius_m + 0.05)
            felt = Sweep(pose.xy, pose.apply(arc), np.zeros(BEARINGS), math.inf)
            self._floor.add(self._settings.range_topics[-1], felt, now)
            self._grid = None

    def _forget_floor(self) -> None:
        self._floor = SweepBuffer(self._settings.range_topics)
        self._give_way = GiveWay(self._settings.radius_m)
        self._grid = None
        self._swept: dict[str, float] = {}


def _clamp(wanted: float, last: float, maximum: float, acceleration: float) -> float:
    gain = acceleration * PERIOD_S
    return float(min(max(wanted, -maximum, min(last, 0) - gain), maximum, max(last, 0) + gain))
