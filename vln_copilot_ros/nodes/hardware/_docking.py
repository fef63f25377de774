"""Has the base or Nav2 drive onto the charger, and off it."""

import math
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient

from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.nodes.common.actions import ActionCall
from vln_copilot_ros.nodes.common.base import NEWEST, BaseNode
from vln_copilot_ros.nodes.common.optional_messages import import_messages
from vln_copilot_ros.profiles.parameters import MotionParameters
from vln_copilot_ros.robot.behaviours import Behaviour, DriveState, Velocity

_ACCEPT_S = 10.0
_DOCKING_S = 180.0


class Dock:
    """The clients of a Create 3's `dock` and `undock` actions, or of Nav2's docking server.

    Attributes:
        is_docked: As a Create 3 reports it. With Nav2, as the latest of those actions left it.
    """

    def __init__(self, node: BaseNode, settings: MotionParameters) -> None:
        self.is_docked = False
        self._node = node
        prefix = settings.dock_namespace and settings.dock_namespace.rstrip("/") + "/"
        if settings.dock == "create3":
            actions = import_messages("irobot_create_msgs.action", "docking")
            kinds = {"dock": actions.Dock, "undock": actions.Undock}
            self._goals = actions.Dock.Goal(), actions.Undock.Goal()
            status = import_messages("irobot_create_msgs.msg", "docking").DockStatus
            node.create_subscription(status, f"{prefix}dock_status", self._on_status, NEWEST)
        else:
            actions = import_messages("nav2_msgs.action", "docking")
            if not hasattr(actions, "DockRobot"):
                raise WorldError("this Nav2 cannot dock, as Jazzy's can: set dock to none")
            kinds = {"dock_robot": actions.DockRobot, "undock_robot": actions.UndockRobot}
            self._goals = (
                actions.DockRobot.Goal(dock_id=settings.dock_id),
                actions.UndockRobot.Goal(),
            )
        self._clients = [ActionClient(node, kind, prefix + name) for name, kind in kinds.items()]

    def send(self, undock: bool) -> ActionCall | None:
        """Sends a goal, unless its server is absent."""
        client = self._clients[undock]
        return (
            ActionCall(self._node, client, self._goals[undock])
            if client.server_is_ready()
            else None
        )

    def close(self) -> None:
        for client in self._clients:
            client.destroy()

    def _on_status(self, status: Any) -> None:
        self.is_docked = bool(status.is_docked)


class Docking(Behaviour):
    """Waits for the other driver to dock or to `undock`. Any halt cancels its goal."""

    drives = False

    def __init__(self, dock: Dock, undock: bool) -> None:
        self._dock = dock
        self._undock = undock
        self._call: ActionCall | None = None
        self._began = math.nan

    def steer(self, situation: DriveState) -> Velocity | None:
        verb = "undock" if self._undock else "dock"
        self._began = situation.now if math.isnan(self._began) else self._began
        call = self._call = self._call or self._dock.send(self._undock)
        if call and call.answer:
            result = call.answer.result
            is_done = call.answer.status == GoalStatus.STATUS_SUCCEEDED
            if not is_done or getattr(result, "is_docked", None) == self._undock:
                why = getattr(result, "error_msg", "") or "is the charger near, and in sight?"
                raise WorldError(f"the attempt to {verb} failed ({why})")
            self._dock.is_docked = not self._undock
            return None
        if situation.now - self._began > (_DOCKING_S if call and call.accepted else _ACCEPT_S):
            raise WorldError(f"no server carried out the goal to {verb} in time")
        return Velocity()

    def abandon(self) -> None:
        if self._call:
            self._call.cancel()
