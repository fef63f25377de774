"""Drives to a clear spot near an object, and faces it."""

import math
from collections.abc import Callable, Generator

import numpy as np

from vln_copilot_ros.core.errors import BlockedError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.robot._viewpoints import Viewpoint, Viewpoints
from vln_copilot_ros.robot.behaviours import Behaviour, DriveState, Turn, Velocity
from vln_copilot_ros.robot.settings import MotionSettings

_DISTANCE_M = (1.0, 1.6)  # From the object: the least is for one on the floor.
_DISTANCE_PER_HEIGHT = 1.8  # From nearer, a low and level camera would look under it.
_MAX_DISTANCE_M = 2.0
_FRONT_M = 0.15  # Lines of sight end this far before the object, lest an error put it in a wall.
_OWN_M = 0.3  # An obstacle this near to the object is the object, or what it stands on.
_TABLE_M = 0.8  # With no depth camera to tell, so is one this near.
_MAX_DRIVES = 5
_WORTH_A_DRIVE = 0.35  # The least gain in a viewpoint's cost. It grows with each drive.


class ObjectApproach(Behaviour):
    """Faces an object, drives to the best spot that it then sees, and repeats while that helps.

    It must begin where the object can be seen from, which tells it the side of a wall that the
    object is on. It raises a BlockedError unless it ends near the object and in sight of it.

    Args:
        settings: The robot's size and limits.
        frame: The frame of `position`, whose floor is at z = 0.
        position: The object's, in metres.
        follow: Makes the behaviour that drives to a spot, from the arguments of `Follow`.
    """

    def __init__(
        self,
        settings: MotionSettings,
        frame: str,
        position: Position,
        follow: Callable[..., Behaviour],
    ) -> None:
        self._settings = settings
        self._frame = frame
        self._object = np.array(position[:2])
        self._distance_m = float(np.clip(_DISTANCE_PER_HEIGHT * position[2], *_DISTANCE_M))
        self._follow = follow
        self._harmless_m = _OWN_M  # An obstacle this near to the object does not hide it.
        self._legs = self._plan_legs()
        self._leg: Behaviour | None = None
        self._state: DriveState

    def steer(self, situation: DriveState) -> Velocity | None:
        self._state = situation
        self._leg = self._leg or next(self._legs, None)
        while self._leg:
            try:
                if (velocity := self._leg.steer(situation)) is not None:
                    self.drives = self._leg.drives
                    return velocity
            except BlockedError:
                pass  # That spot is not tried again. Only where the robot ends counts.
            self._leg = next(self._legs, None)
        return None

    def abandon(self) -> None:
        if self._leg:
            self._leg.abandon()

    def _plan_legs(self) -> Generator[Behaviour, None, None]:
        """Yields each turn and drive once the one before has ended."""
        start = self._robot()
        towards = start - self._object
        front = self._object + _FRONT_M * towards / max(float(np.linalg.norm(towards)), _FRONT_M)
        tried: list[Array] = []
        max_hidden_m = math.inf
        while True:
            x, y = self._object - self._robot()
            yield Turn(self._frame, math.atan2(y, x))
            state = self._state
            odom_from_map = state.odom_from(self._frame)
            target, seen_from = odom_from_map.apply(np.array([front, start + towards]))
            radius_m = self._settings.radius_m
            spots = Viewpoints(state.floor, target, seen_from, self._distance_m, radius_m)
            here = spots.at(state.pose.xy)
            is_near = math.hypot(x, y) <= _MAX_DISTANCE_M
            has_arrived = self._is_in_sight(here, target, is_near) and is_near
            if is_near and not has_arrived and tried:
                max_hidden_m = self._harmless_m
            barred = odom_from_map.apply(np.reshape(tried, (-1, 2)))
            best = spots.best(state.pose.xy, barred, max_hidden_m)
            if not best or len(tried) == _MAX_DRIVES:
                break
            if has_arrived and here.cost - best.cost < _WORTH_A_DRIVE * (1 + len(tried)):
                break
            tried.append(odom_from_map.inverse().apply(best.point))
            yield self._follow(self._settings, self._frame, ["the object"], tried[-1][None])
        if not has_arrived:
            where = "with something in between" if is_near else "and could get no nearer"
            raise BlockedError(
                "no clear spot by the object can be reached: "
                f"the robot stopped {math.hypot(x, y):.1f} m from it, {where}"
            )

    def _is_in_sight(self, here: Viewpoint, target: Array, is_near: bool) -> bool:
        """The grid cannot tell a table from a wall, but the depth camera sees over a table.

        What it has seen over stays harmless, since it is blind to an obstacle that is very near.
        """
        if not self._settings.depth_topic:
            return here.hidden_m <= _TABLE_M
        is_in_doubt = self._harmless_m < here.hidden_m and (is_near or here.hidden_m <= _TABLE_M)
        if is_in_doubt and self._state.sees_to(target, _OWN_M / here.doubt):
            self._harmless_m = here.hidden_m + 0.1
        return here.hidden_m <= self._harmless_m

    def _robot(self) -> Array:
        return self._state.odom_from(self._frame).inverse().apply(self._state.pose.xy)
