"""Receives a bag of this package's own topics from `ros2 bag play`."""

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
    """Collects the played messages in a `Recording`, and tells when an episode is complete.

    Args:
        node: The node that subscribes.
        source: The namespace in which the bag is played.
        panoramas: Whether to take the `panorama` topic too.
        notify: Is called after each message and five times a second, so that waits can end.

    Attributes:
        heard_at: The `time.monotonic()` of the latest message.
    """

    def __init__(
        self, node: BaseNode, source: str, panoramas: bool, notify: Callable[[], None]
    ) -> None:
        self.recording = Recording()
        self._node = node
        self._notify = notify
        self.topic = f"{source.rstrip('/')}/episode"
        self.heard_at = self._playing_at = time.monotonic()
        self._ended_at: dict[str, float] = {}
        for name, kind in OWN_TOPICS.items():
            if panoramas or name != "panorama":
                topic = f"{source.rstrip('/')}/{name}"
                callback = partial(self._on_message, name)
                node.create_subscription(
                    message_class(kind, "replay"), topic, callback, BURST, raw=True
                )
        node.every(0.2, self._check_player)

    def is_over(self) -> bool:
        """Whether the player has played an episode, and has since gone."""
        return bool(len(self.recording)) and time.monotonic() > self._playing_at + _SETTLE_S

    def is_whole(self, number: int) -> bool:
        """Whether every message of this episode, counted from 1, has arrived."""
        episode = self.recording.episode(number)
        if not episode.ending and number == len(self.recording):
            return self.is_over()
        since = self._ended_at.setdefault(episode.episode, time.monotonic())
        return time.monotonic() > since + _SETTLE_S

    def has_begun(self, number: int) -> bool:
        """Whether the episode's first decision, and so the map it started from, has arrived."""
        first = Step(self.recording.episode(number).episode, 1)
        return self.has("decision", first) or self.is_whole(number)

    def has(self, topic: str, step: Step) -> bool:
        """Whether this step's message on `topic` has arrived."""
        return bool(self.recording.serialised(topic, step))

    def elsewhere(self) -> list[str]:
        """List the other namespaces in which episodes are published."""
        own = self._node.resolve_topic_name("episode")
        return [
            topic.rpartition("/")[0] or "/"
            for topic, types in self._node.get_topic_names_and_types()
            if OWN_TOPICS["episode"] in types and topic not in (own, self.topic)
        ]

    def _on_message(self, name: str, data: bytes) -> None:
        self.heard_at = self._playing_at = time.monotonic()
        try:
            self.recording.add(name, data)
        except FormatError:
            raise
        except InputError as error:
            self._node.get_logger().warning(f"passing over a message on {name}: {error}")
        self._notify()

    def _check_player(self) -> None:
        if self._node.count_publishers(self.topic):
            self._playing_at = time.monotonic()
        self._notify()
