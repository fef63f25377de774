"""Turning on the spot without a halt, and picking the camera's frames meanwhile."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter

from vln_copilot_ros.core.errors import TransformError, WorldError
from vln_copilot_ros.core.geometry import HEADINGS, wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception._camera_geometry import gaze
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.panorama import SPACING_RAD
from vln_copilot_ros.robot.behaviours import Behaviour, DriveState, Velocity
from vln_copilot_ros.robot.sensors import Sensors

Frame = tuple[CameraImage, Array]  # An image, and its 4 x 4 odom_from_camera.

_MAX_SPIN_RAD = 2 * math.tau
_MIN_RATE_RAD_S = 0.2
_LEAD_RAD = 0.08  # The base slows this far before a heading.
_APPROACH_S = 0.1  # It aims to be there in this time, which is one control period.
_SLOW_S = 0.15  # That is two control periods, in which a camera of 5 Hz takes a frame.
_RATE_S = 0.05  # A frame's rate of turn is measured over this time.
_BLUR_COST_S = 0.4  # A frame costs its error of heading, plus this times its rate of turn.
_EQUAL_RAD = 0.02  # Frames whose costs differ by less are told apart by their sharpness.
_MAX_FRAMES = 3  # Of those, for each heading.
_MAX_DEPTHS = 24  # Colour images may lag behind depth images by so many frames.


class Spin(Behaviour):
    """Turns on the spot by an angle, in radians to the left, and slows down for each picture.

    Those are `SPACING_RAD` apart, counted back from the end. For each it turns at `rate_rad_s`
    for a moment, since turning blurs, and between them as fast as it may.
    """

    def __init__(self, angle_rad: float, rate_rad_s: float) -> None:
        self._sign = math.copysign(1, angle_rad)
        self._rate_rad_s = rate_rad_s
        self._left_rad = abs(angle_rad)
        self._yaw: float | None = None
        self._headings_left = 0  # After the next picture.
        self._slow_until = -math.inf

    def steer(self, situation: DriveState) -> Velocity | None:
        if self._yaw is None:
            self._begin()
        else:
            self._left_rad -= self._sign * wrap(situation.pose.yaw - self._yaw)
        self._yaw = situation.pose.yaw
        to_go_rad = self._left_rad - self._headings_left * SPACING_RAD
        if to_go_rad < _LEAD_RAD:
            if not self._headings_left:
                return None
            self._headings_left -= 1
            self._slow_until = situation.now + _SLOW_S
        fast_rad_s = 0.0 if situation.now < self._slow_until else to_go_rad / _APPROACH_S
        return Velocity(0, self._sign * max(self._rate_rad_s, fast_rad_s))

    def _begin(self) -> None:
        if not (self._left_rad <= _MAX_SPIN_RAD and self._rate_rad_s >= _MIN_RATE_RAD_S):
            raise WorldError(
                f"a spin is at most two turns, at {_MIN_RATE_RAD_S:g} rad/s or more, "
                f"got {self._left_rad:g} rad at {self._rate_rad_s:g} rad/s"
            )
        self._headings_left = max(round(self._left_rad / SPACING_RAD) - 1, 0)


def plan_spins(wanted: Iterable[int]) -> list[int]:
    """Returns the headings at which to reverse and to end, for the least turning past `wanted`.

    Headings are numbered to the left, from 0 where the robot faces now. A negative one is reached
    by turning right.
    """
    ahead = sorted({heading % HEADINGS for heading in wanted} | {0})
    # Any gap between two wanted headings can be the one that is not crossed.
    arcs = zip(ahead, [*(heading - HEADINGS for heading in ahead[1:]), 0], strict=True)
    plans = [sorted(filter(None, arc), key=abs) for arc in arcs]
    return min(reversed(plans), key=lambda ends: sum(map(abs, ends + ends[:-1])))


class SpinRecorder:
    """Picks the frames that a turning camera takes slowly, near to each of some headings.

    Only those are decoded. Each has the pose of its own stamp, so it may come late.

    Args:
        sensors: The robot's.
        first: A frame from before the turn, whose direction is heading 0.
        headings: Those that are wanted, from 0 to 11.
        keep: Is given a heading's best frames and a depth image, as soon as the camera has
            passed it, and returns the view to keep.

    Attributes:
        missing: The headings that have no view yet.
    """

    def __init__(
        self,
        sensors: Sensors,
        first: Frame,
        headings: Iterable[int],
        keep: Callable[[list[Frame], Frame | None], Frame],
    ) -> None:
        self.missing = set(headings)
        self._sensors = sensors
        self._keep = keep
        self._zero_yaw = gaze(first[1])[0]
        self._stamp = first[0].stamp
        self._heading = 0
        self._best = [(0.0, first)] if 0 in self.missing else []  # With each one's cost.
        self._depths = deque[Frame](maxlen=_MAX_DEPTHS)
        self._views: list[Frame] = []
        self.watch()

    def watch(self) -> None:
        """Takes in the frames that have come since the last call."""
        depth_stamp = self._depths[-1][0].stamp if self._depths else -math.inf
        self._depths.extend(self._place_after(depth_stamp, self._sensors.depths))
        for frame in self._place_after(self._stamp, self._sensors.pictures):
            self._stamp = frame[0].stamp
            self._add(frame)

    def resume(self, frame: Frame) -> None:
        """Goes on from a frame, and passes over all that came before it."""
        self._stamp = frame[0].stamp
        self._add(frame)

    def finish(self) -> list[Frame]:
        """Returns the views, once the turn has ended."""
        self.watch()
        self._leave_heading()
        return self._views

    def _place_after(self, stamp: float, images: deque[CameraImage]) -> list[Frame]:
        frames = []
        for image in images.copy():
            with suppress(TransformError):  # Its odometry may be yet to come.
                frames += [(image, self._sensors.place(image))] if image.stamp > stamp else []
        return frames

    def _add(self, frame: Frame) -> None:
        turned_rad = wrap(gaze(frame[1])[0] - self._zero_yaw)
        heading = round(turned_rad / SPACING_RAD) % HEADINGS
        if heading != self._heading:
            self._leave_heading()
        self._heading = heading
        if heading in self.missing:
            cost = abs(wrap(turned_rad - heading * SPACING_RAD)) + _BLUR_COST_S * self._rate(frame)
            ranked = sorted([*self._best, (cost, frame)], key=itemgetter(0))
            self._best = ranked[:_MAX_FRAMES]

    def _rate(self, frame: Frame) -> float:
        image, pose = frame
        try:
            before = self._sensors.place(replace(image, stamp=image.stamp - _RATE_S))
        except TransformError:
            return 0.0
        return abs(wrap(gaze(pose)[0] - gaze(before)[0])) / _RATE_S

    def _leave_heading(self) -> None:
        if self._best:
            frames = [frame for cost, frame in self._best if cost < self._best[0][0] + _EQUAL_RAD]
            stamp = frames[0][0].stamp
            depth = min(self._depths, key=lambda d: abs(d[0].stamp - stamp), default=None)
            self._views.append(self._keep(frames, depth))
            self.missing.discard(self._heading)
            self._best = []
