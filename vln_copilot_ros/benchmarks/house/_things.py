"""Requests for one particular thing in a simulated house, and their scores from ground truth."""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median
from typing import Any

import numpy as np

from vln_copilot_ros.benchmarks.datasets.templates import OBJECT_TEMPLATES
from vln_copilot_ros.benchmarks.house.goals import NEAR_OBJECT_M, HouseGoal, region_near
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house.decor import PAIRED, dressing_of
from vln_copilot_ros.worlds.house.plan import FloorPlan, Item

KINDS = ("colours", "small", "absent")
_FACING_RAD = math.radians(15)  # Half of the middle half of the camera's view.
_ABSENT_PER_HOUSE = 4
_TEMPLATES = [template for template in OBJECT_TEMPLATES if "{room}" not in template]


def draw_thing_goals(plan: FloorPlan, kind: str) -> list[HouseGoal]:
    """Draw all of a house's requests of one of `KINDS`, or for "things" of each, in mixed order.

    - "colours": Each seat that has a twin of another colour, as in "the red sofa".
    - "small": Each small thing on a table.
    - "absent": Things that the house lacks.
    """
    rng = random.Random(f"things {plan.seed}")
    dressing = dressing_of(plan.seed)
    items = [item for room in plan.rooms for item in room.items]
    wanted = []
    for piece in PAIRED:
        pair = sorted({_describe(item) for item in items if item.name == piece.name})
        wanted += [("colours", thing) for thing in pair if len(pair) == 2]
    present = {item.name for item in items}
    wanted += [("small", piece.name) for piece in dressing.small_things if piece.name in present]
    wanted += [("absent", thing) for thing in rng.sample(dressing.absent, _ABSENT_PER_HOUSE)]
    rng.shuffle(wanted)
    goals = [_make_goal(plan, *request, rng.choice(_TEMPLATES)) for request in wanted]
    return [goal for goal in goals if kind in (goal.kind, "things")]


def score_thing(
    plan: FloorPlan, goal: HouseGoal, status: str, end: Pose, believed: Array | None
) -> dict[str, Any]:
    """Judge the episode of a request for a thing.

    Args:
        plan: The house.
        goal: One from `draw_thing_goals`.
        status: The outcome's.
        end: The robot's true pose at the end.
        believed: The x and y of the agent's last `object_position`, in the house's frame, if any.

    Returns:
        The entry `thing` of episodes.json. A thing is `faced` if it is in the robot's room, near,
        and partly within 15 degrees of straight ahead.
    """
    room = plan.room_at(*end.xy)
    faced = sorted({_describe(item) for item in room.items if item.name and _faces(end, item)})
    areas = [i.area for r in plan.rooms for i in r.items if _describe(i) == goal.thing]
    score: dict[str, Any] = {
        "kind": goal.kind,
        "wanted": goal.thing,
        "faced": faced,
        "right": status == "arrived" and goal.thing in faced if areas else status == "not_found",
        "position": None,
        "centre_error_m": None,
        "footprint_error_m": None,
    }
    if believed is not None:
        x, y = believed.tolist()
        score["position"] = [round(x, 3), round(y, 3)]
        if areas:
            score["centre_error_m"] = round(min(math.dist(a.centre, (x, y)) for a in areas), 3)
            score["footprint_error_m"] = round(min(area.distance(x, y) for area in areas), 3)
    return score


def summarise_things(scores: Iterable[Mapping[str, Any]]) -> dict[str, dict[str, float | None]]:
    """Sum up results of `score_thing`, for each kind, and for the things that are `present`."""
    groups: dict[str, list[Mapping[str, Any]]] = {kind: [] for kind in (*KINDS, "present")}
    for score in scores:
        groups[score["kind"]].append(score)
    groups["present"] = groups["colours"] + groups["small"]
    return {
        kind: {"requests": len(group), "right": 100 * fmean(score["right"] for score in group)}
        | ({} if kind == "absent" else _summarise_positions(group))
        for kind, group in groups.items()
        if group
    }


def describe_things(summary: Mapping[str, Mapping[str, float | None]]) -> str:
    """A line of text for each row of `summarise_things`."""

    def metres(error: float | None) -> str:
        return "unknown" if error is None else f"{error:.2f} m"

    lines = []
    for kind, row in summary.items():
        lines.append(f"{kind}: {row['right']:.0f}% of {row['requests']} right")
        if "located" in row:
            lines[-1] += (
                f", {row['located']:.0f}% located, median error "
                f"{metres(row['median_footprint_error_m'])} to the footprint and "
                f"{metres(row['median_centre_error_m'])} to the centre"
            )
    return "\n".join(lines)


def _summarise_positions(scores: Sequence[Mapping[str, Any]]) -> dict[str, float | None]:
    """A request with no position counts as infinitely wrong. An infinite median is None."""
    row: dict[str, float | None] = {"located": 100 * fmean(bool(s["position"]) for s in scores)}
    for key in ("centre_error_m", "footprint_error_m"):
        middle = median(math.inf if score[key] is None else score[key] for score in scores)
        row[f"median_{key}"] = middle if math.isfinite(middle) else None
    return row


def _make_goal(plan: FloorPlan, kind: str, thing: str, template: str) -> HouseGoal:
    regions = [region_near(r, i) for r in plan.rooms for i in r.items if _describe(i) == thing]
    return HouseGoal(template.format(thing=thing), regions, kind, thing)


def _describe(item: Item) -> str:
    return f"{item.colour} {item.name}".strip()


def _faces(robot: Pose, item: Item) -> bool:
    corners = np.array(item.area.corners)
    outline = np.linspace(corners, np.roll(corners, 1, axis=0), 50).reshape(-1, 2)
    ahead, aside = robot.inverse().apply(outline).T
    is_ahead = bool((np.abs(np.arctan2(aside, ahead)) <= _FACING_RAD).any())
    return is_ahead and item.area.distance(*robot.xy) <= NEAR_OBJECT_M
