"""From text to intents."""

import pytest

from vln_copilot_ros.language.intents import Confirm, Correct, Explore, GoalSequence, GoTo, Search
from vln_copilot_ros.language.parser import latest_request, parse

NAMES = {"p1": "the den", "p2": "Ann's den"}
DIRECTIONS = "Walk past the sofa, then turn left and wait by the stairs."


@pytest.mark.parametrize(
    "intent",
    [
        Explore("Explore!"),
        Confirm("yes, that's right"),
        Search("go to the kitchen"),
        Search("I'm thirsty", vague=True),
        Search(DIRECTIONS),
        GoTo("could you wait in the den?", "p1"),
        GoTo("from the den to Ann's den", "p2"),
        GoTo("time for my run", "p3", taught=True),
        GoalSequence(
            "kitchen, then the den", (Search("go to kitchen"), GoTo("go to the den", "p1"))
        ),
        Correct("no, I meant the den", GoTo("go to the den", "p1")),
    ],
    ids=lambda intent: intent.text,
)
def test_each_kind_of_instruction_has_its_intent(intent):
    assert parse(intent.text, NAMES, {"time for my run": "p3"}) == intent


def test_feedback_refers_to_the_latest_instruction_that_is_no_feedback():
    assert (
        latest_request(["yes", "no, I meant the den", "find my keys", "explore"]) == "find my keys"
    )
    assert latest_request(["yes"]) == ""
