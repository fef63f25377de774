"""The harder house: varied layouts, moved furniture, doors, people, a LoCoBot and SLAM."""

import math
from collections import Counter
from dataclasses import replace
from hashlib import sha256
from itertools import combinations, pairwise

import numpy as np
import pytest

from vln_copilot_ros.benchmarks.house.goals import draw_goals
from vln_copilot_ros.perception._camera_geometry import depth_points, gaze
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose, TransformBuffer
from vln_copilot_ros.worlds.house._household import PERSON_RADIUS_M, Household
from vln_copilot_ros.worlds.house._locobot import LocobotSimulator
from vln_copilot_ros.worlds.house._rearranging import rearrange
from vln_copilot_ros.worlds.house._robots import LOCOBOT, TURTLEBOT2
from vln_copilot_ros.worlds.house._slam import DriftingSlam
from vln_copilot_ros.worlds.house.builder import build_plan
from vln_copilot_ros.worlds.house.camera import _Moment
from vln_copilot_ros.worlds.house.free_space import FreeSpace
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.library import furniture_folder
from vln_copilot_ros.worlds.house.plan import CEILING_M, FloorPlan, Rectangle, Room
from vln_copilot_ros.worlds.house.simulator import Simulator
from vln_copilot_ros.worlds.house.turtlebot import BASE, CAMERA

ROOMS = Room("hallway", Rectangle(0, 0, 3, 4), ()), Room("gym", Rectangle(3, 0, 6, 4), ())
DOORWAYS = Rectangle.around(3, 1, 0.12, 0.8), Rectangle.around(3, 3, 0.12, 0.8)
PLAN = FloorPlan(0, ROOMS, DOORWAYS)
START = Pose(1, 1, 0)  # It faces the first doorway.
AHEAD = 180  # The beam of a TurtleBot2's laser.


@pytest.fixture(scope="module")
def furniture():
    return Furniture(furniture_folder())


@pytest.fixture
def simulate(furniture):
    made = []

    def start(kind=Simulator, **changes):
        made.append(kind(replace(PLAN, **changes), furniture, START, True, True))
        return made[-1]

    yield start
    for simulator in made:
        simulator.camera.close()


def drive(simulator, speed_m_s, steps):
    """Gives the last readings, which have a scan and images after an even number of steps."""
    for _ in range(steps):
        simulator.command(Velocity(speed_m_s, 0))
        readings = simulator.step()
    return readings


def test_the_seeds_of_published_results_keep_their_plans(furniture):
    plans = [build_plan(seed, furniture) for seed in (1, 21, 22)]
    items = [item for plan in plans for room in plan.rooms for item in room.items]
    text = " ".join(f"{i.model} {i.colour} {i.area.x0:.3f} {i.area.y1:.3f}" for i in items)
    assert sha256(text.encode()).hexdigest()[:12] == "2ac84f4edb28"


@pytest.mark.parametrize("seed", range(3))
def test_a_varied_house_is_hard_but_can_be_served_after_any_moves(furniture, seed):
    plan = build_plan(seed, furniture, "varied")
    kinds = Counter(room.kind for room in plan.rooms)
    assert max(kinds["bedroom"], kinds["bathroom"]) == 2
    assert len(plan.doorways) >= len(plan.rooms)  # So there is a loop.
    assert min(max(doorway.size) for doorway in plan.doorways) == pytest.approx(0.7)
    assert not any(a.area.shared(b.area) for a, b in combinations(plan.rooms, 2))

    later = rearrange(plan, 10)
    assert later == rearrange(rearrange(plan, 4), 10)
    assert sum(a != b for a, b in zip(plan.rooms, later.rooms, strict=True)) >= 3
    for before, room in zip(plan.rooms, later.rooms, strict=True):
        assert Counter(i.model for i in room.items) == Counter(i.model for i in before.items)
        assert all(room.area.shared(item.area) == item.area for item in room.items)
    reached = FreeSpace(later, LOCOBOT).roomy_points(0.25)[::5].tolist()
    assert {later.room_at(x, y).area for x, y in reached} == {room.area for room in plan.rooms}
    goals = draw_goals(later, 2 * len(plan.rooms))
    assert [g.instruction for g in goals] == [g.instruction for g in draw_goals(plan, len(goals))]
    assert all(any(goal.is_met(x, y) for x, y in reached) for goal in goals)


def test_coarse_far_furniture_changes_little_of_a_depth_image_and_nothing_near(furniture):
    room = build_plan(1, furniture).rooms[1]
    simulator = Simulator(FloorPlan(0, (room,), ()), furniture, START, True, True)
    poses = [Pose(*room.area.centre, yaw) for yaw in range(6)]
    coarse = np.array([simulator.camera._render(pose, _Moment(), depth=True) for pose in poses])
    simulator.camera._coarsen_the_far = lambda: None
    exact = np.array([simulator.camera._render(pose, _Moment(), depth=True) for pose in poses])
    simulator.camera.close()
    assert 0 < np.mean(np.abs(coarse - exact) > 0.05) < 0.02
    assert np.array_equal(coarse[exact < 1.2], exact[exact < 1.2])


def test_either_of_two_rooms_of_a_kind_will_do():
    bedrooms = [Room("bedroom", Rectangle(x, 0, x + 3, 4), ()) for x in (3, 6)]
    goals = draw_goals(FloorPlan(0, (ROOMS[0], *bedrooms), ()), 2)
    assert [[goal.is_met(x, 2) for x in (1, 4, 7)] for goal in goals] == [[False, True, True]] * 2


def test_a_shut_door_is_seen_and_felt_and_an_open_one_is_not(simulate):
    simulator = simulate(doors=DOORWAYS[:1])
    taken = []
    for shut in (DOORWAYS[:1], ()):
        simulator._household.shut = frozenset(shut)
        taken.append(drive(simulator, 0, 2))
    for readings, range_m in zip(taken, (1.98, 4.94), strict=True):  # Rendered only now.
        assert readings.scan.ranges[AHEAD] == pytest.approx(range_m, abs=0.05)
        assert np.median(readings.depth.pixels()[55:60, 75:85]) == pytest.approx(range_m, abs=0.2)
    simulator._household.shut = frozenset(DOORWAYS[:1])
    assert drive(simulator, 0.5, 50).bumper == 1
    assert simulator.collisions == 1


def test_people_go_everywhere_but_through_the_robot_walls_and_shut_doors():
    plan = replace(PLAN, doors=DOORWAYS, people=2)
    robot = np.array([2.4, 1.0])  # In the way to the first doorway, whose door so never shuts.
    household = Household(plan, TURTLEBOT2, robot, 0.1, np.random.default_rng(1))
    walls = [wall for room in ROOMS for wall in plan.walls(room)]
    states, rooms, bumps = set(), set(), 0
    for step in range(20_000):
        bumps += household.step(step / 10, robot) is not None
        states.add(household.shut)
        for person in household.people[: 2 * (step % 4 == 0)]:
            rooms.add(plan.room_at(*person.position).kind)
            assert math.dist(person.position, robot) >= PERSON_RADIUS_M + TURTLEBOT2.radius_m
            assert min(a.distance(*person.position) for a in (*walls, *household.shut)) > 0.1
    assert states == {frozenset(), frozenset(DOORWAYS[1:])}
    assert rooms == {"hallway", "gym"}
    assert bumps


def test_a_touch_is_put_down_to_whoever_caused_it(simulate):
    simulator = simulate(people=1)
    (person,) = simulator._household.people
    person.position = np.array([2.0, 1.0])
    person.steps = [np.array([x, 1.0]) for x in np.arange(0.5, 2, 0.1)]
    person.gap_m = 0
    assert 1 in {drive(simulator, 0, 1).bumper for _ in range(10)}
    assert (simulator.collisions, simulator.bumps) == (0, 1)

    person.position, person.steps, person.leaves_at = np.array([2.0, 1.09]), [], math.inf
    assert drive(simulator, 0, 20).scan.ranges[AHEAD] == pytest.approx(0.925, abs=0.05)
    drive(simulator, 0.3, 30)
    assert (simulator.collisions, simulator.bumps) == (1, 1)


@pytest.mark.parametrize("elevation", [-0.5, 0.5])
def test_a_locobot_sees_where_its_transforms_say_that_its_head_points(simulate, elevation):
    simulator = simulate(LocobotSimulator)
    simulator.tilt_to(elevation)
    transforms = TransformBuffer()
    elevations = []
    for _ in range(4):
        readings = simulator.step()
        for transform in readings.transforms:
            transforms.add(transform)
        elevations.append(gaze(transforms.lookup(BASE, CAMERA))[1])
    assert elevations == pytest.approx(elevation * np.array([0.4, 0.8, 1, 1]))
    points = depth_points(readings.depth, transforms.lookup(BASE, CAMERA))
    lowest_m, highest_m = np.percentile(points[:, 2], (1, 99))
    assert abs(lowest_m if elevation < 0 else highest_m - CEILING_M) < 0.1
    assert readings.scan.ranges[0] == pytest.approx(4.94, abs=0.05)  # Its laser looks backwards.


@pytest.mark.parametrize("seed", range(3))
def test_slam_drifts_on_new_ground_and_jumps_back_when_the_loop_closes(seed):
    frame = Pose(3, -2, 1)
    lap = [Pose(4 * math.sin(a), 4 - 4 * math.cos(a), a) for a in np.arange(0, math.tau, 0.01)]
    slam = DriftingSlam(frame, lap[0], np.random.default_rng(seed))
    errors = []
    for pose in lap * 2:
        slam.follow(pose)
        errors.append(slam.pose.xy - frame.compose(pose).xy)
    jumps_m = sorted(math.dist(a, b) for a, b in pairwise(errors))
    assert slam.closures == 1
    assert jumps_m[-2] < 0.05 < 0.3 < jumps_m[-1]
    sizes_m = np.linalg.norm(errors, axis=1)
    assert sizes_m[len(lap) :].max() < sizes_m[: len(lap)].max() / 3
