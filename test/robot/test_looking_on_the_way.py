"""The robot's stack in a flat of boxes: where a room's first place goes, and glances."""

import pytest
from changing_flat import Robot, let_pass

from vln_copilot_ros.core.records import Decision, Scores, Step


@pytest.fixture(scope="module")
def robot():
    robot = Robot()
    robot.go("explore")
    return robot


def drive_watching(robot, end):
    """Gives each glance, with the robot's speed and position then."""
    here, there = robot.nearest(robot.world.pose.xy), robot.nearest(end)
    positions = here.position, there.position
    decision = Decision(Step("", 1), here.id, (there.id,), False, Scores(0, {}, 0), positions)
    robot.body.look(decision.step)
    glances = []
    while seen := robot.body.watch(decision, Step("", 2)):
        glances.append((seen, robot.world.velocity.forward_m_s, robot.world.pose))
    assert robot.world.pose.xy == pytest.approx(there.position[:2], abs=0.2)
    return glances


def test_it_glances_without_slowing_and_only_where_its_views_are_old(robot, monkeypatch):
    home = robot.world.pose.xy
    assert drive_watching(robot, (1.2, 4.2)) == []
    let_pass(monkeypatch, hours=2)
    glances = drive_watching(robot, home)
    assert glances
    for seen, speed, pose in glances:
        x, y, _ = seen.views[-1].geometry.offset
        assert seen.views[-1].taken_at > seen.taken_at
        assert (seen.position[0] + x, seen.position[1] + y) == pytest.approx(pose.xy, abs=0.25)
        assert speed > 0.2


def test_a_rooms_first_place_is_just_inside_its_door():
    robot = Robot()
    waypoints = robot.body.look(Step("", 1)).waypoints
    x, y, _ = min(waypoint.position for waypoint in waypoints if waypoint.position[0] > 2.4)
    assert 2.9 < x < 3.5
    assert y == pytest.approx(1.1, abs=0.6)
