"""The robot's whole stack on the simulator, in two bare rooms."""

import math
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import box_room
from support import blip_settings
from vln_copilot_ros.core import errors
from vln_copilot_ros.core.records import Decision, Scores, Step
from vln_copilot_ros.core.settings import CaptionSettings, MapSettings
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.navigator import Navigator
from vln_copilot_ros.perception.observer import Observer
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.robot.settings import LookSettings, MotionSettings
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.local_robot import LocalRobot
from vln_copilot_ros.worlds.house.plan import FloorPlan, Rectangle, Room
from vln_copilot_ros.worlds.house.simulator import Simulator

ROOMS = Room("hallway", Rectangle(0, 0, 2.6, 6), ()), Room("gym", Rectangle(2.6, 0, 5.2, 6), ())
DOORS = Rectangle.around(2.6, 1.2, 0.12, 0.9), Rectangle.around(2.6, 5.0, 0.12, 0.9)
PLAN, START = FloorPlan(0, ROOMS, DOORS), Pose(1.3, 1.2, 2.0)


@pytest.fixture(scope="module")
def boot(tiny_blip, tmp_path_factory):
    """Starts a robot, whose odometry is at zero, and stops the one before."""
    observer = Observer(CaptionSettings(**blip_settings(tiny_blip)))
    furniture, policy = Furniture(tmp_path_factory.mktemp("none")), load_policy("match")

    def start(file=None, plan=PLAN, pose=START, laser=True, localiser=True, **look):
        running.close()
        memory = LocalMemory(MapSettings(memory="retained"))
        memory.open("home", file)
        simulator = Simulator(plan, furniture, pose, laser, localiser)
        running.callback(memory.close)
        running.callback(simulator.camera.close)
        body = {} if laser else {"laser_topic": "none"}
        settings = LookSettings(**body, **look), MotionSettings(**body)
        robot = LocalRobot(simulator, memory, observer.observe, *settings)
        navigator = Navigator(policy, memory)
        return SimpleNamespace(
            go=lambda instruction: navigator.navigate(instruction, robot),
            places=lambda: {p.id: p for p in memory.directory().places},
            panoramas=lambda: len({seen.taken_at for seen in memory.store.observations()}),
            follow=robot.follow,
            look=partial(robot.look, Step("looks", 1)),
            look_again=partial(robot.look_again, Step("looks", 1)),
            move=partial(robot.move, Step("moves", 1)),
            pose=robot.pose,
            memory=memory,
            navigator=navigator,
            simulator=simulator,
        )

    with ExitStack() as running:
        yield start


@pytest.fixture(scope="module")
def explored(boot, tmp_path_factory):
    file = tmp_path_factory.mktemp("explored") / "home.sqlite"
    robot = boot(file)
    robot.go("Explore!")
    assert all(place.stood_on for place in robot.places().values())
    assert math.dist(robot.simulator.pose.xy, START.xy) < 0.35
    assert robot.simulator.collisions == 0
    nearest = min(robot.places().values(), key=lambda p: math.dist(p.position[:2], (3.9, 1.2)))
    robot.memory.name_place(nearest.id, "Grandma's room")
    return file.read_bytes()


@pytest.fixture
def saved(explored, tmp_path):
    (tmp_path / "home.sqlite").write_bytes(explored)
    return tmp_path / "home.sqlite"


def test_a_restarted_robot_finds_a_named_place_and_adds_none(boot, saved):
    robot = boot(saved, pose=Pose(0.8, 4.2, -1))
    places, panoramas = robot.places().keys(), robot.panoramas()
    assert robot.go("please wait in grandma\u2019s Room").confidence == 1
    assert PLAN.room_at(*robot.simulator.pose.xy).kind == "gym"
    assert (robot.places().keys(), robot.panoramas()) == (places, panoramas)


def spoil_camera(robot, fault, where=lambda pose: True):
    simulator, colour = robot.simulator, robot.simulator.camera.colour
    simulator.camera.colour = lambda pose, *motion: (
        box_room.FAULTS[fault](colour(pose, *motion)) if where(pose) else colour(pose, *motion)
    )
    robot.navigator.max_steps = 1


def is_east(pose):
    return math.cos(pose.yaw) > 0.7


@pytest.mark.parametrize(
    ("fault", "where"), [("dark", bool), ("frozen", bool), ("overexposed", is_east)]
)
def test_bad_pictures_never_replace_good_ones(boot, saved, fault, where):
    robot = boot(saved, refresh_days=0)
    panoramas = robot.panoramas()
    spoil_camera(robot, fault, where)
    assert f"`camera/color/image_raw` is {fault}" in robot.go("this is the dock").reply
    assert robot.panoramas() == panoramas
    turned_s = 0 if fault == "dark" else robot.simulator.now
    robot.go("this is the dock")
    assert robot.simulator.now < turned_s + 2  # It does not turn for nothing.


def test_a_new_place_in_the_dark_is_not_mapped(boot):
    robot = boot()
    spoil_camera(robot, "dark")
    with pytest.raises(errors.WorldError):
        robot.go("explore")
    assert robot.navigator.outcome.reply.endswith("`camera/color/image_raw` is dark.")
    assert not robot.places()


def test_views_that_were_left_out_are_taken_at_a_later_visit(boot, monkeypatch):
    def views():
        return [*robot.memory.store.observations()][-1].views

    robot, is_lit = boot(), False
    spoil_camera(robot, "dark", lambda pose: is_east(pose) and not is_lit)
    assert "is dark in 3 of 12 views" in robot.go("this is the dock").reply
    assert len(views()) == 9
    assert not any(map(is_east, views()))
    is_lit = True
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 7200)
    assert "camera" not in robot.go("this is the dock").reply
    assert len(views()) == 12


def test_pose_noise_makes_no_new_place_and_no_flicker(boot, saved):
    robot = boot(saved)
    robot.navigator.max_steps, places = 1, robot.places().keys()
    assert len({robot.go("find the vase").path for _ in range(40)}) == 1
    assert robot.places().keys() == places


def test_a_shut_door_is_routed_around_and_tried_on_a_later_day(boot, saved, monkeypatch):
    robot = boot(saved, replace(PLAN, doorways=DOORS[1:]))
    robot.go("Grandma's room")
    assert max(pose.y for pose in robot.simulator.trace) > 4.6
    assert PLAN.room_at(*robot.simulator.pose.xy).kind == "gym"
    assert robot.simulator.collisions == 0
    assert robot.memory.begin_episode("today", "", "go").blocked
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86400)
    assert not robot.memory.begin_episode("tomorrow", "", "go").blocked


def test_with_every_door_shut_the_goal_ends_blocked(boot, saved):
    robot = boot(saved, replace(PLAN, doorways=()))
    with pytest.raises(errors.BlockedError):
        robot.go("Grandma's room")
    assert [episode.ending for episode in robot.memory.store.episodes()][-1] == "blocked"
    assert robot.simulator.collisions == 0


SHRUNK = replace(PLAN, rooms=(replace(ROOMS[0], area=Rectangle(0, 0.5, 2.6, 6)), ROOMS[1]))


@pytest.mark.parametrize("changes", [{"plan": SHRUNK}, {"refresh_days": 0}], ids=["changed", "old"])
def test_a_changed_or_old_place_is_refreshed(boot, saved, changes):
    robot = boot(saved, **changes)
    robot.navigator.max_steps, before = 1, robot.panoramas()
    robot.go("find the vase")
    assert robot.panoramas() == before + 1


def test_a_saved_map_is_not_merged_with_another_building_or_without_a_localiser(boot, saved):
    other = FloorPlan(0, (Room("gym", Rectangle(0.6, 0.5, 1.9, 9), ()),), ())
    for changes, cause in (
        (
            {"plan": other, "pose": Pose(1.25, 1.6, 0)},
            "agrees with the map, which is left as it is",
        ),
        ({"localiser": False, "sensor_timeout_s": 0.1}, "a saved map needs a localiser"),
    ):
        robot = boot(saved, **changes)
        before = robot.memory.store.observation_count()
        with pytest.raises(errors.MapError, match=cause):
            robot.go("explore")
        assert robot.memory.store.observation_count() == before


def test_a_forgotten_place_leaves_nothing(boot, saved):
    robot = boot(saved)
    (place,) = robot.memory.store.names()
    robot.memory.forget_place("grandmas room")
    assert place not in robot.places()
    assert not any(place in other.neighbours for other in robot.places().values())


@pytest.mark.slow
def test_a_stock_turtlebot_explores_with_odometry_alone_and_says_so(boot, caplog):
    robot = boot(laser=False, localiser=False)
    robot.go("explore")
    assert {PLAN.room_at(*pose.xy).kind for pose in robot.simulator.trace} == {"hallway", "gym"}
    assert robot.simulator.collisions == 0
    assert "no localiser" in caplog.text


def test_it_turns_to_the_object_and_draws_near_but_keeps_its_distance(boot, saved):
    robot = boot(saved)
    robot.navigator.max_steps = 1
    robot.go("find the vase")
    for yaw, end in ((math.pi, (1.3, 1.2)), (math.pi / 2, (1.3, 2.7))):
        robot.follow(Decision(Step("", 1), "", (), True, Scores(0, {}, 1), ((1.3, 1.2, 0),), yaw))
        assert robot.simulator.pose.xy == pytest.approx(end, abs=0.3)
        assert math.cos(robot.simulator.pose.yaw - yaw) > 0.98


def drive_to_object(robot, position):
    here = (*robot.simulator.pose.xy, 0)
    robot.look()
    decision = Decision(Step("", 1), "here", (), True, Scores(0, {}, 1), (here,))
    robot.follow(replace(decision, object_position=position))


@pytest.mark.parametrize(
    ("start", "position", "distance_m", "laser"),
    [
        (Pose(1.3, 1.2, 0), (3.1, 1.2, 0.2), 1.0, True),
        (Pose(3.9, 1.2, 0), (2.62, 3.5, 0.9), 1.6, False),
    ],
    ids=["just inside a door", "high on a wall, and placed a little within it"],
)
def test_it_faces_an_object_from_the_objects_own_room(boot, start, position, distance_m, laser):
    robot = boot(pose=start, laser=laser)
    drive_to_object(robot, position)
    end = robot.simulator.pose
    assert PLAN.room_at(*end.xy).kind == "gym"
    assert end.inverse().apply(np.array(position[:2])) == pytest.approx((distance_m, 0), abs=0.35)
    assert robot.simulator.collisions == 0


def test_an_object_behind_a_wall_or_nowhere_is_not_arrived_at(boot):
    robot = boot(plan=replace(PLAN, doorways=()), pose=Pose(1.3, 3, 0))
    with pytest.raises(errors.BlockedError, match=r"no clear spot .* something in between") as told:
        drive_to_object(robot, (3.2, 3, 0.3))
    assert (told.value.edge, robot.simulator.collisions) == (None, 0)
    decision = Decision(Step("", 1), "here", (), True, Scores(0, {}, 1), ((1.3, 3, 0),))
    for x in (math.nan, 99):
        with pytest.raises(errors.WorldError, match="an object must be within 15 m"):
            robot.follow(replace(decision, object_position=(x, 3, 0)))


def test_a_close_view_joins_its_place_and_a_far_object_leaves_the_map_in_one_piece(boot):
    plan = FloorPlan(0, (Room("gym", Rectangle(0, 0, 8, 2), ()),), ())
    robot = boot(plan=plan, pose=Pose(0.7, 1, 0))
    robot.navigator.max_steps = 1
    (place,) = robot.go("find the vase").path
    drive_to_object(robot, (7.9, 1, 0.3))
    end = robot.simulator.pose
    before = robot.memory.observation(0)
    seen = robot.look_again(place)
    assert math.dist(end, robot.simulator.pose) < 0.05
    assert (
        replace(seen, views=seen.views[:-1], yaw=before.yaw, embeddings=before.embeddings) == before
    )
    view = seen.views[-1]
    assert view.taken_at > before.taken_at
    assert np.add(seen.position, view.geometry.offset) == pytest.approx((*end.xy, 0.3), abs=0.25)
    assert math.cos(view.yaw - end.yaw) > 0.99
    assert place in [waypoint.place for waypoint in robot.look().waypoints]
    with pytest.raises(errors.MapError, match="'nowhere', which is not mapped"):
        robot.look_again("nowhere")


def test_stuck_odometry_ends_the_goal(boot, monkeypatch):
    robot = boot()
    monkeypatch.setattr(robot.simulator, "command", lambda velocity: None)
    with pytest.raises(errors.HaltedError, match="its odometry stands still"):
        robot.go("explore")


@pytest.mark.slow
def test_a_policy_that_shuttles_ends_as_not_found(boot, saved, monkeypatch):
    def farthest(topo_map, visits):
        lengths = topo_map.paths_from(visits[-1]).lengths
        return Scores(-1, {topo_map.places[lengths.argmax()]: 0}, 0.01)

    robot = boot(saved)
    robot.navigator.max_steps, robot.navigator.min_confidence = 4, 0.1
    monkeypatch.setattr(robot.navigator.policy, "score", farthest)
    with pytest.raises(errors.NotFoundError, match=r"has a confidence of 0\.01"):
        robot.go("the unicorn")


@pytest.mark.parametrize(
    ("forward_m", "turn_rad", "laser"), [(1, 0, False), (-0.5, -math.tau - 0.5, True)]
)
def test_a_move_ends_where_it_was_asked_to(boot, forward_m, turn_rad, laser):
    robot = boot(pose=(start := Pose(1.3, 2, 1.6)), laser=laser)
    robot.move(forward_m, turn_rad)
    wanted = start.compose(Pose(0, 0, turn_rad)).compose(Pose(forward_m, 0, 0))
    x, y, yaw = wanted.inverse().compose(robot.simulator.pose)
    assert max(abs(x), abs(y), abs(math.remainder(yaw, math.tau))) < 0.15
    assert math.dist(robot.pose().position[:2], robot.simulator.pose.xy) < 0.15


@pytest.mark.parametrize(("forward_m", "yaw"), [(2, -math.pi / 2), (-2, math.pi / 2)])
def test_a_move_stops_short_of_a_wall(boot, forward_m, yaw):
    robot = boot(pose=Pose(1.3, 1.2, yaw), laser=False)
    with pytest.raises(errors.BlockedError, match=r"blocked after 0\.\d m of 2 m"):
        robot.move(forward_m, 0)
    assert robot.simulator.collisions == 0
    with pytest.raises(errors.WorldError, match="a move is at most"):
        robot.move(math.nan, 0)
