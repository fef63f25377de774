"""Errs as a SLAM node does: its frame drifts on new ground, and jumps when it closes a loop."""

import math

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.robot.transforms import Pose

_SCALE_ERROR = (0.01, 0.03)  # The range of its size, as a share of the distance on new ground.
_TURN_ERROR_RAD_M = (math.radians(0.2), math.radians(0.5))  # Likewise, for each metre.
_KEYFRAME_M = 0.3  # The distance between the keyframes, at which it remembers its error.
_MAPPED_M = 0.6  # Ground is mapped this near to a keyframe,
_RECENT_M = 1.5  # unless that was made within this much travel.
_PULL_PER_M = 2.0  # On mapped ground, the error tends at this rate to the one remembered there.
_LOOP_M = 8.0  # A loop can close at a keyframe that was made this much travel ago,
_JUMP_M = 0.3  # if that would move the robot's pose by this much.
_KEPT_ERROR = 0.2  # A loop closure leaves this share of every keyframe's error.


class DriftingSlam:
    """Turns the robot's true poses into the poses that a SLAM node would give. It reads no scan.

    Args:
        map_from_house: The frame that it would keep if it made no error.
        start: The robot's first pose, in the house's frame.
        rng: Draws the size and the sign of its drift.

    Attributes:
        pose: Its estimate of the robot's pose, in its own frame.
        closures: How many loops it has closed.
    """

    def __init__(self, map_from_house: Pose, start: Pose, rng: np.random.Generator) -> None:
        self._map_from_house = map_from_house
        self._truth = start
        signs = rng.choice((-1, 1), 2)
        self._scale = 1 + signs[0] * rng.uniform(*_SCALE_ERROR)
        self._turn_rad_m = signs[1] * rng.uniform(*_TURN_ERROR_RAD_M)
        self._travel_m = 0.0
        self._error: Array = np.zeros(3)  # Of x, y and yaw, along the house's axes.
        self._points = np.array([start.xy])  # Of the keyframes, as are the next two.
        self._errors = np.zeros((1, 3))
        self._made_at_m = np.zeros(1)
        self.closures = 0

    @property
    def pose(self) -> Pose:
        return self._map_from_house.compose(Pose(*np.add(self._truth, self._error).tolist()))

    def follow(self, truth: Pose) -> None:
        """Take in the robot's next true pose."""
        step = truth.xy - self._truth.xy
        step_m = math.hypot(*step)
        self._truth = truth
        self._travel_m += step_m
        self._error = _carry(self._error, step, self._scale)
        gaps_m = np.linalg.norm(self._points - truth.xy, axis=1)
        gaps_m[self._made_at_m > self._travel_m - _RECENT_M] = np.inf
        if gaps_m.min() < _MAPPED_M:
            self._track(int(gaps_m.argmin()), step_m)
        else:
            self._map(step_m)

    def _map(self, step_m: float) -> None:
        self._error[2] += self._turn_rad_m * step_m
        if math.dist(self._points[-1], self._truth.xy) > _KEYFRAME_M:
            self._points = np.vstack([self._points, self._truth.xy])
            self._errors = np.vstack([self._errors, self._error])
            self._made_at_m = np.append(self._made_at_m, self._travel_m)

    def _track(self, keyframe: int, step_m: float) -> None:
        mapped = _carry(self._errors[keyframe], self._truth.xy - self._points[keyframe])
        closed = _KEPT_ERROR * mapped
        is_loop = self._travel_m - self._made_at_m[keyframe] > _LOOP_M
        if is_loop and math.dist(closed[:2], self._error[:2]) > _JUMP_M:
            self._errors *= _KEPT_ERROR
            self._error = closed
            self.closures += 1
        else:
            self._error += (mapped - self._error) * min(_PULL_PER_M * step_m, 1)


def _carry(error: Array, step: Array, scale: float = 1.0) -> Array:
    """The error after a step (x, y), which an error of yaw sends astray."""
    believed = scale * Pose(0, 0, error[2]).apply(step)
    return np.asarray(error + np.append(believed - step, 0))
