"""Requests for one particular thing in the simulated house, and how they are scored."""

import math
from collections import Counter

import numpy as np
import pytest

from vln_copilot_ros.benchmarks.house._things import (
    describe_things,
    draw_thing_goals,
    score_thing,
    summarise_things,
)
from vln_copilot_ros.benchmarks.house.goals import HouseGoal
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house.builder import build_plan
from vln_copilot_ros.worlds.house.decor import TABLETOPS, dressing_of
from vln_copilot_ros.worlds.house.free_space import FreeSpace
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.library import furniture_folder
from vln_copilot_ros.worlds.house.plan import FloorPlan, Item, Rectangle, Room


def room_with_sofa(x, colour):
    sofa = Item("", "sofa", Rectangle(x + 0.1, 1, x + 1.1, 3), 0, 0, colour)
    return Room(colour, Rectangle(x, 0, x + 4, 4), (sofa,))


PLAN = FloorPlan(0, (room_with_sofa(0, "white"), room_with_sofa(4, "red")), ())
RED_SOFA = HouseGoal("find the red sofa", [], "colours", "red sofa")
BEFORE_IT = Pose(6.1, 2, math.pi)


@pytest.mark.parametrize("seed", [1, 4])
def test_each_thing_that_is_asked_for_is_in_one_room_that_can_be_reached_or_in_none(seed):
    furniture = Furniture(furniture_folder())
    plan = build_plan(seed, furniture)
    ground = FreeSpace(plan)
    reached = ground.points[np.isfinite(ground.travel_m(ground.start(0).xy))][::20].tolist()
    goals = draw_thing_goals(plan, "things")
    counts = Counter(goal.kind for goal in goals)
    assert min(counts["colours"], counts["small"] + 2, counts["absent"]) >= 4
    assert draw_thing_goals(plan, "small") == [goal for goal in goals if goal.kind == "small"]
    for goal in goals:
        rooms = {plan.room_at(x, y).kind for x, y in reached if goal.is_met(x, y)}
        assert len(rooms) == (goal.kind != "absent")
    small = {goal.thing for goal in goals if goal.kind == "small"}
    items = [item for room in plan.rooms for item in room.items]
    for item in (item for item in items if item.name in small):
        (table,) = (i for i in items if i.model in TABLETOPS and i.area.shared(item.area))
        assert item.elevation == furniture.size(table.model)[2]


def test_the_development_houses_share_nothing_that_is_asked_for_with_the_others():
    def words(seed):
        dressing = dressing_of(seed)
        return {*dressing.colours, *dressing.absent, *(p.name for p in dressing.small_things)}

    assert not words(3) & words(4)


@pytest.mark.parametrize(
    ("status", "end", "faced", "right"),
    [
        ("arrived", BEFORE_IT, ["red sofa"], True),
        ("not_found", BEFORE_IT, ["red sofa"], False),
        ("arrived", Pose(2.1, 2, math.pi), ["white sofa"], False),
        ("arrived", Pose(6.1, 2, 0), [], False),
        ("arrived", Pose(7.5, 2, math.pi), [], False),
        ("arrived", Pose(3.5, 2, 0), [], False),
    ],
    ids=["faces it", "denies it", "its twin", "turned away", "too far", "behind a wall"],
)
def test_the_robot_must_face_the_right_thing_and_say_so(status, end, faced, right):
    score = score_thing(PLAN, RED_SOFA, status, end, None)
    assert (score["faced"], score["right"]) == (faced, right)


def test_errors_are_to_the_wanted_thing_and_a_missing_position_counts_against_the_median():
    near, twin, lost = (
        score_thing(PLAN, RED_SOFA, "arrived", BEFORE_IT, position)
        for position in (np.array([5.3, 2]), np.array([1.1, 2]), None)
    )
    assert (near["footprint_error_m"], near["centre_error_m"]) == (0.2, 0.7)
    guitar = HouseGoal("find the guitar", [], "absent", "guitar")
    absent = [score_thing(PLAN, guitar, s, BEFORE_IT, None) for s in ("arrived", "not_found")]
    summary = summarise_things([near, twin, lost, *absent])
    assert summary["absent"] == {"requests": 2, "right": 50}
    assert summary["present"]["median_footprint_error_m"] == 3
    assert "50% located, median error unknown" in describe_things(summarise_things([near, lost]))
