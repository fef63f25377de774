"""Stands in for the robot, and optionally the copilot, with one episode of a played bag."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from vln_copilot_interfaces import msg

from vln_copilot_ros.core.errors import VlnError, WorldError
from vln_copilot_ros.core.records import Guidance, Step
from vln_copilot_ros.messages import cdr, decode
from vln_copilot_ros.messages.topics import OWN_TOPICS
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.nodes.conversions.guidance_messages import write_guidance
from vln_copilot_ros.nodes.simulation.played_bag import PlayedBag
from vln_copilot_ros.profiles.parameters import BagBridgeParameters
from vln_copilot_ros.replay.comparison import Attempt

_ENDED = WorldError("the recording ends here")


class RecordedWorld:
    """Answers the live policy's looks, decisions and guidance requests from the recording.

    Relative moves are not recorded, so each is answered as done.

    The latest of those waits until the bag has been played that far. A live policy cannot be
    overruled, so an episode ends where it departs from the recording.
    """

    def __init__(self, node: BaseNode, settings: BagBridgeParameters, bag: PlayedBag) -> None:
        self._node = node
        self._settings = settings
        self._bag = bag
        self._recording = bag.recording
        self._number = 0
        self._episode = ""
        self._attempt = Attempt()
        self._pending: Callable[[], bool] | None = None
        self.observations = node.create_publisher(msg.Observation, "observation", DEPTH)
        self._panoramas = node.create_publisher(msg.Panorama, "panorama", 1)
        self._failures = node.create_publisher(msg.Place, "look_failure", DEPTH)
        self._arrivals = node.create_publisher(msg.Place, "arrival", DEPTH)
        node.create_subscription(msg.Observation, "observation", self._on_observation, DEPTH)
        self._answer(msg.Look, "look", self._look)
        self._answer(msg.Decision, "decision", self._follow)
        self._moves = node.create_publisher(msg.MoveResult, "move_result", DEPTH)
        self._answer(msg.Move, "move", self._move)
        if settings.guidance_from_bag:
            self._guidance = node.create_publisher(msg.Guidance, "guidance", DEPTH)
            self._answer(msg.GuidanceRequest, "guidance_request", self._guide)

    def stage(self, number: int) -> Attempt:
        """Begin to serve this episode. Returns a record that is filled in as the episode runs."""
        self._pending = None
        self._attempt = Attempt()
        self._number = number
        self._episode = self._recording.episode(number).episode
        return self._attempt

    def retry(self) -> None:
        """Try again to answer the message that is waiting, if there is one."""
        if (pending := self._pending) and pending():
            self._pending = None

    def _answer(self, kind: Any, topic: str, answer: Callable[[Step, Any], bool]) -> None:
        """Subscribe to a topic. `answer` returns False to be called again later."""

        def on_request(message: Any) -> None:
            if (step := decode.read_step(message.step)).episode == self._episode:
                self._pending = lambda: answer(step, message)
                self.retry()

        self._node.create_subscription(kind, topic, on_request, DEPTH)

    def _awaits(self, topic: str, step: Step) -> bool:
        return not self._bag.has(topic, step) and not self._bag.is_whole(self._number)

    def _look(self, step: Step, look: msg.Look) -> bool:
        # The decision comes well after the panorama, if there was one. A close view may have none.
        following = replace(step, number=step.number + 1)
        is_undecided = self._awaits("decision", step) and self._awaits("decision", following)
        if self._awaits("observation", step) or is_undecided:
            return False
        recorded = self._recording.observation(step)
        header = self._node.header()
        if look.again and not self._has_view(step, look):
            self._failures.publish(self._place_message(look.step, "", None))
        elif recorded is None:
            self._failures.publish(self._place_message(look.step, "", _ENDED))
        elif panorama := self._recording.panorama(step):
            # Serialised anew, since the recording may have an earlier format.
            self._panoramas.publish(cdr.encode(OWN_TOPICS["panorama"], panorama))
        else:
            seen = self._attempt.seen[step.number] = self._recording.revised(recorded)
            self.observations.publish(messages.write_observation(seen, look.step, header))
        return True

    def _has_view(self, step: Step, look: msg.Look) -> bool:
        if look.moving:
            return self._recording.has_glance(step)
        return self._recording.has_close_view(step, look.place)

    def _on_observation(self, message: msg.Observation) -> None:
        """Keep the observation that the live captioner made of a recorded panorama."""
        step = decode.read_step(message.step)
        if step.episode == self._episode and self._bag.has("panorama", step):
            seen = self._attempt.seen[step.number] = decode.read_observation(message)
            self._recording.revise(self._recording.observation(step) or seen, seen)

    def _follow(self, step: Step, message: msg.Decision) -> bool:
        made = decode.read_decision(message)
        recorded = self._recording.decision(step)
        if self._settings.guidance_from_bag and not self._recording.said(step):
            made = replace(made, guidance=None)
        self._attempt.decisions[step.number] = made
        following = replace(step, number=step.number + 1)
        fault: WorldError | None = _ENDED
        if recorded and (recorded.route, recorded.stop) != (made.route, made.stop):
            fault = WorldError("the recording goes another way from there")
        elif self._awaits("arrival", step) or self._awaits("observation", following):
            return False  # Only the next look, or the episode's end, shows that it arrived.
        elif recorded:
            fault = self._recording.move_fault(self._recording.episode(self._number), recorded)
        self._arrivals.publish(self._place_message(message.step, made.target, fault))
        return True

    def _move(self, step: Step, move: msg.Move) -> bool:
        self._moves.publish(msg.MoveResult(header=self._node.header(), step=move.step))
        return True

    def _guide(self, step: Step, request: msg.GuidanceRequest) -> bool:
        if self._awaits("decision", replace(step, number=max(step.number, 1))):
            return False
        guidance = replace(self._recording.said(step) or Guidance(request.kind), cached=True)
        self._guidance.publish(
            write_guidance(guidance, header=self._node.header(), step=request.step)
        )
        return True

    def _place_message(self, step: msg.Step, place: str, error: VlnError | None) -> msg.Place:
        fault = messages.write_fault(error)
        return msg.Place(header=self._node.header(), step=step, place=place, fault=fault)
