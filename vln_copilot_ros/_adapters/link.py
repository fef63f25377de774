"""The `policy` node's earlier helpers, on today's."""

from collections.abc import Callable
from typing import Any

from vln_copilot_ros.core.records import Decision, Observation, Step
from vln_copilot_ros.messages.episodes import (
    EpisodeNote,
    episode_fields,
    recollection_fields,
    start_fields,
)
from vln_copilot_ros.nodes.clients.episode_topics import EpisodePublisher
from vln_copilot_ros.nodes.clients.remote_memory import RemoteMemory
from vln_copilot_ros.nodes.clients.remote_world import RemoteWorld
from vln_copilot_ros.nodes.common.base import BaseNode
from vln_copilot_ros.profiles.parameters import PolicyParameters


class Link(RemoteMemory):
    """A RemoteWorld and a RemoteMemory in one. `report` is given each decision's message."""

    def __init__(
        self,
        node: BaseNode,
        settings: PolicyParameters,
        check: Callable[[], None],
        report: Callable[[Any], None],
    ) -> None:
        super().__init__(node, RemoteWorld(node, settings, check), settings.map_timeout_s, check)
        self._report = report

    def look(self, step: Step) -> Observation:
        return self._world.look(step)

    def follow(self, decision: Decision) -> None:
        self._report(self._world.write_decision(decision))
        self._world.follow(decision)


class EpisodeTopics(EpisodePublisher):
    """Publishes what a Narrator tells it. `policy` is a PolicyInfo message."""

    def __init__(self, node: BaseNode, policy: Any) -> None:
        super().__init__(node)
        self._policy = policy

    def listeners(self) -> set[object]:
        return self.recorders()

    def hear_episode(self, note: EpisodeNote) -> None:
        if not note.ending:
            self.send("episode_start", start_fields(note))
        self.send("episode", episode_fields(note, self._policy))

    def hear_recollection(self, map_id: str, number: int, observation: Observation) -> None:
        self.send("recollection", recollection_fields(map_id, number, observation))
