"""Listens to a robot's graph as the nodes would, and finds what they would lack."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from threading import Event
from typing import Any, Literal

import numpy as np
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import BatteryState, LaserScan, PointCloud2

from vln_copilot_ros.core.errors import VlnError, WorldError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.nodes.bringup.findings import Finding, attempt
from vln_copilot_ros.nodes.common.base import BaseNode, serve
from vln_copilot_ros.nodes.common.optional_messages import import_messages
from vln_copilot_ros.nodes.hardware.hazards import hazard_topics
from vln_copilot_ros.nodes.hardware.sensor_subscriber import SensorSubscriber, image_type
from vln_copilot_ros.nodes.hardware.velocity_publisher import explain_missing_subscriber
from vln_copilot_ros.perception._camera_geometry import gaze, make_upright, roll
from vln_copilot_ros.perception._picture_faults import Sketch, describe
from vln_copilot_ros.profiles.layers import Parameters
from vln_copilot_ros.profiles.parameters import (
    MotionParameters,
    PanoramaParameters,
    PolicyParameters,
    check_parameters,
)
from vln_copilot_ros.robot._camera_check import find_fault
from vln_copilot_ros.robot.settings import _layouts_of

_CHECK_PERIOD_S = 2.0
_CLOCK_SAMPLES = 30
_SAMPLE_S = 0.01
_MAX_OFFSET_S = 0.1
_NTP = (
    "unless its driver has stopped, serve it the time by NTP. For a Create 3 on USB, install "
    "chrony, add `allow 192.168.186.0/24` and `local stratum 10` to /etc/chrony/chrony.conf, "
    "restart chrony, and reboot the base. In a simulator, pass --use-sim-time"
)
_REMEDIES = {
    "dark": "turn on a light, uncover the lens, or raise its exposure",
    "overexposed": "lower its exposure, or turn it from the light",
    "covered": "it shows no edge where the range sensors see a room, so clear its lens",
    "frozen": "its picture stays the same as the robot moves, so restart its driver",
}


def examine_graph(namespace: str, parameters: Parameters, simulated: bool) -> list[Finding]:
    """Checks a running robot's topics and transforms, and returns a finding for each check.

    Args:
        namespace: The namespace in which the nodes would run.
        parameters: Each node's parameters.
        simulated: Whether the sensors are stamped with simulated time.
    """
    findings: list[Finding] = []

    def listen() -> str:
        arguments = ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
        arguments += ["-p", f"use_sim_time:={str(simulated).lower()}"]
        serve([lambda stopping: _Doctor(stopping, parameters, findings)], Event(), arguments)
        return ""

    failure = attempt("graph", listen)
    return findings or [failure]


class _Doctor(BaseNode):
    """Repeats the checks until all pass, or a node would give up. It never moves the robot."""

    def __init__(self, stopping: Event, parameters: Parameters, findings: list[Finding]) -> None:
        super().__init__("doctor", stopping)
        look = self._look = check_parameters(parameters["panorama"], PanoramaParameters)
        self._motion = check_parameters(parameters["motion"], MotionParameters)
        self._policy = check_parameters(parameters["policy"], PolicyParameters)
        self._saved = any(parameters["topo_map"][key] for key in ("map", "maps"))
        self._findings = findings
        subscriber = SensorSubscriber(self, look)
        subscriber.add_camera(look.camera_topic, look.camera_info_topic)
        self._sensors = subscriber.sensors

    def work(self) -> None:
        deadline = time.monotonic() + self._look.sensor_timeout_s
        while not self.stopping.wait(_CHECK_PERIOD_S):
            self._findings[:] = self._examine()
            if time.monotonic() > deadline or all(f.level != "FIX" for f in self._findings):
                return

    def _examine(self) -> Iterator[Finding]:
        look = self._look
        yield (odometry := attempt("odometry", self._check_odometry))
        if odometry.level == "ok":
            yield self._measure_clock()
        yield self._find_localiser()
        yield (camera := attempt("camera", self._check_camera))
        if camera.level == "ok":
            with suppress(VlnError):  # The next round's check of the camera reports it.
                yield from self._doubt_pictures()
        for name, topic in (("laser", look.laser_topic), ("depth", look.depth_topic)):
            if topic:
                yield attempt(name, self._check_ranges, name, topic)
        yield from self._describe_floor()
        yield attempt("base", self._check_base)
        yield attempt("hazards", self._check_hazards)
        if look.camera == "tilting":
            yield attempt("head", self._check_head)
        yield attempt("driver", self._check_driver)
        yield self._find_battery()

    def _check_odometry(self) -> str:
        frames = self._look.odom_frame, self._look.base_frame
        try:
            stamp = self._sensors.transforms.latest(*frames)
        except WorldError as error:
            raise WorldError(
                f"{error}: start the base, or set odom_frame and base_frame"
            ) from error
        if math.isinf(stamp):
            raise WorldError(f"{' > '.join(frames)} is static: set odom_frame and base_frame")
        return " > ".join(frames)

    def _measure_clock(self) -> Finding:
        """The least age of the odometry's stamps is its clock's offset, plus some delay."""
        frames = self._look.odom_frame, self._look.base_frame
        ages_s = []
        for _ in range(_CLOCK_SAMPLES):
            with suppress(WorldError):
                ages_s.append(self.now() - self._sensors.transforms.latest(*frames))
            time.sleep(_SAMPLE_S)
        offset_s = min(ages_s, default=math.inf)
        side = "behind" if offset_s > 0 else "ahead of"
        text = f"the base's stamps are {abs(offset_s):.2f} s {side} this computer's clock"
        if abs(offset_s) <= _MAX_OFFSET_S:
            return Finding("ok", "clock", text)
        level: Literal["FIX", "note"] = (
            "FIX" if abs(offset_s) > self._motion.stale_s / 2 else "note"
        )
        return Finding(level, "clock", f"{text}: {_NTP}")

    def _describe_floor(self) -> Iterator[Finding]:
        ahead, left, offset_m = self._sensors._floor.plane
        degrees = math.degrees(math.atan(math.hypot(ahead, left)))
        if degrees > 1 or abs(offset_m) > 0.03:
            text = (
                f"the depth camera sees it {degrees:.1f} degrees and {abs(offset_m) * 100:.0f} cm "
                "off what its transform says. That is corrected for obstacles, but not for objects"
            )
            yield Finding("note", "floor", text)

    def _find_battery(self) -> Finding:
        if not self._policy.battery_topic:
            return Finding("ok", "battery", "none is read")
        found = attempt(
            "battery",
            self._check_publisher,
            self._policy.battery_topic,
            BatteryState,
            "battery_topic",
        )
        return found if found.level == "ok" else found._replace(level="note")

    def _find_localiser(self) -> Finding:
        try:
            self._sensors.odom_from(self._look.map_frame)
        except WorldError as error:
            lack = str(error) if "localiser" in str(error) else f"no frame {self._look.map_frame!r}"
            text = f"{lack}: start AMCL or SLAM, or no map can be saved"
            return Finding("FIX" if self._saved else "note", "localiser", text)
        return Finding("ok", "localiser", f"{self._look.map_frame} > {self._look.odom_frame}")

    def _check_camera(self) -> str:
        topic = self._look.camera_topic
        images = self._sensors.pictures
        source = self._check_stream(topic, image_type(topic), "camera_topic", images)
        image, pose = self._sensors.newest(topic, images)
        if image.lens is None and self._look.camera != "equirectangular":
            raise WorldError(f"no calibration has come on `{self._look.camera_info_topic}`")
        if (age_s := self.now() - image.stamp) > _CHECK_PERIOD_S:
            raise WorldError(
                f"the latest picture on `{topic}` is {age_s:.1f} s old: restart a frozen driver, "
                "or synchronise the computers' clocks"
            )
        if self._look.camera != "equirectangular":
            make_upright(image, pose)  # It refuses a camera that looks straight up or down.
        if fault := find_fault(self._look, self._sensors, image, pose):
            raise WorldError(f"{describe(topic, [fault])}: {_REMEDIES[fault]}")
        height, width = image.pixels().shape[:2]
        field = math.degrees(image.lens.field_rad) if image.lens else 360
        yaw, elevation = gaze(pose)
        angles = wrap(yaw - self._sensors.pose().yaw), elevation, roll(pose)
        mount = "yaw {}, elevation {}, roll {}".format(*(round(math.degrees(a)) for a in angles))
        return f"{source}, {width} x {height}, {field:.0f} degrees, mounted at {mount}"

    def _doubt_pictures(self) -> Iterator[Finding]:
        """Notes what may be a fault. To be sure of it, the robot would have to move."""
        first, *later = self._sensors.pictures.copy()
        camera = f"the camera on `{self._look.camera_topic}`"
        if Sketch(first.pixels()).is_blank:
            yield Finding("note", "camera", f"{camera} is covered, or faces a plain wall")
        elif later and np.array_equal(first.pixels(), later[-1].pixels()):
            text = f"{camera} repeats one picture exactly: it is frozen, unless it is simulated"
            yield Finding("note", "camera", text)

    def _check_ranges(self, name: str, topic: str) -> str:
        laser = PointCloud2 if self._look.laser_type == "cloud" else LaserScan
        kind = laser if name == "laser" else image_type(topic)
        readings = self._sensors.scans if name == "laser" else self._sensors.depths
        source = self._check_stream(topic, kind, f"{name}_topic (none for no {name})", readings)
        self._check_age(f"`{topic}`", self._sensors.stamp(topic))
        free = self._sensors.sweep(topic).free_m
        if not free.any():
            raise WorldError(f"`{topic}` shows no free floor: check its transform and its view")
        return f"{source}, free floor on {(free > 0).sum()} degrees"

    def _check_stream(self, topic: str, kind: Any, setting: str, readings: deque[Any]) -> str:
        source = self._check_publisher(topic, kind, setting)
        if not readings:
            raise WorldError(f"{source} has a publisher, but is silent")
        return source

    def _check_publisher(self, topic: str, kind: Any, setting: str, reliable: bool = False) -> str:
        name = max(map(self.resolve_topic_name, _layouts_of(topic)), key=self.count_publishers)
        wanted = _type_name(kind)
        publishers = self.get_publishers_info_by_topic(name)
        fitting = [publisher for publisher in publishers if publisher.topic_type == wanted]
        if not fitting:
            others = [
                other
                for other, types in self.get_topic_names_and_types()
                if wanted in types and other != name and self.count_publishers(other)
            ]
            why = f"carries {publishers[0].topic_type}" if publishers else "has no publisher"
            hint = f"; {wanted} is on {', '.join(others)}" if others else ""
            raise WorldError(f"`{name}` {why}: start its driver, or set {setting}{hint}")
        lossy = fitting[0].qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
        if reliable and lossy:
            raise WorldError(f"`{name}` is best effort, and must be reliable to be heard")
        return f"`{name}` ({'best effort' if lossy else 'reliable'})"

    def _check_age(self, what: str, stamp: float) -> None:
        if not abs(age_s := self.now() - stamp) <= self._motion.stale_s:
            raise WorldError(
                f"the latest of {what} is {age_s:.1f} s old: synchronise the computers' clocks, "
                "or in a simulator use simulated time"
            )

    def _check_base(self) -> str:
        if why := explain_missing_subscriber(self, self._motion):
            raise WorldError(why)
        return f"`{self.resolve_topic_name(self._motion.velocity_topic)}` has a listener"

    def _check_hazards(self) -> str:
        # One topic shows that the driver runs.
        for name, kind, qos, _ in hazard_topics(self._motion)[:1]:
            reliable = qos.reliability != ReliabilityPolicy.BEST_EFFORT
            return self._check_publisher(name, kind, "hazards and hazard_topic", reliable)
        return "none are read"

    def _check_head(self) -> str:
        import_messages("interbotix_xs_msgs.msg", "a tilting camera")
        name = self.resolve_topic_name(self._look.head_topic)
        if not self.count_subscribers(name):
            raise WorldError(f"nothing listens on `{name}`: set head_topic, or camera to fixed")
        return f"`{name}` has a listener"

    def _check_driver(self) -> str:
        action = self.resolve_topic_name(self._motion.nav2_action)
        if self._motion.driver != "builtin" and self.count_publishers(f"{action}/_action/status"):
            import_messages("nav2_msgs.action", "driving with Nav2")
            return f"Nav2 on `{action}`"
        if self._motion.driver == "nav2":
            raise WorldError(
                f"no Nav2 server offers `{action}`: start it, or set driver to builtin"
            )
        return "the built-in follower"


def _type_name(kind: Any) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
