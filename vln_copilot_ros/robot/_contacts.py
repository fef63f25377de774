"""The shape that the robot gives to an obstacle which it felt, and its range sensors miss."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.records import Decision
from vln_copilot_ros.perception.ranging.occupancy_grid import CELL_M, OccupancyGrid
from vln_copilot_ros.robot._touches import crosses, pose_of
from vln_copilot_ros.robot.behaviours import Behaviour, DriveState, Velocity
from vln_copilot_ros.robot.transforms import Pose

CREEP_M_S = 0.08  # At this speed a touch does no harm.
_CREEP_M = 0.25  # The robot creeps once its front is this near to a contact that it probes.
_HALF_WIDTH_M = 0.45  # A touch does not tell how wide the obstacle is. This closes a door.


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
