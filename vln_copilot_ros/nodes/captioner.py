"""The `captioner` node: puts panoramas into words."""

import time
from threading import Event

from vln_copilot_interfaces import msg

from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.nodes import messages
from vln_copilot_ros.nodes.answering import AnsweringNode
from vln_copilot_ros.perception.observer import Observer
from vln_copilot_ros.robot.decoding import read_panorama


class CaptionerNode(AnsweringNode):
    def __init__(self, stopping: Event) -> None:
        super().__init__("captioner", stopping)
        self._observer = Observer(self.read_settings(CaptionSettings))
        model, device = self._observer.captioner.name, self._observer.device
        self.facts.update(model=model, device=device)
        self.get_logger().info(f"running {model} on {device}")
        self.create_subscription(msg.Panorama, "panorama", self.on_request, 1)

    def answer(self, request: msg.Panorama) -> msg.Observation:
        began = time.monotonic()
        observation = self._observer.observe(read_panorama(request))
        self.facts["seconds for a panorama"] = round(time.monotonic() - began, 2)
        return messages.write_observation(observation, request.step, request.header)
