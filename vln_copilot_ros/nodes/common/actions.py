"""One goal sent to an action server, from any thread."""

import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.action import ActionClient
from unique_identifier_msgs.msg import UUID

from vln_copilot_ros.nodes.common.base import BaseNode


class ActionCall:
    """Sends a goal to an action server, and keeps what comes back.

    It may be used from any thread. An action client is not thread-safe, so every call to the client
    is handed to the executor's thread.

    Args:
        node: The node whose executor runs the client.
        client: The action's client.
        goal: The goal's message.
        notify: Called when `accepted` or `answer` changes.
        key: The goal's id. A random one by default.

    Attributes:
        accepted: Whether the server took the goal, or None until it has replied.
        answer: The response with the goal's `status` and `result`, or None until it has ended.
    """

    def __init__(
        self,
        node: BaseNode,
        client: ActionClient,
        goal: object,
        notify: Callable[[], None] = lambda: None,
        key: uuid.UUID | None = None,
    ) -> None:
        self.accepted: bool | None = None
        self.answer: Any = None
        self._node = node
        self._notify = notify
        self._handle: Any = None
        self._unwanted = self._repeated = False
        goal_id = UUID(uuid=list((key or uuid.uuid4()).bytes))
        self._send_goal = partial(client.send_goal_async, goal, goal_uuid=goal_id)
        node.executor.create_task(self._send)

    def repeat(self) -> None:
        """Sends the goal again, if the server has not replied yet.

        DDS drops a reply that is sent before the server has found the client. Use this only with
        this package's servers, which reject a goal only if they have it already.
        """
        self._repeated = True
        self._node.executor.create_task(self._send)

    def cancel(self) -> None:
        """Cancels the goal now, or as soon as it is accepted if it is still on its way."""
        self._unwanted = True
        self._node.executor.create_task(self._cancel_if_unwanted)

    def _send(self) -> None:
        if self.accepted is None:
            self._send_goal().add_done_callback(self._on_reply)

    def _on_reply(self, reply: Any) -> None:
        if self.accepted is not None:
            return
        self._handle = reply.result()
        self.accepted = bool(self._handle.accepted) or self._repeated
        if self.accepted:
            self._handle.get_result_async().add_done_callback(self._on_answer)
            self._cancel_if_unwanted()
        self._notify()

    def _on_answer(self, answer: Any) -> None:
        self.answer = answer.result()
        self._notify()

    def _cancel_if_unwanted(self) -> None:
        if self._unwanted and self.accepted and self.answer is None:
            self._handle.cancel_goal_async()
