"""The scores of an episode in the simulated house, on paths whose values are known."""

import math

import numpy as np
import pytest

from vln_copilot_ros.benchmarks.house._shortest_drive import time_ratio
from vln_copilot_ros.benchmarks.house.episodes import HouseEpisode, measure_episode
from vln_copilot_ros.benchmarks.house.goals import HouseGoal
from vln_copilot_ros.core.records import Outcome
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house.free_space import FreeSpace
from vln_copilot_ros.worlds.house.plan import FloorPlan, Rectangle, Room

ROOMS = Room("hallway", Rectangle(0, 0, 4, 2), ()), Room("gym", Rectangle(4, 0, 7, 2), ())
PLAN = FloorPlan(0, ROOMS, (Rectangle.around(4, 1, 0.12, 0.9),))


def drive_to_the_gym(yaw):
    """From 3 m before its door to 2 m past it, in 20 s."""
    episode = HouseEpisode("", HouseGoal("", [ROOMS[1].area.corners]))
    episode.poses = [Pose(x, 1, yaw) for x in np.linspace(1, 6, 201)]
    episode.outcome = Outcome(status="arrived")
    return episode


@pytest.mark.parametrize(("yaw", "turning_s"), [(0, 0), (math.pi, (math.pi - 1) / 2)])
def test_the_shortest_drive_is_at_top_speed_after_the_least_turning(yaw, turning_s):
    metrics = measure_episode(drive_to_the_gym(yaw), FreeSpace(PLAN), Velocity(0.5, 2))
    assert metrics["drive_to_goal_s"] == pytest.approx(6 + turning_s, abs=0.15)
    assert metrics["drive_to_stop_s"] == pytest.approx(10 + turning_s, abs=0.15)


def test_the_ratio_of_times_counts_failures_and_leaves_out_what_is_not_judged():
    metrics = [
        {"sr": 1, "seconds": 12, "drive_to_goal_s": 10},
        {"sr": 0, "seconds": 28, "drive_to_goal_s": 10},
        {"seconds": 99},
    ]
    assert time_ratio(metrics, "drive_to_goal_s") == 2
    assert time_ratio(metrics[2:], "drive_to_goal_s") is None
