import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from turntable import CAMERA_AT, MAP_FROM_ODOM, OPTICAL, Turntable

import box_room
from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.core.records import DEPTH_GRID
from vln_copilot_ros.perception.images import sharpness
from vln_copilot_ros.robot.transforms import Pose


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


def rays_of(shot, rows, columns):
    """The ray through the middle of each cell of a grid, from nothing but what a shot says."""
    right, down = np.meshgrid(*((np.arange(n) + 0.5) / n * 2 - 1 for n in (columns, rows)))
    width, height = np.tan([shot.geometry.width_rad / 2, shot.geometry.height_rad / 2])
    rays = np.stack([right * width, down * height, np.ones_like(right)], axis=-1)
    return rays @ box_room.optical(shot.yaw, shot.elevation).as_matrix().T


def assert_shows_the_room(shot, step=1):
    pixels = shot.pixels[step // 2 :: step, step // 2 :: step]
    truth = box_room.painted(Pose(0, 0, 0), rays_of(shot, *pixels.shape[:2]))
    assert (np.abs(pixels.astype(int) - truth).max(axis=2) > 50).mean() < 0.03
    assert shot.geometry.offset == pytest.approx(CAMERA_AT)
    depths = np.reshape(shot.geometry.depths, DEPTH_GRID)
    errors = np.abs(depths / box_room.distances(CAMERA_AT, rays_of(shot, *DEPTH_GRID)) - 1)
    assert np.median(errors[depths > 0]) < 0.03
    return (depths > 0).mean()


MOUNTS = {
    "level": (0, 0, 0),
    "upside down": (0, 0, 180),
    "portrait": (0, 0, 90),
    "portrait, the other way": (0, 0, -90),
    "askew": (0, 10, 25),
    "pitched up": (0, -20, 0),
    "backwards": (180, 0, 0),
    "backwards, upside down and pitched": (180, 15, 180),
    "to the left": (90, 0, 0),
}
BODY = Rotation.identity()


@pytest.mark.parametrize(
    "frame", [("rgb_optical_frame", OPTICAL), ("camera_link", BODY)], ids=["optical", "body"]
)
@pytest.mark.parametrize("mount", MOUNTS)
def test_a_view_is_upright_and_its_depths_fit_it_however_it_is_mounted(mount, frame):
    yaw, pitch, _ = np.radians(MOUNTS[mount])
    robot = Turntable(0.5 - yaw, mount=MOUNTS[mount], frame=frame, depth_topic="depth")
    shot = robot.capture().shot_ahead("map")
    assert (shot.yaw, shot.elevation) == pytest.approx((0.9, -pitch))
    assert assert_shows_the_room(shot) > 0.5


@pytest.mark.parametrize(
    ("mount", "frame", "axes"),
    [
        ("portrait", ("camera_link", OPTICAL), "auto"),
        ("to the left", ("camera", OPTICAL), "auto"),
        ("backwards", ("camera", BODY), "auto"),
        ("level", ("camera_optical", BODY), "auto"),
        ("to the left", ("camera_link", OPTICAL), "optical"),
        ("portrait", ("camera", BODY), "body"),
    ],
)
def test_a_misleading_frame_name_is_seen_through_or_overruled(mount, frame, axes):
    robot = Turntable(0, "fixed", MOUNTS[mount], frame, depth_topic="depth", camera_axes=axes)
    assert_shows_the_room(robot.capture().shot_ahead("map"))


def test_a_sphere_is_levelled_and_takes_its_depths_from_the_turn():
    robot = Turntable(0, "equirectangular", (30, 10, 180), ("lens", BODY), depth_topic="depth")
    known = [assert_shows_the_room(shot, step=5) for shot in robot.shots()[12:24]]
    assert min(known) > 0.5


def test_a_rolled_depth_camera_finds_the_same_walls():
    for mount in ("upside down", "portrait"):
        robot = Turntable(-0.4, mount=MOUNTS[mount], depth_topic="depth", laser_topic="none")
        x, y = MAP_FROM_ODOM.apply(robot.capture().hits).T
        assert len(x) > 90
        assert np.abs([x - 6, y - 1.5, y + 2]).min(axis=0).max() < 0.01


def test_an_offset_is_from_the_given_place_and_no_depth_camera_gives_no_depths():
    geometry = Turntable(1).capture().shot_ahead("map", (2.0, -1.0, 0.0)).geometry
    assert (geometry.offset, geometry.depths) == (pytest.approx((-2, 1, 0.3)), ())


def test_a_camera_that_looks_at_the_ceiling_is_refused():
    with pytest.raises(WorldError, match="'optical' looks at the ceiling"):
        Turntable(0, mount=(0, -89, 0)).shots()


@pytest.mark.parametrize("fault", box_room.FAULTS)
@pytest.mark.parametrize("camera", ["fixed", "equirectangular"])
def test_a_bad_camera_is_named_with_its_fault(camera, fault):
    robot = Turntable(0, camera, depth_topic="depth")
    robot.spoil = lambda pixels, yaw: box_room.FAULTS[fault](pixels)
    for _ in range(5):
        robot.pause()
    with pytest.raises(WorldError, match=f"the camera on `camera/color/image_raw` is {fault}$"):
        robot.shots()


@pytest.mark.parametrize("fault", box_room.FAULTS)
def test_only_the_bad_views_of_a_panorama_are_left_out(fault):
    robot = Turntable(-0.4)
    robot.spoil = lambda pixels, yaw: box_room.FAULTS[fault](pixels) if yaw > 4.5 else pixels
    capture = robot.capture()
    assert [round(shot.yaw / math.tau * 12) % 12 for shot in capture.shots("map")] == [*range(9)]
    assert capture.warning.endswith(f"is {fault} in 3 of 12 views")


def test_a_plain_wall_close_up_is_no_fault_but_a_blank_room_is():
    robot = Turntable(0)
    robot._pose = MAP_FROM_ODOM.inverse().compose(Pose(-0.5, 0, math.pi))  # Half a metre from it.
    robot.spoil = lambda pixels, yaw: np.full_like(pixels, 240)
    assert (robot.capture().shot_ahead("map").pixels == 240).all()
    robot.turn_to(-0.4)
    with pytest.raises(WorldError, match="is covered"):
        robot.capture().shot_ahead("map")


def test_a_camera_that_froze_on_the_way_gives_no_close_view():
    robot = Turntable(0)
    robot.spoil = lambda pixels, yaw: box_room.FAULTS["frozen"](pixels)
    robot.capture().shot_ahead("map")  # Nothing could show it yet.
    robot.turn_to(1)
    with pytest.raises(WorldError, match="is frozen"):
        robot.capture().shot_ahead("map")


def test_a_silent_camera_is_named():
    robot = Turntable(0, sensor_timeout_s=1)
    robot.camera_on = False
    with pytest.raises(WorldError, match="nothing has come on `camera/color/image_raw`"):
        robot.shots()
