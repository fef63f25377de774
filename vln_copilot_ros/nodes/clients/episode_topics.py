"""The topics on which the `policy` node tells a recorder of its episodes."""

from vln_copilot_interfaces import msg

from vln_copilot_ros.messages.encode import Fields
from vln_copilot_ros.nodes.common.base import BURST, DEPTH, BaseNode
from vln_copilot_ros.nodes.conversions.building import build


class EpisodePublisher:
    """Publishes an `EpisodeAnnouncer`'s messages on `episode` and `recollection`."""

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self._episodes = node.create_publisher(msg.Episode, "episode", DEPTH)
        self._recollections = node.create_publisher(msg.Recollection, "recollection", BURST)

    def recorders(self) -> set[object]:
        """The id of each subscription to `recollection`."""
        found = self._node.get_subscriptions_info_by_topic(self._recollections.topic_name)
        return {bytes(subscription.endpoint_gid) for subscription in found}

    def send(self, topic: str, fields: Fields) -> None:
        if topic == "episode":
            self._episodes.publish(build(msg.Episode, fields | {"header": self._node.header()}))
        else:
            message = build(msg.Recollection, fields)
            message.observation.header = self._node.header()
            self._recollections.publish(message)
