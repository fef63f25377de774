"""What a person's instruction in the simulated house is judged by."""

import pytest

from vln_copilot_ros.benchmarks.house.episodes import HouseEpisode
from vln_copilot_ros.benchmarks.house.goals import HouseGoal, goal_regions
from vln_copilot_ros.core.records import Outcome
from vln_copilot_ros.language import intents
from vln_copilot_ros.language.intents import Mention, Search
from vln_copilot_ros.worlds.house.plan import FloorPlan, Item, Rectangle, Room


def room(number, kind, thing):
    item = Item(thing, thing, Rectangle.around(4 * number + 2, 2, 1, 1), 0, 0)
    return Room(kind, Rectangle(4 * number, 0, 4 * number + 4, 4), (item,))


ROOMS = room(0, "kitchen", "sink"), room(1, "bedroom", "piano"), room(2, "bedroom", "desk")
PLAN = FloorPlan(0, (*ROOMS, room(3, "bathroom", "sink"), room(4, "office", "desk")), ())
KITCHEN = Mention("kitchen", room="kitchen")
BEDROOM = Mention("bedroom", room="bedroom")
PIANO = Mention("piano", thing="piano")


def search(**target):
    return Search("", target=Mention("", **target))


@pytest.mark.parametrize(
    ("intent", "rooms"),
    [
        (search(room="bedroom"), [1, 2]),
        (search(room="bedroom", relation="with", landmark=PIANO), [1]),
        (search(room="home office"), [4]),
        (search(relation="with", landmark=PIANO), [1]),
        (search(thing="sink", relation="in", landmark=KITCHEN), [0]),
        (search(thing="towel", relation="in", landmark=KITCHEN), [0]),
        (search(room="kitchen", relation="near", landmark=BEDROOM), [0]),
        (Search("", target=Mention("", thing="sink"), avoid=(KITCHEN,)), [3]),
        (intents.GoalSequence("", (search(room="bedroom"), search(room="kitchen"))), [0]),
        (intents.Correct("", search(room="bathroom")), [3]),
        (Search("go to the bathroom on level 1 and clean the sink"), [3]),
        (Search("leave the kitchen and walk on to the bathroom"), []),
        (search(room="bedroom", which="other"), []),
        (search(relation="near", landmark=KITCHEN), []),
        (search(thing="guitar"), []),
        (intents.GoalSequence("", (search(room="kitchen"), intents.GoBack(""))), []),
        (intents.KeepOut("stay out of the kitchen", (KITCHEN,)), []),
        (intents.Question("where is the piano?", "where", PIANO), []),
        (intents.NameHere("this is the kitchen", "the kitchen"), []),
        (intents.Decline("what a nice kitchen", "chat"), []),
    ],
)
def test_the_goal_is_the_last_place_that_is_meant(intent, rooms):
    goal = goal_regions(PLAN, intent.text, intent)
    assert [n for n, own in enumerate(PLAN.rooms) if goal.is_met(*own.area.centre)] == rooms


@pytest.mark.parametrize(
    ("status", "own", "drawn"),
    [("arrived", True, True), ("not_found", False, True), ("declined", False, False)],
)
def test_a_success_for_a_person_needs_the_robot_to_say_so(status, own, drawn):
    episodes = (
        HouseEpisode("", HouseGoal("", []), outcome=Outcome(status=status), is_own=is_own)
        for is_own in (True, False)
    )
    assert [episode.counts_as_stop for episode in episodes] == [own, drawn]


def test_a_colour_picks_one_of_two_sofas():
    rooms = tuple(
        Room(
            kind,
            Rectangle(x, 0, x + 4, 4),
            (Item("", "sofa", Rectangle(x, 0, x + 2, 1), 0, 0, colour),),
        )
        for x, kind, colour in ((0, "living room", "red"), (4, "bedroom", "black"))
    )
    plan = FloorPlan(0, rooms, ())
    assert len(goal_regions(plan, "find the sofa").goals) == 2
    red = goal_regions(plan, "find the red sofa")
    assert (red.is_met(1, 1.5), red.is_met(5, 1.5)) == (True, False)
