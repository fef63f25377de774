"""Applies what the map knows of rooms to one walk: where its goal is, and where it may not go."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.errors import DeclinedError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Edge, KeepOutRule, Scores
from vln_copilot_ros.language.intents import GoTo, Mention, Search, Subgoal
from vln_copilot_ros.memory._rooms.captions import kind_called
from vln_copilot_ros.memory.rooms import Match, RoomMap
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy._chores import with_chore_target
from vln_copilot_ros.policy._logits import NEVER
from vln_copilot_ros.policy._picture_evidence import PictureEvidence, open_frontiers
from vln_copilot_ros.policy._room_search import RoomSearch

_EVIDENCE_LOGITS = 6.0  # What a place gains by lying in a room that surely fits the goal.
# A longer chore says more than its target does, and is left to the policy, which reads all of it.
# Chosen on REVERIE's training instructions, of which it leaves 99.5% alone.
_MAX_CHORE_WORDS = 9
_EQUAL_FIT = 0.8  # A match with this fraction of the best one's fit is as good as that.


class RoomGuide:
    """Narrows the policy's choices for one goal.

    Args:
        goal: The walk's.
        rooms: The rooms of `topo_map`.
        topo_map: The navigator's. `enter` blocks the edges that the walk may not use.
        rules: The rooms never to enter.
        uses_evidence: Whether the rooms that fit the goal gain in the policy's scores.
        guesses: Whether a search in which no picture fits still ends at the one that fits best.

    Attributes:
        goal: What to score. A described room becomes a `GoTo` once the map shows which it is.
        excluded: The places that can be neither chosen nor stopped at.
        found_nothing: Whether no picture fits the goal, and there is nowhere left to look.
    """

    def __init__(
        self,
        goal: Subgoal,
        rooms: RoomMap,
        topo_map: TopoMap,
        rules: Sequence[KeepOutRule],
        uses_evidence: bool = True,
        guesses: bool = False,
    ) -> None:
        self.found_nothing = False
        self._advice = ""
        self._likely_room = ""
        self._guesses = guesses
        self._has_pictures = False
        self._frontiers: dict[str, float] = {}  # The chance of each that is worth going to.
        self._evidence: PictureEvidence
        self._chosen = ""
        self.goal = goal
        self.excluded: set[str] = set()
        self._rooms = rooms
        self._map = topo_map
        self._rules = rules
        self._uses_evidence = uses_evidence
        self._start = ""
        self._matches: list[Match] = []
        target = (
            goal.target if uses_evidence and isinstance(goal, Search) and not goal.chore else None
        )
        self._search = RoomSearch(rooms, target.room) if target and target.room else None
        self._may_explore = True

    def enter(self, here: str, obstacles: Sequence[Edge], may_explore: bool = True) -> None:
        """Bring all up to date with the observation that was just made at `here`.

        Without `may_explore`, a search by pictures makes do with what the map holds.

        Raises:
            DeclinedError: The goal lies in a forbidden room, or can be reached only through one.
        """
        self._start = self._start or here
        self._may_explore = may_explore
        if self._uses_evidence and self._rooms.is_pictured(here):
            self.goal = with_chore_target(self.goal)
        goal = self.goal
        target = goal.target if isinstance(goal, Search | GoTo) else None
        is_named = bool(target and (target.thing or target.room))
        self._has_pictures = is_named and self._uses_evidence and self._rooms.is_pictured(here)
        forbidden = forbidden_places(self._rooms, self._rules)
        avoided = self._places_of(goal.avoid) if isinstance(goal, Search | GoTo) else set()
        self._matches = [m for m in self._find(goal) if m.place not in avoided]
        ends = (
            [goal.place]
            if isinstance(goal, GoTo)
            else [m.place for m in self._matches if not m.is_doubtful]
        )
        refuse_forbidden(ends, forbidden)
        self.excluded = (forbidden.keys() | avoided) - ({*ends} - forbidden.keys())
        self._block(here, self.excluded, obstacles)
        if ends and self.excluded and not self._can_reach(here, ends):
            # A room that was only rejected as the goal may be crossed, if there is no other way.
            for mention in goal.avoid if isinstance(goal, Search | GoTo) else ():
                if not mention.rejected:
                    rule = KeepOutRule(mention.text)
                    forbidden |= dict.fromkeys(self._places_of([mention]) - {*ends}, rule)
            self._block(here, forbidden, obstacles)
        if ends and forbidden and not self._can_reach(here, ends):
            self._refuse_if_cut_off(here, ends, forbidden, obstacles)
        self._matches = [m for m in self._matches if m.place not in self.excluded]
        if isinstance(goal, Search):
            if target and target.which == "other" and not _is_long_chore(goal):
                self._set_aside_the_obvious_one()
            if self._has_pictures:
                self._weigh_pictures(goal, here, may_explore)
            self._resolve(goal, here)

    def take_room(self, advice: str, here: str, obstacles: Sequence[Edge]) -> None:
        """Look first in the kind of room with which `advice` ends, for the rest of the walk."""
        self._advice = advice
        self._likely_room = kind_called(advice) if self._uses_evidence else ""
        if self._likely_room:
            self._search = RoomSearch(self._rooms, self._likely_room)
            self.enter(here, obstacles, self._may_explore)

    def words(self) -> tuple[str, str]:
        """What the policy is to read, and the guidance to append to that.

        Until a thing has been seen, the policy is simply sent to its likely room.
        """
        target = self.goal.target if isinstance(self.goal, Search) else None
        if self._likely_room and target and not (target.landmark or self._matches):
            return f"go to the {self._likely_room}", ""
        return self.goal.text, self._advice

    def has_seen_goal(self) -> bool:
        """Whether the map shows the goal, so that no guess at its room could change the move."""
        return any(not match.is_doubtful for match in self._matches)

    @property
    def watches(self) -> bool:
        """Whether the goal is a thing, which a glance on the way could show."""
        target = self.goal.target if isinstance(self.goal, Search) else None
        return self._has_pictures and bool(target and target.thing)

    def sightings(self) -> list[Match]:
        """The good matches that the map now has."""
        return [match for match in self._find(self.goal) if not match.is_doubtful]

    def turns_aside(
        self, here: str, target: str, before: Sequence[Match], obstacles: Sequence[Edge]
    ) -> bool:
        """Whether a glance near `here` has shown the goal, and the way to it is not to `target`.

        `before` are the `sightings` from before the glance.
        """
        known = [match.position for match in before if match.position]
        if not any(m.position and not any(map(m.is_at, known)) for m in self.sightings()):
            return False
        self._chosen = ""
        self.enter(here, obstacles)
        return target not in (*self._frontiers, *(match.place for match in self._matches[:1]))

    def match_at(self, place: str) -> Match | None:
        """What the pictures at a place show of the goal, if anything."""
        matches = () if self.found_nothing or not self._has_pictures else self._matches
        return next((m for m in matches if m.place == place and m.yaw is not None), None)

    def clear_position(self, match: Match) -> Position | None:
        """The object's position, unless a robot that drove there might enter a closed room."""
        if match.position and self.excluded:
            distances = np.linalg.norm(self._map.positions - match.position, axis=1)
            if self._map.places[distances.argmin()] in self.excluded:
                return None
        return match.position

    def may_return(self, here: str, place: str) -> bool:
        """Whether a place passed earlier can still be the end: a room may have closed behind it."""
        return not self.excluded or (place not in self.excluded and self._map.joins(here, place))

    def adjust(self, scores: Scores, here: str) -> Scores:
        """The scores without the excluded places, and with a gain for those that fit the goal."""
        if self._has_pictures and isinstance(self.goal, Search):
            return self._add_pictures(scores)
        scores = self._add_gains(scores, here)
        if self._search and self._may_explore and isinstance(self.goal, Search):
            frontiers = open_frontiers(self._map, here, self.excluded)
            return self._search.look_on(scores, here, {*frontiers})
        return scores

    def _add_gains(self, scores: Scores, here: str) -> Scores:
        if match := self.match_at(here):
            scores = replace(scores, confidence=scores.confidence * match.fit)
        gains = self._gains()
        if not (gains or self.excluded):
            return scores
        places = {
            place: logit + gains.get(place, 0)
            for place, logit in scores.places.items()
            if place not in self.excluded
        }
        if here in self.excluded:
            return replace(scores, stop=NEVER, places=places, confidence=0.0)
        gain = gains.get(here, 0)
        odds = scores.confidence * math.exp(gain)
        confidence = odds / (odds + 1 - scores.confidence)
        return replace(scores, stop=scores.stop + gain, places=places, confidence=confidence)

    def _weigh_pictures(self, goal: Search, here: str, may_explore: bool) -> None:
        """Keep the matches that are worth going to now."""
        assert goal.target
        frontiers = open_frontiers(self._map, here, self.excluded) if may_explore else []
        matches = [m for m in self._matches if self._map.joins(here, m.place)]
        self._evidence = PictureEvidence(
            self._rooms, self._map, here, goal.target, self._likely_room
        )
        self._matches, self._frontiers = self._evidence.weigh(matches, frontiers)
        self.found_nothing = not (self._matches or self._frontiers)
        guess = self._rooms.guess(goal.target) if self.found_nothing and self._guesses else None
        if guess and guess.place not in self.excluded and self._map.joins(here, guess.place):
            self._matches = [guess]

    def _add_pictures(self, scores: Scores) -> Scores:
        """Once the agent has set out for a match, it keeps to it, and does not dither."""
        matches = [m for m in self._matches if m.place == self._chosen] or self._matches
        scores = self._evidence.add_to(scores, matches, self._frontiers)
        best = max(scores.places, key=scores.places.__getitem__, default="")
        self._chosen = "" if scores.confidence or best in self._frontiers else best
        return scores

    def _find(self, goal: Subgoal) -> list[Match]:
        """The rooms that fit the goal. For a thing that was never seen, those of its landmark."""
        if not (isinstance(goal, Search | GoTo) and (target := goal.target)):
            return []
        matches = self._rooms.find(target)
        if not (matches or self._has_pictures) and target.thing and target.landmark:
            return self._rooms.find(target.landmark)
        return matches

    def _places_of(self, mentions: Iterable[Mention]) -> set[str]:
        matches = (match for mention in mentions for match in self._rooms.find(mention))
        return {place for match in matches if not match.is_doubtful for place in match.room.places}

    def _block(self, here: str, closed: Iterable[str], obstacles: Sequence[Edge]) -> None:
        """A robot that is inside a closed room may still cross that room, to leave it."""
        closed = set(closed)
        if here in closed:
            room = self._rooms.room_of(here)
            closed -= {here, *(room.places if room else ())}
        self._map.set_blocked([*obstacles, *self._map.edges_at(closed)])

    def _can_reach(self, here: str, ends: Sequence[str]) -> bool:
        return any(self._map.joins(here, end) for end in ends)

    def _refuse_if_cut_off(
        self,
        here: str,
        ends: Sequence[str],
        forbidden: dict[str, KeepOutRule],
        obstacles: Sequence[Edge],
    ) -> None:
        self._map.set_blocked(obstacles)
        routes = (self._map.route(here, end) for end in ends if self._map.joins(here, end))
        crossed = [forbidden[place] for place in next(routes, ()) if place in forbidden]
        self._block(here, forbidden, obstacles)
        if crossed:
            raise DeclinedError(
                f"the only way that I know leads through {crossed[-1].words}, "
                "which I must stay out of"
            )

    def _resolve(self, goal: Search, here: str) -> None:
        """Turn "the nearest bathroom" or "the bedroom with the piano" into a place."""
        target = goal.target
        if not target or self.found_nothing or _is_long_chore(goal):
            return
        is_described = target.landmark and not (goal.chore or self._has_pictures)
        if self._matches and (target.which or is_described):
            lengths = self._map.paths_from(here).lengths
            distances = {m: lengths[self._map.index[m.place]] for m in best_matches(self._matches)}
            reachable = [match for match in distances if math.isfinite(distances[match])]
            if reachable:
                pick = max if target.which == "farthest" else min
                place = pick(reachable, key=distances.__getitem__).place
                self.goal = GoTo(
                    goal.text, place, avoid=goal.avoid, chore=goal.chore, target=target
                )

    def _set_aside_the_obvious_one(self) -> None:
        """Unless a room was ruled out already, "the other" is not the one nearest to the start."""
        assert isinstance(self.goal, Search)
        if self._matches and not self.goal.avoid:
            lengths = self._map.paths_from(self._start).lengths
            nearest = min(
                self._matches, key=lambda m: min(lengths[self._map.index[p]] for p in m.room.places)
            )
            self._matches.remove(nearest)
            self.excluded |= set(nearest.room.places)

    def _gains(self) -> dict[str, float]:
        goal = self.goal
        if self._likely_room and not self._matches:
            rooms = self._rooms.find(Mention(self._likely_room, room=self._likely_room))
            return {p: _EVIDENCE_LOGITS * match.fit for match in rooms for p in match.room.places}
        if not (self._uses_evidence and isinstance(goal, Search) and goal.target):
            return {}
        if _is_long_chore(goal):
            return {}
        return {
            place: _EVIDENCE_LOGITS * match.fit
            for match in self._matches
            for place in ([match.place] if goal.target.thing else match.room.places)
        }


def _is_long_chore(goal: Search) -> bool:
    return bool(goal.chore) and len(goal.text.split()) > _MAX_CHORE_WORDS


def forbidden_places(rooms: RoomMap, rules: Iterable[KeepOutRule]) -> dict[str, KeepOutRule]:
    """The rule that covers each of the places which the robot must not enter."""
    return {place: rule for rule in rules for place in rooms.covered_by(rule)}


def refuse_forbidden(ends: Sequence[str], forbidden: dict[str, KeepOutRule]) -> None:
    """Raise DeclinedError if a goal has places where it could end, and all are forbidden."""
    if ends and all(end in forbidden for end in ends):
        raise DeclinedError(f"I must stay out of {forbidden[ends[0]].words}")


def best_matches(matches: Sequence[Match]) -> list[Match]:
    """Those that fit about as well as the best."""
    best = max((match.fit for match in matches), default=0)
    return [match for match in matches if match.fit >= _EQUAL_FIT * best]
