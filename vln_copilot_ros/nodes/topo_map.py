"""The `topo_map` node: the only writer of the map."""

from array import array
from collections.abc import Callable
from contextlib import suppress
from threading import Event
from typing import Any

from visualization_msgs.msg import MarkerArray
from vln_copilot_interfaces import msg, srv

from vln_copilot_ros.core.errors import MapError, VlnError
from vln_copilot_ros.memory._search import MapSearch
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.messages.decode import (
    read_contact,
    read_decision,
    read_ending,
    read_observation,
    read_point,
    read_rule,
    read_step,
)
from vln_copilot_ros.messages.encode import (
    Fields,
    begin_episode_fields,
    contact_fields,
    outcome_fields,
    rule_fields,
    sighting_fields,
)
from vln_copilot_ros.nodes.common.base import DEPTH, LATCHED, BaseNode
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.nodes.conversions.building import build
from vln_copilot_ros.nodes.conversions.markers import draw_map
from vln_copilot_ros.profiles.parameters import TopoMapParameters

_PAGE = 16  # The most observations in one response of `map/read`.
_PAGE_BYTES = 2**20  # A response ends once its thumbnails and embeddings exceed this.
_MAX_LISTED = 200  # Episodes.


class TopoMapNode(BaseNode):
    """Stores each `observation` and acknowledges it on `place`.

    It also offers the `map/...` services, and draws the map on `markers` for RViz.
    """

    def __init__(self, stopping: Event) -> None:
        super().__init__("topo_map", stopping)
        settings = self.read_settings(TopoMapParameters)
        self._memory = LocalMemory(settings)
        self._search = MapSearch(self._memory)
        self.facts.update(memory=settings.memory, maps=settings.maps or "not kept")
        if settings.map:
            self._memory.open("map", settings.map)
            self.facts["maps"] = settings.map
        elif settings.building:
            self._open(srv.OpenMap.Request(building=settings.building), srv.OpenMap.Response())
        self._here = ""
        self._last_move: srv.MovePlaces.Request | None = None
        self._decision = msg.Decision(header=self.header())
        self._needs_drawing = True
        self._markers = self.create_publisher(MarkerArray, "markers", LATCHED)
        self.every(0.5, self._draw)
        self.create_subscription(msg.Place, "arrival", self._on_arrival, DEPTH)
        self._places = self.create_publisher(msg.Place, "place", DEPTH)
        self.create_subscription(msg.Observation, "observation", self._on_observation, DEPTH)
        self._offer(srv.OpenMap, "map/open", self._open)
        self._offer(srv.ReadMap, "map/read", self._read)
        self._offer(srv.BeginEpisode, "map/begin_episode", self._begin_episode)
        self._offer(srv.AddDecision, "map/add_decision", self._add_decision)
        self._offer(srv.EndEpisode, "map/end_episode", self._end_episode)
        self._offer(srv.BlockEdge, "map/block", self._block)
        self._offer(srv.SetContact, "map/set_contact", self._set_contact)
        self._offer(srv.Learnt, "map/learnt", self._learnt)
        self._offer(srv.ListPlaces, "map/places", self._list)
        self._offer(srv.ListEpisodes, "map/episodes", self._list_episodes)
        self._offer(srv.NamePlace, "map/name", self._name)
        self._offer(srv.Teach, "map/teach", self._teach)
        self._offer(srv.AddRule, "map/add_rule", self._add_rule)
        self._offer(srv.RemoveRule, "map/remove_rule", self._remove_rule)
        self._offer(srv.SetHome, "map/set_home", self._set_home)
        self._offer(srv.SearchMap, "map/search", self._search_map)
        self._offer(srv.MovePlaces, "map/move", self._move)
        self._offer(srv.ForgetPlace, "map/forget", self._forget)
        self.get_logger().info(f"running with a {settings.memory} memory")

    def close(self) -> None:
        self._memory.close()

    def _on_observation(self, message: msg.Observation) -> None:
        def commit() -> None:
            step = read_step(message.step)
            self._memory.add_observation(step, read_observation(message))
            self._here = self.facts["place"] = message.place
            self._decision = msg.Decision(header=message.header, place=message.place)

        error = self._attempt(commit)
        fault = messages.write_fault(MapError(error) if error else None)
        self._places.publish(
            msg.Place(header=self.header(), step=message.step, place=message.place, fault=fault)
        )

    def _on_arrival(self, arrival: msg.Place) -> None:
        if not arrival.fault.message:
            self._here = self.facts["place"] = arrival.place

    def _draw(self) -> None:
        if self._needs_drawing and self._markers.get_subscription_count():
            self._needs_drawing = False
            with suppress(MapError):
                self._markers.publish(draw_map(self._memory.directory().places, self._decision))

    def _offer(self, kind: Any, name: str, handle: Callable[[Any, Any], None]) -> None:
        """Offer a service whose response carries any VlnError in its `error` field."""

        def answer(request: Any, response: Any) -> Any:
            response.error = self._attempt(lambda: handle(request, response))
            return response

        self.create_service(kind, name, answer)

    def _attempt(self, action: Callable[[], None]) -> str:
        """Run an action, and return its error's message or an empty string.

        The node keeps running after an error, since a full disk can be emptied.
        """
        self._needs_drawing = True
        try:
            action()
            self.fault = ""
        except VlnError as error:
            self.fault = str(error)
            self.get_logger().error(self.fault)
        return self.fault

    def _open(self, request: srv.OpenMap.Request, response: srv.OpenMap.Response) -> None:
        response.recalled = self._memory.open(request.building)
        response.memory = self._memory.settings.memory
        self.facts["building"] = request.building

    def _read(self, request: srv.ReadMap.Request, response: srv.ReadMap.Response) -> None:
        page = self._memory.observations(request.first, min(request.end, request.first + _PAGE))
        observations = []
        size = 0
        for seen in page:
            observations.append(messages.write_observation(seen, msg.Step(), self.header()))
            size += sum(len(view.thumbnail) for view in seen.views)
            size += seen.embeddings.vectors.size if seen.embeddings else 0
            if size > _PAGE_BYTES:
                break
        response.observations = observations

    def _begin_episode(
        self, request: srv.BeginEpisode.Request, response: srv.BeginEpisode.Response
    ) -> None:
        self._memory._renew_checkpoint_if_idle()
        snapshot = self._memory.begin_episode(request.episode, request.label, request.instruction)
        _fill(response, begin_episode_fields(snapshot))

    def _add_decision(self, request: srv.AddDecision.Request, _: object) -> None:
        self._memory.add_decision(read_decision(request.decision))
        self._decision = request.decision

    def _end_episode(self, request: srv.EndEpisode.Request, _: object) -> None:
        outcome = read_ending(request)
        self._memory.end_episode(request.episode, request.ending, outcome)

    def _block(self, request: srv.BlockEdge.Request, _: object) -> None:
        self._memory.block((request.edge[0], request.edge[1]))

    def _set_contact(self, request: srv.SetContact.Request, _: object) -> None:
        self._memory.set_contact(read_contact(request.contact), request.remove)

    def _learnt(self, request: srv.Learnt.Request, response: srv.Learnt.Response) -> None:
        if request.write:
            self._memory.set_learnt(request.learner, bytes(request.content))
        else:
            response.content = array("B", self._memory.learnt(request.learner))

    def _list(self, request: srv.ListPlaces.Request, response: srv.ListPlaces.Response) -> None:
        response.map_id = self._memory.map_id()
        if request.id_only:
            return
        place_list = self._memory.directory()
        response.saved = place_list.saved
        response.places = [messages.write_known_place(place) for place in place_list.places]
        _fill(response, {"contacts": [*map(contact_fields, place_list.contacts)]})
        store = self._memory.store
        _fill(response, {"rules": [*map(rule_fields, store.rules())], "home": store.home()})
        if request.with_rooms:
            response.rooms = [
                msg.Room(
                    label=room.label,
                    kind=room.kind or room.other_kind,
                    name=room.name,
                    centre=room.centre,
                    places=room.places,
                )
                for room in self._search.rooms().rooms()
            ]

    def _list_episodes(
        self, request: srv.ListEpisodes.Request, response: srv.ListEpisodes.Response
    ) -> None:
        if not 1 <= request.count <= _MAX_LISTED:
            raise MapError(f"count must be from 1 to {_MAX_LISTED}, got {request.count}")
        episodes = []
        for past in self._memory.store._latest_episodes(request.count):
            fields: Fields = {"episode": past.id, "instruction": past.instruction}
            fields["started_at"] = past.started_at
            if outcome := past.outcome:
                fields |= {"status": outcome.status, "reply": outcome.reply}
                fields["outcome"] = outcome_fields(outcome)
            episodes.append(fields)
        _fill(response, {"episodes": episodes})

    def _search_map(self, request: srv.SearchMap.Request, response: srv.SearchMap.Response) -> None:
        found = self._search.search(request.words, request.max_results)
        response.similarities = [float(similarity) for similarity, _ in found]
        response.confidences = response.similarities
        _fill(response, {"sightings": [sighting_fields(sighting) for _, sighting in found]})

    def _add_rule(self, request: srv.AddRule.Request, _: object) -> None:
        self._memory.add_rule(read_rule(request.rule))

    def _remove_rule(self, request: srv.RemoveRule.Request, _: object) -> None:
        self._memory.remove_rule(request.words)

    def _set_home(self, request: srv.SetHome.Request, _: object) -> None:
        self._memory.set_home("" if request.remove else self._resolve_place(request.place))

    def _name(self, request: srv.NamePlace.Request, _: object) -> None:
        self._memory.name_place(self._resolve_place(request.place), request.name)

    def _teach(self, request: srv.Teach.Request, _: object) -> None:
        self._memory.teach(
            request.words, "" if request.remove else self._resolve_place(request.place)
        )

    def _resolve_place(self, place: str) -> str:
        """The given place, or if it is empty the one where the robot is."""
        if not (place or self._here):
            raise MapError("the robot has arrived nowhere yet; give a place from map/places")
        return place or self._here

    def _move(self, request: srv.MovePlaces.Request, _: object) -> None:
        if request == self._last_move:  # A caller repeats its request until the answer comes.
            return
        if not len(request.places) == len(request.positions) == len(request.turns_rad):
            raise MapError("give a position and a turn for each place")
        poses = zip(map(read_point, request.positions), request.turns_rad, strict=True)
        self._memory.move_places(request.map_id, dict(zip(request.places, poses, strict=True)))
        self._last_move = request

    def _forget(self, request: srv.ForgetPlace.Request, _: object) -> None:
        self._memory.forget_place(request.place)


def _fill(response: Any, fields: Fields) -> None:
    built = build(type(response), fields)
    for name in fields:
        setattr(response, name, getattr(built, name))
