"""Camera mounts that turn on one spot of the box room."""

from functools import partial

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

import box_room
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot._spin import Spin
from vln_copilot_ros.robot._trail import Trail
from vln_copilot_ros.robot.behaviours import DriveState
from vln_copilot_ros.robot.capture import Capture
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings
from vln_copilot_ros.robot.transforms import Pose, Transform

MAP_FROM_ODOM = Pose(0, 0, 0.4)
ANGLES = np.radians(np.arange(360))


CAMERA_AT = np.array([0.0, 0.0, 0.3])
DEPTH_AT = np.array([0.1, -0.08, 0.4])
OPTICAL = box_room.optical(0, 0)


class Turntable:
    """A CameraMount that overshoots each turn. Its images are late, and half are blurred.

    `mount` is the cameras' yaw, pitch and roll in degrees, and `frame` a name and its axes.
    `spoil` is given each picture, and the yaw that it was taken at.
    """

    def __init__(
        self, yaw, camera="fixed", mount=(0, 0, 0), frame=("optical", OPTICAL), **settings
    ):
        self.settings = LookSettings(camera=camera, **{"depth_topic": "none"} | settings)
        self.sensors, self.camera_on = Sensors(self.settings), True
        self.spoil = lambda pixels, yaw: pixels
        self.frame_steps = 1
        self._pose, self._elevation, self._steps, self._late = Pose(0, 0, yaw), 0.0, 0, []
        self._mount, self._frame = Rotation.from_euler("ZYX", mount, degrees=True), frame
        self.sensors.transforms.add(MAP_FROM_ODOM.as_transform("map", "odom", None))

    def now(self):
        return self._steps / 10

    def turn_to(self, yaw):
        self._pose = Pose(0, 0, yaw + 0.07)
        self.pause()

    def preview(self, pixels):
        pass

    def tilt_to(self, elevation):
        self._elevation = elevation

    def pause(self):
        self._steps += 1
        now, pose, base = self.now(), MAP_FROM_ODOM.compose(self._pose), "base_footprint"
        self.sensors.transforms.add(self._pose.as_transform("odom", base, now))
        head = Rotation.from_euler("y", -self._elevation) * self._mount
        name, axes = self._frame
        for child, at in ((name, CAMERA_AT), (f"depth_{name}", DEPTH_AT)):
            self.sensors.transforms.add(Transform(base, child, now, at, (head * axes).as_quat()))
        ranges = box_room.laser_ranges(pose, ANGLES)
        self.sensors.scans.append(LaserScan(now, base, ANGLES, ranges, 0.1, 12))
        turned = Rotation.from_euler("z", pose.yaw)
        rays = box_room.camera_rays(Pose(0, 0, 0), 0, 128) @ (turned * head).as_matrix().T
        is_blurred, spoil = self._steps % 2, self.spoil

        def colour():
            whole = self.settings.camera == "equirectangular"
            pixels = box_room.equirectangular(pose, head) if whole else box_room.painted(pose, rays)
            return spoil(cv2.blur(pixels, (9, 1)) if is_blurred else pixels, pose.yaw)

        depth = partial(box_room.distances, turned.apply(DEPTH_AT), rays)
        self.sensors.depths.append(CameraImage(now, f"depth_{name}", depth, box_room.LENS))
        if not self._steps % self.frame_steps:
            self._late.append(CameraImage(now, name, colour, box_room.LENS))
        if len(self._late) > 3 and self.camera_on:
            self.sensors.pictures.append(self._late.pop(0))

    def capture(self):
        return Capture(self.settings, self.sensors, self)

    def shots(self):
        return self.capture().shots("map")


class Spinner(Turntable):
    """A SpinningMount. It counts its halts, and the radians that it spins."""

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self.trail = Trail(self.sensors, self.settings.depth_topic)
        self.needs_all_views = False
        self.halts = self.spun_rad = 0
        self.rates = []  # At each moment of a spin, with the yaw in the map.

    def turn_to(self, yaw):
        self.halts += 1
        super().turn_to(yaw)

    def spin(self, angle_rad, rate_rad_s, watch):
        spin = Spin(angle_rad, rate_rad_s)
        while velocity := spin.steer(DriveState(self.now(), self._pose, None, None)):
            turn_rad = np.clip(velocity.turn_rad_s, -1.5, 1.5) / 10
            self._pose = Pose(0, 0, self._pose.yaw + turn_rad)
            self.spun_rad += abs(turn_rad)
            self.rates.append((self._pose.yaw + MAP_FROM_ODOM.yaw, abs(10 * turn_rad)))
            self.pause()
            self.trail.extend()
            watch()
