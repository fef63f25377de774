"""The map as the `policy` node sees it: the services of `topo_map`."""

from array import array
from collections.abc import Callable, Iterator
from typing import Any

from vln_copilot_interfaces import srv

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.records import (
    Contact,
    Decision,
    Edge,
    KeepOutRule,
    MapSnapshot,
    Observation,
    Outcome,
    Step,
)
from vln_copilot_ros.messages.decode import read_begin_episode, read_observation
from vln_copilot_ros.messages.encode import (
    contact_fields,
    ending_fields,
    outcome_fields,
    rule_fields,
)
from vln_copilot_ros.nodes.clients.remote_world import RemoteWorld
from vln_copilot_ros.nodes.common.base import BaseNode
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.nodes.conversions.building import build

_FAILED_END_TIMEOUT_S = 2.0  # Short, since the map's silence may be why the episode failed.


class RemoteMemory:
    """A `Memory` and a `TeachableMemory` behind the `map/` services.

    Args:
        node: The node that calls them.
        world: The world whose observations `topo_map` stores.
        timeout_s: The wait for each answer.
        check: Raises to interrupt a wait.
    """

    def __init__(
        self, node: BaseNode, world: RemoteWorld, timeout_s: float, check: Callable[[], None]
    ) -> None:
        self._world = world
        self._timeout_s = timeout_s
        self._waiter = Waiter(check)
        self._read = node.create_client(srv.ReadMap, "map/read")
        self._list = node.create_client(srv.ListPlaces, "map/places")
        self._begin = node.create_client(srv.BeginEpisode, "map/begin_episode")
        self._decide = node.create_client(srv.AddDecision, "map/add_decision")
        self._block = node.create_client(srv.BlockEdge, "map/block")
        self._set_contact = node.create_client(srv.SetContact, "map/set_contact")
        self._teach = node.create_client(srv.Teach, "map/teach")
        self._name = node.create_client(srv.NamePlace, "map/name")
        self._set_home = node.create_client(srv.SetHome, "map/set_home")
        self._add_rule = node.create_client(srv.AddRule, "map/add_rule")
        self._remove_rule = node.create_client(srv.RemoveRule, "map/remove_rule")
        self._learnt = node.create_client(srv.Learnt, "map/learnt")
        self._end = node.create_client(srv.EndEpisode, "map/end_episode")

    def begin_episode(self, episode: str, label: str, instruction: str) -> MapSnapshot:
        request = srv.BeginEpisode.Request(episode=episode, label=label, instruction=instruction)
        return read_begin_episode(self._call(self._begin, request))

    def observations(self, first: int, end: int) -> Iterator[Observation]:
        while first < end:
            page = self._call(self._read, srv.ReadMap.Request(first=first, end=end)).observations
            if not page:
                raise MapError("topo_map turned to another map while this one was being read")
            yield from map(read_observation, page)
            first += len(page)

    def map_id(self) -> str:
        return str(self._call(self._list, srv.ListPlaces.Request(id_only=True)).map_id)

    def add_observation(self, step: Step, observation: Observation) -> None:
        self._world.await_commit()

    def add_decision(self, decision: Decision) -> None:
        message = self._world.write_decision(decision)
        self._call(self._decide, srv.AddDecision.Request(decision=message))

    def block(self, edge: Edge) -> None:
        self._call(self._block, srv.BlockEdge.Request(edge=list(edge)))

    def set_contact(self, contact: Contact, remove: bool = False) -> None:
        fields = {"contact": contact_fields(contact), "remove": remove}
        self._call(self._set_contact, build(srv.SetContact.Request, fields))

    def learnt(self, learner: str) -> bytes:
        return bytes(self._call(self._learnt, srv.Learnt.Request(learner=learner)).content)

    def set_learnt(self, learner: str, content: bytes) -> None:
        request = srv.Learnt.Request(learner=learner, write=True, content=array("B", content))
        self._call(self._learnt, request)

    def teach(self, request: str, place: str) -> None:
        self._call(self._teach, srv.Teach.Request(words=request, place=place, remove=not place))

    def name_place(self, place: str, name: str) -> None:
        self._call(self._name, srv.NamePlace.Request(place=place, name=name))

    def set_home(self, place: str) -> None:
        self._call(self._set_home, srv.SetHome.Request(place=place, remove=not place))

    def add_rule(self, rule: KeepOutRule) -> None:
        self._call(self._add_rule, build(srv.AddRule.Request, {"rule": rule_fields(rule)}))

    def remove_rule(self, words: str) -> None:
        self._call(self._remove_rule, srv.RemoveRule.Request(words=words))

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None:
        """A cancelled episode is stored too, so this wait cannot be interrupted."""
        fields = {"episode": episode, "ending": ending, "outcome": outcome_fields(outcome)}
        fields |= ending_fields(outcome, self._world.header())
        request = build(srv.EndEpisode.Request, fields)
        timeout_s = self._timeout_s if ending == "stopped" else _FAILED_END_TIMEOUT_S
        Waiter(lambda: None).call_map(self._end, request, timeout_s)

    def _call(self, client: Any, request: object) -> Any:
        return self._waiter.call_map(client, request, self._timeout_s)
