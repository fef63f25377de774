"""What the agent does about each intent, and what it says. The parser has tests of its own."""

import math
from threading import Event

import pytest

from fake_server import completion
from flat import EDGES, Flat, explored
from vln_copilot_ros import Agent, Decided, load_policy
from vln_copilot_ros.core.errors import HaltedError
from vln_copilot_ros.core.settings import AskingSettings, CopilotSettings
from vln_copilot_ros.memory.recall import FixedMemory


@pytest.fixture(scope="module")
def policy():
    return load_policy("default")


@pytest.fixture
def home(policy, tmp_path):
    agent, flat = explored(policy, map=tmp_path / "home.sqlite")
    with agent:
        yield agent, flat


@pytest.fixture
def flat(home):
    return home[1]


@pytest.fixture
def say(home):
    """Says each sentence in turn, and gives the last outcome."""

    def speak(*sentences, **options):
        return [home[0].navigate(text, home[1], **options) for text in sentences][-1]

    return speak


def interrupt(agent, flat, instruction, words, after):
    """Says `words` as the robot sets out from the place `after`."""
    handles = []

    def speak(event):
        if isinstance(event, Decided) and event.decision.place == after and event.decision.route:
            handles.append(agent.submit(words))

    first = agent.navigate(instruction, flat, on_event=speak)
    return first, agent.run(handles[0], flat)


def test_stop_halts_a_journey_and_carry_on_finishes_what_is_left(home, say, flat):
    journey = "go to the kitchen, then the study, then come back"
    first, second = interrupt(*home, journey, "hold on", after="kitchen")
    assert (first.status, second.status, flat.place) == ("stopped", "stopped", "kitchen")
    assert say("where are you?").reply == "I am in the kitchen."
    outcome = say("carry on")
    assert (outcome.status, outcome.path[-1]) == ("arrived", "hall0")
    assert "study" in outcome.path
    assert say("carry on").status == "declined"


def test_never_mind_leaves_nothing_to_resume(home, say, flat):
    interrupt(*home, "go to the study", "never mind", after="hall0")
    assert (say("carry on").status, flat.walked) == ("declined", ["hall0"])


def test_a_journey_that_a_fault_ended_can_be_resumed(say, flat, monkeypatch):
    def bump(decision):
        raise HaltedError("halted by a bump")

    with monkeypatch.context() as patch:
        patch.setattr(flat, "follow", bump)
        outcome = say("go to the study")
    assert (outcome.status, outcome.reply) == ("failed", "I could not do that: halted by a bump.")
    assert (say("keep going").status, flat.place) == ("arrived", "study")


def test_stop_consults_no_model(say, home, monkeypatch):
    monkeypatch.setattr("vln_copilot_ros._dialogue.episodes.parse", None)
    monkeypatch.setattr(home[0].navigator, "policy", None)
    assert say("stop").status == "stopped"


def test_stop_ends_an_episode_whose_copilot_is_still_thinking(policy, server):
    with Agent.load(
        policy,
        copilot=CopilotSettings(copilot=server.url, cache=False),
        asking=AskingSettings(copilot_timeout_s=86400),
    ) as agent:
        released = Event()
        server.answer = lambda body: (agent.submit("stop"), released.wait(), completion("go"))[-1]
        outcome = agent.navigate("I'm thirsty", flat := Flat())
        released.set()
    assert (outcome.status, flat.walked) == ("stopped", ["hall0"])


def test_there_is_where_the_previous_question_asked_about(say, flat):
    assert say("where is the piano?", "take me there").path[-1] == "bedroom1"
    assert (say("find it").status, flat.place) == ("declined", "bedroom1")


def test_words_that_no_caption_could_hold_move_nothing(say, flat):
    outcome = say("busca el pianoforte de cola")
    assert (outcome.status, flat.walked) == ("declined", ["hall0"])
    assert "English" in outcome.reply


def test_a_copilot_translates_a_goal_that_the_parser_cannot(policy, server):
    server.answer = lambda body: completion('{"sentence": "Find the piano."}')
    agent, flat = explored(policy, copilot=CopilotSettings(copilot=server.url, cache=False))
    with agent:
        assert agent.navigate("busca el pianoforte de cola", flat).path[-1] == "bedroom1"


def test_a_rule_outlasts_a_restart_until_it_is_lifted(policy, home, say, flat, tmp_path):
    assert say("stay out of the nursery").reply == "I will stay out of the nursery."
    home[0].close()
    with Agent.load(policy, map=tmp_path / "home.sqlite") as agent:
        for words in ("go to the nursery", "find the crib", "the kitchen, then the nursery"):
            outcome = agent.navigate(words, flat)
            assert (outcome.status, outcome.reply) == (
                "declined",
                "I must stay out of the nursery.",
            )
        assert flat.walked == ["hall0"]
        assert agent.navigate("you may go in again", flat).status == "answered"
        assert agent.navigate("go to the nursery", flat).path[-1] == "nursery"


def test_no_route_crosses_a_forbidden_room(say, flat):
    outcome = say("stay out of the kitchen", "go to the dining room")
    assert (outcome.status, flat.walked) == ("declined", ["hall0"])
    assert "leads through the kitchen" in outcome.reply


def test_a_room_that_one_instruction_avoids_is_not_crossed_and_is_no_rule(say, flat):
    outcome = say("go to the dining room without going through the kitchen")
    assert (outcome.status, flat.walked) == ("declined", ["hall0"])
    assert say("go to the dining room").status == "arrived"


def test_a_goal_that_is_not_found_is_named_and_the_journey_goes_on(say, flat):
    outcome = say("go to the garage, then the study")
    assert (outcome.status, flat.place) == ("not_found", "study")
    assert outcome.reply.endswith("but I did not find the garage.")


def test_a_thing_that_was_never_seen_is_looked_for_where_it_was_said_to_be(say):
    outcome = say("bring me a drink from the fridge")
    assert outcome.reply.startswith("I am in the kitchen and do not see the drink")


def test_a_way_around_a_forbidden_room_is_taken(policy):
    flat = Flat(edges=[*EDGES, {"dining", "bathroom1"}])
    with Agent.load(policy, max_steps=40) as agent:
        agent.navigate("explore", flat)
        agent.navigate("stay out of the kitchen", flat)
        path = agent.navigate("go to the dining room", flat).path
    assert path[-2:] == ("bathroom1", "dining")


@pytest.mark.parametrize("instruction", ["explore", "find the bed", "I am so tired"])
def test_a_room_that_was_never_seen_is_kept_out_of(policy, instruction):
    with Agent.load(policy, max_steps=40) as agent:
        agent.navigate("don't go into the bedroom", flat := Flat())
        agent.navigate(instruction, flat)
    assert len(flat.walked) > 1
    assert not {"bedroom1", "bedroom2"} & set(flat.walked)


def test_a_robot_in_a_forbidden_room_may_leave_it(say, flat):
    say("go to the study", "stay out of the study")
    assert (say("go to the kitchen").status, flat.place) == ("arrived", "kitchen")


@pytest.mark.parametrize(
    ("sentences", "end"),
    [
        (["the kitchen, not the study"], "kitchen"),
        (["the dining room, not the kitchen"], "dining"),
        (["go from the nursery to the study"], "study"),
        (["go to the nearest bathroom"], "bathroom1"),
        (["go to the nearest bathroom", "go to the other bathroom"], "bathroom2"),
        (["go to the bedroom with the wardrobe", "no, the other one"], "bedroom1"),
        (["go to the room next to the kitchen"], "dining"),
        (["go to the kitchen", "go to the study", "come back"], "kitchen"),
        (["go to the study", "go home"], "hall0"),
        (
            ["go to the study", "this is your home", "go to the kitchen", "go to your charger"],
            "study",
        ),
        (
            ["go to the dining room", "this is the pantry", "go to the study", "the pantry"],
            "dining",
        ),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_the_place_that_was_meant_is_reached(say, flat, sentences, end):
    outcome = say(*sentences)
    assert (outcome.status, flat.place, outcome.pose.place) == ("arrived", end, end)


def test_a_relative_move_is_made_within_its_limit_and_the_rules(say, flat):
    assert say("turn around", "forward one metre").reply == "I have driven 1 m forward."
    assert flat.moves == [(0, pytest.approx(math.copysign(180, flat.moves[0][1]))), (1, 0)]
    assert say("drive forward 50 metres").status == "declined"
    say("stay out of the hallway")
    flat.walked.append("kitchen")
    assert say("turn right", "drive forward 0.2 metres").status == "arrived"
    flat.pose = lambda: Flat.pose(flat).__class__((-2.5, 3, 0), 0.0, "kitchen")
    assert "into the hallway" in say("forward two metres").reply


def test_questions_are_answered_from_the_map_without_moving(say, flat):
    outcome = say("where did you see the TV?")
    (seen,) = outcome.sightings
    assert (outcome.status, seen.place, seen.thumbnail, seen.taken_at) == (
        "answered",
        "living",
        b"jpeg",
        1e9,
    )
    assert outcome.reply.startswith("I saw a tv in the living room ")
    assert outcome.reply.endswith(" days ago.")
    assert say("have you seen a guitar?").reply == "I have not seen a guitar."
    rooms = say("which rooms do you know?").reply
    assert all(
        words in rooms for words in ("the nursery", "a kitchen", "2 bedrooms", "2 bathrooms")
    )
    assert flat.walked == ["hall0"]


def test_it_goes_to_a_thing_and_says_that_it_cannot_carry_it(say):
    outcome = say("bring me the towel")
    assert outcome.reply == "I am by the towel in the bathroom, but I cannot carry things."
    assert (outcome.status, outcome.path[-1]) == ("arrived", "bathroom1")


def test_what_the_map_does_not_show_is_not_found(say):
    assert [say(words).status for words in ("go to the garage", "find the guitar")] == [
        "not_found"
    ] * 2


@pytest.mark.parametrize(
    ("answer", "end"),
    [
        ("the second one", "bedroom2"),
        ("the last one", "bedroom2"),
        ("the one with the piano", "bedroom1"),
        ("the nearest", "bedroom1"),
        ("go to the kitchen", "kitchen"),
    ],
)
def test_it_asks_which_of_two_rooms_and_takes_the_answer(say, flat, answer, end):
    asked = say("go to the bedroom")
    assert (asked.status, flat.walked) == ("asked", ["hall0"])
    assert [option.place for option in asked.sightings] == ["bedroom1", "bedroom2"]
    assert "piano" in asked.reply
    assert (say(answer).status, flat.place) == ("arrived", end)


def test_a_sequence_asks_before_it_starts_and_an_evaluation_never_asks(say, flat):
    assert say("go to the kitchen, then the bathroom").status == "asked"
    path = say("the second").path
    assert ("kitchen" in path, path[-1]) == (True, "bathroom2")
    assert say("go to the bedroom", may_ask=False).path[-1].startswith("bedroom")


def test_a_correction_of_personal_words_is_learnt_said_and_forgotten(home, say):
    outcome = say("find my medicine", "no, I meant the study")
    assert outcome.reply.endswith('I will remember that "find my medicine" means this place.')
    assert say("go to the kitchen", "find my medicine").path[-1] == "study"
    assert "forgotten" in say("forget about my medicine").reply
    assert not home[0].map.store.meanings()


@pytest.mark.parametrize(
    "sentences",
    [
        ["go to the kitchen", "sorry, I meant the study"],
        ["could you go to the kitchen?", "yes, that's right"],
        ["find the towel", "no, I meant the kitchen"],
        ["find my medicine", "no, I meant the garage"],
        ["stay out of the study", "find my medicine", "no, I meant the study"],
        ["turn left", "no, I meant the study"],
    ],
    ids=" / ".join,
)
def test_plain_words_and_failed_corrections_teach_nothing(home, say, sentences):
    say(*sentences)
    assert not home[0].map.store.meanings()


def test_my_bedroom_does_not_redefine_the_bedroom(say):
    say("go to my bedroom", "no, I meant the study", may_ask=False)
    assert say("go to the kitchen", "go to my bedroom").path[-1] == "study"
    assert say("go to the bedroom").status == "asked"


@pytest.mark.parametrize("words", ["what's the weather like?", "send an email to Bob", "qwfp zxcv"])
def test_chat_and_noise_are_declined_and_nothing_moves(say, flat, words):
    outcome = say(words)
    assert (outcome.status, outcome.path, flat.walked) == ("declined", ("hall0",), ["hall0"])


def test_a_memory_that_keeps_nothing_still_gets_its_reply(policy):
    outcome = Agent.load(policy, memory=FixedMemory()).navigate(
        "go to the kitchen", Flat("kitchen")
    )
    assert (outcome.reply, outcome.sightings[0].place) == ("I am in the kitchen.", "kitchen")


@pytest.mark.parametrize(
    "verb",
    [
        "turn left",
        "back up",
        "drive forward",
        "explore",
        "come back",
        "go home",
        "look for the towel",
    ],
)
def test_what_is_forbidden_is_not_done(say, flat, verb):
    flat.walked = ["hall2"]
    for opening in ("don't", "please do not", "never"):
        say(f"{opening} {verb}")
    assert (flat.walked, flat.moves) == (["hall2"], [])


def test_a_place_that_is_named_like_the_home_keeps_its_name(home, say):
    home[0].map.name_place("study", "dock")
    assert [say(words).path[-1] for words in ("go to the dock", "go home")] == ["study", "hall0"]


def test_before_and_after_keep_their_order(say, flat):
    for words in ("visit the study before the kitchen", "go to the kitchen after the study"):
        flat.walked = ["hall0"]
        path = say(words).path
        assert ("study" in path, path[-1]) == (True, "kitchen")
