"""Tells which halts were touches of something unseen, and which ways lead across one."""

import math

import numpy as np

from vln_copilot_ros.core.errors import HaltedError
from vln_copilot_ros.core.records import Array, Contact
from vln_copilot_ros.robot.transforms import Pose

_ACROSS_M = 0.8  # A way is in doubt if it passes this near, since the robot drives no exact line.


def was_felt(error: Exception) -> bool:
    """Returns whether a halt was for an obstacle or a drop that the robot drove into unawares.

    It goes by the message, since over ROS every halt has the same code.
    """
    cause = str(error).partition(";")[0]
    return isinstance(error, HaltedError) and cause in ("halted by a bump", "halted by a cliff")


def pose_of(contact: Contact) -> Pose:
    """Returns the robot's pose at a contact, in the map's frame."""
    return Pose(*contact.position[:2], contact.yaw)


def crosses(contact: Contact, starts: Array, ends: Array) -> Array:
    """Returns whether each straight way, from `starts` to `ends` (n, 2), leads across a contact."""
    front = pose_of(contact).compose(Pose(0.2, 0, 0)).inverse()
    (x0, y0), (x1, y1) = front.apply(starts).T, front.apply(ends).T
    along = np.where(x0 * x1 < 0, x0, math.nan) / np.where(x0 == x1, 1, x0 - x1)
    return np.asarray(np.abs(y0 + along * (y1 - y0)) < _ACROSS_M)
