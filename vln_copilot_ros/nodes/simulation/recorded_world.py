"""Stands in for the robot, and perhaps the copilot, with what a bag holds of one episode."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from vln_copilot_interfaces import msg

from vln_copilot_ros.core.errors import VlnError, WorldError
from vln_copilot_ros.core.records import Guidance, Step
from vln_copilot_ros.messages import decode
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.nodes.conversions.guidance_messages import write_guidance
from vln_copilot_ros.nodes.simulation.played_bag import PlayedBag
from vln_copilot_ros.profiles.parameters import BagBridgeParameters
from vln_copilot_ros.replay.comparison import Attempt

_ENDED = WorldError("the recording ends here")


class RecordedWorld:
    """The latest request waits until the bag has been played that far.

    A live policy cannot be overruled, so an episode ends where it parts from the recording.
    """

    def __init__(self, node: BaseNode, settings: BagBridgeParameters, bag: PlayedBag) -> None:
        self._node, self._settings, self._bag = node, settings, bag
        self._recording = bag.recording
        self._number, self._episode, self._attempt = 0, "", Attempt()
        self._request: Callable[[], bool] | None = None
        self.observations = node.create_publisher(msg.Observation, "observation", DEPTH)
        self._panoramas = node.create_publisher(msg.Panorama, "panorama", 1)
        self._failures = node.create_publisher(msg.Place, "look_failure", DEPTH)
        self._arrivals = node.create_publisher(msg.Place, "arrival", DEPTH)
        node.create_subscription(msg.Observation, "observation", self._on_observation, DEPTH)
        self._answer(msg.Look, "look", self._look)
        self._answer(msg.Decision, "decision", self._follow)
        if settings.guidance_from_bag:
            self._guidance = node.create_publisher(msg.Guidance, "guidance", DEPTH)
            self._answer(msg.GuidanceRequest, "guidance_request", self._say)

    def stage(self, number: int) -> Attempt:
        """It fills as the episode runs."""
        self._request, self._attempt = None, Attempt()
        self._number, self._episode = number, self._recording.episode(number).episode
        return self._attempt

    def retry(self) -> None:
        if (request := self._request) and request():
            self._request = None

    def _answer(self, kind: Any, topic: str, answer: Callable[[Step, Any], bool]) -> None:
        def on_request(message: Any) -> None:
            if (step := decode.read_step(message.step)).episode == self._episode:
                self._request = lambda: answer(step, message)
                self.retry()

        self._node.create_subscription(kind, topic, on_request, DEPTH)

    def _awaits(self, topic: str, step: Step) -> bool:
        return not self._bag.has(topic, step) and not self._bag.is_whole(self._number)

    def _look(self, step: Step, look: msg.Look) -> bool:
        # The decision comes well after the panorama, if there was one.
        if self._awaits("observation", step) or self._awaits("decision", step):
            return False
        recorded, header = self._recording.observation(step), self._node.header()
        if recorded is None:
            self._failures.publish(self._place(look.step, "", _ENDED))
        elif data := self._recording.serialised("panorama", step):
            self._panoramas.publish(data)
        else:
            seen = self._attempt.seen[step.number] = self._recording.revised(recorded)
            self.observations.publish(messages.write_observation(seen, look.step, header))
        return True

    def _on_observation(self, message: msg.Observation) -> None:
        """A captioner's."""
        step = decode.read_step(message.step)
        if step.episode == self._episode and self._bag.has("panorama", step):
            seen = self._attempt.seen[step.number] = decode.read_observation(message)
            self._recording.revise(self._recording.observation(step) or seen, seen)

    def _follow(self, step: Step, message: msg.Decision) -> bool:
        made, recorded = decode.read_decision(message), self._recording.decision(step)
        if self._settings.guidance_from_bag and not self._recording.said(step):
            made = replace(made, guidance=None)
        self._attempt.decisions[step.number] = made
        fault: WorldError | None = _ENDED
        if recorded and (recorded.route, recorded.stop) != (made.route, made.stop):
            fault = WorldError("the recording goes another way from there")
        elif self._awaits("arrival", step):
            return False
        elif recorded:
            fault = self._recording.fault("arrival", step)
        self._arrivals.publish(self._place(message.step, made.target, fault))
        return True

    def _say(self, step: Step, request: msg.GuidanceRequest) -> bool:
        if self._awaits("decision", replace(step, number=max(step.number, 1))):
            return False
        said = replace(self._recording.said(step) or Guidance(request.kind), cached=True)
        self._guidance.publish(write_guidance(said, header=self._node.header(), step=request.step))
        return True

    def _place(self, step: msg.Step, place: str, error: VlnError | None) -> msg.Place:
        fault = messages.write_fault(error)
        return msg.Place(header=self._node.header(), step=step, place=place, fault=fault)
