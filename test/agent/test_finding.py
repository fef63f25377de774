"""Finding things and rooms by image embeddings, in a made flat. Real pictures have tests too."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pictured_flat import PicturedFlat, embed

from vln_copilot_ros import Agent, load_policy
from vln_copilot_ros.perception._image_text.regions import to_int8

GUITAR = ("guitar", "study", (-3.5, 10.2))
SOFAS = [("red sofa", "living", (3.9, 6.5)), ("blue sofa", "bedroom2", (3.5, 8.0))]


@pytest.fixture(scope="module", params=["default", "match"])
def policy(request):
    return load_policy(request.param)


@pytest.fixture
def live(policy, tmp_path):
    """Puts an agent into a flat with some things, which it explores unless told not to."""
    agents = []

    def move_in(*things, explore=True, sensor="depth", start="hall0", **options):
        agents.append(
            agent := Agent.load(policy, map=tmp_path / "map", **{"max_steps": 40} | options)
        )
        flat = PicturedFlat(things, start, sensor)
        if explore:
            agent.navigate("explore", flat, check=True)
            flat.walked[:] = [flat.place]
        return agent, flat

    yield move_in
    for agent in agents:
        agent.close()


@pytest.mark.parametrize("sensor", ["depth", "laser"])
def test_it_drives_to_a_thing_that_no_caption_names(live, sensor):
    agent, flat = live(GUITAR, sensor=sensor)
    outcome = agent.navigate("find the guitar", flat)
    assert (outcome.reply, flat.place) == ("I am by the guitar in the home office.", "study")
    assert outcome.confidence > 0.4
    for found in (flat.decisions[-1].object_position, outcome.sightings[0].object_position):
        assert math.dist(found[:2], GUITAR[2]) < 0.2


def test_without_a_range_it_only_faces_the_thing(live):
    agent, flat = live(GUITAR, sensor=None)
    assert agent.navigate("find the guitar", flat).status == "arrived"
    assert flat.decisions[-1].object_position is None
    assert flat.decisions[-1].facing == pytest.approx(math.atan2(1.2, -1), abs=0.4)


def test_without_ranges_it_goes_to_the_place_nearest_to_where_the_bearings_cross(live):
    agent, flat = live(("guitar", "hall2 hall3 bedroom2 study", (-3.5, 9.4)), sensor=None)
    assert (agent.navigate("find the guitar", flat).status, flat.place) == ("arrived", "study")


def test_two_sightings_of_one_thing_are_one_object(live):
    agent, flat = live(("guitar", "study hall3", (-1.5, 9.2)))
    (sighting,) = agent.navigate("where did you see the guitar?", flat).sightings
    assert math.dist(sighting.object_position[:2], (-1.5, 9.2)) < 0.25


def test_a_kind_of_the_thing_will_do(live):
    agent, flat = live(("bar stool", *GUITAR[1:]))
    assert agent.navigate("find a stool", flat).reply == "I am by the stool in the home office."


def test_colours_tell_things_apart_and_another_colour_will_not_do(live):
    agent, flat = live(*SOFAS)
    for words, place, _ in SOFAS:
        assert agent.navigate(f"go to the {words}", flat).status == "arrived"
        assert flat.place == place
    assert agent.navigate("go to the green sofa", flat).reply == "I found no green sofa."


def test_it_asks_which_of_two_and_drives_up_to_that_one(live):
    agent, flat = live(("guitar", "bedroom1", (3.7, 2.0)), ("guitar", "bedroom2", (3.7, 10.0)))
    assert agent.navigate("go to the guitar", flat).status == "asked"
    assert agent.navigate("the second one", flat).status == "arrived"
    assert math.dist(flat.decisions[-1].object_position[:2], (3.7, 10.0)) < 0.25


@pytest.mark.parametrize("words", ["piano", "garage"])
def test_on_a_complete_map_it_says_at_once_what_is_not_there(live, words):
    agent, flat = live(GUITAR, min_confidence=0.1)
    outcome = agent.navigate(f"find the {words}", flat)
    assert (outcome.status, outcome.reply) == ("not_found", f"I found no {words}.")
    assert flat.walked == ["hall0"]
    assert agent.navigate(f"where is the {words}?", flat).reply == f"I have not seen a {words}."


def test_a_request_for_a_thing_is_no_answer_to_which_room(live):
    agent, flat = live(("guitar", "bedroom2", (3.7, 10.0)))
    assert agent.navigate("go to the bedroom", flat).status == "asked"
    assert agent.navigate("find the guitar", flat).reply == "I am by the guitar in the bedroom."


def test_it_knows_when_there_is_no_other(live):
    agent, flat = live(GUITAR, min_confidence=0.1)
    assert agent.navigate("find the other guitar", flat).reply == "I found no other guitar."


def test_it_admits_that_part_of_its_map_has_no_embeddings(live):
    agent, flat = live(GUITAR, explore=False, start="study")
    flat.stored["study"] = replace(flat.look(None), embeddings=None)
    flat.walked.append("hall3")
    reply = agent.navigate("find the guitar", flat).reply
    assert reply.startswith("I found no guitar, but I have not looked")
    assert reply.endswith("closely where my map has only captions.")


def test_a_benchmark_still_ends_at_the_best_guess(live):
    agent, flat = live(GUITAR)
    outcome = agent.navigate("find the trumpet", flat, may_ask=False)
    assert outcome.status == "not_found"
    assert 0 < outcome.confidence < 0.12


def test_on_a_partial_map_it_searches_what_is_left(live):
    agent, flat = live(GUITAR, explore=False)
    assert (agent.navigate("find the guitar", flat).status, flat.place) == ("arrived", "study")
    assert agent.navigate("find the piano", flat).reply == "I found no piano."
    assert agent.navigator.map.stood_on.all()


@pytest.mark.parametrize("limit", [{"search_budget_s": 1e-9}, {"max_steps": 3}])
def test_out_of_time_it_says_where_it_has_not_looked(live, limit):
    agent, flat = live(GUITAR, explore=False, **limit)
    outcome = agent.navigate("find the guitar", flat)
    assert outcome.status == "not_found"
    assert outcome.reply == "I found no guitar, but I have not looked beyond the hallway."


def test_a_thing_that_has_gone_is_forgotten_and_the_search_goes_on(live, policy, tmp_path):
    guitars = [GUITAR, ("guitar", "dining", (-6.5, 2.0))]
    agent, flat = live(*guitars, min_confidence=0.1)
    agent.navigate("find the guitar", flat, may_ask=False)
    (left,) = flat.things = [guitar for guitar in guitars if guitar[1] != flat.place]
    outcome = agent.navigate("find the nearest guitar", flat)
    assert (outcome.status, flat.place) == ("arrived", left[1])
    flat.things = []
    assert agent.navigate("find the guitar", flat).reply == "I found no guitar."
    agent.close()
    with Agent.load(policy, map=tmp_path / "map") as restarted:
        assert restarted.navigate("where is the guitar?", flat).reply == "I have not seen a guitar."


def test_it_does_not_drive_to_a_thing_in_a_closed_room(live):
    agent, flat = live(("guitar", "hall3", (-2.2, 9.0)))
    agent.navigate("stay out of the home office", flat)
    agent.navigate("find the guitar", flat)
    assert (flat.place, flat.decisions[-1].object_position) == ("hall3", None)


def test_rooms_are_told_by_their_pictures(live):
    agent, flat = live()
    outcome = agent.navigate("go to the dining room", flat)
    assert (outcome.reply, flat.place) == ("I am in the dining room.", "dining")
    assert (agent.navigate("go to the kitchen area", flat).status, flat.place) == (
        "arrived",
        "kitchen",
    )
    assert agent.navigate("go to bedroom four", flat).status == "not_found"


def test_embeddings_of_an_unknown_kind_are_passed_over(live):
    agent, flat = live(explore=False)
    seen = flat.look(None)
    flat.stored["hall0"] = replace(seen, embeddings=replace(seen.embeddings, encoder="other"))
    assert agent.navigate("go to the kitchen", flat).status == "arrived"


def test_map_search_lists_objects_with_their_positions(live, cli, tmp_path):
    live(GUITAR)[0].close()
    assert "in the home office at (-3.5, 10." in cli("map", "search", tmp_path / "map", "guitar")
    assert "nothing in the map's pictures" in cli("map", "search", tmp_path / "map", "piano")


def test_a_room_that_is_seen_through_a_door_is_entered(live):
    """From the hallway, three views show the study, and the others bare walls."""
    agent, flat = live(explore=False, start="hall3")
    seen = flat.look(None)
    shown = ["home office" if view in (5, 6, 7) else "a white wall" for view in range(12)]
    vectors = to_int8(np.array([[embed(words)] * 13 for words in shown]))
    ranges = tuple(3.0 if abs(degree - 180) < 8 else 0.8 for degree in range(360))
    flat.stored["hall3"] = replace(
        seen, embeddings=replace(seen.embeddings, vectors=vectors), ranges=ranges
    )
    flat.sensor = "laser"
    assert agent.navigate("go to the office", flat).status == "arrived"
    assert flat.walked == ["hall3", "study"]
    assert agent.navigator.rooms.room_of("hall3") != agent.navigator.rooms.room_of("study")
