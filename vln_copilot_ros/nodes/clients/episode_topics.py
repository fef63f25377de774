"""The topics on which the `policy` node tells a recorder of its episodes."""

from vln_copilot_interfaces import msg

from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.memory.narration import RECORDING_FORMAT, EpisodeNote
from vln_copilot_ros.memory.recall import snapshot_fields
from vln_copilot_ros.nodes.common.base import BURST, DEPTH, BaseNode
from vln_copilot_ros.nodes.conversions import messages


class EpisodeTopics:
    """A Narrator's Audience."""

    def __init__(self, node: BaseNode, policy: msg.PolicyInfo) -> None:
        self._node, self._policy = node, policy
        self._episodes = node.create_publisher(msg.Episode, "episode", DEPTH)
        self._recollections = node.create_publisher(msg.Recollection, "recollection", BURST)

    def listeners(self) -> set[object]:
        found = self._node.get_subscriptions_info_by_topic(self._recollections.topic_name)
        return {bytes(subscription.endpoint_gid) for subscription in found}

    def hear_episode(self, note: EpisodeNote) -> None:
        message = msg.Episode(
            format_version=RECORDING_FORMAT,
            header=self._node.header(),
            episode=note.episode,
            label=note.label,
            instruction=note.instruction,
            policy=self._policy,
            ending=note.ending,
            outcome=messages.write_outcome(note.outcome),
            **snapshot_fields(note.recall),
        )
        self._episodes.publish(message)

    def hear_recollection(self, map_id: str, number: int, observation: Observation) -> None:
        told = messages.write_observation(observation, msg.Step(), self._node.header())
        self._recollections.publish(
            msg.Recollection(map_id=map_id, number=number, observation=told)
        )
