"""Sensors as real robots have them: drifting, crooked, late, and with the robot in view."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import box_room
from vln_copilot_ros.core.errors import InputError, TransformError
from vln_copilot_ros.messages.sensors import _read_cloud
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import BodySettings, _layouts_of
from vln_copilot_ros.robot.transforms import Pose, Transform

BASE, DEPTH = "base_footprint", "camera/depth/image_raw"
ORIGIN = Pose(0, 0, 0)


def free_ahead_m(depth_m, rise_m=0.0, **settings):
    """How far a camera that is said to be level, 0.3 m up, shows the way to be free."""
    sensors = Sensors(BodySettings(laser_topic="none", **settings))
    sensors._add_transform(box_room.camera_mount(BASE, None, 0, 0.3))
    sensors._add_transform(Transform("odom", BASE, 1, (2, 0, rise_m), (0, 0, 0, 1)))
    sensors.depths.append(CameraImage(1, "optical", depth_m.copy, box_room.LENS))
    return sensors.sweep(DEPTH).free_m[0]


@pytest.mark.parametrize("rise_m", [0, 0.06, -0.4])
@pytest.mark.parametrize("pitch_deg", [0, -2, 2, -4])
def test_the_floor_is_found_despite_drift_and_a_crooked_camera(rise_m, pitch_deg):
    depth_m = box_room.depth_m(Pose(2, 0, 0), math.radians(pitch_deg))
    assert free_ahead_m(depth_m, rise_m) == pytest.approx(4, abs=0.15)


def test_a_low_box_is_still_an_obstacle_to_a_crooked_camera():
    rays = box_room.camera_rays(ORIGIN, math.radians(-3), 128)
    depth_m = box_room.depth_m(Pose(2, 0, 0), math.radians(-3))
    to_box = 1.5 / rays[..., 0]
    _, y, z = np.moveaxis(rays * to_box[..., None], -1, 0)
    depth_m = np.where((abs(y) < 0.3) & (z + 0.3 < 0.15), np.minimum(to_box, depth_m), depth_m)
    assert free_ahead_m(depth_m) == pytest.approx(1.5, abs=0.1)


def test_the_robots_own_arm_is_no_obstacle():
    depth_m = box_room.depth_m(Pose(2, 0, 0))
    depth_m[-20:, 55:75] = 0.27
    assert free_ahead_m(depth_m) < 0.3
    assert free_ahead_m(depth_m, arm_reach_m=0.3) > 3.8


def test_a_picture_waits_for_odometry_that_is_half_a_second_late():
    sensors = Sensors(BodySettings())
    sensors._add_transform(box_room.camera_mount(BASE, None, 0, 0.3))
    for frame in range(60):
        sensors.pictures.append(CameraImage(frame / 30, "optical", np.zeros(1).copy, box_room.LENS))
        sensors._add_transform(ORIGIN.as_transform("odom", BASE, (frame - 15) / 30))
    assert sensors.newest("camera", sensors.pictures)[0].stamp == pytest.approx(44 / 30)


def test_a_dead_localiser_is_noticed_and_a_clock_that_was_set_back_is_followed():
    sensors = Sensors(BodySettings())
    sensors._add_transform(Pose(1, 0, 0).as_transform("map", "odom", 100))
    sensors._add_transform(ORIGIN.as_transform("odom", BASE, 105))
    assert sensors.odom_from("map").x == -1
    sensors._add_transform(ORIGIN.as_transform("odom", BASE, 160))
    with pytest.raises(TransformError, match="the localiser has sent no frame 'map' for 60 s"):
        sensors.odom_from("map")
    latest = []
    for stamp in range(1, 4):
        sensors._add_transform(ORIGIN.as_transform("odom", BASE, stamp))
        latest.append(sensors.transforms.latest("odom", BASE))
    assert latest == [160, 2, 3]


def cloud(points, kind="<f4"):
    """A PointCloud2 with an intensity before each point."""
    data = np.pad(np.array(points, float), ((0, 0), (1, 0))).astype(kind).tobytes()
    size = np.dtype(kind).itemsize
    fields = [
        SimpleNamespace(name=name, offset=size * n, datatype=7 + (size == 8))
        for n, name in enumerate(["intensity", *"xyz"])
    ]
    sizes = {"height": 1, "width": len(points), "point_step": 4 * size, "row_step": len(data)}
    return SimpleNamespace(fields=fields, is_bigendian=kind[0] == ">", data=data, **sizes)


@pytest.mark.parametrize("kind", ["<f4", ">f4", "<f8"])
def test_a_point_cloud_is_a_laser_without_the_floor_the_ceiling_or_the_robot(kind):
    wall, floor, ceiling, mast = (3, 0, 0), (1, 0, -0.5), (1.5, 0, 2), (0.1, 0, 0)
    points = _read_cloud(cloud([wall, floor, ceiling, mast, (0, 2, -0.3), (math.nan, 0, 0)], kind))
    sensors = Sensors(BodySettings(laser_type="cloud"))
    sensors._add_transform(Transform(BASE, "lidar", None, (0, 0, 0.5), (0, 0, 0, 1)))
    sensors._add_cloud(1, "lidar", points)
    assert sensors.scans[0].ranges[[0, 90, 180]].tolist() == [3, 2, math.inf]


def test_a_malformed_cloud_is_refused():
    for change, cause in (({"width": 9}, "fewer bytes"), ({"fields": []}, "fields x, y and z")):
        with pytest.raises(InputError, match=cause):
            _read_cloud(SimpleNamespace(**vars(cloud([(1, 2, 3)])) | change))


def test_both_layouts_of_a_realsense_are_heard():
    old, new = "/locobot/camera/color/image_raw", "/locobot/camera/camera/color/image_raw"
    assert (_layouts_of(old), _layouts_of(new)) == ([old, new], [new, old])
    assert _layouts_of("eye/image") == ["eye/image"]
