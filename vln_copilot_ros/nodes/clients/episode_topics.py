"""The topics on which the `policy` node tells a recorder of its episodes."""

from collections.abc import Callable

from vln_copilot_interfaces import msg

from vln_copilot_ros.messages.encode import Fields
from vln_copilot_ros.nodes.common.base import BURST, DEPTH, BaseNode
from vln_copilot_ros.nodes.conversions.building import build


class EpisodePublisher:
    """Publishes an `EpisodeAnnouncer`'s messages on their topics.

    `frame` gives the name of the frame that the robot's pose is in.
    """

    def __init__(self, node: BaseNode, frame: Callable[[], str] = lambda: "map") -> None:
        self._node = node
        self._frame = frame
        self._starts = node.create_publisher(msg.EpisodeStart, "episode_start", DEPTH)
        self._episodes = node.create_publisher(msg.Episode, "episode", DEPTH)
        self._recollections = node.create_publisher(msg.Recollection, "recollection", BURST)

    def recorders(self) -> set[object]:
        """The id of each subscription to `recollection`."""
        found = self._node.get_subscriptions_info_by_topic(self._recollections.topic_name)
        return {bytes(subscription.endpoint_gid) for subscription in found}

    def send(self, topic: str, fields: Fields) -> None:
        if topic == "episode":
            self._episodes.publish(build(msg.Episode, fields | {"header": self._node.header()}))
        elif topic == "episode_start":
            header = self._node.header(self._frame())
            self._starts.publish(build(msg.EpisodeStart, fields | {"header": header}))
        else:
            message = build(msg.Recollection, fields)
            message.observation.header = self._node.header()
            self._recollections.publish(message)
