"""Doorways in an observation's ranges."""

import math

import numpy as np
import pytest
from doored_flat import YAWS, corridor_ranges

import box_room
from vln_copilot_ros import Observation
from vln_copilot_ros.perception.ranging._doorways import Sight
from vln_copilot_ros.robot.transforms import Pose


def sight_of(ranges):
    return Sight(Observation("here", (0, 0, 0), 0, 0, (), (), ranges=tuple(ranges)))


@pytest.mark.parametrize("degrees", [0, 37, 190])
@pytest.mark.parametrize(("door_m", "door_at_m"), [(0.7, 0), (1.1, 0.4), (0.9, -1.2)])
def test_a_door_is_found_from_any_side_in_a_building_at_any_angle(degrees, door_m, door_at_m):
    ranges = corridor_ranges(door_m=door_m, door_at_m=door_at_m, sides=[1])
    noise = np.random.default_rng(0).normal(0, 0.01, 360)
    sight = sight_of(np.roll(ranges, degrees) + noise)
    points = Pose(0, 0, math.radians(degrees)).apply(
        np.array([(1.7, door_at_m), (0.3, door_at_m), (0, 3), (-1.7, door_at_m), (1.7, 3.5)])
    )
    assert [*map(sight.is_behind_doorway, points)] == [True, False, False, False, False]


def test_an_open_room_a_wide_arch_and_no_ranges_have_no_doorway():
    room = box_room.laser_ranges(Pose(0, 0, 0), YAWS)
    for ranges in (room, corridor_ranges(door_m=2.0), (), (0.0,) * 360):
        sight = sight_of(ranges)
        assert not any(sight.is_behind_doorway((2 * math.cos(a), 2 * math.sin(a))) for a in YAWS)
