"""Lets an evaluation drive the `policy` and `topo_map` nodes as its agent."""

import uuid
from collections.abc import Callable

from rclpy.action import ActionClient
from vln_copilot_interfaces import msg, srv
from vln_copilot_interfaces.action import Navigate

from vln_copilot_ros.core.errors import CancelledError, PolicyError
from vln_copilot_ros.core.records import Outcome, RobotPose
from vln_copilot_ros.core.settings import AskingSettings
from vln_copilot_ros.messages.decode import read_asking, read_ending
from vln_copilot_ros.nodes.common._roll_call import await_nodes
from vln_copilot_ros.nodes.common.actions import ActionCall
from vln_copilot_ros.nodes.common.base import LATCHED, BaseNode
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.policy.base import PolicyInfo
from vln_copilot_ros.profiles.parameters import ClientParameters
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

# An episode that ends with one of these has been answered, and the run goes on.
_ANSWERS = {
    Navigate.Result.NONE,
    Navigate.Result.NOT_FOUND,
    Navigate.Result.BLOCKED,
    Navigate.Result.DECLINED,
    Navigate.Result.ASKED,
}


class RemoteAgent:
    """An `EvaluatedAgent` that sends each instruction as a goal of the `navigate` action.

    Args:
        node: The node that calls.
        settings: The timeouts, and whether to wait for a recorder.
        stage: Is called with an episode's world and id, before that episode's goal is sent.
    """

    transport = "ros"
    adaptation = "none"
    policy: PolicyInfo
    max_steps: int
    retention: str
    asking: AskingSettings | None

    def __init__(
        self,
        node: BaseNode,
        settings: ClientParameters,
        stage: Callable[[MatterportWorld, str], None] = lambda world, episode: None,
    ) -> None:
        self._node = node
        self._settings = settings
        self._stage = stage
        self._waiter = Waiter(self._check_stopping)
        self._infos: list[msg.PolicyInfo] = []
        self._latest: ActionCall | None = None
        self._open = node.create_client(srv.OpenMap, "map/open")
        self._client = ActionClient(node, Navigate, "navigate")
        node.create_subscription(msg.PolicyInfo, "policy_info", self._on_info, LATCHED)

    def connect(self, with_copilot: bool = True) -> None:
        """Wait for the `policy` node and read its settings, then for any copilot and recorder.

        Args:
            with_copilot: False if the caller answers guidance requests itself.
        """
        timeout_s = self._settings.startup_timeout_s
        timeout_error = PolicyError(f"no policy node offered `navigate` within {timeout_s:g} s")
        self._waiter.until(
            lambda: self._infos and self._client.server_is_ready(), timeout_s, timeout_error
        )
        self.policy = messages.read_policy_info(self._infos[-1])
        self.adaptation = self._infos[-1].adapt or "none"
        self.max_steps = self._infos[-1].max_steps
        self.min_confidence: float = self._infos[-1].min_confidence
        self.asking = next(map(read_asking, self._infos[-1].asking), None)
        if self.asking and with_copilot:  # Else questions are lost while it loads its model.
            self.await_nodes({"copilot"})
        if self._settings.await_recorder:
            self.await_nodes({"recorder"})

    def await_nodes(self, names: set[str]) -> None:
        """Wait for these nodes' diagnostics, which begin once their models are loaded."""
        await_nodes(self._node, self._waiter, set(names), self._settings.startup_timeout_s)

    def enter(self, building: str) -> int:
        request = srv.OpenMap.Request(building=building)
        response = self._waiter.call_map(self._open, request, self._settings.startup_timeout_s)
        self.retention = response.memory
        return int(response.recalled)

    def navigate(self, instruction: str, world: MatterportWorld, label: str) -> Outcome:
        goal_id = uuid.uuid4()
        self._stage(world, goal_id.hex)
        result = self.pursue(instruction, label, goal_id, start=world.pose())
        if result.error_code not in _ANSWERS:
            self._check_stopping()  # A shutdown may have reached the policy first.
            raise PolicyError(f"episode {label} failed: {result.error_msg}")
        return read_ending(result)

    def pursue(
        self,
        instruction: str,
        label: str,
        key: uuid.UUID,
        may_ask: bool = False,
        start: RobotPose | None = None,
    ) -> Navigate.Result:
        """Send an instruction as the goal with the id `key`, and wait for its result.

        `start` is where a simulator or a replay has just put the robot. `read_ending` turns the
        result into an Outcome.

        Raises:
            PolicyError: The episode did not end within `episode_timeout_s`.
        """
        timeout_s = self._settings.episode_timeout_s
        timeout_error = PolicyError(f"episode {label} did not end within {timeout_s:g} s")
        goal = Navigate.Goal(instruction=instruction, label=label, may_ask=may_ask)
        goal.start = messages.write_pose(start, self._node.header())
        call = self._latest = ActionCall(self._node, self._client, goal, self._waiter.notify, key)
        ended = self._waiter.until(
            lambda: call.answer, timeout_s, timeout_error, call.repeat, asked=True
        )
        return ended.result

    def cancel(self) -> None:
        """Cancel the latest goal, unless it has ended. Any thread may call this."""
        if self._latest:
            self._latest.cancel()

    def close(self) -> None:
        self._client.destroy()

    def _on_info(self, message: msg.PolicyInfo) -> None:
        self._infos.append(message)

    def _check_stopping(self) -> None:
        if self._node.stopping.is_set():
            raise CancelledError("the node is shutting down")
