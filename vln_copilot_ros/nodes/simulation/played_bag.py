"""One of our own recordings, as `ros2 bag play` brings it."""

import time
from collections.abc import Callable
from functools import partial

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Step
from vln_copilot_ros.messages.topics import OWN_TOPICS
from vln_copilot_ros.nodes.common.base import BURST, BaseNode
from vln_copilot_ros.nodes.common.optional_messages import message_class
from vln_copilot_ros.worlds.bags.recording import FormatError, Recording

_SETTLE_S = 1.0  # Messages of different topics may overtake one another.


class PlayedBag:
    """`notify` is called after each message, and whenever waiting longer may have become futile."""

    def __init__(
        self, node: BaseNode, source: str, panoramas: bool, notify: Callable[[], None]
    ) -> None:
        self.recording, self._node, self._notify = Recording(), node, notify
        self.topic = f"{source.rstrip('/')}/episode"
        self.heard_at = self._playing_at = time.monotonic()
        self._ended_at: dict[str, float] = {}
        for name, kind in OWN_TOPICS.items():
            if panoramas or name != "panorama":
                topic, hear = f"{source.rstrip('/')}/{name}", partial(self._hear, name)
                node.create_subscription(
                    message_class(kind, "replay"), topic, hear, BURST, raw=True
                )
        node.every(0.2, self._watch)

    def is_over(self) -> bool:
        """The player has come and gone."""
        return bool(len(self.recording)) and time.monotonic() > self._playing_at + _SETTLE_S

    def is_whole(self, number: int) -> bool:
        """Whether all that will ever come of this episode has."""
        episode = self.recording.episode(number)
        if not episode.ending and number == len(self.recording):
            return self.is_over()
        since = self._ended_at.setdefault(episode.episode, time.monotonic())
        return time.monotonic() > since + _SETTLE_S

    def has_begun(self, number: int) -> bool:
        """If so, what the episode recalls has come too."""
        first = Step(self.recording.episode(number).episode, 1)
        return self.has("decision", first) or self.is_whole(number)

    def has(self, topic: str, step: Step) -> bool:
        return bool(self.recording.serialised(topic, step))

    def elsewhere(self) -> list[str]:
        """Other namespaces in which episodes are published."""
        own = self._node.resolve_topic_name("episode")
        return [
            topic.rpartition("/")[0] or "/"
            for topic, types in self._node.get_topic_names_and_types()
            if OWN_TOPICS["episode"] in types and topic not in (own, self.topic)
        ]

    def _hear(self, name: str, data: bytes) -> None:
        self.heard_at = self._playing_at = time.monotonic()
        try:
            self.recording.add(name, data)
        except FormatError:
            raise
        except InputError as error:
            self._node.get_logger().warning(f"passing over a message on {name}: {error}")
        self._notify()

    def _watch(self) -> None:
        if self._node.count_publishers(self.topic):
            self._playing_at = time.monotonic()
        self._notify()
