"""A robot that would stand for good: before floor that its laser cannot show, or after a bump."""

import math
from collections import deque

import numpy as np
import pytest
from changing_flat import Block, Robot, walls

from vln_copilot_ros.core.errors import BlockedError
from vln_copilot_ros.core.records import Decision, Scores, Step
from vln_copilot_ros.robot.behaviours import TurnBy
from vln_copilot_ros.robot.driver import DriveTask
from vln_copilot_ros.robot.transforms import Pose


def drive(robot, *xs):
    places = tuple(map(str, xs))
    positions = tuple((x, robot.world.pose.y, 0) for x in xs)
    robot.body.look(Step("drive", 1))
    scores = Scores(0, {}, 1)
    robot.body.follow(Decision(Step("drive", 1), places[0], places[1:], True, scores, positions))


def test_it_drives_down_a_corridor_whose_end_is_out_of_its_lasers_range():
    robot = Robot(None, walls(40, 2.4), Pose(1, 1.2, 0))
    drive(robot, 1, 3, 5, 7)
    assert math.dist(robot.world.pose.xy, (7, 1.2)) < 0.3
    assert not robot.world.touches


def test_it_does_not_tack_into_something_dark():
    sofa = Block(4, 1.2, 0.5, 2.3, look="dark")
    robot = Robot(None, [*walls(8, 2.4), sofa], Pose(1, 1.2, 0))
    with pytest.raises(BlockedError):
        drive(robot, 1, 3, 5)
    assert not robot.world.touches


def test_after_a_bump_it_turns_away_although_its_other_bumpers_brush_the_same_thing():
    robot, endings = Robot(), []
    robot.body.look(Step("turn", 1))
    driver = robot.body._driver

    def turn_and_bump(bumper):
        driver.begin(DriveTask(deque([TurnBy(np.pi)]), endings.append), robot.world.now)
        driver.tick(robot.world.now)
        return driver.set_hazard(bumper, "bump", robot.world.now)

    assert turn_and_bump("left")
    assert not turn_and_bump("centre")
    assert [str(ending) for ending in endings] == ["halted by a bump"]
    assert driver.velocity.turn_rad_s > 0
