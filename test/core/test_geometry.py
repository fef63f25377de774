import math

import numpy as np
import pytest

from vln_copilot_ros.core.geometry import direction, heading_from_yaw, yaw_from_heading


@pytest.mark.parametrize("heading", np.linspace(0.1, 6.2, 7))
def test_heading_round_trips(heading):
    assert heading_from_yaw(yaw_from_heading(heading)) == pytest.approx(heading)


def test_heading_is_clockwise_from_y_and_yaw_counter_clockwise_from_x():
    yaw, elevation = direction((1, 1, 0), (2, 1, 1))
    assert (yaw, elevation) == pytest.approx((0, math.pi / 4))
    assert heading_from_yaw(yaw) == pytest.approx(math.pi / 2)
