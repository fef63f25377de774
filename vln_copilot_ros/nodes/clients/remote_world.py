"""The world as the `policy` node sees it: requests on two topics, and replies on others."""

from collections.abc import Callable
from functools import partial
from typing import Any

from vln_copilot_interfaces import msg

from vln_copilot_ros.core.errors import InputError, MapError, WorldError
from vln_copilot_ros.core.records import Decision, Observation, Step
from vln_copilot_ros.messages.decode import read_observation, read_step
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.profiles.parameters import PolicyParameters

_REPLIES = {
    "observation": msg.Observation,
    "look_failure": msg.Place,
    "place": msg.Place,
    "arrival": msg.Place,
}


class RemoteWorld:
    """A World behind the topics `look` and `decision`. `check` raises to interrupt a wait."""

    def __init__(
        self, node: BaseNode, settings: PolicyParameters, check: Callable[[], None]
    ) -> None:
        self._node = node
        self._settings = settings
        self._waiter = Waiter(check)
        self._step = Step("", 0)
        self._frame = "map"
        self._replies: dict[tuple[Step, str], Any] = {}
        self._looks = node.create_publisher(msg.Look, "look", DEPTH)
        self._decisions = node.create_publisher(msg.Decision, "decision", DEPTH)
        for topic, kind in _REPLIES.items():
            node.create_subscription(kind, topic, partial(self._on_reply, topic), DEPTH)

    def look(self, step: Step) -> Observation:
        self._step = step
        self._replies = {}
        timeout_s = self._settings.look_timeout_s
        silence = WorldError(f"nothing came on `observation` within {timeout_s:g} s")
        seen = self._reply("observation")
        failed = self._reply("look_failure")
        message = self._waiter.until(lambda: seen() or failed(), timeout_s, silence, self._look)
        if isinstance(message, msg.Place):
            messages.raise_fault(message.fault)
        self._frame = message.header.frame_id
        try:
            return read_observation(message)
        except InputError as error:
            raise WorldError(str(error)) from error

    def follow(self, decision: Decision) -> None:
        timeout_s = self._settings.move_timeout_s
        silence = WorldError(f"nothing came on `arrival` within {timeout_s:g} s")
        send = partial(self._decisions.publish, self.write_decision(decision))
        arrival = self._waiter.until(self._reply("arrival"), timeout_s, silence, send)
        messages.raise_fault(arrival.fault)
        if arrival.place != decision.target:
            raise WorldError(f"the move to {decision.target} ended at {arrival.place}")

    def write_decision(self, decision: Decision) -> msg.Decision:
        """The decision's message, stamped now, in the frame of the latest observation."""
        return messages.write_decision(decision, self._node.header(self._frame))

    def await_commit(self) -> None:
        """Wait until `topo_map`, which hears the world itself, has stored the observation."""
        timeout_s = self._settings.map_timeout_s
        silence = MapError(f"topo_map did not acknowledge the observation within {timeout_s:g} s")
        place = self._waiter.until(self._reply("place"), timeout_s, silence, self._look, asked=True)
        messages.raise_fault(place.fault)

    def _look(self) -> None:
        step = messages.write_step(self._step)
        self._looks.publish(msg.Look(header=self._node.header(), step=step))

    def _reply(self, topic: str) -> Callable[[], Any]:
        return partial(self._replies.get, (self._step, topic))

    def _on_reply(self, topic: str, message: Any) -> None:
        # The key holds the step as well, since the other thread may move on after this test.
        if (step := read_step(message.step)) == self._step:
            self._replies.setdefault((step, topic), message)
            self._waiter.notify()
