"""Range sensors that fail but go on publishing, and healthy ones that have little to see."""

import math

import numpy as np
import pytest
from changing_flat import ANGLES, Block, Robot, walls

from vln_copilot_ros.core.errors import BlockedError, HaltedError
from vln_copilot_ros.core.records import Step
from vln_copilot_ros.robot.transforms import Pose

ROOM, START = walls(6, 4), Pose(1, 2, 0.05)
TOPICS = {"laser": "`scan`", "depth": "`camera/depth/image_raw`"}
AHEAD = {"laser": np.abs(ANGLES) < 0.4, "depth": np.abs(np.arange(96) - 48) < 24}


def spoil(robot, sensor, value, where=True):
    """Puts a value in each reading from now on. With None, the sensor repeats its next one."""
    first = []

    def spoilt(numbers):
        first.append(numbers)
        return np.where(where, first[0] if value is None else value, numbers)

    setattr(robot.world, "spoil_scan" if sensor == "laser" else "spoil_depth", spoilt)


def mend(robot):
    robot.world.spoil_scan = robot.world.spoil_depth = lambda numbers: numbers


def drive(robot, metres, turn_rad=0.0):
    robot.body.move(Step("", 1), metres, turn_rad)


@pytest.mark.parametrize("is_whole", [True, False], ids=["wholly", "ahead"])
@pytest.mark.parametrize("value", [math.nan, 0, math.inf, -math.inf, None])
@pytest.mark.parametrize(
    ("sensor", "sensors"), [("laser", "laser"), ("depth", "depth"), ("depth", "laser and depth")]
)
def test_a_failed_sensor_stops_the_robot_is_named_and_recovers(sensor, sensors, value, is_whole):
    robot = Robot(blocks=ROOM, pose=START, sensors=sensors)
    drive(robot, 0.2)
    spoil(robot, sensor, value, is_whole or AHEAD[sensor])
    cause = "is frozen" if value is None else "measures nothing"
    with pytest.raises(HaltedError, match=f"{TOPICS[sensor]} {cause}"):
        drive(robot, 2)
    assert robot.world.pose.x < START.x + 0.45
    mend(robot)
    drive(robot, 0.1)


def test_a_frozen_sensor_does_not_get_a_new_chance_at_each_move():
    robot = Robot(blocks=ROOM, pose=START)
    spoil(robot, "laser", None)
    ends = []
    for _ in range(2):
        with pytest.raises(HaltedError, match="is frozen"):
            drive(robot, 2)
        ends.append(robot.world.pose)
    assert ends[0] == ends[1]


def test_a_short_fault_is_waited_out():
    robot = Robot(blocks=ROOM, pose=START)
    robot.world.spoil_scan = lambda ranges: ranges * (math.nan if 1 < robot.world.now < 3 else 1)
    drive(robot, 1)
    assert robot.world.trace[13] == robot.world.trace[30]
    assert robot.world.pose.x == pytest.approx(START.x + 1, abs=0.05)


@pytest.mark.parametrize(
    ("sensor", "value", "is_whole"),
    [
        ("laser", math.inf, True),
        ("laser", 0, False),
        ("laser", None, True),
        ("depth", 0, True),
        ("depth", None, True),
    ],
)
def test_no_map_is_begun_with_a_failed_sensor(sensor, value, is_whole):
    robot = Robot(blocks=ROOM, pose=START, sensors="laser and depth")
    spoil(robot, sensor, value, is_whole or AHEAD[sensor])
    outcome = robot.go("explore")
    assert (outcome.status, robot.places()) == ("failed", [])
    assert TOPICS[sensor] in outcome.reply
    mend(robot)
    robot.go("this is the dock")
    assert len(robot.places()) > 1


@pytest.mark.parametrize("sensors", ["laser", "depth", "laser and depth"])
def test_a_dark_sofa_is_an_obstacle_and_no_fault(sensors):
    robot = Robot(blocks=[*ROOM, Block(2.1, 2, 0.9, 2, 0.8, "dark")], pose=START, sensors=sensors)
    with pytest.raises(BlockedError):
        drive(robot, 2)
    assert not robot.world.touches
    drive(robot, 0, math.tau)


@pytest.mark.parametrize("sensors", ["laser", "depth"])
def test_remembered_floor_is_not_driven_on_once_something_dark_stands_there(sensors):
    robot = Robot(blocks=ROOM, pose=START, sensors=sensors)
    drive(robot, 0.2)
    robot.world.blocks.append(Block(1.75, 2.05, 0.3, 0.5, look="dark"))
    with pytest.raises(BlockedError):
        drive(robot, 2)
    assert not robot.world.touches
    assert robot.world.pose.yaw == pytest.approx(START.yaw, abs=0.1)


@pytest.mark.parametrize("noise_m", [0, 0.005])
def test_a_large_hall_and_standing_still_are_no_faults(noise_m):
    hall = walls(40, 20)
    robot = Robot(None, hall, Pose(20, 10, 1.57), "laser and depth", noise_m)
    drive(robot, 1)
    drive(robot, 0, math.tau)
    for _ in range(20):
        drive(robot, 0)
    drive(robot, 0.2)
    assert robot.world.pose.y == pytest.approx(11.2, abs=0.1)


def test_a_depth_camera_that_faces_a_wall_from_near_may_turn_away():
    robot = Robot(blocks=ROOM, pose=Pose(0.3, 0.3, -2.3), sensors="depth")
    drive(robot, 0.5, math.pi)
    assert robot.world.pose.x > 0.55
