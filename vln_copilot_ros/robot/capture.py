"""Takes a panorama and measures the free space, while the robot turns on one spot."""

import math
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from typing import Protocol, TypeVar, runtime_checkable

import numpy as np

from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.core.geometry import HEADINGS, Position, wrap
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.perception import panorama
from vln_copilot_ros.perception._camera_geometry import gaze
from vln_copilot_ros.perception._picture_faults import (
    BadPictureError,
    PictureFault,
    Sketch,
    describe,
)
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.panorama import SPACING_RAD, Shot
from vln_copilot_ros.perception.ranging.occupancy_grid import SweepBuffer
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile
from vln_copilot_ros.robot._photographer import Photographer, check_after
from vln_copilot_ros.robot._spin import Frame, SpinRecorder, plan_spins
from vln_copilot_ros.robot._trail import Trail
from vln_copilot_ros.robot._unseen import has_gap, unseen_headings
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings

T = TypeVar("T")

_RECENT_S = 0.3  # A reading is placed by its own stamp, so one that has just come will do.
_MEASURE_RAD = 0.45  # In a spin, the depth camera is read each time that it has turned so far.
_UNSLOWED_RAD_S = 9.0  # More than a base's limit, for a spin that takes no pictures.
_SETTLE_S = 0.05  # A base has nearly stopped this long after a spin.
_MIN_ALL_BLANK = 6  # Fewer blank views than this may all be of one plain corner.


class CameraMount(Protocol):
    """The base and the head that point the camera, on a real or a simulated robot."""

    def now(self) -> float:
        """Returns the time in seconds, on the clock that stamps the sensors' readings."""

    def pause(self) -> None:
        """Lets a moment pass. Raises if the look is no longer wanted."""

    def turn_to(self, yaw: float) -> None:
        """Turns the base to `yaw`, in radians in the odometry's frame, and waits until done."""

    def tilt_to(self, elevation: float) -> None:
        """Starts to tilt the head to `elevation`, in radians upwards, and returns at once."""

    def preview(self, pixels: Array) -> None:
        """Passes on one RGB view, so that its captioning can begin, and returns at once."""


@runtime_checkable
class SpinningMount(CameraMount, Protocol):
    """A mount that can also turn without halting, which a quick panorama needs.

    Attributes:
        trail: What the depth camera saw on the way here.
        needs_all_views: Whether the policy was trained on full panoramas of image features.
    """

    trail: Trail
    needs_all_views: bool

    def spin(self, angle_rad: float, rate_rad_s: float, watch: Callable[[], None]) -> None:
        """Turns the base as `Spin` does, and calls `watch` at each moment until that is done."""


def takes_quick_panoramas(settings: LookSettings, body: CameraMount) -> bool:
    """Returns whether the robot turns without halting, and only to what it has not seen."""
    if not isinstance(body, SpinningMount) or settings.panorama == "full":
        return False
    return settings.panorama == "quick" or not body.needs_all_views


class Capture:
    """Collects the range readings and images from one spot, in the odometry's frame.

    Attributes:
        floor: The range readings so far, from which an occupancy grid is made.
        hits: The obstacle points in metres, (n, 2), from the sensor with the widest view.
        all_round: Whether the readings cover every direction yet.
        rejected: The views that `shots` left out, as dark, washed out, covered or frozen.
        warning: Names the camera and its fault, if any were.
    """

    def __init__(self, settings: LookSettings, sensors: Sensors, body: CameraMount) -> None:
        self._settings = settings
        self._sensors = sensors
        self._mount = body
        self.floor = SweepBuffer(settings.range_topics)
        self.hits: Array = np.empty((0, 2))
        self.all_round = bool(settings.laser_topic)
        self.rejected: tuple[Shot, ...] = ()
        self.warning = ""
        self._retry = partial(retry_until, body, settings.sensor_timeout_s)
        self._is_quick = takes_quick_panoramas(settings, body)
        if isinstance(body, SpinningMount) and self._is_quick:
            for sweep in body.trail.sweeps(body.now()):
                self.floor.add(settings.depth_topic, sweep, 0)
        self._measure(body.now() - _RECENT_S)
        self._photographer = Photographer(settings, sensors, body, self._retry)

    def turn_round(self, photograph: bool = False) -> list[tuple[CameraImage, Array]]:
        """Turns a full circle and measures. A full panorama halts every 30 degrees to do so.

        With `photograph`, returns each image, made upright, with its 4 x 4 odom_from_camera.
        """
        taken = []
        if not self._is_quick:
            taken = self._halt_at_each_heading(photograph)
        elif photograph:
            taken = self._photograph_spinning(range(HEADINGS))
        else:
            self._spin((HEADINGS - 1) * SPACING_RAD, _UNSLOWED_RAD_S, lambda: None)
            self._measure(self._mount.now())
        self.all_round = True
        return taken

    def shots(self, frame: str, earlier: Collection[Observation] = ()) -> tuple[Shot, ...]:
        """Takes a panorama, and returns its good views with their directions in `frame`.

        Their offsets are from where the robot stands at the end. A quick panorama leaves out what
        the `earlier` observations of places nearby show, if a laser tells what that is.

        Raises:
            WorldError: Over half of the views are bad, a sensor is silent, or a turn failed.
        """
        photographer = self._photographer
        if self._settings.camera == "equirectangular":
            if self._settings.depth_topic:
                self.turn_round()
            return self._keep_good(*photographer.cut_sphere(frame))
        if self._is_quick and self._settings.laser_topic:
            unseen = self.find_unseen(frame, earlier)
            if len(unseen) < HEADINGS:
                with suppress(BadPictureError):  # A few views may all face one bright window.
                    return self._develop(self._photograph_spinning(unseen), frame)
        return self._develop(self.turn_round(photograph=True), frame)

    def shot_ahead(self, frame: str, origin: Position | None = None, moving: bool = False) -> Shot:
        """Takes one level view without turning, and returns it with its direction in `frame`.

        Its offset is from `origin`, a position in `frame`, or else from the robot. It looks where
        the camera does, which on most robots is ahead. If `moving`, the camera need not be at rest.

        Raises:
            WorldError: The view is dark, washed out, covered or frozen, or a sensor is silent.
        """
        photographer = self._photographer
        now = self._mount.now()
        if self._settings.camera == "equirectangular":
            photographer.await_points(now, now)
            shots, faults = photographer.cut_sphere(frame, origin)
            ahead = self._sensors.pose().yaw - self._sensors.odom_from(frame).yaw
            index = panorama.shot_towards(shots, ahead)
            return self._keep_good([shots[index]], [faults[index]])[0]
        if moving:
            image, pose = photographer.keep_sharpest([photographer.await_frame(now - _RECENT_S)])
            photographer.await_points(now - _RECENT_S, image.stamp)
        else:
            image, pose = photographer.take_sharpest(0.0)
        shot = photographer.make_shot(image, pose, frame, origin)
        return self._keep_good([shot], [photographer.faults[image.stamp]])[0]

    def find_unseen(self, frame: str, earlier: Collection[Observation]) -> set[int]:
        """Returns the headings, from the camera's, that the `earlier` observations do not show."""
        map_from_odom = self._sensors.odom_from(frame).inverse()
        position = map_from_odom.apply(self._sensors.pose().xy)
        profile = RangeProfile.of(position, map_from_odom.apply(self.hits))
        _, odom_from_camera = self._photographer.await_frame(-math.inf)
        return unseen_headings(profile, gaze(odom_from_camera)[0] + map_from_odom.yaw, earlier)

    def lacks_views(self, stored: Observation, near: Callable[[], Iterable[Observation]]) -> bool:
        """Returns whether a stored panorama has a gap that this robot would now fill.

        `near` gives the observations of the places around it, which may cover the gap.
        """
        if not sum(not view.taken_at for view in stored.views) % HEADINGS:
            return False
        if not (self._is_quick and self._settings.laser_topic and stored.ranges):
            return True
        return has_gap(stored, near())

    def _develop(self, taken: list[Frame], frame: str) -> tuple[Shot, ...]:
        shots = [self._photographer.make_shot(image, pose, frame) for image, pose in taken]
        faults = [self._photographer.faults[image.stamp] for image, _ in taken]
        return self._keep_good(shots, _blame_all(faults, shots))

    def _keep_good(self, shots: list[Shot], faults: list[PictureFault]) -> tuple[Shot, ...]:
        self.rejected = tuple(shot for shot, fault in zip(shots, faults, strict=True) if fault)
        self.warning = describe(self._settings.camera_topic, faults)
        if 2 * len(self.rejected) > len(shots):
            raise BadPictureError(self.warning)
        return tuple(shot for shot in shots if shot not in self.rejected)

    def _halt_at_each_heading(self, photograph: bool) -> list[Frame]:
        start = self._sensors.pose().yaw
        taken = []
        for heading in range(HEADINGS):
            if heading:
                self._mount.turn_to(start + heading * SPACING_RAD)
            since = self._mount.now()
            taken += [self._photographer.take_sharpest(0.0)] if photograph else []
            self._measure(since)
            if self._settings.camera == "equirectangular":
                self._photographer.await_points(since, since)
            if photograph:
                taken += self._take_tilted(lambda tilt: [self._photographer.take_sharpest(tilt)])
        return taken

    def _take_tilted(self, take: Callable[[float], list[Frame]]) -> list[Frame]:
        """Takes views below and above the level ones, if the head tilts, and levels it again."""
        if self._settings.camera != "tilting":
            return []
        try:
            return [*take(-SPACING_RAD), *take(SPACING_RAD)]
        finally:
            self._mount.tilt_to(0.0)

    def _photograph_spinning(self, wanted: Iterable[int]) -> list[Frame]:
        """Takes a view at each heading that lies on the least turn past the `wanted` ones."""
        ends = [0, *plan_spins(wanted)]
        start = self._sensors.pose().yaw
        yaws = [start + heading * SPACING_RAD for heading in range(min(ends), max(ends) + 1)]
        level = self._photograph_ring(yaws, 0.0)
        self._measure(self._mount.now() - _RECENT_S / 2)
        return level + self._take_tilted(partial(self._photograph_ring, yaws))

    def _photograph_ring(self, yaws: Iterable[float], elevation: float) -> list[Frame]:
        """Takes a view at each of the base's `yaws`. Where no frame came in passing, it halts."""
        photographer = self._photographer
        first = photographer.aim(elevation)
        start = self._sensors.pose().yaw
        headings = {round(wrap(yaw - start) / SPACING_RAD) % HEADINGS: yaw for yaw in yaws}
        recorder = SpinRecorder(self._sensors, first, headings, photographer.keep_sharpest)
        *back, end = plan_spins(headings) or [0]
        turned_rad = 0.0
        if back:  # The way there is retraced, so it needs no pictures.
            self._spin(back[0] * SPACING_RAD, _UNSLOWED_RAD_S, lambda: None)
            recorder.resume(photographer.await_frame(self._mount.now() + _SETTLE_S))
            turned_rad = wrap(self._sensors.pose().yaw - start)
        if end:
            self._spin(end * SPACING_RAD - turned_rad, self._settings.spin_rad_s, recorder.watch)
            photographer.await_frame(self._mount.now() + _SETTLE_S)
        taken = recorder.finish()
        for heading in sorted(recorder.missing, reverse=end > 0):
            self._mount.turn_to(headings[heading])
            taken.append(photographer.take_sharpest(elevation))
            self._measure(self._mount.now() - _RECENT_S)
        return taken

    def _spin(self, angle_rad: float, rate_rad_s: float, watch: Callable[[], None]) -> None:
        """The laser is not read meanwhile, since turning skews its scans."""
        topic = self._settings.depth_topic
        measured_yaw = self._sensors.pose().yaw + math.pi

        def measure_and_watch() -> None:
            nonlocal measured_yaw
            with suppress(WorldError):  # The driver names a silent sensor.
                yaw = self._sensors.pose().yaw
                if topic and math.cos(yaw - measured_yaw) < math.cos(_MEASURE_RAD):
                    self._add_sweep(topic, -math.inf)
                    if self._settings.camera == "equirectangular":
                        depth = self._sensors.newest(topic, self._sensors.depths)
                        self._photographer.add_points(depth)
                    measured_yaw = yaw
            watch()

        assert isinstance(self._mount, SpinningMount)
        self._mount.spin(angle_rad, rate_rad_s, measure_and_watch)

    def _measure(self, since: float) -> None:
        for topic in self._settings.range_topics:
            self._retry(self._add_sweep, topic, since)

    def _add_sweep(self, topic: str, since: float) -> None:
        check_after(topic, self._sensors.stamp(topic), since)
        sweep = self._sensors.sweep(topic)
        self.floor.add(topic, sweep, 0)
        if topic == self._settings.range_topics[0]:
            self.hits = np.vstack([self.hits, sweep.hits])


def retry_until(
    body: CameraMount, timeout_s: float, attempt: Callable[..., T], *arguments: object
) -> T:
    """Calls `attempt(*arguments)` until it raises no WorldError, and returns its result.

    `body` pauses between attempts. After `timeout_s`, the last error is raised. The timeout uses
    wall time, since simulated time may be paused.
    """
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        with suppress(WorldError):
            return attempt(*arguments)
        body.pause()
    return attempt(*arguments)


def _blame_all(faults: list[PictureFault], shots: list[Shot]) -> list[PictureFault]:
    """Some blank views may be of plain walls. If many, and all, are blank, the lens is covered."""
    if len(shots) >= _MIN_ALL_BLANK and all(Sketch(shot.pixels).is_blank for shot in shots):
        return [fault or "covered" for fault in faults]
    return faults
