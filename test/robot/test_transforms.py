import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vln_copilot_ros.core.errors import TransformError
from vln_copilot_ros.robot.transforms import Pose, TransformBuffer

STAMPS = st.integers(4, 160).map(lambda quarters: quarters / 4)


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


def test_a_transform_that_is_no_rigid_motion_is_ignored(buffer):
    buffer.add(Pose(math.nan, 0, 0).as_transform("odom", "base", 3))
    assert buffer.latest("odom", "laser") == 2


def kept_by_tf2(sent):
    """Each stamp's x, by the rules of tf2's TimeCache: sorted, the first of a stamp, and 10 s."""
    kept = {}
    for stamp, x in sent:
        if stamp >= max(kept, default=stamp) - 10:
            kept.setdefault(stamp, x)
    return {stamp: kept[stamp] for stamp in sorted(kept) if stamp >= max(kept) - 10}


@given(st.lists(st.tuples(STAMPS, st.integers(-50, 50)), min_size=1, max_size=30), STAMPS)
@settings(deadline=None, derandomize=True, max_examples=300)
def test_late_repeated_and_stale_stamps_are_treated_as_in_tf2(sent, asked):
    buffer, kept = TransformBuffer(), kept_by_tf2(sent)
    for stamp, x in sent:
        buffer.add(Pose(x, 0, 0).as_transform("odom", "base", stamp))
    assert buffer.latest("odom", "base") == max(kept)
    assert buffer.lookup("odom", "base")[0, 3] == kept[max(kept)]
    if min(kept) <= asked <= max(kept):
        between = np.interp(asked, [*kept], [*kept.values()])
        assert buffer.lookup("odom", "base", asked)[0, 3] == pytest.approx(between, abs=1e-9)
    else:
        with pytest.raises(TransformError, match="is known from"):
            buffer.lookup("odom", "base", asked)


@given(STAMPS, STAMPS)
@settings(deadline=None, derandomize=True)
def test_a_chain_is_served_only_while_its_links_can_share_a_time(localised_at, moved_at):
    buffer = TransformBuffer()
    buffer.add(Pose(1, 0, 0).as_transform("map", "odom", localised_at))
    buffer.add(Pose(2, 0, 0).as_transform("odom", "base", moved_at))
    if abs(localised_at - moved_at) <= 10:
        assert buffer.lookup("map", "base")[0, 3] == 3
    else:
        with pytest.raises(TransformError, match="has been silent for"):
            buffer.lookup("map", "base")


def test_a_pose_and_its_inverse_cancel():
    pose = Pose(1, -2, 0.7)
    assert pose.compose(pose.inverse()) == pytest.approx((0, 0, 0))
