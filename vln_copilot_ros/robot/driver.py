"""The one source of the robot's velocity. When in doubt, it is zero."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from vln_copilot_ros.core.errors import CancelledError, HaltedError, VlnError, WorldError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Decision
from vln_copilot_ros.perception.ranging.occupancy_grid import SweepBuffer
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS, Sweep
from vln_copilot_ros.robot.behaviours import Approach, Behaviour, DriveState, Follow, Turn, Velocity
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import MotionSettings
from vln_copilot_ros.robot.transforms import Pose

PERIOD_S = 0.1
Hazard = Literal["bump", "cliff", "wheel drop", "stall"]

_SPEEDING_UP = Velocity(0.6, 4.0)  # Per second. Slowing down is never held back.
_SILENCE_S = 3.0
_STUCK_M = 0.6
_JUMP_M = 0.5
_TASK_S = 1800.0


@dataclass
class DriveTask:
    """`finished` is called once, with the reason if the task failed."""

    legs: deque[Behaviour]
    finished: Callable[[VlnError | None], None]


def plan_behaviours(
    decision: Decision,
    frame: str,
    settings: MotionSettings,
    follow: Callable[..., Behaviour] = Follow,
) -> deque[Behaviour]:
    places, points = (decision.place, *decision.route), np.reshape(decision.positions, (-1, 3))
    if len(points) != len(places) or not np.isfinite(points).all():
        raise WorldError("a decision must give a finite position for each of its places")
    facing = [] if decision.facing is None else [Turn(frame, decision.facing), Approach(settings)]
    return deque([follow(settings, frame, places, points[:, :2]), *facing])


class Driver:
    """Call `tick` each period, and send `velocity` unless it is None."""

    def __init__(self, settings: MotionSettings, sensors: Sensors) -> None:
        self._settings, self._sensors = settings, sensors
        self.task: DriveTask | None = None
        self.velocity: Velocity | None = Velocity()
        self._hazards: dict[object, Hazard] = {}
        self._pose: Pose | None = None
        self._forget_floor()

    def begin(self, task: DriveTask, now: float) -> None:
        self.halt(CancelledError("a later move replaced this one"))
        self.task, self._began, self._heard = task, now, now
        self._anchor: Pose | None = None
        self._unmoved_m = 0.0

    def halt(self, reason: VlnError | None) -> None:
        task, self.task, self.velocity = self.task, None, Velocity()
        if task is not None:
            if task.legs:
                task.legs[0].abandon()
            task.finished(reason)

    def set_hazard(self, sensor: object, hazard: Hazard | None, now: float) -> bool:
        """Say what a sensor feels now. A new hazard halts the robot, and gives True."""
        before = self._hazards.pop(sensor, None)
        if hazard is None:
            return False
        self._hazards[sensor] = hazard
        if hazard != before:
            self.halt(HaltedError(f"halted by a {hazard}"))
            self._mark_the_front(now)
        return hazard != before

    def tick(self, now: float) -> None:
        if self.task is None:
            return
        try:
            self._check_hazards()
            if now - self._began > _TASK_S:
                raise WorldError(f"the move did not end within {_TASK_S:g} s")
            if situation := self._situation(now):
                self._steer(self.task.legs, situation)
        except VlnError as error:
            self.halt(error)

    def _steer(self, legs: deque[Behaviour], situation: DriveState) -> None:
        while legs and (wanted := legs[0].steer(situation)) is None:
            legs.popleft()
        if not legs or wanted is None:
            self.halt(None)
        elif legs[0].drives:
            self.velocity = self._limited(wanted)
            self._check_moving(self.velocity, situation.pose)
        else:
            self.velocity = None

    def _situation(self, now: float) -> DriveState | None:
        """None, with the robot at rest, during a short gap in the readings."""
        settings, sensors = self._settings, self._sensors
        try:
            pose = self._odometry(now)
            for topic in settings.range_topics:
                stamp = self._fresh(f"`{topic}`", sensors.stamp(topic), now)
                if stamp != self._swept.get(topic):
                    self._floor.add(topic, sensors.sweep(topic), now)
                    self._swept[topic] = stamp
        except HaltedError:
            raise
        except WorldError as error:
            if self.velocity is None or now - self._heard > _SILENCE_S:
                raise HaltedError(f"halted: {error}") from error
            self.velocity = Velocity()
            return None
        self._heard = now
        return DriveState(now, pose, self._floor.floor(now), sensors.odom_from)

    def _odometry(self, now: float) -> Pose:
        frames = self._settings.odom_frame, self._settings.base_frame
        stamp = self._sensors.transforms.latest(*frames)
        self._fresh(f"the transform from {frames[0]!r} to {frames[1]!r}", stamp, now)
        before, self._pose = self._pose, self._sensors.pose()
        if before and math.dist(before.xy, self._pose.xy) > _JUMP_M + self._coasted_m(now):
            self._forget_floor()
            if self._anchor is not None:
                raise HaltedError("halted: the odometry jumped")
        return self._pose

    def _coasted_m(self, now: float) -> float:
        return self._settings.speed_m_s * (now - self._heard)

    def _fresh(self, what: str, stamp: float, now: float) -> float:
        if not abs(now - stamp) <= self._settings.stale_s:
            raise WorldError(f"the latest of {what} is {now - stamp:.1f} s old")
        return stamp

    def _check_hazards(self) -> None:
        """A robot that leans on its bumper may turn away. No other hazard lets it move."""
        for hazard in self._hazards.values():
            if hazard != "bump":
                raise HaltedError(f"halted: the base still reports a {hazard}")

    def _check_moving(self, velocity: Velocity, pose: Pose) -> None:
        anchor = self._anchor
        if not anchor or math.dist(anchor.xy, pose.xy) + abs(wrap(anchor.yaw - pose.yaw)) > 0.04:
            self._anchor, self._unmoved_m = pose, 0.0
        self._unmoved_m += (velocity.forward_m_s + 0.3 * abs(velocity.turn_rad_s)) * PERIOD_S
        if self._unmoved_m > _STUCK_M:
            raise HaltedError("halted: the base is told to move, but its odometry stands still")

    def _limited(self, wanted: Velocity) -> Velocity:
        settings = self._settings
        tops = (0 if self._hazards else settings.speed_m_s, settings.turn_rad_s)
        parts = zip(wanted, self.velocity or Velocity(), tops, _SPEEDING_UP, strict=True)
        return Velocity(*(_within(*part) for part in parts))

    def _mark_the_front(self, now: float) -> None:
        """Whatever was felt there escaped the range sensors."""
        with suppress(WorldError):
            pose, angles = self._sensors.pose(), np.linspace(-0.8, 0.8, 9)
            arc = np.stack([np.cos(angles), np.sin(angles)], 1) * (self._settings.radius_m + 0.05)
            felt = Sweep(pose.xy, pose.apply(arc), np.zeros(BEARINGS), math.inf)
            self._floor.add(self._settings.range_topics[-1], felt, now)

    def _forget_floor(self) -> None:
        self._floor = SweepBuffer(self._settings.range_topics)
        self._swept: dict[str, float] = {}


def _within(wanted: float, last: float, top: float, speeding_up: float) -> float:
    gain = speeding_up * PERIOD_S
    return float(np.clip(wanted, max(-top, min(last, 0) - gain), min(top, max(last, 0) + gain)))
