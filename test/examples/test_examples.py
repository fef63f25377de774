"""Each program in examples/, and the README's, run as a user would run it."""

import re
import subprocess
import sys

import pytest

from support import ROOT, HouseWorld
from vln_copilot_ros import Agent, MapStore

EXAMPLES = ROOT / "examples"


@pytest.fixture
def python(tmp_path):
    """Runs Python in an empty folder, and checks its status. Gives its output, or its error."""

    def run(*arguments, status=0):
        command = [sys.executable, *arguments]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=500)
        assert ended.returncode == status, ended.stderr
        return ended.stderr if status else ended.stdout

    return run


def test_every_example_has_a_test():
    tests = (ROOT / "test/examples/test_examples.py", ROOT / "test/ros/test_client.py")
    run = re.findall(r'EXAMPLES / "(\w+\.py)"', "".join(path.read_text() for path in tests))
    assert set(run) == {path.name for path in EXAMPLES.glob("*.py")}


@pytest.mark.slow
def test_the_readme_reaches_the_room_that_it_asks_for(python, tmp_path):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    program = re.search(r"^```python\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)[1]
    room = re.search(r'navigate\("go to the ([\w ]+)"', program)[1]
    printed = python("-c", f"{program}print(house.room, house.collisions)").splitlines()
    assert printed[-1] == f"{room} 0"
    assert printed[-2].startswith(f"In the {room}, with confidence")
    with MapStore(tmp_path / "home.sqlite", read_only=True) as store:
        (episode,) = store.episodes()
        assert "hallway" in next(store.observations()).caption
        assert list(store.names()) == [episode.outcome.path[-1]]
    assert len(episode.outcome.path) > 1


@pytest.mark.slow
def test_navigate_a_house(python):
    printed = python(EXAMPLES / "navigate_a_house.py")
    rooms, seconds = zip(*re.findall(r"in the (.+) after (\d+) s", printed), strict=True)
    assert rooms == ("gym", "hallway", "gym")
    assert int(seconds[2]) < int(seconds[0])  # Simulated seconds: it takes no panorama again.
    assert "Collisions: 0" in printed


@pytest.mark.slow
def test_write_a_captioner(python):
    place, *views = python(EXAMPLES / "write_a_captioner.py").splitlines()
    colours = [re.fullmatch(r" +at +-?\d+ degrees: something (\w+)", view)[1] for view in views]
    assert len(colours) == 12
    assert len(set(colours)) > 1
    assert re.search(r"is a mostly (\w+) room", place)[1] in colours


def test_write_a_world(python):
    assert python(EXAMPLES / "write_a_world.py").splitlines() == [
        "go to the living room: porch -> hall -> lounge",
        "find the refrigerator: lounge -> hall -> kitchen",
    ]


def test_write_a_policy(python):
    assert python(EXAMPLES / "write_a_policy.py").splitlines() == [
        "find the wardrobe: porch -> hall -> kitchen -> hall -> lounge -> bedroom",
        "go to the stove: bedroom -> lounge -> hall -> kitchen",
    ]


def test_listen_to_events(python):
    cancelled, finished = python(EXAMPLES / "listen_to_events.py").split("\n\n")
    assert "step 2: goes to lounge\n  logits: stop" in cancelled
    assert cancelled.endswith(
        "the goal was cancelled\nstopped after porch -> hall: I have stopped."
    )
    assert finished.startswith("started: go to the kitchen\nstep 1: at hall")
    assert finished.endswith("arrived at kitchen\nended: stopped\n")


def test_talk_to_it(python):
    printed = python(EXAMPLES / "talk_to_it.py")
    statuses = re.findall(r"^  (\w+): ", printed, re.MULTILINE)
    assert statuses == ["arrived", "answered", "declined", "answered", "asked", "arrived"]
    assert printed.endswith("It ends at: nursery\n")


def test_read_a_map(python, house, tmp_path):
    assert "home.sqlite" in python(EXAMPLES / "read_a_map.py", status=1)
    with Agent.load("match", map=tmp_path / "home.sqlite") as agent:
        agent.navigate("a bathroom with a toilet", HouseWorld(house, "hall3"))
        agent.map.name_place("bathroom", "the loo")
        printed = python(EXAMPLES / "read_a_map.py")
    assert 'bathroom "the loo" at (8.0, 0.0) m' in printed
    assert "leads to hall3\n" in printed
    assert '"a bathroom with a toilet" stopped: hall3 -> ' in printed


def test_without_ros_every_name_imports_and_the_client_says_what_is_missing(python):
    program = """import sys
sys.modules["rclpy"] = None
from vln_copilot_ros import *
RobotClient()"""
    assert "MissingDependencyError: ROS 2 was not found" in python("-c", program, status=1)
