"""The world and the map as the navigator sees them from the `policy` node."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from vln_copilot_interfaces import msg, srv

from vln_copilot_ros.core.errors import InputError, MapError, WorldError
from vln_copilot_ros.core.records import Decision, Edge, Observation, Outcome, Step
from vln_copilot_ros.memory.recall import MapSnapshot, read_snapshot
from vln_copilot_ros.messages.decode import read_observation, read_step
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.profiles.parameters import PolicyParameters

_FAREWELL_S = 2.0


class Link:
    """A World and a Memory. `check` raises to interrupt a wait; `report` hears each decision."""

    def __init__(
        self,
        node: BaseNode,
        settings: PolicyParameters,
        check: Callable[[], None],
        report: Callable[[msg.Decision], None],
    ) -> None:
        self._node, self._settings, self._report = node, settings, report
        self._waiter = Waiter(check)
        self._step, self._frame = Step("", 0), "map"
        self._replies: dict[tuple[Step, str], Any] = {}
        self._looks = node.create_publisher(msg.Look, "look", DEPTH)
        self._decisions = node.create_publisher(msg.Decision, "decision", DEPTH)
        for kind, topic in (
            (msg.Observation, "observation"),
            (msg.Place, "look_failure"),
            (msg.Place, "place"),
            (msg.Place, "arrival"),
        ):
            node.create_subscription(kind, topic, partial(self._on_reply, topic), DEPTH)
        self._read = node.create_client(srv.ReadMap, "map/read")
        self._begin = node.create_client(srv.BeginEpisode, "map/begin_episode")
        self._decide = node.create_client(srv.AddDecision, "map/add_decision")
        self._block = node.create_client(srv.BlockEdge, "map/block")
        self._end = node.create_client(srv.EndEpisode, "map/end_episode")

    def look(self, step: Step) -> Observation:
        self._step, self._replies = step, {}
        timeout_s = self._settings.look_timeout_s
        silence = WorldError(f"nothing came on `observation` within {timeout_s:g} s")
        seen, failed = self._reply("observation"), self._reply("look_failure")
        message = self._waiter.until(lambda: seen() or failed(), timeout_s, silence, self._look)
        if isinstance(message, msg.Place):
            messages.raise_fault(message.fault)
        self._frame = message.header.frame_id
        try:
            return read_observation(message)
        except InputError as error:
            raise WorldError(str(error)) from error

    def follow(self, decision: Decision) -> None:
        message = messages.write_decision(decision, self._node.header(self._frame))
        self._report(message)
        timeout_s = self._settings.move_timeout_s
        silence = WorldError(f"nothing came on `arrival` within {timeout_s:g} s")
        send = partial(self._decisions.publish, message)
        arrival = self._waiter.until(self._reply("arrival"), timeout_s, silence, send)
        messages.raise_fault(arrival.fault)
        if arrival.place != decision.target:
            raise WorldError(f"the move to {decision.target} ended at {arrival.place}")

    def begin_episode(self, episode: str, label: str, instruction: str) -> MapSnapshot:
        request = srv.BeginEpisode.Request(episode=episode, label=label, instruction=instruction)
        return read_snapshot(self._call(self._begin, request))

    def observations(self, first: int, end: int) -> Iterator[Observation]:
        while first < end:
            page = self._call(self._read, srv.ReadMap.Request(first=first, end=end)).observations
            if not page:
                raise MapError("topo_map turned to another map while this one was being read")
            yield from map(read_observation, page)
            first += len(page)

    def add_observation(self, step: Step, observation: Observation) -> None:
        """The map hears the world itself, so there is only its acknowledgement to wait for."""
        timeout_s = self._settings.map_timeout_s
        silence = MapError(f"topo_map did not acknowledge the observation within {timeout_s:g} s")
        place = self._waiter.until(self._reply("place"), timeout_s, silence, self._look, asked=True)
        messages.raise_fault(place.fault)

    def add_decision(self, decision: Decision) -> None:
        message = messages.write_decision(decision, self._node.header(self._frame))
        self._call(self._decide, srv.AddDecision.Request(decision=message))

    def block(self, edge: Edge) -> None:
        self._call(self._block, srv.BlockEdge.Request(edge=list(edge)))

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None:
        """An interrupted episode is recorded too, so this wait ignores interruptions."""
        request = srv.EndEpisode.Request(
            episode=episode, ending=ending, outcome=messages.write_outcome(outcome)
        )
        timeout_s = self._settings.map_timeout_s if ending == "stopped" else _FAREWELL_S
        Waiter(lambda: None).call_map(self._end, request, timeout_s)

    def _look(self) -> None:
        step = messages.write_step(self._step)
        self._looks.publish(msg.Look(header=self._node.header(), step=step))

    def _call(self, client: Any, request: object) -> Any:
        return self._waiter.call_map(client, request, self._settings.map_timeout_s)

    def _reply(self, topic: str) -> Callable[[], Any]:
        return partial(self._replies.get, (self._step, topic))

    def _on_reply(self, topic: str, message: Any) -> None:
        # The key holds the step as well, since the other thread may move on after this test.
        if (step := read_step(message.step)) == self._step:
            self._replies.setdefault((step, topic), message)
            self._waiter.notify()
