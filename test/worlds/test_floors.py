"""Nav2 maps, the laser that is cast in them, and what is seen and reached on a floor."""

import math

import numpy as np
import pytest
import yaml
from PIL import Image

from made_floors import house_floor, make_walls, write_plan
from support import SCAN
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.perception.panorama import Panorama, Shot
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.floors.camera import StoredViews, draw_pose
from vln_copilot_ros.worlds.floors.floor import find_floors
from vln_copilot_ros.worlds.floors.nav2_map import Nav2Map, read_nav2_map
from vln_copilot_ros.worlds.floors.simulator import FloorSimulator
from vln_copilot_ros.worlds.floors.walls import Walls
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations

LEVELS = np.array([[254, 205, 128, 0], [0, 0, 0, 254]], np.uint8)  # The top row comes first.


def save_map(folder, pixels=LEVELS, image="map.pgm", **keys):
    Image.fromarray(pixels).save(folder / image)
    description = {"image": image, "resolution": 0.05, "origin": [0, 0, 0], "free_thresh": 0.196}
    (folder / "map.yaml").write_text(yaml.safe_dump(description | keys))
    return folder / "map.yaml"


@pytest.mark.parametrize(
    ("pixels", "image", "keys", "top_row"),
    [
        (LEVELS, "map.pgm", {}, [1, 0, 0, 0]),
        (LEVELS, "map.png", {"free_thresh": 0.25}, [1, 1, 0, 0]),
        (255 - LEVELS, "map.png", {"negate": 1}, [1, 0, 0, 0]),
        (np.dstack([LEVELS] * 3), "map.bmp", {}, [1, 0, 0, 0]),
        (LEVELS.astype(np.uint16) * 257, "map.png", {}, [1, 0, 0, 0]),
        (LEVELS, "map.pgm", {"mode": "scale"}, [1, 1, 1, 0]),
        (
            np.dstack([LEVELS, 255 * (LEVELS != 205)]).astype("u1"),
            "a.png",
            {"mode": "Scale"},
            [1, 0, 1, 0],
        ),
        (
            np.array([[0, 50, 100, 255], [100, 100, 100, 0]], "u1"),
            "a.pgm",
            {"mode": "raw"},
            [1, 1, 0, 0],
        ),
    ],
)
def test_every_form_of_nav2_map_is_read(tmp_path, pixels, image, keys, top_row):
    free = read_nav2_map(save_map(tmp_path, pixels, image, **keys)).free
    assert free.astype(int).tolist() == [[0, 0, 0, 1], top_row]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"resolution": 0}, "resolution"),
        ({"origin": [0, 0]}, "origin"),
        ({"mode": "binary"}, "trinary"),
        ({"free_thresh": 0.9}, "above occupied_thresh"),
        ({"pixels": LEVELS * 0}, "no free floor"),
        ({"pixels": np.zeros((1, 5001), np.uint8)}, "250 m a side"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(tmp_path, keys, cause):
    with pytest.raises(InputError, match=cause):
        read_nav2_map(save_map(tmp_path, **keys))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"P5 4 2 255 x", "damaged"), (b"P5 4500 4500 255 ", "16,777,216 pixels")],
)
def test_a_bad_image_is_refused_before_it_is_decoded(tmp_path, content, cause):
    path = save_map(tmp_path)
    (tmp_path / "map.pgm").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_nav2_map(path)


@pytest.mark.parametrize("resolution_m", [0.02, 0.1])
def test_rays_and_clearances_follow_a_turned_origin(resolution_m):
    origin = Pose(3, -2, 0.6)
    room = np.ones((round(2 / resolution_m), round(6 / resolution_m)), bool)
    walls = Walls(Nav2Map(room, resolution_m, origin))
    x, y = origin.apply(np.array([1.0, 0.4]))
    yaws = 0.6 + np.radians([0, 90, 180, 270])
    assert walls.cast(x, y, yaws, 12) == pytest.approx([5, 1.6, 1, 0.4], abs=0.015)
    assert walls.cast(x, y, yaws, 4)[0] == math.inf
    assert walls.clearance_at(x, y) == pytest.approx(0.4, abs=0.002)


def test_no_ray_slips_through_a_diagonal_wall_of_one_pixel():
    walls = Walls(Nav2Map(~np.eye(100, dtype=bool), 0.04, Pose(0, 0, 0)))
    yaws = np.linspace(0, math.tau, 5000)
    ranges = walls.cast(2.5, 1.5, yaws, 12)
    assert (2.5 + ranges * np.cos(yaws) > 1.5 + ranges * np.sin(yaws) - 0.04).all()


def test_a_shortest_path_is_straight_and_goes_round_corners():
    walls = make_walls([(0, 0, 5, 3), (4, 3, 5, 6)])
    start = walls.cell(0.5, 0.5)
    assert walls.shortest_m(start, np.array([walls.cell(4.5, 2.2)]), 0.2) == pytest.approx(
        math.hypot(4, 1.7), rel=0.01
    )
    assert 6.9 < walls.shortest_m(start, np.array([walls.cell(4.5, 5.5)]), 0.2) < 7.3


def test_a_wall_stops_the_robot_and_counts_as_one_collision():
    walls = make_walls([(0, 0, 2, 2)])
    simulator = FloorSimulator(walls, Pose(1, 1, 0), np.random.default_rng(0))
    for _ in range(41):
        simulator.command(Velocity(0.3, 0))
        readings = simulator.step()
    assert (simulator.collisions, readings.bumper) == (1, 1)
    assert 1.79 < simulator.trace[-1].x < 2 - 0.178
    behind = readings.scan.ranges[:5]
    assert 0 < np.abs(behind[np.isfinite(behind)] - simulator.trace[-1].x).max() < 0.06


def test_the_nearest_viewpoint_must_be_in_sight(house):
    write_plan(house, house_floor())
    (floor,) = find_floors(DataFolder(house), SCAN)
    assert floor.viewpoint_at(4.9, -0.9) == "bedroom"  # hall2 is nearer, behind the wall.
    assert floor.viewpoint_at(4.0, -0.9) == "hall2"
    assert floor.viewpoint_at(12, 12) == ""


def test_what_is_behind_a_slit_cannot_be_reached(house):
    write_plan(house, house_floor(bathroom_door_m=0.3))
    (floor,) = find_floors(DataFolder(house), SCAN)
    assert floor.reachable_from("kitchen") == {"kitchen", "hall1", "hall2", "hall3", "bedroom"}


def test_a_plan_that_is_open_to_the_outside_is_fenced(house):
    write_plan(house, [(-5, -5, 22, 22)])
    (floor,) = find_floors(DataFolder(house), SCAN)
    assert floor.walls.cast(0, 0, np.array([math.pi]), 12) == pytest.approx(3, abs=0.1)


def test_several_plans_need_their_heights(house):
    write_plan(house, house_floor())
    write_plan(house, house_floor(), f"{SCAN}_1", floor_height=3)
    assert [floor.name for floor in find_floors(DataFolder(house), SCAN)] == [f"{SCAN}_0"]
    write_plan(house, house_floor(), f"{SCAN}_1", floor_height=None)
    with pytest.raises(InputError, match="needs a floor_height"):
        find_floors(DataFolder(house), SCAN)


def test_pictures_show_only_the_stored_views_in_their_directions(house, folder):
    write_plan(house, house_floor())
    scenery = load_observations(folder, SCAN, ObservationSpec())
    views = StoredViews(find_floors(folder, SCAN)[0], scenery)
    shots = tuple(Shot(yaw, 0, 1, draw_pose(Pose(7.8, 0.2, yaw))) for yaw in (0.0, math.pi / 2))
    seen = views.observe(Panorama("here", (7.8, 0.2, 0.0), 0.0, shots))
    assert seen.views == tuple(scenery["bathroom"].views[n] for n in (0, 3, 12, 15, 24, 27))
    assert (seen.place, seen.waypoints, views.viewpoints) == ("here", (), {"here": "bathroom"})


def test_the_viewpoints_of_a_real_plan_lie_on_its_free_floor(mp3d):
    (floor,) = find_floors(DataFolder(mp3d), "17DRP5sb8fy")
    assert len(floor.viewpoints) == 43
    assert len(max(map(floor.reachable_from, floor.viewpoints), key=len)) >= 0.85 * 43
