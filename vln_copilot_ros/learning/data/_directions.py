"""Writes turn-by-turn directions for routes of every length, from a scan's annotations.

R2R's routes all have 4 to 6 edges, and its instructions nearly always name landmarks. These have 1
to 10, and many give nothing but turns.
"""

import math
import random
from collections.abc import Iterator
from itertools import pairwise

import networkx as nx

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.core.geometry import direction, wrap, yaw_from_heading
from vln_copilot_ros.learning.data.templates import draw_synonym
from vln_copilot_ros.worlds.matterport.building import VIEW_SPACING, Building
from vln_copilot_ros.worlds.matterport.folder import Objects

_ROUTES_PER_PLACE = 12
_EDGES = (1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 9, 10)
_TURN_RAD = math.radians(50)  # A smaller change of direction is not mentioned.
_ABOUT_RAD = math.radians(135)
_RISE_M = 0.4  # Over one edge, this means stairs.
_VERBS = ("go", "walk", "go", "walk", "head", "continue", "move", "drive", "proceed")
_PHRASES = {
    "straight": (
        "{go} straight|{go} forward|{go} straight ahead|{go} ahead|keep going|{go} straight on",
        "{go} through the {room}|{go} across the {room}|{go} down the {room}|cross the {room}",
        "{go} past the {thing}|pass the {thing}|{go} towards the {thing}|{go} to the {thing}",
    ),
    "turn": (
        "turn {side}|turn {side}|take a {side}|make a {side}|{go} {side}|{go} to the {side}"
        "|turn to your {side}|hang a {side}|take the way on the {side}|bear {side}",
        "turn {side} into the {room}|take the {room} on your {side}|enter the {room} to the {side}"
        "|take the door on the {side}|follow the {room} to your {side}",
        "turn {side} at the {thing}|at the {thing}, {go} {side}|make a {side} after the {thing}",
    ),
    "junction": (
        "turn {side} at the {junction}|at the {junction}, {go} {side}|take the first {side}"
        "|take a {side} at the {junction}|{go} {side} at the {junction}|take the next {side}"
        "|when you reach the {junction}, turn {side}",
    ),
    "about": ("turn around|turn round|turn back|{go} back|face the other way",),
    "stairs": ("{go} {slope} the stairs|{go} {slope}stairs|take the steps {slope}",),
    "enter": ("enter the {room}|{go} into the {room}|{go} to the {room}",),
    "leave": ("leave the {room}|exit the {room}|{go} out of the {room}",),
    "end": ("{go} to the end|{go} to the end of the {room}|follow the {room} all the way",),
    "stop": (
        "stop|wait there|stop there|wait",
        "stop in the {room}|wait in the {room}|stop once you are in the {room}",
        "stop by the {thing}|wait near the {thing}|stand next to the {thing}|stop at the {thing}",
    ),
}
_JUNCTIONS = ("junction", "corner", "intersection", "crossing", "fork", "opening")
_JOINTS = (", ", " and ", ", then ", " and then ", ". ", ". ", ". Then ")


class DirectionWriter:
    """Writes directions in one building.

    `rooms` has each place's kind of room, and `visible` the objects that are visible from it.
    """

    def __init__(
        self,
        building: Building,
        rooms: dict[str, str],
        visible: dict[str, Objects],
        rng: random.Random,
    ) -> None:
        self._building = building
        self._rooms = rooms
        self._visible = visible
        self._rng = rng
        self._detail = 0.0  # The chance that a phrase names a room or a thing.

    def episodes(self) -> list[Episode]:
        """Describe shortest routes from every place."""
        building, rng = self._building, self._rng
        episodes: list[Episode] = []
        for start in building.positions:
            routes = nx.single_source_dijkstra_path(building.graph, start).values()
            for edges in rng.choices(_EDGES, k=_ROUTES_PER_PLACE):
                if fitting := [route for route in routes if len(route) == edges + 1]:
                    episodes.append(self._describe(rng.choice(fitting), len(episodes)))
        return episodes

    def _describe(self, route: list[str], number: int) -> Episode:
        rng = self._rng
        self._detail = rng.choice((0.5, 0.8) if len(route) > 5 else (0, 0.3, 0.8))
        ahead = math.pi / 2 - self._yaw(*route[:2])
        heading = rng.gauss(ahead, 0.3) if rng.random() < 0.5 else rng.uniform(0, math.tau)
        heading = VIEW_SPACING * (round(heading / VIEW_SPACING) % 12)
        first, *rest = self._phrases(route, yaw_from_heading(heading))
        return Episode(
            id=f"{self._building.scan}-directions-{number}",
            scan=self._building.scan,
            instruction=first + "".join(rng.choice(_JOINTS) + phrase for phrase in rest),
            heading=heading,
            path=tuple(route),
            goals=(route[-1],),
        )

    def _phrases(self, route: list[str], facing: float) -> Iterator[str]:
        rng = self._rng
        said = ""
        for here, there in pairwise(route):
            turn = wrap(self._yaw(here, there) - facing)
            if abs(turn) >= _TURN_RAD:
                if said and self._ends(here, facing) and rng.random() < 0.4:
                    yield self._phrase("end", here)
                yield self._turn(here, there, turn, first=here == route[0])
                said = "turn"
            facing += turn
            kind = self._kind_of_move(here, there)
            optional = kind == "straight" and (said or len(route) > 2)
            if kind != said and not (optional and rng.random() < (0.7 if said else 0.35)):
                rise = self._rise(here, there)
                place = here if kind == "leave" else there
                yield self._phrase(kind, place, slope="up" if rise > 0 else "down")
                said = kind
        if self._ends(route[-1], facing) and rng.random() < 0.4:
            yield self._phrase("end", route[-1])
        if not said or rng.random() < 0.4 + self._detail:
            yield self._phrase("stop", route[-1])

    def _turn(self, here: str, there: str, turn: float, first: bool) -> str:
        side = "left" if turn > 0 else "right"
        if first and abs(turn) > _ABOUT_RAD:
            return self._phrase("about", here)
        kind = "junction" if not first and self._rng.random() < 0.2 else "turn"
        return self._phrase(kind, there, seen_from=here, side=side)

    def _kind_of_move(self, here: str, there: str) -> str:
        if abs(self._rise(here, there)) > _RISE_M:
            return "stairs"
        rooms = self._rooms.get(here), self._rooms.get(there)
        if all(rooms) and rooms[0] != rooms[1] and self._rng.random() < self._detail:
            return "leave" if self._rng.random() < 0.35 else "enter"
        return "straight"

    def _phrase(self, kind: str, place: str, seen_from: str = "", **slots: str) -> str:
        """Draw a phrase of this kind. Its plain wordings come first in `_PHRASES`."""
        rng = self._rng
        things = [seen.name for seen in self._visible[seen_from or place].values()]
        wordings = _PHRASES[kind][: 3 if things else 2]
        detailed = len(wordings) > 1 and rng.random() < max(self._detail, 0.15)
        return rng.choice(rng.choice(wordings[1:] if detailed else wordings[:1]).split("|")).format(
            go=rng.choice(_VERBS),
            room=draw_synonym(self._rooms.get(place, "room"), rng),
            thing=rng.choice(things or [""]).replace("#", " "),
            junction=rng.choice(_JUNCTIONS),
            **slots,
        )

    def _ends(self, place: str, facing: float) -> bool:
        """Whether no edge leads on from a place in the direction `facing`."""
        ways = (self._yaw(place, other) for other in self._building.graph[place])
        return all(abs(wrap(yaw - facing)) >= _TURN_RAD for yaw in ways)

    def _yaw(self, here: str, there: str) -> float:
        return direction(self._building.positions[here], self._building.positions[there])[0]

    def _rise(self, here: str, there: str) -> float:
        return self._building.positions[there][2] - self._building.positions[here][2]
