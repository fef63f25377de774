"""The `captioner` node: describes each view of a panorama in words."""

import time
from collections import deque
from contextlib import suppress
from threading import Event

from sensor_msgs.msg import CompressedImage
from vln_copilot_interfaces import msg

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.limits import MAX_VIEWS
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.messages.sensors import read_colour, read_panorama
from vln_copilot_ros.nodes.common.answering import AnsweringNode
from vln_copilot_ros.nodes.common.base import DEPTH
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.perception.observer import Observer


class CaptionerNode(AnsweringNode):
    """Answers each `panorama` with an `observation` that holds its captions."""

    def __init__(self, stopping: Event) -> None:
        super().__init__("captioner", stopping)
        self._observer = Observer(self.read_settings(CaptionSettings))
        model = self._observer.captioner.name
        device = self._observer.captioner.device
        self.facts.update(model=model, device=device)
        self.get_logger().info(f"running {model} on {device}")
        self.create_subscription(msg.Panorama, "panorama", self.on_request, 1)
        self._previews = deque[CompressedImage](maxlen=MAX_VIEWS)
        self.create_subscription(CompressedImage, "preview", self._on_preview, DEPTH)

    def idle(self) -> None:
        """Captions the views on `preview`, so that little is left to do when the turn ends."""
        if not self._previews:
            return super().idle()
        with suppress(InputError):
            self._observer.preview(read_colour(self._previews.popleft()))

    def answer(self, request: msg.Panorama) -> msg.Observation:
        began = time.monotonic()
        self._previews.clear()
        observation = self._observer.observe(read_panorama(request))
        self.facts["seconds for a panorama"] = round(time.monotonic() - began, 2)
        return messages.write_observation(observation, request.step, request.header)

    def _on_preview(self, image: CompressedImage) -> None:
        self._previews.append(image)
        self.news.set()
