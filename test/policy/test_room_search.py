"""A search for a room on a map of captions ends neither too soon nor outside the door."""

import math
from dataclasses import replace

import pytest

from vln_copilot_ros.core.records import Observation, Scores, View, Waypoint
from vln_copilot_ros.memory.rooms import RoomMap
from vln_copilot_ros.policy._room_search import RoomSearch

STOP = Scores(stop=5, places={"east": 0, "west": 1}, confidence=0.9)


def search(room):
    """From a landing, a bathroom shows to the east."""
    captions = ["a bathroom with a toilet", "a hallway", "a hallway", "a hallway"]
    views = tuple(View(i * math.pi / 2, 0, caption) for i, caption in enumerate(captions))
    waypoints = Waypoint("east", (1, 0, 0), 0), Waypoint("west", (-1, 0, 0), 2)
    rooms = RoomMap()
    rooms.add(1, Observation("landing", (0, 0, 0), 0, 0, views, waypoints))
    return RoomSearch(rooms, room)


def test_with_little_confidence_it_looks_on_while_a_frontier_is_left():
    unsure = replace(STOP, confidence=0.1)
    scores = search("kitchen").look_on(unsure, "landing", {"east", "west"})
    assert scores.stop < scores.places["east"] < scores.places["west"]
    assert search("kitchen").look_on(unsure, "landing", set()) == unsure


def test_it_steps_into_a_room_that_it_sees_through_a_door():
    scores = search("bathroom").look_on(STOP, "landing", {"east", "west"})
    assert list(scores.places) == ["east"]
    assert scores.stop < scores.places["east"]


@pytest.mark.parametrize(
    ("room", "frontiers"),
    [("bathroom", {"west"}), ("kitchen", {"east", "west"}), ("snuggery", {"east", "west"})],
)
def test_it_stops_if_no_frontier_leads_further_in(room, frontiers):
    assert search(room).look_on(STOP, "landing", frontiers) == STOP


def test_it_takes_at_most_two_steps_in():
    walk = search("bathroom")
    stands = "landing", "landing", "door", "mat"  # The copilot may have one scored twice.
    stops = [walk.look_on(STOP, place, {"east"}) == STOP for place in stands]
    assert stops == [False, False, False, True]
