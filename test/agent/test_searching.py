"""Searching without waste: by what is seen through doors, and on the way."""

import pytest
from doored_flat import DooredFlat, record_turning_aside

from flat import position
from support import read
from vln_copilot_ros import Agent, load_policy
from vln_copilot_ros.events import TurnedAside
from vln_copilot_ros.language.parser import parse
from vln_copilot_ros.policy._chores import with_chore_target

HALLWAY = [f"hall{n}" for n in range(5)]


@pytest.fixture(scope="module", params=["default", "match"])
def policy(request):
    return load_policy(request.param)


@pytest.fixture
def agent(policy):
    with Agent.load(policy, max_steps=40, min_confidence=0.1) as agent:
        yield agent


@pytest.mark.parametrize(
    ("room", "place", "passed"), [("bathroom", "bathroom1", 3), ("office", "study", 4)]
)
def test_it_enters_the_first_door_that_shows_the_room_and_no_other(agent, room, place, passed):
    flat = DooredFlat()
    assert agent.navigate(f"go to the {room}", flat).status == "arrived"
    assert flat.walked == [*HALLWAY[:passed], place]


def test_a_room_that_it_only_saw_into_is_driven_straight_to(agent):
    flat = DooredFlat()
    agent.navigate("go to the office", flat)
    flat.walked[:] = [flat.place]
    agent.navigate("go to the kitchen", flat)
    assert flat.walked == ["study", "hall3", "hall2", "hall1", "kitchen"]
    assert {agent.navigator.rooms.label_of(place) for place in HALLWAY[:4]} == {"the hallway"}


@pytest.mark.parametrize(
    "words", ["find the desk", "clean the desk in the office", "go to the study and check the desk"]
)
def test_a_thing_is_sought_first_in_its_usual_or_its_named_room(agent, words):
    flat = DooredFlat([("desk", "study", (-3.5, 10.2))])
    assert agent.navigate(words, flat).reply.startswith("I am by the desk in the home office")
    assert flat.walked == [*HALLWAY[:4], "study"]


@pytest.mark.parametrize(
    "words",
    [
        "go to the bathroom on level 2 with the blue tiles and bring me the towel by the sink",
        "leave the kitchen, turn left and clean the first table",
        "clean the kitchen and the bathroom",
    ],
)
def test_a_chore_that_says_more_is_left_to_the_policy(words):
    goal = parse(words)
    assert with_chore_target(goal) == goal


def test_a_move_is_abandoned_when_the_thing_comes_into_view(agent):
    flat = DooredFlat([("guitar", "bathroom2", (3.5, 12.5))])
    agent.navigate("explore", flat)
    flat.dropped = ("guitar", "hall2", (0.3, 7.4))
    events = []
    agent.subscribe(events.append)
    outcome = agent.navigate("find a guitar", flat, may_ask=False)
    assert (outcome.status, outcome.path) == ("arrived", tuple(HALLWAY[:3]))
    assert flat.decisions[-1].object_position[:2] == pytest.approx((0.3, 7.4), abs=0.3)
    assert [event.place for event in events if isinstance(event, TurnedAside)] == ["hall2"]


def test_a_glance_at_something_else_does_not_end_the_move(agent):
    flat = DooredFlat([("guitar", "bathroom2", (3.5, 12.5))])
    agent.navigate("explore", flat)
    flat.dropped = ("suitcase", "hall2", (0.3, 7.4))
    assert agent.navigate("find a guitar", flat).path == (*HALLWAY, "bathroom2")
    assert agent.navigate("where is the suitcase?", flat).sightings[0].place == "hall2"


def test_an_abandoned_move_replays_alike(cli, tmp_path):
    cli("replay", record_turning_aside(tmp_path), "--out", tmp_path / "out")
    assert read(tmp_path / "out/metrics.json")["identical"] == 100


@pytest.mark.parametrize(("room", "count"), [("office", 1), ("kitchen", 0)])
def test_a_thing_that_was_seen_through_a_door_is_in_the_room_behind_it(agent, room, count):
    agent.navigate("explore", DooredFlat([("guitar", "hall3", (-2.5, position("hall3")[1]))]))
    target = parse(f"find the guitar in the {room}").target
    assert len(agent.navigator.rooms.find(target)) == count
    reply = agent.navigate("where is the guitar?", DooredFlat([])).reply
    assert reply.startswith("I saw a guitar in the home office")
