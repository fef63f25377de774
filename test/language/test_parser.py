"""From text to intents. The wordings are model-written."""

import math
import shutil
import subprocess
import sys
from dataclasses import replace

import onnx
import pytest

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.language import intents
from vln_copilot_ros.language.intents import Correct, Decline, GoTo, Mention, Question, Search
from vln_copilot_ros.language.moves import read_moves
from vln_copilot_ros.language.parser import latest_request, parse
from vln_copilot_ros.language.tagger import DEFAULT_WEIGHTS, HEADS_FILE, Tagger

NAMES = {"p1": "the nursery", "p2": "Ann's den", "p3": "bedroom four", "p4": "Timbuktu"}
TAUGHT = {"time for my run": "p5", "bring me my medicine": "p6"}
KITCHEN = Mention("the kitchen", room="kitchen")
TV = Mention("the TV", thing="television", description="tv")
NURSERY = Mention("the nursery", place="p1")


def destination(intent):
    """A goal's place, room or thing, or else the name of the intent's class."""
    target = getattr(intent, "target", None)
    return (
        target.room or target.thing if target else getattr(intent, "place", type(intent).__name__)
    )


@pytest.mark.parametrize(
    "intent",
    [
        intents.Stop("stop, you're going to hit the vase"),
        intents.Stop("just stay there till I get back"),
        intents.Resume("okay, carry on"),
        intents.Explore("have a look around the flat"),
        intents.Confirm("yes, that's right"),
        intents.GoBack("come back"),
        intents.GoHome("go to your charger"),
        intents.GoHome("go to the dock"),
        intents.Resume("resume"),
        intents.SetHome("this is your home"),
        intents.NameHere("this is the pantry", "the pantry"),
        intents.Forget("forget what I taught you"),
        intents.KeepOut("don't go into the nursery", (NURSERY,)),
        intents.AllowIn("you may go in again"),
        intents.Move("forward one metre", forward_m=1.0),
        Question("where did you see the TV?", "where", TV),
        intents.Explore("go to every room"),
        Decline("find it", "unsure"),
        Search("go to the far wall"),
        Search("tell Ann in the kitchen what day it is", chore="other"),
        Question("where are you?", "here"),
        Question("which rooms do you know?", "rooms"),
        Decline("what's the weather like?", "chat"),
        Decline("?!", "unreadable"),
        Search("go to the kitchen", target=KITCHEN),
        Search("I'm thirsty", vague=True),
        Search("Walk past the sofa, then turn left and wait by the stairs."),
        Search("Go to the bathroom on level 2 and clean the sink", chore="other"),
        Search("bring me the towel", target=Mention("the towel", thing="towel"), chore="carry"),
        GoTo("could you wait in the nursery?", "p1"),
        GoTo("time for my run", "p5", taught=True),
        Correct("no, I meant the nursery", GoTo("go to the nursery", "p1")),
    ],
    ids=lambda intent: intent.text,
)
def test_each_kind_of_instruction_has_its_intent(intent):
    assert parse(intent.text, NAMES, TAUGHT) == intent


@pytest.mark.parametrize(
    ("text", "goals"),
    [
        ("stop by the fridge", ["refrigerator"]),
        ("go from the nursery to the study", ["home office"]),
        ("leave the nursery and go to the lounge", ["living room"]),
        ("go to the gym after the kitchen", ["kitchen", "gym"]),
        ("go to the garage via the nursery and come back", ["p1", "garage", "GoBack"]),
        ("take the cup from the kitchen to Ann's den", ["kitchen", "p2"]),
        ("go to Timbuktu", ["p4"]),
        ("go to the nursry", ["p1"]),
        ("go to bedroom four", ["p3"]),
        ("go to bedroom five", ["bedroom five"]),
        ("go to the kitchn", ["kitchen"]),
        ("find the chain", ["chain"]),
        ("ve a la cocina y luego al dormitorio", ["kitchen", "bedroom"]),
        ("geh ins Schlafzimmer", ["bedroom"]),
        ("去厨房", ["kitchen"]),
        ("ve al invernadero", ["greenhouse"]),
        ("fetch my glasses", ["glasses"]),
    ],
)
def test_goals_are_linked_and_come_in_the_order_meant(text, goals):
    assert [destination(goal) for goal in intents.subgoals(parse(text, NAMES))] == goals


@pytest.mark.parametrize(
    ("text", "phrase", "room", "thing"),
    [
        ("find the zebra", "zebra", "", "zebra"),
        ("where is the wastecontainer", "wastecontainer", "", "wastecontainer"),
        ("look for a night stand", "night stand", "", "nightstand"),
        ("find the trowel", "trowel", "", "trowel"),
        ("the red couch", "red couch", "", "sofa"),
        ("go to the red sofq", "red sofa", "", "sofa"),
        ("find the sofa that's red", "red sofa", "", "sofa"),
        ("bring me Ann's blue mug", "blue mug", "", "mug"),
        ("find something brown", "brown thing", "", "brown thing"),
        ("find the coffee table", "coffee table", "", "coffee table"),
        ("find the tv monitor", "tv monitor", "", "tv monitor"),
        ("find the toy car", "toy car", "", "toy car"),
        ("find the picture of a car", "picture of a car", "", "painting"),
        ("go to the TV room", "tv room", "living room", ""),
        ("go to the yoga studio", "yoga studio", "yoga studio", ""),
        ("go to the wine cellar", "wine cellar", "wine cellar", ""),
        ("sauna", "sauna", "sauna", ""),
        ("busca el sofá rojo", "red sofa", "", "sofa"),
        ("finde den Holztisch", "wooden table", "", "table"),
        ("找红色的沙发", "red sofa", "", "sofa"),
    ],
)
def test_what_is_sought_keeps_the_persons_words(text, phrase, room, thing):
    intent = parse(text)
    sought = intent.subject if isinstance(intent, Question) else intent.target
    assert (sought.phrase, sought.room, sought.thing) == (phrase, room, thing)
    assert not sought.foreign


def test_untranslated_words_can_be_sought_but_not_avoided():
    target = parse("busca la cebra").target
    assert (target.phrase, target.foreign) == ("cebra", True)
    for text in ("no entres en el cobertizo", "ve a la cocina sin pasar por el cobertizo"):
        assert parse(text) == Decline(text, "unreadable")


def test_it_stands_for_what_was_just_asked_about():
    assert parse("take me there", subject=TV) == Search("go to the tv", target=TV)
    assert parse("find it", subject=NURSERY) == GoTo("go to the nursery", "p1")
    assert not isinstance(parse("don't go there", subject=TV), Search)


def test_a_name_does_not_override_the_sentence():
    assert parse("go to the kitchen, not the nursery", NAMES) == Search(
        "go to the kitchen", target=KITCHEN, avoid=(replace(NURSERY, rejected=True),)
    )
    target = parse("go to the kitchen opposite the nursery", NAMES).target
    assert (target.room, target.relation, target.landmark) == ("kitchen", "near", NURSERY)


def test_an_answer_picks_among_what_was_offered():
    assert parse("the second one", offered=True).target.ordinal == 2
    assert parse("either", offered=True).target.which == "any"
    assert parse("with the wardrobe", offered=True).target.landmark.thing == "wardrobe"
    assert isinstance(parse("the second one"), Decline)
    assert parse("no, the other one").goal.target.which == "other"


@pytest.mark.parametrize(
    ("room", "goal"),
    [("den", "p7"), ("studio", "p7"), ("bedroom", "bedroom"), ("study", "home office")],
)
def test_the_owners_room_answers_for_a_nickname_but_not_for_a_plain_room_word(room, goal):
    taught = {f"go to my {room}": "p7"}
    assert destination(parse(f"Take me to the {room}, please", taught=taught)) == goal


@pytest.mark.parametrize(
    ("text", "is_route"),
    [
        ("hang a right at the crossing", True),
        ("at the corner, turn left", True),
        ("take the hallway to your right", True),
        ("drive straight ahead, then go right", True),
        ("go forward two metres and then turn left", False),
        ("turn left and then go forward", False),
    ],
)
def test_a_turn_at_no_given_distance_ahead_is_left_to_the_policy(text, is_route):
    intent = parse(text)
    assert (isinstance(intent, Search) and not intent.target) is is_route


def test_a_taught_request_never_overrules_a_question_or_a_negation():
    assert parse("fetch my medicine", taught=TAUGHT).place == "p6"
    for text in ("where is my medicine?", "don't bring me my medicine"):
        assert not isinstance(parse(text, taught=TAUGHT), GoTo)


@pytest.mark.parametrize(
    ("text", "language", "moves"),
    [
        ("turn around", "en", [(0, 180)]),
        ("turn right forty five degrees", "en", [(0, -45)]),
        ("turn left right now", "en", [(0, 90)]),
        ("back up half a metre", "en", [(-0.5, 0)]),
        ("forward one and a half meters", "en", [(1.5, 0)]),
        ("forward, 30cm", "en", [(0.3, 0)]),
        ("turn left and go two metres", "en", [(2, 90)]),
        ("forward a metre, then turn right", "en", [(1, 0), (0, -90)]),
        ("avanza un metro y medio", "es", [(1.5, 0)]),
        ("dreh dich um dreißig Grad nach rechts", "de", [(0, -30)]),
        ("向左转四十五度", "zh", [(0, 45)]),
        ("后退两米", "zh", [(-2, 0)]),
        ("move", "en", []),
        ("turn left 9000 degrees", "en", []),
    ],
)
def test_a_move_has_its_distance_and_angle(text, language, moves):
    read = read_moves(text, language)
    assert [(round(m.forward_m, 6), round(math.degrees(m.turn_rad))) for m in read] == moves


def test_a_stop_loads_no_model_and_nothing_loads_pytorch():
    program = (
        "import sys; from vln_copilot_ros.language.parser import parse; parse('stop');"
        "assert 'onnxruntime' not in sys.modules; parse('go home');"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False, timeout=120).returncode == 0


def test_weights_of_another_format_are_refused(tmp_path):
    shutil.copytree(DEFAULT_WEIGHTS, tmp_path, dirs_exist_ok=True)
    model = onnx.load(tmp_path / HEADS_FILE)
    onnx.helper.set_model_props(model, {"format": "99"})
    onnx.save(model, tmp_path / HEADS_FILE)
    with pytest.raises(InputError, match="format 99"):
        Tagger(tmp_path)


def test_the_command_trains_a_parser_that_loads(cli, tmp_path):
    cli("parser", "--out", tmp_path, "--scale", "0.01", "--epochs", "4")
    kinds = Tagger(tmp_path).tag("go to the kitchen").kinds
    assert max(kinds, key=kinds.get) == "goal"


def test_feedback_refers_to_the_latest_instruction_that_is_no_feedback():
    assert (
        latest_request(["yes", "no, I meant the den", "find my keys", "explore"]) == "find my keys"
    )
    assert latest_request(["yes"]) == ""
