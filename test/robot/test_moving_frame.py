"""The whole robot, on a floor plan, under a localiser whose frame drifts, jumps or is new."""

import math
import shutil
import time
from contextlib import ExitStack
from itertools import combinations

import numpy as np
import pytest
from drawn_floor import RING, SAME, SlamRobot, draw

from vln_copilot_ros.core.errors import FrameMovedError
from vln_copilot_ros.core.records import Contact
from vln_copilot_ros.events import MoveFailed
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.robot.transforms import Pose

DOCK = Pose(2.2, 1.6, 0.5)
STUDY = (5.6, 5.8)


@pytest.fixture(scope="module")
def boot():
    policy = load_policy("match")

    def start(file, start=DOCK, **options):
        running.close()
        robot = SlamRobot(policy, file, start, **options)
        running.callback(robot.agent.close)
        return robot

    with ExitStack() as running:
        yield start


@pytest.fixture(scope="module")
def explored(boot, tmp_path_factory):
    robot = boot(file := tmp_path_factory.mktemp("ring") / "home.sqlite")
    first_id = robot.agent.map.map_id()
    assert robot.say("explore").status == "arrived"
    assert robot.agent.map.map_id() == first_id, "the localiser's noise moved the places"
    study = min(robot.places().values(), key=lambda place: math.dist(place.position[:2], STUDY))
    robot.agent.map.name_place(study.id, "my nook")
    return file, study.position[:2]


@pytest.fixture
def saved(explored, tmp_path):
    return shutil.copy(explored[0], tmp_path)


def assert_moved(before, robot, frame):
    now = robot.places()
    assert now.keys() == before.keys()
    for id, place in before.items():
        assert math.dist(now[id].position[:2], frame.apply(np.array(place.position[:2]))) < 0.4


def test_a_jump_in_the_middle_of_a_move_takes_the_map_along(boot, saved, explored):
    jump = Pose(0.9, -0.6, 0.2)
    robot = boot(saved, frame=lambda simulator: jump if simulator.now > 8 else SAME)
    robot.agent.map.set_contact(Contact((1.0, 1.0, 0.0), 0.0, time.time()))
    before = robot.places()
    assert robot.say("go to my nook").status == "arrived"
    assert [type(e.error) for e in robot.events if isinstance(e, MoveFailed)] == [FrameMovedError]
    assert math.dist(robot.position, explored[1]) < 0.5
    assert_moved(before, robot, jump)
    (contact,) = robot.agent.map.store.contacts()
    assert contact.position[:2] == pytest.approx(jump.apply(np.ones(2)), abs=0.4)
    assert robot.say("go back").reply == "I am back."  # The conversation outlives the move.
    assert math.dist(robot.position, DOCK.xy) < 0.5
    assert robot.simulator.collisions == 0


def test_a_new_sessions_frame_is_aligned_from_the_stored_scans(boot, saved, explored):
    start = Pose(5.5, 2.5, 2.0)
    robot = boot(saved, start, frame=lambda simulator: start.inverse())
    before = robot.places()
    assert robot.say("go to my nook").status == "arrived"
    assert math.dist(robot.position, explored[1]) < 0.5
    assert_moved(before, robot, start.inverse())


def test_a_robot_that_wakes_off_the_map_proves_its_frame_before_it_writes(boot, tmp_path):
    rooms = [(0, 0, 3, 3), (3, 1, 4.2, 2), (4.2, 0, 9, 3.6)]
    robot = boot(tmp_path / "home.sqlite", Pose(1.5, 1.5, 0), walls=draw(rooms[:1], []))
    robot.say("explore")
    robot.agent.map.name_place(next(iter(robot.places())), "my nook")
    before = robot.places().keys()
    robot = boot(tmp_path / "home.sqlite", Pose(4.8, 1.5, 0), walls=draw(rooms, []))
    outcome = robot.say("go to my nook")
    assert "not sure where" in outcome.reply
    assert outcome.status == "arrived"
    assert math.dist(robot.position, (1.5, 1.5)) < 0.4
    assert robot.places().keys() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"walls": draw([(1, 0, 3.4, 9)], [])}, "agrees with the map"),
        ({"frame": lambda simulator: Pose(3, 0, 1), "move_places": False}, "may not move"),
    ],
    ids=["another building", "places may not move"],
)
def test_a_refused_frame_writes_nothing(boot, saved, options, cause):
    robot = boot(saved, **options)
    before = robot.agent.map.directory(), robot.agent.map.store.observation_count()
    outcome = robot.say("explore")
    assert outcome.status == "failed"
    assert cause in outcome.reply
    assert (robot.agent.map.directory(), robot.agent.map.store.observation_count()) == before
    assert robot.position == pytest.approx(DOCK.xy)


def test_odometry_that_slips_in_turns_neither_moves_the_places_nor_smears_a_scan(boot, tmp_path):
    robot = boot(tmp_path / "home.sqlite", walls=draw(RING[:2] + RING[4:5]), panorama="full")
    robot.simulator._scales[1] = 1.035
    first_id = robot.agent.map.map_id()
    assert robot.say("explore").status == "arrived"
    assert robot.agent.map.map_id() == first_id
    ranges = robot.agent.map.observation(0).ranges
    assert ranges[45] == pytest.approx((3.4 - DOCK.y) * math.sqrt(2), abs=0.15)
    assert ranges[135] == pytest.approx((3.4 - DOCK.y) * math.sqrt(2), abs=0.15)


@pytest.mark.slow
def test_a_drifted_loop_is_closed_with_no_phantom_place(boot, tmp_path):
    def drift(simulator):
        steps = np.diff([pose.xy for pose in simulator.trace[::10]], axis=0)
        metres = np.linalg.norm(steps, axis=1).sum()
        return Pose(0.035 * metres, -0.02 * metres, 0.006 * metres)

    robot = boot(tmp_path / "home.sqlite", frame=drift)
    assert robot.say("explore").status == "arrived"
    assert math.dist(drift(robot.simulator).apply(robot.position), robot.position) > 0.4
    robot.frame = lambda simulator: SAME
    for _ in range(6):
        robot.world.pause()
    places = robot.places()
    assert robot.say("explore").status == "arrived"
    assert robot.places().keys() == places.keys()
    assert min(math.dist(*pair) for pair in combinations(robot.stood.values(), 2)) > 0.6
    for id, place in robot.places().items():
        seen = robot.agent.map.observation(place.observation)
        assert math.dist(seen.position[:2], robot.stood[id]) < 0.4
    assert robot.simulator.collisions == 0
