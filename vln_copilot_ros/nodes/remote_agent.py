"""The `policy` and `topo_map` nodes as an evaluation's agent."""

import uuid
from collections.abc import Callable

from rclpy.action import ActionClient
from unique_identifier_msgs.msg import UUID
from vln_copilot_interfaces import msg, srv
from vln_copilot_interfaces.action import Navigate

from vln_copilot_ros.core.errors import CancelledError, PolicyError
from vln_copilot_ros.core.records import Outcome
from vln_copilot_ros.nodes import messages
from vln_copilot_ros.nodes.base import LATCHED, BaseNode
from vln_copilot_ros.nodes.parameters import SimBridgeParameters
from vln_copilot_ros.nodes.waiting import Waiter
from vln_copilot_ros.policy.base import PolicyInfo
from vln_copilot_ros.worlds.matterport.world import MatterportWorld


class RemoteAgent:
    """`stage` is told which world to show to which episode, before that episode's goal is sent."""

    transport = "ros"
    policy: PolicyInfo
    max_steps: int
    retention: str

    def __init__(
        self,
        node: BaseNode,
        settings: SimBridgeParameters,
        stage: Callable[[MatterportWorld, str], None],
    ) -> None:
        self._node, self._settings, self._stage = node, settings, stage
        self._waiter = Waiter(self._check_stopping)
        self._infos: list[msg.PolicyInfo] = []
        self._open = node.create_client(srv.OpenMap, "map/open")
        self._client = ActionClient(node, Navigate, "navigate")
        node.create_subscription(msg.PolicyInfo, "policy_info", self._on_info, LATCHED)

    def connect(self) -> None:
        timeout_s = self._settings.startup_timeout_s
        silence = PolicyError(f"no policy node offered `navigate` within {timeout_s:g} s")
        self._waiter.until(
            lambda: self._infos and self._client.server_is_ready(), timeout_s, silence
        )
        self.policy = messages.read_policy_info(self._infos[-1])
        self.max_steps = self._infos[-1].max_steps

    def enter(self, building: str) -> int:
        request = srv.OpenMap.Request(building=building)
        response = self._waiter.call_map(self._open, request, self._settings.startup_timeout_s)
        self.retention = response.memory
        return int(response.recalled)

    def navigate(self, instruction: str, world: MatterportWorld, label: str) -> Outcome:
        key, timeout_s = uuid.uuid4(), self._settings.episode_timeout_s
        self._stage(world, key.hex)
        silence = PolicyError(f"episode {label} did not end within {timeout_s:g} s")
        goal = Navigate.Goal(instruction=instruction, label=label)
        # An action client is not thread-safe, so it is used from the executor's thread alone.
        task = self._node.executor.create_task(self._pursue, goal, key)
        task.add_done_callback(self._waiter.notify)
        self._waiter.until(task.done, timeout_s, silence)
        result = task.result()
        if result.error_code:
            self._check_stopping()
            raise PolicyError(f"episode {label} failed: {result.error_msg}")
        return messages.read_outcome(result.outcome)

    def close(self) -> None:
        self._client.destroy()

    async def _pursue(self, goal: Navigate.Goal, key: uuid.UUID) -> Navigate.Result:
        handle = await self._client.send_goal_async(goal, goal_uuid=UUID(uuid=list(key.bytes)))
        return (await handle.get_result_async()).result

    def _on_info(self, message: msg.PolicyInfo) -> None:
        self._infos.append(message)

    def _check_stopping(self) -> None:
        if self._node.stopping.is_set():
            raise CancelledError("sim_bridge is shutting down")
