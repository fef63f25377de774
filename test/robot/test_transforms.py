import math

import numpy as np
import pytest

from vln_copilot_ros.core.errors import TransformError
from vln_copilot_ros.robot.transforms import Pose, TransformBuffer


@pytest.fixture
def buffer():
    buffer = TransformBuffer()
    buffer.add(Pose(0, 0, 3.0).as_transform("/odom", "base", 1))
    buffer.add(Pose(2, 0, -3.0).as_transform("odom", "base", 2))
    buffer.add(Pose(1, 0, 0).as_transform("base", "laser", None))
    return buffer


def test_it_interpolates_the_short_way_round_and_inverts(buffer):
    odom_from_laser = buffer.lookup("odom", "laser", 1.5)
    assert odom_from_laser[:2, 3] == pytest.approx([0, 0], abs=1e-9)
    assert abs(Pose.of(odom_from_laser).yaw) == pytest.approx(math.pi)
    assert buffer.lookup("laser", "odom", 1.5) @ odom_from_laser == pytest.approx(np.eye(4))


def test_it_names_a_missing_frame_or_time(buffer):
    with pytest.raises(TransformError, match="'camera'"):
        buffer.lookup("odom", "camera")
    with pytest.raises(TransformError, match=r"known from 1\.00 to 2\.00 s, not at 3\.00"):
        buffer.lookup("odom", "laser", 3)


def test_nothing_bridges_a_jump_back_in_time(buffer):
    buffer.add(Pose(9, 9, 0).as_transform("odom", "base", 0.5))
    buffer.add(Pose(math.nan, 0, 0).as_transform("odom", "base", 0.7))
    assert buffer.latest("odom", "laser") == 0.5
    with pytest.raises(TransformError):
        buffer.lookup("odom", "base", 1.5)


def test_a_pose_and_its_inverse_cancel():
    pose = Pose(1, -2, 0.7)
    assert pose.compose(pose.inverse()) == pytest.approx((0, 0, 0))
