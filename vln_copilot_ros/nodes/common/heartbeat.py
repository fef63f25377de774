"""Notices when another node dies, by its heartbeat."""

from collections.abc import Callable

from vln_copilot_interfaces import msg

from vln_copilot_ros.nodes.common.base import BaseNode

HEARTBEAT_S = 0.1
_MISSED_BEATS = 6  # A node that misses more than this many in a row is silent.
_LOST_BEATS = 20


class HeartbeatMonitor:
    """Keeps another node's `latest` heartbeat, and notices when it goes silent.

    `changed` is called when the heartbeat starts, changes or stops. Silence is counted in this
    node's own timer ticks, so that a stall of this node is not blamed on the other.
    """

    def __init__(
        self, node: BaseNode, topic: str, changed: Callable[[], None] = lambda: None
    ) -> None:
        self.latest = msg.Heartbeat()
        self._changed = changed
        self._was_heard = False
        self._missed = _MISSED_BEATS + 1
        node.create_subscription(msg.Heartbeat, topic, self._on_beat, 1)
        node.every(HEARTBEAT_S, self._count)

    @property
    def silent(self) -> bool:
        return self._missed > _MISSED_BEATS

    @property
    def _is_lost(self) -> bool:
        """Whether it was heard, and has now been silent for longer than a busy machine explains."""
        return self._was_heard and self._missed > _LOST_BEATS

    def names(self, episode: str) -> bool:
        """Returns whether the other node is alive and working on `episode`."""
        return not self.silent and self.latest.busy and self.latest.episode == episode

    def _on_beat(self, beat: msg.Heartbeat) -> None:
        news = self.silent or beat != self.latest
        self.latest = beat
        self._missed = 0
        self._was_heard = True
        if news:
            self._changed()

    def _count(self) -> None:
        self._missed += 1
        if self._missed == _MISSED_BEATS + 1:
            self._changed()
