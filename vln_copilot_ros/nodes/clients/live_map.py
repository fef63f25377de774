"""Loads the `topo_map` node with exactly the map that a recorded episode started from."""

import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from vln_copilot_interfaces import msg, srv

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.records import MapSnapshot, Observation
from vln_copilot_ros.messages.decode import read_rule
from vln_copilot_ros.messages.encode import rule_fields
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.nodes.conversions.building import build


class LiveMap:
    """Rebuilds a recorded map in the running `topo_map` node, through its topics and services.

    Args:
        node: The node that calls.
        waiter: Waits for each answer, for up to `timeout_s`.
        publish: Sends a message on `observation`.
    """

    def __init__(
        self,
        node: BaseNode,
        waiter: Waiter,
        publish: Callable[[msg.Observation], None],
        timeout_s: float,
    ) -> None:
        self._node = node
        self._waiter = waiter
        self._publish = publish
        self._timeout_s = timeout_s
        self._held: MapSnapshot | None = None
        self._acknowledged = msg.Place()
        node.create_subscription(msg.Place, "place", self._on_place, DEPTH)
        self._services = {
            kind.Request: node.create_client(kind, f"map/{name}")
            for kind, name in (
                (srv.OpenMap, "open"),
                (srv.BeginEpisode, "begin_episode"),
                (srv.NamePlace, "name"),
                (srv.Teach, "teach"),
                (srv.ListPlaces, "places"),
                (srv.AddRule, "add_rule"),
                (srv.RemoveRule, "remove_rule"),
                (srv.SetHome, "set_home"),
                (srv.BlockEdge, "block"),
            )
        }

    def hold(self, recall: MapSnapshot, observations: Iterable[Observation]) -> None:
        """Make the node's map equal the snapshot `recall`, whose `observations` are given.

        If it holds those already, they are not read, and only the rest is brought up to date. The
        policy then sees the same map as before, and remembers its conversation.
        """
        held = self._held
        self._held = None
        if held is None or not _goes_on(held, recall):
            held = MapSnapshot("", 0, 0)
            episode = uuid.uuid4().hex
            self._call(srv.OpenMap.Request(building=episode))
            self._call(srv.BeginEpisode.Request(episode=episode, label="recalled"))
            for number, observation in enumerate(observations, 1):
                self._add(observation, msg.Step(episode=episode, number=number))
        self._set_names_and_rules(recall)
        for request in held.taught.keys() - recall.taught.keys():
            with suppress(MapError):  # The live policy may have been told to forget it.
                self._call(srv.Teach.Request(words=request, remove=True))
        for request, place in recall.taught.items():
            self._call(srv.Teach.Request(words=request, place=place))
        if held.blocked != recall.blocked:
            for edge in reversed(recall.blocked):
                self._call(srv.BlockEdge.Request(edge=list(edge)))
        self._held = recall

    def advance(self, observations: int) -> None:
        """Note that an episode has added this many observations to the node's map."""
        self._held = self._held and replace(self._held, end=self._held.end + observations)

    def _set_names_and_rules(self, recall: MapSnapshot) -> None:
        """The live policy changes these too, so the node is asked what it has."""
        live = self._call(srv.ListPlaces.Request())
        names = {place.id: place.name for place in live.places if place.name}
        for place, _ in names.items() - recall.names.items():
            self._call(srv.NamePlace.Request(place=place))
        for place, name in recall.names.items() - names.items():
            self._call(srv.NamePlace.Request(place=place, name=name))
        if tuple(map(read_rule, live.rules)) != recall.rules:
            for rule in live.rules:
                self._call(srv.RemoveRule.Request(words=rule.words))
            for rule in recall.rules:
                self._call(build(srv.AddRule.Request, {"rule": rule_fields(rule)}))
        if live.home != recall.home:
            self._call(srv.SetHome.Request(place=recall.home, remove=not recall.home))

    def _add(self, observation: Observation, step: msg.Step) -> None:
        send = partial(
            self._publish, messages.write_observation(observation, step, self._node.header())
        )
        timeout_error = MapError(f"topo_map took no observation within {self._timeout_s:g} s")
        self._waiter.until(
            lambda: self._acknowledged.step == step, self._timeout_s, timeout_error, send
        )
        messages.raise_fault(self._acknowledged.fault)

    def _call(self, request: object) -> Any:
        return self._waiter.call_map(self._services[type(request)], request, self._timeout_s)

    def _on_place(self, place: msg.Place) -> None:
        self._acknowledged = place
        self._waiter.notify()


def _goes_on(held: MapSnapshot, wanted: MapSnapshot) -> bool:
    """Whether they have the same observations, and no edge must be unblocked."""
    same = (held.map_id, held.first, held.end) == (wanted.map_id, wanted.first, wanted.end)
    return same and {*held.blocked} <= {*wanted.blocked}
