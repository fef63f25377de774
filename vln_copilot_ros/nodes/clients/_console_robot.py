"""The robot as the `console` node sees it: the `instruction` topic, `stop`, and the map."""

from dataclasses import replace
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import Trigger
from vln_copilot_interfaces import srv

from vln_copilot_ros._console.robot import MapListing
from vln_copilot_ros.core.errors import CancelledError, MapError, WorldError
from vln_copilot_ros.core.records import KeepOutRule, Observation
from vln_copilot_ros.memory._store.episodes import PastEpisode
from vln_copilot_ros.messages.decode import read_observation, read_outcome, read_rule
from vln_copilot_ros.messages.encode import rule_fields
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.nodes.conversions.building import build

_MAP_S = 10.0
_SERVICES = {
    "places": srv.ListPlaces,
    "read": srv.ReadMap,
    "episodes": srv.ListEpisodes,
    "name": srv.NamePlace,
    "set_home": srv.SetHome,
    "add_rule": srv.AddRule,
    "remove_rule": srv.RemoveRule,
    "forget": srv.ForgetPlace,
    "teach": srv.Teach,
}


class RemoteRobot:
    """The console's `Robot`, over ROS."""

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self._waiter = Waiter(self._check_running)
        self._instructions = node.create_publisher(String, "instruction", DEPTH)
        self._stop = node.create_client(Trigger, "stop")
        self._map = {
            name: node.create_client(kind, f"map/{name}") for name, kind in _SERVICES.items()
        }

    def stop(self) -> None:
        """Tells both `policy` and `motion`, so that it works if either has hung."""
        self._instructions.publish(String(data="stop"))
        if self._stop.service_is_ready():
            self._stop.call_async(Trigger.Request())

    def send(self, instruction: str) -> None:
        if not self._instructions.get_subscription_count():
            raise WorldError("the robot is not ready yet, so nothing was sent")
        self._instructions.publish(String(data=instruction))

    def list_map(self) -> MapListing:
        listed = self._call("places")
        rules = tuple(map(read_rule, listed.rules))
        return MapListing(messages.read_place_list(listed), rules, listed.home)

    def observation(self, number: int) -> Observation:
        for message in self._call("read", first=number, end=number + 1).observations:
            return read_observation(message)
        raise MapError("the map changed while it was being read")

    def episodes(self, count: int) -> list[PastEpisode]:
        episodes = []
        for past in self._call("episodes", count=count).episodes:
            outcome = replace(read_outcome(past.outcome), status=past.status, reply=past.reply)
            ended = outcome if past.status else None
            episodes.append(PastEpisode(past.episode, past.instruction, past.started_at, ended))
        return episodes

    def name_place(self, place: str, name: str) -> None:
        self._call("name", place=place, name=name)

    def set_home(self, place: str) -> None:
        self._call("set_home", place=place)

    def add_rule(self, rule: KeepOutRule) -> None:
        self._call("add_rule", rule=rule_fields(rule))

    def remove_rule(self, words: str) -> None:
        self._call("remove_rule", words=words)

    def forget_place(self, place: str) -> None:
        self._call("forget", place=place)

    def teach(self, request: str, place: str) -> None:
        self._call("teach", words=request, place=place)

    def _call(self, service: str, **fields: object) -> Any:
        request = build(_SERVICES[service].Request, fields)
        return self._waiter.call_map(self._map[service], request, _MAP_S)

    def _check_running(self) -> None:
        if self._node.stopping.is_set():
            raise CancelledError("the console is shutting down")
