"""The `copilot` node: answers the policy's questions with a language model."""

from contextlib import suppress
from threading import Event

from vln_copilot_interfaces import msg

from vln_copilot_ros.copilot._rooms import room_prompt
from vln_copilot_ros.copilot.loading import load_copilot
from vln_copilot_ros.copilot.models.base import Deadline
from vln_copilot_ros.core.errors import CopilotError
from vln_copilot_ros.messages.decode import read_step
from vln_copilot_ros.nodes.common.answering import AnsweringNode
from vln_copilot_ros.nodes.common.base import DEPTH
from vln_copilot_ros.nodes.conversions.guidance_messages import read_situation, write_guidance
from vln_copilot_ros.profiles.parameters import CopilotParameters

_MAX_TIMEOUT_S = 86400
_WARM_UP_S = 600


class CopilotNode(AnsweringNode):
    """Answers each `guidance_request` on `guidance`, and drops it when a newer one comes."""

    def __init__(self, stopping: Event) -> None:
        super().__init__("copilot", stopping, {msg.Guidance: "guidance"})
        settings = self.read_settings(CopilotParameters)
        self._copilot = load_copilot(settings)
        if "://" not in settings.copilot:  # Reading the examples takes a small CPU many seconds.
            with suppress(CopilotError):  # The first real question reports it.
                self._copilot.model.reply(room_prompt(""), Deadline(_WARM_UP_S, stopping.is_set))
        self.get_logger().info(f"asking {self._copilot.model.name or settings.copilot}")
        self.create_subscription(msg.GuidanceRequest, "guidance_request", self.on_request, DEPTH)

    def answer(self, request: msg.GuidanceRequest) -> msg.Guidance:
        self._copilot.abandoned = lambda: (
            self.stopping.is_set() or self.request.step != request.step
        )
        timeout_s = request.timeout_s if 0 < request.timeout_s < _MAX_TIMEOUT_S else _MAX_TIMEOUT_S
        step = read_step(request.step)
        situation = read_situation(request)
        guidance = self._copilot.ask(step, request.kind, situation, timeout_s)
        self.fault = guidance.failure
        self.facts.update({"model": guidance.model, "seconds to answer": f"{guidance.seconds:.2f}"})
        return write_guidance(guidance, header=self.header(), step=request.step)
