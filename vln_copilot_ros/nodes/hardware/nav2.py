"""Lets Nav2 drive a route."""

import math
import uuid
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient

from vln_copilot_ros.core.errors import BlockedError, WorldError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.nodes.common.actions import ActionCall
from vln_copilot_ros.nodes.common.base import LATCHED, BaseNode
from vln_copilot_ros.nodes.common.optional_messages import import_messages
from vln_copilot_ros.nodes.conversions.sensor_messages import write_pose
from vln_copilot_ros.profiles.parameters import MotionParameters
from vln_copilot_ros.robot.behaviours import Behaviour, DriveState, Velocity
from vln_copilot_ros.robot.transforms import Pose

_THERE_M = 0.3  # A little over Nav2's default tolerance.
_RECOVERY_FACTOR = 5  # Times patience_s, for Nav2's recoveries, which spin, wait and reverse.
_SMOOTHER_S = 1.2  # Nav2's velocity smoother goes on sending for a second after a goal has ended.
# The error codes that tell of an obstacle: the controller's patience exceeded, no progress and no
# valid control, and the planner's goal occupied and no valid path.
_OBSTACLE_CODES = (104, 105, 106, 206, 208)
_TRANSFORM_CODES = (102, 202, 9002)


class Nav2:
    """A client of Nav2's NavigateToPose action."""

    def __init__(self, node: BaseNode, settings: MotionParameters) -> None:
        self.node = node
        self._action = import_messages("nav2_msgs.action", "driving with Nav2").NavigateToPose
        self.client = ActionClient(node, self._action, settings.nav2_action)
        self._own: deque[bytes] = deque(maxlen=100)  # The ids of the goals that were sent.
        self._active: set[bytes] = set()
        topic = f"{settings.nav2_action}/_action/status"
        node.create_subscription(GoalStatusArray, topic, self._on_status, LATCHED)

    @property
    def _serves_another(self) -> bool:
        """Whether Nav2 is driving to a goal that is not ours, such as an operator's from RViz."""
        return bool(self._active.difference(self._own) and self.client.server_is_ready())

    def _on_status(self, message: GoalStatusArray) -> None:
        running = GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING
        goals = (goal for goal in message.status_list if goal.status in running)
        self._active = {bytes(goal.goal_info.goal_id.uuid) for goal in goals}

    def send(self, frame: str, pose: Pose) -> ActionCall:
        target = PoseStamped(header=self.node.header(frame), pose=write_pose(pose))
        key = uuid.uuid4()
        self._own.append(key.bytes)
        return ActionCall(self.node, self.client, self._action.Goal(pose=target), key=key)


class Nav2Behaviour(Behaviour):
    """Sends Nav2 to the end of a route, and waits. Nav2 plans its own way there.

    After `nav2`, it takes the arguments of `Follow`.
    """

    drives = False

    def __init__(
        self,
        nav2: Nav2,
        settings: MotionParameters,
        frame: str,
        places: Sequence[str],
        points: Array,
    ) -> None:
        self._nav2 = nav2
        self._settings = settings
        self._frame = frame
        self._places = places
        self._points = points
        self._call: ActionCall | None = None
        self._began = self._allowed_s = self._ended = math.nan

    def steer(self, situation: DriveState) -> Velocity | None:
        robot = situation.odom_from(self._frame).inverse().apply(situation.pose.xy)
        route = np.vstack([robot, self._points])
        if math.isnan(self._began):
            if math.dist(robot, route[-1]) < _THERE_M:
                return None
            driving_s = (
                np.linalg.norm(np.diff(route, axis=0), axis=1).sum() / self._settings.speed_m_s
            )
            self._began = situation.now
            self._allowed_s = 4 * driving_s + _RECOVERY_FACTOR * self._settings.patience_s
        if self._call is None and self._nav2.client.server_is_ready():
            x, y = route[-1]
            dx, dy = route[-1] - route[-2]
            self._call = self._nav2.send(self._frame, Pose(x, y, math.atan2(dy, dx)))
        if self._call is not None and self._call.answer is not None:
            # The wait also lets the status of a goal that preempted ours arrive.
            self._ended = situation.now if math.isnan(self._ended) else self._ended
            if situation.now < self._ended + _SMOOTHER_S:
                return Velocity()
            self._check_arrived(self._call.answer)
            return None
        self._check_waiting(situation.now - self._began)
        return Velocity()

    def abandon(self) -> None:
        if self._call is not None:
            self._call.cancel()

    def _check_waiting(self, waited_s: float) -> None:
        action = self._settings.nav2_action
        timeout_s = self._settings.nav2_timeout_s
        accepted = self._call.accepted if self._call else None
        if accepted is False:
            raise WorldError(f"Nav2 rejected the goal on `{action}`; it may not be active yet")
        if not accepted and waited_s > timeout_s:
            raise WorldError(
                f"no Nav2 server took a goal on `{action}` within {timeout_s:g} s: "
                "start Nav2, or set driver to builtin"
            )
        if accepted and waited_s > self._allowed_s:
            raise WorldError(
                f"Nav2 did not reach {self._places[-1]} within {self._allowed_s:.0f} s"
            )

    def _check_arrived(self, answer: Any) -> None:
        if answer.status == GoalStatus.STATUS_ABORTED:
            raise self._explain_abort(answer.result)
        if answer.status != GoalStatus.STATUS_SUCCEEDED:
            raise WorldError("somebody else cancelled Nav2's goal")

    def _explain_abort(self, result: Any) -> WorldError:
        """Only an obstacle makes a BlockedError, since the map then avoids that edge for a time.

        Humble gives no code. There, only an abort that follows a long struggle is an obstacle's.
        """
        code = getattr(result, "error_code", 0)
        why = getattr(result, "error_msg", "") or (f"error {code}" if code else "it gave no reason")
        has_struggled = self._ended - self._began >= self._settings.patience_s
        if code in _OBSTACLE_CODES or (not code and has_struggled):
            # No result says where the way was barred.
            edge = (self._places[-2], self._places[-1]) if len(self._places) > 1 else None
            return BlockedError(f"Nav2 found no way to {self._places[-1]}: {why}", edge)
        hint = "; check its transforms and the localiser" if code in _TRANSFORM_CODES else ""
        return WorldError(f"Nav2 gave up: {why}{hint}")
