"""The robot remembers what its owner's words meant."""

import csv
from contextlib import closing, contextmanager

import pytest

from support import ROOT, SCAN
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.language.intents import Confirm, Correct
from vln_copilot_ros.language.paraphrase import taught_place
from vln_copilot_ros.language.parser import parse
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.navigator import Navigator
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.matterport.world import MatterportWorld


@pytest.fixture
def robot(folder, tmp_path):
    """Each use is a restart. It gives a function that says where some words lead."""

    @contextmanager
    def running():
        scenery = load_observations(folder, SCAN, ObservationSpec())
        with closing(LocalMemory(MapSettings(memory="retained"))) as memory:
            memory.open(SCAN, tmp_path / "home.sqlite")
            navigator = Navigator(load_policy("match"), memory)
            yield (
                lambda words, start="hall2": (
                    navigator.navigate(words, MatterportWorld(scenery, start, 0)).path
                )
            )

    return running


def test_one_correction_holds_for_the_request_and_its_rewording_after_a_restart(robot):
    with robot() as go:
        go("explore")
        assert go("bring me my medicine")[-1] != "kitchen"
        assert go("No, I meant the kitchen")[-1] == "kitchen"
        assert go("bring me my medicine") == ("hall2", "hall1", "kitchen")
    with robot() as go:
        for words in ("Bring me my medicine!", "could you fetch my medication, please?"):
            assert go(words, "bedroom") == ("bedroom", "hall2", "hall1", "kitchen")
        assert go("go to the bathroom")[-1] == "bathroom"
        go("get my medicine")
        go("no, I meant the bathroom")
        assert go("bring me my medicine")[-1] == "bathroom"


def test_a_confirmation_keeps_the_arrival_and_does_not_move(robot, cli, tmp_path):
    with robot() as go:
        assert len(go("yes")) <= 1
        assert go("find the stove")[-1] == "kitchen"
        assert go("Yes, that's right", "kitchen") == ("kitchen",)
        go("turn left")
        go("yes")
    (line,) = (x for x in cli("map", "info", tmp_path / "home.sqlite").split("\n") if "means" in x)
    assert line.startswith("'find the stove' means kitchen")


def test_meanings_are_taught_removed_and_forgotten_with_their_place(robot, cli, tmp_path):
    file = tmp_path / "home.sqlite"
    with robot() as go:
        go("explore")
    cli("map", "teach", file, "the kitchen, then the den", "hall3")
    cli("map", "teach", file, "the den", "hall1")
    cli("map", "name", file, "bathroom", "the wet den")
    with robot() as go:
        path = go("the kitchen, then the den")
        assert (path[2], path[-1]) == ("kitchen", "hall3")
        assert (go("to the den")[-1], go("the wet den")[-1]) == ("hall1", "bathroom")
    cli("map", "teach", file, "go to the den", "")
    cli("map", "forget", file, "hall3")
    assert "means" not in cli("map", "info", file)
    assert "no place 'attic'" in cli("map", "teach", file, "up", "attic", status=2)
    assert "no meaning to remove" in cli("map", "teach", file, "up", "", status=2)


def test_most_rewordings_are_recognised_and_no_other_request_is():
    with (ROOT / "test/language/paraphrases.csv").open() as file:  # Model-written.
        rows = list(csv.DictReader(file, delimiter=";"))
    found = [row["same"] for row in rows if taught_place(row["asked"], {row["taught"]: "here"})]
    print(f"{len(found)} of {sum(row['same'] == '1' for row in rows)} rewordings")
    assert "0" not in found
    assert len(found) >= 15


@pytest.mark.parametrize(
    ("taught", "asked"),
    [
        ("go to bedroom four", "go to bedroom five"),
        ("office twenty one", "office twenty two"),
        ("the sixth locker", "the seventh locker"),
        ("meeting room b", "meeting room c"),
        ("my monday pills", "my tuesday pills"),
        ("the purple chair", "the orange chair"),
        ("my sons room", "my daughters room"),
    ],
)
def test_requests_that_differ_in_a_label_are_for_different_places(taught, asked):
    assert taught_place(asked, {taught: "here"}) is None


def test_a_number_is_the_same_in_words_and_in_digits():
    assert taught_place("bedroom 4, please", {"go to bedroom four": "here"}) == "here"


def test_ordinary_instructions_are_no_feedback():
    for words in ("right", "turn right", "yes go to the kitchen", "no stairs please", "I mean"):
        assert not isinstance(parse(words), Confirm | Correct), words
