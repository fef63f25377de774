"""Noticing that another node has died."""

from collections.abc import Callable

from vln_copilot_interfaces import msg

from vln_copilot_ros.nodes.common.base import BaseNode

HEARTBEAT_S = 0.1
_MISSED_BEATS = 6


class HeartbeatMonitor:
    """What a node's heartbeat last said. `changed` is called on news, and on silence.

    Silence is counted in this node's own ticks, so that its own stall blames nobody.
    """

    def __init__(
        self, node: BaseNode, topic: str, changed: Callable[[], None] = lambda: None
    ) -> None:
        self.latest = msg.Heartbeat()
        self._changed, self._missed = changed, _MISSED_BEATS + 1
        node.create_subscription(msg.Heartbeat, topic, self._on_beat, 1)
        node.every(HEARTBEAT_S, self._count)

    @property
    def silent(self) -> bool:
        return self._missed > _MISSED_BEATS

    def names(self, episode: str) -> bool:
        return not self.silent and self.latest.busy and self.latest.episode == episode

    def _on_beat(self, beat: msg.Heartbeat) -> None:
        news = self.silent or beat != self.latest
        self.latest, self._missed = beat, 0
        if news:
            self._changed()

    def _count(self) -> None:
        self._missed += 1
        if self._missed == _MISSED_BEATS + 1:
            self._changed()
