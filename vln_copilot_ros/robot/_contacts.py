"""The shape that the robot gives to an obstacle which it felt, and its range sensors miss."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.errors import HaltedError
from vln_copilot_ros.core.records import Array, Contact, Decision
from vln_copilot_ros.perception.ranging.occupancy_grid import CELL_M, OccupancyGrid
from vln_copilot_ros.robot.behaviours import Behaviour, DriveState, Velocity
from vln_copilot_ros.robot.transforms import Pose

CREEP_M_S = 0.08  # At this speed a touch does no harm.
_CREEP_M = 0.25  # The robot creeps once its front is this near to a contact that it probes.
_HALF_WIDTH_M = 0.45  # A touch does not tell how wide the obstacle is. This closes a door.
_ACROSS_M = 0.8  # A way is in doubt if it passes this near, since the robot drives no exact line.


class AroundContacts(Behaviour):
    """Runs a behaviour on a grid that holds a decision's contacts, and creeps near its probes."""

    def __init__(self, inner: Behaviour, decision: Decision, frame: str, radius_m: float) -> None:
        self._inner = inner
        self._decision = decision
        self._frame = frame
        self._radius_m = radius_m
        self._floors: tuple[OccupancyGrid, OccupancyGrid] | None = None  # Without and with them.

    def steer(self, situation: DriveState) -> Velocity | None:
        odom_from_map = situation.odom_from(self._frame)
        if not self._floors or self._floors[0] is not situation.floor:
            poses = [odom_from_map.compose(pose_of(c)) for c in self._decision.contacts]
            self._floors = situation.floor, with_contacts(situation.floor, poses, self._radius_m)
        velocity = self._inner.steer(replace(situation, floor=self._floors[1]))
        self.drives = self._inner.drives
        robot = odom_from_map.inverse().compose(situation.pose)
        ahead = robot.apply(np.array([(0.0, 0.0), (self._radius_m + _CREEP_M, 0.0)]))
        if velocity and any(crosses(c, ahead[:1], ahead[1:])[0] for c in self._decision.probes):
            return velocity._replace(forward_m_s=min(velocity.forward_m_s, CREEP_M_S))
        return velocity

    def abandon(self) -> None:
        self._inner.abandon()


def was_felt(error: Exception) -> bool:
    """Returns whether a halt was for an obstacle or a drop that the robot drove into unawares.

    It goes by the message, since over ROS every halt has the same code.
    """
    cause = str(error).partition(";")[0]
    return isinstance(error, HaltedError) and cause in ("halted by a bump", "halted by a cliff")


def pose_of(contact: Contact) -> Pose:
    """Returns the robot's pose at a contact, in the map's frame."""
    return Pose(*contact.position[:2], contact.yaw)


def with_contacts(floor: OccupancyGrid, poses: Iterable[Pose], radius_m: float) -> OccupancyGrid:
    """Returns the grid with a short wall across the front of a robot at each of `poses`."""
    aside = np.arange(-_HALF_WIDTH_M, _HALF_WIDTH_M + 0.01, CELL_M / 2)
    wall = np.stack([np.full(len(aside), radius_m + CELL_M), aside], axis=1)
    points = np.reshape([pose.apply(wall) for pose in poses], (-1, 2))
    cells = np.transpose(floor.cell(points))
    cells = cells[np.linalg.norm(floor.point(cells) - points, axis=1) < CELL_M]  # Not clipped.
    if not len(cells):
        return floor
    blocked = floor.blocked.copy()
    blocked[cells[:, 0], cells[:, 1]] = True
    return replace(floor, seen=floor.seen & ~blocked, blocked=blocked)


def crosses(contact: Contact, starts: Array, ends: Array) -> Array:
    """Returns whether each straight way, from `starts` to `ends` (n, 2), leads across a contact."""
    front = pose_of(contact).compose(Pose(0.2, 0, 0)).inverse()
    (x0, y0), (x1, y1) = front.apply(starts).T, front.apply(ends).T
    along = np.where(x0 * x1 < 0, x0, math.nan) / np.where(x0 == x1, 1, x0 - x1)
    return np.asarray(np.abs(y0 + along * (y1 - y0)) < _ACROSS_M)
