"""Doors, people, glass and furniture that change between and during a robot's errands."""

import math
from dataclasses import replace

import pytest
from changing_flat import DOCK, FAR_DOOR, FLAT, NEAR_DOOR, TABLE, Block, Robot, let_pass, walls

from vln_copilot_ros.core.errors import BlockedError
from vln_copilot_ros.core.records import Step
from vln_copilot_ros.robot.transforms import Pose

GLASS = replace(NEAR_DOOR, look="glass")
PERSON = Block(2.4, 1.1, 0.3, 0.45)
DIRECT_M = 3.6  # From the dock to the table, through the near door. The far door takes 7 m.


def make_map(folder, blocks):
    robot = Robot(folder / "home.sqlite", blocks)
    assert robot.go("explore").status == "arrived"
    if robot.nearest(TABLE).position[0] > 2.5:
        robot.memory.name_place(robot.nearest(TABLE).id, "breakfast corner")
    robot.memory.close()
    return (folder / "home.sqlite").read_bytes()


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    doors = {"open": [], "shut": [NEAR_DOOR, FAR_DOOR]}
    return {k: make_map(tmp_path_factory.mktemp(k), [*FLAT, *shut]) for k, shut in doors.items()}


@pytest.fixture
def boot(maps, tmp_path):
    """Restarts the robot on one map, which was made with the doors `mapped`, among more blocks."""
    file, robots = tmp_path / "home.sqlite", []

    def start(*blocks, mapped="open", **options):
        if robots:
            robots.pop().memory.close()
        else:
            file.write_bytes(maps[mapped])
        robots.append(Robot(file, [*FLAT, *blocks], **options))
        return robots[0]

    yield start
    robots.pop().memory.close()


def run_errand(robot):
    outcome = robot.go("go to the breakfast corner")
    assert (outcome.status, robot.world.touches) == ("arrived", []), outcome.reply
    assert robot.world.pose.x > 2.5
    return robot.metres


@pytest.mark.parametrize("sensors", ["laser", pytest.param("depth", marks=pytest.mark.slow)])
def test_exploring_again_finds_a_far_door_that_was_shut_while_mapping(boot, sensors):
    robot = boot(NEAR_DOOR, mapped="shut", sensors=sensors)
    assert robot.go("explore").status == "arrived"
    assert math.dist(robot.nearest(TABLE).position[:2], TABLE) < 1.5
    assert all(place.stood_on for place in robot.places())


def test_a_search_that_finds_nothing_looks_again_once(boot, monkeypatch):
    robot = boot(NEAR_DOOR, FAR_DOOR, mapped="shut")
    places = robot.places()
    assert robot.go("go to the kitchen").status == "not_found"
    assert [place.id for place in robot.places()] == [place.id for place in places]
    robot.world.blocks.remove(FAR_DOOR)
    let_pass(monkeypatch, 2)
    assert robot.go("go to the kitchen").status == "arrived"
    assert robot.world.pose.x > 2.5


@pytest.mark.parametrize("sensors", ["laser and depth", "depth"])
def test_it_waits_a_little_for_a_person_in_a_doorway(boot, sensors):
    robot = boot(PERSON, sensors=sensors)
    world, still = robot.world, []

    def leave_after_three_seconds():
        still.extend([1] * (not any(world.velocity)))
        world.blocks = FLAT if len(still) > 30 else world.blocks

    world.each_step = leave_after_three_seconds
    assert run_errand(robot) < DIRECT_M
    assert len(still) > 30


def test_it_goes_round_one_who_stays_and_then_believes_its_sensors(boot):
    assert run_errand(boot(PERSON)) > 6
    robot = boot(PERSON)
    run_errand(robot)
    assert robot.world.now < robot.metres / 0.3 + 8  # It did not wait again.
    robot = boot()
    assert run_errand(robot) < DIRECT_M
    assert not robot.memory.store.blocks(0)


def test_a_remembered_block_is_doubted_once_the_other_way_is_shut(boot):
    run_errand(boot(NEAR_DOOR))
    run_errand(boot(FAR_DOOR, pose=Pose(1.0, 3.9, 0)))


@pytest.mark.parametrize("speed", [0.4, 1.4])
@pytest.mark.parametrize("heading", [90, -90, 135, 180])
@pytest.mark.parametrize("lead_m", [0.15, 0.35])
def test_it_stands_still_before_a_walker_who_pays_no_heed_reaches_it(speed, heading, lead_m):
    """The walker is at x = 2 m, plus the lead, just when a robot that drove on would be at 2 m."""
    robot = Robot(blocks=walls(12, 12), pose=Pose(1, 6, 0))
    world, speeds = robot.world, []

    def walk():
        metres = speed * (world.now - 3.6)
        at = Pose(2 + lead_m, 6, math.radians(heading)).compose(Pose(metres, 0, 0))
        person = Block(at.x, at.y, 0.35, 0.35)
        if (gap_m := world.gap_m(world.pose, [person])) < 0.1:
            speeds.append(world.velocity.forward_m_s)
        if gap_m < 0:  # Having walked into the robot, it leaves.
            world.each_step, person = lambda: None, Block(9, 9, 0.35, 0.35)
        world.blocks = [*walls(12, 12), person]

    world.each_step = walk
    robot.body.move(Step("", 1), 1.5, 0)
    assert not any(speeds)
    assert not world.touches


def test_one_who_keeps_moving_a_metre_away_does_not_hold_it_for_ever():
    robot = Robot(blocks=walls(6, 6), pose=Pose(1, 3, 0))
    world = robot.world

    def pace():
        world.blocks = [*walls(6, 6), Block(1.6 + 0.4 * math.sin(3 * world.now), 4.15, 0.35, 0.35)]

    world.each_step = pace
    robot.body.move(Step("", 1), 0.5, 0)
    assert 4 < world.now < 12


def test_glass_is_hit_once_and_then_avoided_after_any_restart(boot, monkeypatch):
    robot = boot(GLASS)
    assert "halted by a bump" in robot.go("go to the breakfast corner").reply
    against_the_glass = robot.world.pose
    assert run_errand(boot(GLASS, pose=against_the_glass)) > 5
    let_pass(monkeypatch, 24 * 30)
    assert run_errand(boot(GLASS)) > 6


def test_glass_in_the_only_door_is_probed_ever_less_often_and_forgotten_once_open(
    boot, monkeypatch
):
    def try_after(hours, *blocks):
        let_pass(monkeypatch, hours)
        robot = boot(FAR_DOOR, *blocks)
        return robot.go("go to the breakfast corner").reply, robot.world.touches

    try_after(0, GLASS)
    reply, touches = try_after(0.5, GLASS)
    assert ("I felt there and cannot see; I will try it again in 1 h" in reply, touches) == (
        True,
        [],
    )
    assert try_after(1, GLASS)[1] == [pytest.approx(0.08)]
    assert "again in 2 h" in try_after(2.5, GLASS)[0]
    let_pass(monkeypatch, 2)
    robot = boot(FAR_DOOR)
    run_errand(robot)
    assert not robot.memory.store.contacts()


def test_a_place_under_a_sofa_is_reached_from_beside_it_and_left_again(boot):
    robot = boot()
    places = {place.id for place in robot.places()}
    x, y, _ = robot.nearest(TABLE).position
    robot.world.blocks.append(Block(x, y, 0.8, 1.4, 0.8))
    robot.memory.name_place(robot.nearest(DOCK.xy).id, "charger")
    outcome = robot.go("go to the breakfast corner")
    assert outcome.status == "arrived", outcome.reply
    assert math.dist(robot.world.pose.xy, (x, y)) < 1.4
    assert robot.go("go to the charger").status == "arrived"
    assert ({place.id for place in robot.places()}, robot.world.touches) == (places, [])


def test_a_shut_room_is_not_arrived_at_and_the_rest_of_the_flat_still_works(boot):
    robot = boot(NEAR_DOOR, FAR_DOOR)
    places = {place.id for place in robot.places()}
    for goal in ("go to the breakfast corner", "go to the kitchen"):
        outcome = robot.go(goal)
        assert (outcome.status, "blocked" in outcome.reply) == ("failed", True), outcome.reply
    assert robot.go("explore").status == "arrived"
    robot.world.blocks = FLAT
    run_errand(robot)
    assert {place.id for place in robot.places()} == places


@pytest.mark.parametrize("sensors", ["laser and depth", "depth"])
def test_a_low_box_is_remembered_when_it_is_too_near_to_see(sensors):
    robot = Robot(None, [*walls(6, 4), Block(2.1, 2, 0.2, 0.4, 0.12)], Pose(1, 2, 0), sensors)
    with pytest.raises(BlockedError):
        robot.body.move(Step("", 1), 2, 0)
    assert (robot.world.pose.x > 1.5, robot.world.touches) == (True, [])


@pytest.mark.parametrize(("nudges", "status"), [(3, "arrived"), (4, "failed")])
def test_someone_who_walks_into_it_makes_it_pause_a_few_times(boot, nudges, status):
    robot = boot()
    world, step, began = robot.world, robot.world.step, []

    def be_walked_into():
        began.extend([world.now] * (world.pose.x > 1.3))
        ticks = round(10 * (world.now - began[0])) if began else math.inf
        person = Block(world.pose.x + 0.45, world.pose.y, 0.3, 0.3)
        world.blocks = [*FLAT, person] if ticks < 15 else FLAT
        return replace(step(), bumper=1 if ticks in range(4, 4 + 2 * nudges, 2) else None)

    world.step = be_walked_into
    outcome = robot.go("go to the breakfast corner")
    assert (outcome.status, robot.memory.store.contacts()) == (status, [])
    if status == "failed":
        assert "halted by a bump from something that moved" in outcome.reply
    else:
        first = round(10 * began[0]) + 5
        assert world.trace[first] == world.trace[first + 20]
