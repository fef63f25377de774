"""Maps from ordinary bags."""

from contextlib import closing

import networkx as nx
import numpy as np
import pytest

import box_room
from bags import along, drive, entries, rewritten, without
from support import blip_options, read
from vln_copilot_ros.memory.overview import MapOverview
from vln_copilot_ros.memory.store import MapStore


@pytest.fixture
def mapped(cli, tiny_blip, tmp_path):
    def run(bag, *options):
        out, models = tmp_path / "out", blip_options(tiny_blip)
        cli("replay", bag, "--out", out, *models, "--policy", "match", "--spacing-m", 1.5, *options)
        with closing(MapStore(out / "map.sqlite", read_only=True)) as store:
            return nx.Graph(MapOverview(store).edges), " ".join(read(out / "metrics.json")["notes"])

    return run


def stored(tmp_path):
    with closing(MapStore(tmp_path / "out/map.sqlite", read_only=True)) as store:
        return list(store.observations())


@pytest.fixture
def bag(tmp_path):
    return drive(tmp_path / "bag", along((0, 0), (5, 0)))


def test_driving_back_finds_the_same_places_and_a_route_is_given(mapped, tmp_path):
    bag = drive(tmp_path / "bag", along((0, 0), (5, 0), (0, 0)))
    graph, notes = mapped(bag, "--instruction", "find a sofa", "--min-confidence", 0)
    assert (len(graph), len(graph.edges)) == (4, 3)
    assert "drifts with the odometry" in notes
    assert read(tmp_path / "out/episodes.json")[0]["route"][0] == [0, 0, 0]


def test_the_end_of_a_drive_gets_a_place_if_it_is_far_from_the_last(mapped, tmp_path):
    mapped(drive(tmp_path / "bag", along((0, 0), (2.9, 0))))
    assert stored(tmp_path)[-1].position[0] == pytest.approx(2.8)


@pytest.mark.parametrize(("range_m", "is_chain"), [(0.5, True), (3.0, False)])
def test_places_on_two_sides_of_a_wall_stay_apart(mapped, tmp_path, range_m, is_chain):
    bag = drive(tmp_path / "bag", along((0, 0), (4, 0), (4, 1), (0, 1)), range_m=range_m)
    assert any(place.startswith("x+0") and "y+1" in place for place in mapped(bag)[0]) == is_chain


def test_no_edge_crosses_a_loop_that_turns_time_back(mapped, tmp_path):
    laps = along((0, 0), (4, 0)), along((4, 1.8), (8, 1.8))
    graph, notes = mapped(drive(tmp_path / "bag", *laps))
    assert nx.number_connected_components(graph) == 2
    assert all(a[-4:] == b[-4:] for a, b in graph.edges)
    assert "which no edge crosses: 1" in notes


def test_a_start_offset_that_lost_the_static_transforms_has_the_frame_named(cli, mapped, bag):
    late = without(bag, "/tf_static")
    lack = "a transform from 'base_footprint' to 'camera_color_optical_frame'"
    assert lack in cli("replay", late, "--inspect")
    assert lack in cli("replay", late, status=2)
    assert "is taken to face ahead" in mapped(late, "--assume-mounts")[1]


def test_depth_and_odometry_serve_without_a_laser_or_moving_transforms(mapped, bag):
    assert mapped(without(bag, "/tf", "/scan"))[0].edges == mapped(bag)[0].edges


def test_views_get_depths_beside_a_laser_and_an_offset_from_their_place(mapped, bag, tmp_path):
    mapped(bag)
    for seen in stored(tmp_path):
        (view,) = seen.views
        assert view.geometry.offset == pytest.approx((-0.087, 0, 0.3), abs=0.01)
        assert view.geometry.depths == pytest.approx([3.0] * 192, abs=0.01)
    mapped(bag, "--depth-topic", "none")
    assert stored(tmp_path)[0].views[0].geometry.depths == ()


@pytest.mark.parametrize("fault", box_room.FAULTS)
def test_bad_pictures_are_counted_and_make_no_place(mapped, tmp_path, fault):
    def picture(pose):
        pixels = np.roll(box_room.colour(pose._replace(yaw=1)), round(50 * pose.x), axis=1)
        return box_room.FAULTS[fault](pixels) if pose.x > 1.7 else pixels

    graph, notes = mapped(drive(tmp_path / "bag", along((0, 0), (5, 0)), picture=picture))
    assert len(graph) == 2
    assert f"the camera on /camera/color/image_raw is {fault} in " in notes


def test_a_drive_that_shows_nothing_is_refused(cli, tmp_path):
    grey = np.full((24, 32, 3), 128, np.uint8)
    bag = drive(tmp_path / "bag", along((0, 0), (2, 0)), range_m=0.5, picture=lambda _: grey)
    assert "image_raw is covered" in cli("replay", bag, "--out", tmp_path / "out", status=2)


def test_one_picture_throughout_is_mapped_with_a_note(mapped, tmp_path):
    still = box_room.FAULTS["frozen"](np.zeros((24, 32)))
    graph, notes = mapped(drive(tmp_path / "bag", along((0, 0), (5, 0)), picture=lambda _: still))
    assert len(graph) == 4
    assert "image_raw may be frozen" in notes


def test_topics_are_found_by_type_or_given(cli, bag, tmp_path):
    messages = [e._replace(topic=e.topic.replace("/camera/color", "/eye")) for e in entries(bag)]
    messages += [e._replace(topic="/rear/image") for e in messages if "eye/image" in e.topic][:3]
    odd = rewritten(messages, tmp_path / "odd")
    assert "camera: /eye/image_raw\n  camera info: /eye/camera_info" in cli(
        "replay", odd, "--inspect"
    )
    assert "camera: /rear/image" in cli("replay", odd, "--inspect", "--camera-topic", "rear/image")
    assert "topics of that type: /scan" in cli("replay", odd, "--laser-topic", "lidar", status=2)
