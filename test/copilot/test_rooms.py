"""The copilot's word on which room a request means, and what the agent does with it."""

import pytest

from fake_server import completion
from flat import Flat, explored
from vln_copilot_ros import Agent
from vln_copilot_ros.copilot._rooms import is_need, leaves_room_open
from vln_copilot_ros.copilot.loading import load_copilot
from vln_copilot_ros.core.records import Situation, Step
from vln_copilot_ros.core.settings import CopilotSettings


def ask(source, kind, words):
    copilot = load_copilot(CopilotSettings(copilot=source, cache=False))
    return copilot.ask(Step("e", 1), kind, Situation(words), 120)


def test_only_a_request_that_leaves_its_room_open_is_worth_a_question():
    assert leaves_room_open("find my reading glasses")
    assert not leaves_room_open("find the mug in the kitchen")
    assert not leaves_room_open("turn left, walk past the sofa and wait")
    assert is_need("I could use a shower")
    assert not is_need("be a dear and come over to the sofa")


def test_rooms_are_ranked_by_likelihood_and_an_unsure_model_gives_no_guidance(server):
    server.answer = lambda body: completion("x", {" bath": -1.2, " Bathroom": -1.2, " bed": -1})
    assert ask(server.url, "room", "find the soap").text == "The destination is the bathroom."
    assert len(server.requests) == 1
    even = dict.fromkeys((" bath", " bed", " kitchen", " office", " gym"), -2)
    server.answer = lambda body: completion("x", even)
    unsure = ask(server.url, "room", "find the thing")
    assert (unsure.text, unsure.failure) == ("", "")


@pytest.mark.parametrize(
    ("words", "room"),
    [
        ("find the frying pan", "kitchen"),
        ("get my shampoo", "bathroom"),
        ("I need a nap", "bedroom"),
    ],
)
def test_the_builtin_copilot_needs_no_language_model(words, room):
    assert ask("builtin", "room", words).text == f"The destination is the {room}."
    assert "needs a language model" in ask("builtin", "destination", words).failure


@pytest.mark.parametrize(("room", "end"), [("kitchen", "kitchen"), ("office", "study")])
def test_a_thing_that_no_caption_names_is_sought_in_the_copilots_room(server, room, end):
    server.answer = lambda body: completion("x", {f" {room}": -0.1})
    copilot = CopilotSettings(copilot=server.url, cache=False)
    with Agent.load(copilot=copilot, max_steps=40) as agent:
        outcome = agent.navigate("find the gizmo", flat := Flat())
        assert (flat.place, outcome.status) == (end, "not_found")
        assert [guidance.kind for guidance in outcome.guidance] == ["room"]
        assert not agent.navigate("go to the dining room", flat).guidance


@pytest.mark.parametrize(
    ("first", "then", "end"),
    [
        ("go to the bedroom", "the second one", "bedroom2"),
        ("go to the bedroom", "the one with the piano", "bedroom1"),
        ("go to the nearest bathroom", "the other one", "bathroom2"),
    ],
)
def test_words_that_lean_on_the_conversation_are_not_for_the_copilot(first, then, end):
    agent, flat = explored(copilot="builtin")
    with agent:
        agent.navigate(first, flat)
        assert not agent.navigate(then, flat).guidance
    assert flat.place == end
