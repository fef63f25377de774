import math

import cv2
import numpy as np
import pytest

import box_room
from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.perception.images import CameraImage, sharpness
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.capture import Capture
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings
from vln_copilot_ros.robot.transforms import Pose

MAP_FROM_ODOM = Pose(0, 0, 0.4)
ANGLES = np.radians(np.arange(360))


class Turntable:
    """A CameraMount that overshoots each turn. Its images are late, and half are blurred."""

    def __init__(self, yaw, camera="fixed", **settings):
        self.settings = LookSettings(camera=camera, depth_topic="none", **settings)
        self.sensors, self.camera_on = Sensors(self.settings), True
        self._pose, self._elevation, self._steps, self._late = Pose(0, 0, yaw), 0.0, 0, []
        self.sensors.transforms.add(MAP_FROM_ODOM.as_transform("map", "odom", 0))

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
        self.sensors.transforms.add(box_room.camera_mount(base, now, self._elevation, 0.3))
        ranges = box_room.laser_ranges(pose, ANGLES)
        self.sensors.scans.append(LaserScan(now, base, ANGLES, ranges, 0.1, 12))
        whole = self.settings.camera == "equirectangular"
        pixels = box_room.equirectangular(pose) if whole else box_room.colour(pose, self._elevation)
        pixels = cv2.blur(pixels, (9, 1)) if self._steps % 2 else pixels
        self._late.append(CameraImage(now, "optical", lambda: pixels, box_room.LENS))
        if len(self._late) > 3 and self.camera_on:
            self.sensors.pictures.append(self._late.pop(0))

    def shots(self):
        return Capture(self.settings, self.sensors, self).shots("map")


@pytest.mark.parametrize("yaw", [0, 1.3, -2.9])
@pytest.mark.parametrize(
    ("camera", "views"), [("fixed", 12), ("tilting", 36), ("equirectangular", 36)]
)
def test_a_stripe_lands_on_its_map_bearing_from_any_yaw(camera, views, yaw):
    shots = Turntable(yaw, camera).shots()
    assert len(shots) == views
    assert {round(math.degrees(s.elevation)) for s in shots} == (
        {0} if views == 12 else {-30, 0, 30}
    )
    for bearing in box_room.stripe_bearings(shots):
        assert bearing == pytest.approx(box_room.STRIPE_RAD, abs=0.015)


def test_blurred_frames_are_passed_over():
    for shot in Turntable(0).shots():
        assert sharpness(shot.pixels) == sharpness(box_room.colour(Pose(0, 0, shot.yaw)))


def test_a_silent_camera_is_named():
    robot = Turntable(0, sensor_timeout_s=1)
    robot.camera_on = False
    with pytest.raises(WorldError, match="nothing has come on `camera/color/image_raw`"):
        robot.shots()
