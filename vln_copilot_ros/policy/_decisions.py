"""Turns a step's scores into a decision: where to go, by which route, and what to face there."""

from dataclasses import replace

from vln_copilot_ros.core.errors import BlockedError
from vln_copilot_ros.core.records import Decision, Observation, Scores, Step
from vln_copilot_ros.language.intents import GoTo, Search
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.perception.objects import asked_for
from vln_copilot_ros.policy._room_guide import RoomGuide


def choose(scored: dict[str, Scores], here: str, last: bool) -> tuple[str, bool]:
    """Choose where to go, and whether the walk ends there.

    DUET's rule: take the highest score. On stop, with nowhere left to go, or at the `last` step,
    go back to the place where stopping looked best.

    Args:
        scored: The scores at each place of this walk.
        here: The place where the agent stands.
        last: Whether this is the last step allowed.
    """
    scores = scored[here]
    best = max(scores.places, key=scores.places.__getitem__, default=None)
    if best is None or last or scores.stop >= scores.places[best]:
        return max(scored, key=lambda place: scored[place].confidence), True
    return best, False


def plan_route(
    topo_map: TopoMap, step: Step, here: str, target: str, stop: bool, scores: Scores
) -> Decision:
    """Decide on the shortest known path to `target`. With none, raise a BlockedError."""
    if not topo_map.joins(here, target):
        raise BlockedError(f"every known way to {target} is blocked")
    route = topo_map.route(here, target)
    positions = topo_map.positions[[topo_map.index[place] for place in (here, *route)]]
    return Decision(
        step=step,
        place=here,
        route=route,
        stop=stop,
        scores=scores,
        positions=tuple(map(tuple, positions.tolist())),
    )


def face_object(
    decision: Decision, guide: RoomGuide, seen: Observation, favourite: str | None
) -> Decision:
    """Add where the object that was asked for is, by the pictures or else by the captions."""
    goal = guide.goal
    if match := guide.match_at(seen.place):
        if isinstance(goal, Search | GoTo) and goal.target and goal.target.thing:
            return replace(decision, facing=match.yaw, object_position=guide.clear_position(match))
        return decision
    asked = asked_for(goal.text, seen.boxes, favourite)
    return replace(decision, facing=asked.yaw if asked else None)
