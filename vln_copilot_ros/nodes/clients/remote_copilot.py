"""The `policy` node's client of the `copilot` node."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from vln_copilot_interfaces import msg

from vln_copilot_ros.copilot.replies import MAX_GUIDANCE_CHARS
from vln_copilot_ros.core.errors import CopilotError
from vln_copilot_ros.core.records import Guidance, Situation, Step
from vln_copilot_ros.messages.decode import read_guidance, read_step
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.nodes.conversions.guidance_messages import write_request


class RemoteCopilot:
    """A `Copilot` that asks on `guidance_request`, and waits for the answer on `guidance`.

    `check` is called during the wait, and raises to interrupt it.
    """

    def __init__(self, node: BaseNode, check: Callable[[], None]) -> None:
        self._node = node
        self._waiter = Waiter(check)
        self._answers: dict[Step, Guidance | None] = {}
        self._requests = node.create_publisher(msg.GuidanceRequest, "guidance_request", DEPTH)
        node.create_subscription(msg.Guidance, "guidance", self._on_guidance, DEPTH)

    def ask(self, step: Step, kind: str, situation: Situation, timeout_s: float) -> Guidance:
        """Ask for guidance. After `timeout_s` with no answer, the result has a `failure`."""
        began = time.monotonic()
        header = self._node.header()
        request = write_request(messages.write_step(step), kind, situation, timeout_s, header)
        answers = self._answers = {step: None}
        timeout_error = CopilotError(f"nothing came on `guidance` within {timeout_s:g} s")
        send = partial(self._requests.publish, request)
        try:
            answer = self._waiter.until(partial(answers.get, step), timeout_s, timeout_error, send)
        except CopilotError as error:
            return Guidance(kind, seconds=time.monotonic() - began, failure=str(error))
        return replace(answer, text="" if answer.failure else answer.text[:MAX_GUIDANCE_CHARS])

    def _on_guidance(self, message: msg.Guidance) -> None:
        answers = self._answers
        step = read_step(message.step)
        if step in answers and answers[step] is None:
            answers[step] = read_guidance(message)
            self._waiter.notify()
