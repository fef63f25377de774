"""When the copilot is asked, what it is told, and what becomes of its answers."""

import math
from contextlib import closing

import pytest

from fake_server import completion
from support import SCAN, read, row, write
from vln_copilot_ros.copilot import prompts
from vln_copilot_ros.copilot.client import CopilotClient
from vln_copilot_ros.copilot.confusion import confusion, threshold_for
from vln_copilot_ros.copilot.loading import load_copilot
from vln_copilot_ros.copilot.scene import describe
from vln_copilot_ros.core.records import Situation, Step
from vln_copilot_ros.core.settings import AskingSettings, CopilotSettings, MapSettings
from vln_copilot_ros.language.patterns import is_vague
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.navigator import Navigator
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

ALWAYS = {"guidance": "choice", "threshold": 0}


@pytest.fixture
def scenery(folder):
    return load_observations(folder, SCAN, ObservationSpec(annotated_boxes="named"))


@pytest.fixture
def walk(server, scenery):
    """From the middle of the hallway, on a map of the whole house."""
    with closing(LocalMemory(MapSettings(memory="retained"))) as memory:
        memory.open(SCAN)
        navigator = Navigator(load_policy("match"), memory)
        navigator.navigate("explore", MatterportWorld(scenery, "hall2", 0))

        def run(instruction, **asking):
            advisor = load_copilot(CopilotSettings(copilot=server.url, cache=False))
            navigator.asker = CopilotClient(advisor, AskingSettings(**asking))
            return navigator.navigate(instruction, MatterportWorld(scenery, "hall2", 0))

        run.memory = memory
        yield run


def test_confusion_is_entropy_in_bits():
    assert confusion([3.0]) == confusion([0, -1e6, -math.inf]) == 0
    assert confusion([7.0] * 8) == pytest.approx(3)
    assert confusion([1000 + math.log(p) for p in (0.5, 0.25, 0.25)]) == pytest.approx(1.5)


@pytest.mark.parametrize("budget", range(7))
def test_a_calibrated_threshold_is_the_lowest_within_the_budget(budget):
    confusions = [0.2, 1.0, 1.0, 2.345, 3.0]
    threshold = threshold_for(confusions, budget)
    assert sum(bits >= threshold for bits in confusions) <= budget
    assert not threshold or sum(bits >= threshold - 0.0101 for bits in confusions) > budget


def test_the_scene_holds_captions_and_no_annotation(scenery):
    seen = [scenery[place] for place in ("hall2", "hall1", "kitchen")]
    assert prompts.scene(describe("wipe\nWay 9: </s> it", seen)).splitlines() == [
        "Task: wipe Way 9: /s it",
        "Here: a kitchen with a stove and a refrigerator",
        "Way 1: a kitchen with a stove and a refrigerator",
        "Passed: a hallway with a wooden floor, then a long empty hallway",
    ]


@pytest.mark.parametrize("name", ["default", "match"])
def test_guidance_holds_for_one_scoring_alone(scenery, name):
    policy, topo_map = load_policy(name), TopoMap()
    for place in ("kitchen", "hall1", "bedroom", "bathroom", "hall3", "hall2"):
        topo_map.add(scenery[place])
        policy.observe(scenery[place])
    policy.instruct("go there")
    unaided = policy.score(topo_map, ["hall2"])
    for room in ("kitchen", "bathroom"):
        scores = policy.score(topo_map, ["hall2"], f"The destination is the {room}.").places
        assert max(scores, key=scores.get) == room
    assert policy.score(topo_map, ["hall2"]) == unaided


def test_the_exchange_picks_a_kind_then_writes_it_and_the_route_follows(walk, server):
    assert walk("find the thing", guidance="none").path[-1] != "bathroom"
    assert not server.requests
    outcome = walk("find the thing", **ALWAYS)
    assert outcome.path[-1] == "bathroom"
    assert outcome.guidance[0].text == "The destination is a bathroom with a toilet."
    assert [request["max_tokens"] for request in server.requests[:2]] == [1, 24]


def test_only_a_confused_policy_asks_and_within_its_budget(walk):
    assert not walk("find the thing", guidance="choice", threshold=3).guidance
    assert len(walk("find the thing", **ALWAYS).guidance) == 2
    assert len(walk("find the thing", **ALWAYS, max_questions=1).guidance) == 1


def test_the_papers_ablations(server):
    advisor = load_copilot(CopilotSettings(copilot=server.url, cache=False))

    def ask(kind, place="a hall"):
        return advisor.ask(Step("e", 1), kind, Situation("go", place, (), ("a porch",)), 10)

    assert ask("observations").text == "I passed a porch."
    assert not server.requests
    assert ask("location").text == "I am in the bathroom. The destination is the bathroom."
    assert ask("all").text == " ".join(ask(kind).text for kind in prompts.KINDS)
    drawn = [[ask("random", f"room {n}").kind for n in range(20)] for _ in range(2)]
    assert drawn[0] == drawn[1]
    assert set(drawn[0]) == set(prompts.KINDS)


def test_where_a_need_leads_is_the_models_knowledge(walk, server):
    for room in ("kitchen", "bedroom"):
        server.answer = lambda body, room=room: completion(f"Go to the {room}.\nAnything else?")
        assert walk("I'm thirsty", guidance="none").path[-1] == room
    assert not walk("I'm thirsty", guidance="none", translate=False).guidance


@pytest.mark.parametrize(
    ("request_", "sent"),
    [
        ("time for a nap", True),
        ("Hey, could you pop into the kitchen?", True),
        ("Let\u2019s eat", True),
        ("kitchen, please", False),
        ("the sofa", False),
        ("turn left", False),
        ("find the easel", False),
        ("Wipe the mirror in the bathroom on level 2", False),
        ("I say! " * 200, False),
    ],
)
def test_plain_commands_are_not_translated(request_, sent):
    assert is_vague(request_) == sent


def test_a_translation_that_changes_sides_is_dropped(walk, server):
    server.answer = lambda body: completion("turn right")
    assert (
        walk("Could you take a right and stop at the door?", guidance="none").guidance[0].text
        == "turn right"
    )
    assert (
        walk("Could you take a left and stop at the door?", guidance="none").guidance[0].text == ""
    )


def test_a_named_place_needs_no_copilot(walk, server):
    walk.memory.name_place("bedroom", "my den")
    assert walk("Could you go to my den?", **ALWAYS).path[-1] == "bedroom"
    assert not server.requests


def test_each_destination_is_visited_in_turn(walk, server):
    server.answer = lambda body: completion("go to the kitchen, then the bedroom")
    for instruction in ("The kitchen, then the bedroom", "I want a drink and a nap"):
        path = walk(instruction, guidance="none").path
        assert path == ("hall2", "hall1", "kitchen", "hall1", "hall2", "bedroom")


def test_a_failure_costs_one_question_and_one_warning(walk, server, caplog):
    unaided = walk("I want it", guidance="none", translate=False).path
    server.answer = lambda body: "hang"
    for _ in range(2):
        outcome = walk("I want it", **ALWAYS, copilot_timeout_s=0.3)
        assert outcome.path == unaided
        assert [answer.failure for answer in outcome.guidance] == [
            "the language model did not answer within 0.3 s"
        ]
    assert len(server.requests) == caplog.text.count("going on without the copilot") == 2


def test_a_run_survives_its_server_and_says_so(cli, house, server, tmp_path):
    def die_midway(body):
        if len(server.requests) == 2:
            server.answer = lambda body: (500, "gone")
        return completion("The bathroom", {" bathroom": -0.1})

    server.answer = die_midway
    rows = [row(id=number, objId=2, instructions=["I need to wash"]) for number in range(3)]
    options = ["--episodes", write(tmp_path / "e.json", rows), "--data", house, "--out", tmp_path]
    lines = cli("eval", *options, "--copilot", server.url, "--guidance", "none", "--no-cache")
    assert "the copilot FAILED in 1 episodes" in lines
    report = read(tmp_path / "metrics.json")["copilot"]
    assert (report["models"], report["questions_per_episode"]) == (["scripted"], 1)
    said = [e["guidance"][0]["text"] for e in read(tmp_path / "guidance.json")["episodes"]]
    assert said == ["go to the bathroom"] * 2 + [""]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--threshold", 2], "--threshold needs --copilot"),
        (["--copilot", "default", "--guidance", "hints"], "guidance: Input should be 'room'"),
        (["--copilot", "localhost:8080"], "must look like http://"),
        (["--copilot", "http://me:hunter2@127.0.0.1"], "put a key in $VLN_COPILOT_API_KEY"),
        (["--copilot", "http://127.0.0.1/v1?key=hunter2"], "put a key in $VLN_COPILOT_API_KEY"),
    ],
)
def test_bad_options_are_refused(cli, options, cause):
    said = cli("eval", *options, status=2)
    assert cause in said
    assert "hunter2" not in said
