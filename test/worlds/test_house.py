"""The generated houses, and the demo without ROS."""

import numpy as np
import pytest

from fake_server import completion
from support import blip_options, read, short_demo
from vln_copilot_ros.benchmarks.house.goals import draw_goals, goal_regions
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house.builder import build_plan
from vln_copilot_ros.worlds.house.free_space import FreeSpace
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.library import furniture_folder
from vln_copilot_ros.worlds.house.plan import FloorPlan, Rectangle, Room
from vln_copilot_ros.worlds.house.simulator import Simulator


@pytest.fixture(scope="module")
def furniture():
    return Furniture(furniture_folder())


@pytest.mark.parametrize("seed", range(3))
def test_a_house_is_furnished_and_every_request_can_be_met(furniture, seed):
    plan = build_plan(seed, furniture)
    assert plan == build_plan(seed, furniture) != build_plan(seed + 1, furniture)
    assert len(plan.rooms) >= 7
    assert all(room.items for room in plan.rooms[1:])
    ground = FreeSpace(plan)
    reached = ground.points[np.isfinite(ground.travel_m(ground.start(1).xy))].tolist()
    for request in draw_goals(plan, 8):
        assert any(request.is_met(x, y) for x, y in reached)
    assert goal_regions(plan, "Find the FRIDGE").goals
    assert not goal_regions(plan, "surprise me").goals


def test_a_model_is_parsed_once_and_comes_from_the_cache_the_same(tmp_path, monkeypatch):
    folder = furniture_folder()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first, second = Furniture(folder), Furniture(folder)
    models = [item.model for item in build_plan(0, first).rooms[1].items[:3]]
    parsed = [vars(surface) for model in models for surface in first.surfaces(model)]
    assert {surface["texture"] is None for surface in parsed} == {True, False}
    monkeypatch.setattr(Furniture, "_read_surfaces", None)
    np.testing.assert_equal([vars(s) for model in models for s in second.surfaces(model)], parsed)


def test_driving_into_a_wall_presses_the_bumper_and_counts_once(furniture):
    plan = FloorPlan(0, (Room("gym", Rectangle(0, 0, 3, 3), ()),), ())
    simulator = Simulator(plan, furniture, Pose(1.5, 1.5, 0), laser=False, localiser=False)
    for _ in range(40):
        simulator.command(Velocity(5, 0))
        readings = simulator.step()
        assert readings.velocity.forward_m_s < 0.71
    simulator.camera.close()
    assert (readings.bumper, simulator.collisions) == (1, 1)
    assert 1e-3 < abs(readings.odometry.x - (simulator.pose.x - 1.5)) < 0.1


def test_the_demo_runs_in_one_process_and_replays_alike(cli, tiny_blip, server, tmp_path):
    options = short_demo(tmp_path, tiny_blip, server.url)
    server.answer = lambda body: completion("go to the kitchen and wait there for me <b>now")
    own = ["I am hungry and cold <script>", "go to the kitchen", "don't go into the hallway"]
    printed = cli(*options, *own, "--transport", "in-process", "--record")
    assert "1. sees" in printed
    report = read(tmp_path / "metrics.json")
    hint, goal, rule = read(tmp_path / "episodes.json")
    assert (report["sr"], report["collisions"], report["panoramas"]) == (0, 0, 1)
    assert len(goal["goals"]) == 1
    assert len(hint["poses"]) > 50
    assert (rule["status"], rule["room"], "sr" in rule) == ("answered", "hallway", False)
    assert rule["reply"] in printed
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count('"jpeg":"/9j/') == 12
    assert "for me \\u003cb>now" in page
    assert "hungry <script>" not in page
    again = [*blip_options(tiny_blip), "--out", tmp_path / "again"]
    assert "identical: 2 of 2 decisions" in cli("replay", tmp_path / "bag", *again)
    assert read(tmp_path / "again/metrics.json")["largest_logit_gap"] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "the instruction is empty"),
        (["go to the gym", ""], "the instruction is empty"),
        (["go to the gym", "-"], "not both"),
        (["go to the gym", "--requests", "small"], "give requests or instructions of your own"),
        (["--episodes", 0], "episodes: Input should be greater"),
        (["--captioner", "clip"], "captioner: Input should be 'auto'"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(cli, arguments, cause):
    assert cause in cli("demo", *arguments, status=2)
