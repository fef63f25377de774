"""Adds the evidence of image embeddings to a policy's scores, in a search for a room or a thing."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array, Scores
from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.memory._pictures.query import GOOD_CHANCE
from vln_copilot_ros.memory.rooms import Match, RoomMap
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.perception.ranging._doorways import Sight
from vln_copilot_ros.policy._logits import NEVER
from vln_copilot_ros.policy._outlook import Outlook, is_out_of_place, judge_frontiers

_GAIN = 20.0  # For each unit of a match's log-odds. The policy decides between near ties.
_FRONTIER_GAIN = 15.0  # For each unit of the logarithm of a frontier's chance for a metre.
_LOOK_M = 2.0  # A look at a new place takes about as long as this drive.
_MAX_JUDGED = 48  # Frontiers. The further ones count as unlikely.
_UNLIKELY = 0.01
_MAX_CHANCE = 0.95  # Surer matches are equally good.
_SURE_CHANCE = 0.55  # A room that is less sure is looked at from further in.
_DOUBT_FACTOR = 2.0  # A doubtful match is tried once it is this much likelier than any frontier.
_CERTAIN = 0.9  # What a room, or a thing in an odd room, needs against any frontier.
_PROMISING = 0.3  # More than the chance of a frontier of which nothing is known.
_NEAR_M = 2.0  # An object that is further may be seen through a door.
_OPEN_M = 1.2  # A room has so much space in the direction in which it is seen from inside.
_APPROACH_M = 3.5  # The robot may set out for an object from a place that is so near.
_DETOUR_M = 2.5  # The way to a frontier behind the same door is no longer than this, beyond it.
_INNER_SHARE = 0.6  # A place is well inside a room if it has this much of the centre's evidence.
_QUARTER = np.arange(-45, 46)  # Degrees.
_TOWARDS_RAD = math.radians(45)


def open_frontiers(topo_map: TopoMap, here: str, excluded: Collection[str]) -> list[str]:
    """The frontiers that can be reached from here, and may be entered."""
    is_open = ~topo_map.stood_on & np.isfinite(topo_map.paths_from(here).lengths)
    return [p for i in np.flatnonzero(is_open) if (p := topo_map.places[i]) not in excluded]


class PictureEvidence:
    """What the pictures say of one goal, for a robot at the place `here`.

    `likely_room` is the kind of room in which a copilot expects the goal, if it was asked.
    """

    def __init__(
        self, rooms: RoomMap, topo_map: TopoMap, here: str, target: Mention, likely_room: str = ""
    ) -> None:
        self._likely_room = likely_room
        self._target = target
        self._rooms = rooms
        self._map = topo_map
        self._here = here
        self._positions = topo_map.positions
        self._lengths = topo_map.paths_from(here).lengths

    def weigh(
        self, matches: Sequence[Match], frontiers: Sequence[str]
    ) -> tuple[list[Match], dict[str, float]]:
        """Choose between going to a match and looking on.

        Returns:
            The matches that are worth going to, or else the chance of each frontier that is.
        """
        nearest = sorted(frontiers, key=self._length)[:_MAX_JUDGED]
        positions = self._positions[[self._map.index[place] for place in nearest]]
        judged = judge_frontiers(self._rooms, self._target, positions, self._likely_room)
        outlooks = dict.fromkeys(frontiers, Outlook(_UNLIKELY))
        outlooks |= zip(nearest, judged, strict=True)
        matches = [*map(self._move_to_nearest_end, matches)]
        chances = {place: outlook.chance for place, outlook in outlooks.items()}
        for match in matches:
            for place in self._frontiers_towards(match, frontiers):
                chances[place] = max(chances[place], match.fit)
        matches = [match for match in matches if self._beats(match, outlooks.values())]
        if matches and (closer := self._frontiers_towards(matches[0], frontiers)):
            return [], {place: chances[place] for place in closer}
        return matches, {} if matches else chances

    def add_to(
        self, scores: Scores, matches: Sequence[Match], frontiers: Mapping[str, float]
    ) -> Scores:
        """Leave only the choices that `weigh` gave, for the policy to choose among.

        A search is shortest if it takes the frontiers in the order of their chance for a metre.
        With no choice left, the score is to stop, with no confidence.
        """
        here = self._here
        if frontiers:
            least = min(scores.places.values(), default=0.0)
            places = {
                place: scores.places.get(place, least)
                + _FRONTIER_GAIN * math.log(chance / (self._length(place) + _LOOK_M))
                for place, chance in frontiers.items()
            }
            return replace(scores, stop=NEVER, places=places, confidence=0.0)
        if not matches:
            return replace(scores, places={}, confidence=0.0)
        chances = {match.place: match.fit for match in reversed(matches)}
        places = {
            place: scores.places.get(place, scores.stop)
            + _GAIN * float(logit(np.clip(chance, 0.01, _MAX_CHANCE)))
            - self._penalty(place)
            for place, chance in chances.items()
        }
        if max(places, key=places.__getitem__) != here:
            places.pop(here, None)
            return replace(scores, stop=NEVER, places=places, confidence=0.0)
        return replace(scores, stop=places.pop(here), places=places, confidence=chances[here])

    def _beats(self, match: Match, outlooks: Collection[Outlook]) -> bool:
        """Whether a match is so good, beside the frontiers, that looking on is a waste."""
        if match.yaw is None:
            return True
        if not self._rooms.pictures.places[match.place].seen.ranges:
            return not (match.is_doubtful and outlooks)
        # A frontier in a room that fits is no rival to that room.
        is_good_room = not (self._target.thing or match.is_doubtful)
        best = max((o.chance for o in outlooks if not (o.is_entered and is_good_room)), default=0)
        if self._target.landmark and best < _PROMISING:  # It is where the person said it would be.
            return True
        is_odd = is_out_of_place(self._rooms, self._target, match.place)
        enough = GOOD_CHANCE if self._target.thing and not is_odd else _CERTAIN
        return match.fit >= min(enough, _DOUBT_FACTOR * best)

    def _frontiers_towards(self, match: Match, frontiers: Sequence[str]) -> list[str]:
        """Those next to the match's place from which it may be seen better."""
        if match.yaw is None or not frontiers or self._is_well_seen(match, match.yaw):
            return []
        sight = Sight(self._rooms.pictures.places[match.place].seen)
        start = self._position(match.place)
        if (position := match.position) and sight.is_behind_doorway(position):
            door = sight.doorway_degrees(position)
            limit_m = math.dist(start[:2], position[:2])
            gaps_m = {p: math.dist(self._position(p)[:2], position[:2]) for p in frontiers}
            lengths = self._map.paths_from(match.place).lengths
            near = (
                place
                for place, gap_m in gaps_m.items()
                if gap_m < limit_m and lengths[self._map.index[place]] < limit_m + _DETOUR_M
            )
            inside = [p for p in near if door @ sight.doorway_degrees(self._position(p))]
            return sorted(inside, key=lambda p: self._length(p) + 2 * gaps_m[p])[:1]
        beside = {place for edge in self._map.edges_at([match.place]) for place in edge}
        yaws = {p: sight.yaw_to(self._position(p)) for p in frontiers if p in beside}
        return [place for place, yaw in yaws.items() if abs(wrap(yaw - match.yaw)) < _TOWARDS_RAD]

    def _is_well_seen(self, match: Match, yaw: float) -> bool:
        seen = self._rooms.pictures.places[match.place].seen
        if match.position:
            reach_m = _APPROACH_M if seen.ranges and not match.is_doubtful else _NEAR_M
            is_near = math.dist(seen.position[:2], match.position[:2]) < reach_m
            return is_near and not Sight(seen).is_behind_doorway(match.position)
        if (self._target.thing and seen.ranges) or self._is_in_doorway(match.place):
            return False
        if match.fit > _MAX_CHANCE and len(match.room.places) > 1:
            return True
        ahead = np.take(seen.ranges or [0], round(math.degrees(yaw)) + _QUARTER, mode="wrap")
        return match.fit >= _SURE_CHANCE and bool(np.median(ahead) > _OPEN_M)

    def _move_to_nearest_end(self, match: Match) -> Match:
        """The match at the place where the shortest drive to it ends, if ranges tell of others."""
        pictured = self._rooms.pictures.places
        if match.yaw is None or not pictured[match.place].seen.ranges:
            return match
        if (position := match.position) is None:
            return replace(match, place=min(self._list_inner_places(match), key=self._length))
        seen_from_m = math.dist(self._position(match.place)[:2], position[:2])
        onward_m = {match.place: seen_from_m}
        is_outside = Sight(pictured[match.place].seen).is_behind_doorway(position)
        for pictures in self._rooms.pictures.around(np.array(position), _APPROACH_M):
            seen = pictures.seen
            sight = Sight(seen)
            gap_m = math.dist(seen.position[:2], position[:2])
            is_allowed = seen.place in match.room.places or is_outside or gap_m < seen_from_m
            if is_allowed and sight.shows(position) and not sight.is_behind_doorway(position):
                onward_m[seen.place] = gap_m
        if is_outside and len(onward_m) > 1:
            del onward_m[match.place]
        # Of places that lie on one line to the object, the first is taken.
        place = min(onward_m, key=lambda place: self._length(place) + 0.9 * onward_m[place])
        if math.isinf(self._length(place)):
            return match
        return replace(match, place=place, yaw=Sight(pictured[place].seen).yaw_to(position))

    def _list_inner_places(self, match: Match) -> list[str]:
        """The places of a matching room that look about as much like it as its centre does."""
        own = self._rooms.evidence(match.place)
        kind = int(own.argmax())
        if match.place != match.room.centre or self._target.thing:
            return [match.place]
        least = _INNER_SHARE * own[kind]
        alike = [p for p in match.room.places if self._rooms.evidence(p)[kind] >= least]
        return [place for place in alike if not self._is_in_doorway(place)] or alike

    def _is_in_doorway(self, place: str) -> bool:
        """A place cannot see the doorway that it stands in, but its neighbours can."""
        position = self._position(place)
        near = self._rooms.pictures.around(position, _APPROACH_M)
        return any(Sight(p.seen).is_in_doorway(position) for p in near if p.seen.place != place)

    def _penalty(self, place: str) -> float:
        """The logits that a match loses on a robot's map, for its distance and for an odd room."""
        pictures = self._rooms.pictures.places.get(place)
        if not (pictures and pictures.seen.ranges):
            return 0.0
        is_odd = is_out_of_place(self._rooms, self._target, place)
        return _FRONTIER_GAIN * math.log(1 + self._length(place) / _LOOK_M) + _GAIN * is_odd

    def _length(self, place: str) -> float:
        return float(self._lengths[self._map.index[place]])

    def _position(self, place: str) -> Array:
        return np.asarray(self._positions[self._map.index[place]])
