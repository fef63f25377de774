"""Carries out the goals of an instruction in turn, and remembers enough to resume or come back."""

import math
from dataclasses import replace
from typing import Protocol, runtime_checkable

from vln_copilot_ros._dialogue.arrival import report_arrival
from vln_copilot_ros._dialogue.choices import is_elliptical
from vln_copilot_ros._dialogue.context import EpisodeContext, Reply
from vln_copilot_ros._dialogue.wording import definite, join
from vln_copilot_ros.core.cancellation import raise_if_cancelled
from vln_copilot_ros.core.errors import DeclinedError, HaltedError, NotFoundError, WorldError
from vln_copilot_ros.core.limits import MAX_MOVE_M
from vln_copilot_ros.core.records import Step
from vln_copilot_ros.language.intents import (
    Explore,
    GoBack,
    GoHome,
    GoTo,
    Mention,
    Motion,
    Move,
    Search,
    is_foreign,
)
from vln_copilot_ros.language.paraphrase import normalise
from vln_copilot_ros.navigator import MobileWorld
from vln_copilot_ros.policy._room_guide import refuse_forbidden

Goals = tuple[Motion | Explore, ...]

_MAX_TURN_RAD = 2 * math.tau
_CHECK_EVERY_M = 0.25  # Along a straight drive, for rooms to keep out of.
_CHORES = {
    "carry": ", but I cannot carry things",
    "other": ", but going there is all that I can do",
}


@runtime_checkable
class _DockingWorld(Protocol):
    def dock(self, step: Step) -> bool:
        """Drive onto the charger, and return True. False if the robot has none."""


class Traveller:
    """The agent's memory of its own travels since it started.

    Attributes:
        unfinished: The goals that a stop or a fault cut short, for "carry on".
    """

    def __init__(self) -> None:
        self.unfinished: Goals = ()
        self._origin = ""  # Where the latest journey began.
        self._last_end = ""

    def prepare(self, goals: Goals, episode: EpisodeContext) -> Goals:
        """Fill in what "the other one" leaves out, and refuse before anything moves.

        Raises:
            DeclinedError: One of the goals cannot or may not be carried out.
        """
        goals = tuple(self._complete(goal, episode) for goal in goals)
        for goal in goals:
            _check_possible(goal, episode)
        return goals

    def travel(self, goals: Goals, episode: EpisodeContext, resumed: bool = False) -> Reply:
        """Reach each goal in turn. If the map does not show one, the journey goes on without it."""
        is_new = not resumed and not isinstance(goals[0], GoBack)
        if is_new:
            self._origin = episode.here()
        missing = []
        try:
            for number, goal in enumerate(goals):
                # Half of a move may be done, and all of it again could be too far.
                self.unfinished = goals[number + isinstance(goal, Move) :]
                reply = self._reach_by_any_way(goal, episode)
                if is_new and not isinstance(goals[0], Move):
                    self._origin = episode.navigator.outcome.path[0]
                if reply.status == "not_found" and isinstance(goal, Search) and goal.target:
                    missing.append(definite(goal.target))
        except (NotFoundError, DeclinedError):
            self.unfinished = ()
            raise
        self.unfinished = ()
        if missing and reply.status == "arrived":
            return Reply("not_found", f"{reply.text}, but I did not find {join(missing, 'or')}")
        chores = [goal.chore for goal in goals if isinstance(goal, Search | GoTo) and goal.chore]
        if chores and reply.status == "arrived":
            return reply._replace(text=reply.text + _CHORES[min(chores)])
        return reply

    def _complete(self, goal: Motion | Explore, episode: EpisodeContext) -> Motion | Explore:
        if isinstance(goal, Move) and not isinstance(episode.world, MobileWorld):
            return Search(goal.text)  # The policy takes the way that lies in that direction.
        if not (isinstance(goal, Search) and (target := goal.target)):
            return goal
        last = episode.rooms.room_of(self._last_end) or episode.rooms.room_of(episode.here())
        if is_elliptical(target) and not target.landmark and (target.which or target.ordinal):
            if not (last and last.kind) or target.ordinal:
                raise DeclinedError("I do not know which one you mean")
            target = replace(target, room=last.kind)
            goal = replace(goal, text=f"go to the {last.kind}", target=target)
        if target.which == "other":
            rooms = [match.room for match in episode.rooms.find(target)]
            known = [episode.rooms.room_of(episode.here()), last]
            if room := next((room for room in known if room and room in rooms), None):
                return replace(
                    goal, avoid=(*goal.avoid, Mention(room.label, place=room.centre, rejected=True))
                )
        return goal

    def _reach_by_any_way(self, goal: Motion | Explore, episode: EpisodeContext) -> Reply:
        """A search that finds nothing is repeated for as long as a look again finds a new way."""
        if not isinstance(goal, Search):
            return self._reach(goal, episode)
        navigator = episode.navigator
        while True:
            try:
                reply = self._reach(goal, episode)
            except NotFoundError:
                if navigator.find_new_way(goal, episode.world):
                    continue
                raise
            if reply.status != "not_found" or not navigator.find_new_way(goal, episode.world):
                return reply

    def _reach(self, goal: Motion | Explore, episode: EpisodeContext) -> Reply:
        navigator = episode.navigator
        if isinstance(goal, Move):
            return _move(goal, episode)
        if isinstance(goal, GoBack) and self._origin in navigator.map.index:
            navigator.walk(GoTo(goal.text, self._origin), episode.world)
            return Reply("arrived", "I am back")
        if isinstance(goal, GoBack | GoHome):
            navigator.walk(GoTo(goal.text, _home(episode)), episode.world)
            start = "" if episode.snapshot.home else ", where my map began"
            return Reply("arrived", f"I am home{_dock(episode) or start}")
        navigator.walk(goal, episode.world)
        self._last_end = navigator.outcome.path[-1]
        if isinstance(goal, Explore):
            rules = [rule.words for rule in episode.snapshot.rules]
            spared = f", except {join(rules)}" if rules else ""
            return Reply("arrived", f"I have explored all that I can reach{spared}")
        return report_arrival(goal, episode)


def _home(episode: EpisodeContext) -> str:
    known = episode.navigator.map
    if not known.places:
        raise DeclinedError('I have no home yet; take me there and say "this is your home"')
    return episode.snapshot.home or known.places[0]


def _dock(episode: EpisodeContext) -> str:
    """Drive onto the charger, if the robot has one. Returns the end of the reply."""
    world = episode.world
    try:
        is_docked = isinstance(world, _DockingWorld) and world.dock(episode.next_move())
    except HaltedError:
        raise
    except WorldError as error:
        return f", but {error}"
    return ", and on my charger" if is_docked else ""


def _check_possible(goal: Motion | Explore, episode: EpisodeContext) -> None:
    if isinstance(goal, Move):
        if abs(goal.forward_m) > MAX_MOVE_M or abs(goal.turn_rad) > _MAX_TURN_RAD:
            raise DeclinedError(
                f"I drive at most {MAX_MOVE_M:g} m and turn at most twice at a time"
            )
    elif isinstance(goal, Search) and is_foreign(goal.target) and not _has_pictures(episode):
        raise DeclinedError("I could not translate that; please say it again in plain English")
    elif not episode.snapshot.rules:
        return
    elif isinstance(goal, GoTo | GoHome):
        end = goal.place if isinstance(goal, GoTo) else _home(episode)
        refuse_forbidden([end], episode.forbidden())
    elif isinstance(goal, Search) and (target := goal.target):
        for room in filter(None, [target, target.landmark if target.relation == "in" else None]):
            ends = [match.place for match in episode.rooms.find(room)]
            refuse_forbidden(ends, episode.forbidden())
            for rule in episode.snapshot.rules:
                is_named = normalise(rule.words) == normalise(definite(room))
                if is_named or (rule.kind and rule.kind == room.room):
                    raise DeclinedError(f"I must stay out of {rule.words}")


def _has_pictures(episode: EpisodeContext) -> bool:
    """Captions are in English, so another language's words can match only image embeddings."""
    return any(map(episode.rooms.is_pictured, episode.navigator.map.places))


def _move(goal: Move, episode: EpisodeContext) -> Reply:
    assert isinstance(episode.world, MobileWorld)
    if goal.forward_m and episode.snapshot.rules:
        _check_line(goal, episode)
    raise_if_cancelled()
    episode.world.move(episode.next_move(), goal.forward_m, goal.turn_rad)
    done = []
    if goal.turn_rad:
        side = "left" if goal.turn_rad > 0 else "right"
        done.append(f"turned {abs(math.degrees(goal.turn_rad)):.0f} degrees to the {side}")
    if goal.forward_m or not done:
        way = "back" if goal.forward_m < 0 else "forward"
        done.append(f"driven {abs(goal.forward_m):.3g} m {way}")
    return Reply("arrived", f"I have {join(done)}")


def _check_line(goal: Move, episode: EpisodeContext) -> None:
    """Refuse a straight drive that would end up nearest to a forbidden place, at any point."""
    if not (pose := episode.pose()):
        raise DeclinedError("I cannot tell whether that leads into a room that I must stay out of")
    x, y, z = pose.position
    yaw = pose.yaw + goal.turn_rad
    forbidden = episode.forbidden()
    inside = forbidden.get(episode.nearest_place(pose.position))
    points = math.ceil(abs(goal.forward_m) / _CHECK_EVERY_M)
    for metres in (goal.forward_m * number / points for number in range(1, points + 1)):
        place = episode.nearest_place((x + metres * math.cos(yaw), y + metres * math.sin(yaw), z))
        if (rule := forbidden.get(place)) and rule != inside:
            raise DeclinedError(f"that would take me into {rule.words}, which I must stay out of")
