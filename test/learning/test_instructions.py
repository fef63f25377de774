"""The speaker, and the three stages of writing instructions."""

from contextlib import closing
from dataclasses import replace

import pytest

from fake_server import completion
from support import SCAN, read
from vln_copilot_ros.core.records import Step
from vln_copilot_ros.learning import speaker_training
from vln_copilot_ros.learning.instructions import drafts
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.policy.speaker.network import DIRECTIONS, GOAL_ORIENTED
from vln_copilot_ros.policy.speaker.routes import Route, RouteFeaturizer
from vln_copilot_ros.policy.speaker.speaker import load_speaker
from vln_copilot_ros.worlds.matterport.observations import (
    ObservationSpec,
    level_views,
    load_observations,
)

ROOT = "gsa-r2r/Validation"


def scripted(body):
    task, asked = body["messages"][0]["content"], body["messages"][-1]["content"]
    if body.get("logprobs"):
        return completion("museum", {"mus": -0.1})
    if "kinds of people" in task:
        return completion("a curator, and a guard.")
    if "Mend" in task:
        return completion("Turn left and stop at the end.")
    directions = asked.rpartition("Directions: ")[2]
    return completion(
        f"Ahoy! {directions}" + " Right then!" * ("turn: " not in asked and "no turn" not in asked)
    )


@pytest.fixture
def command(cli, server, tmp_path, monkeypatch):
    server.answer, server.models = scripted, [str(tmp_path)]  # Its name keys the cache.
    monkeypatch.setattr(
        drafts, "simulate_rollouts", lambda _, __, own: [(n % 2, 0) for n in range(len(own))]
    )
    options = "--copilot", server.url, "--paths", 4, "--out", tmp_path / "set"
    return lambda *more, status=0: cli("instructions", *options, *more, status=status)


def test_the_shipped_speaker_describes_turns_and_landmarks(folder):
    speaker = load_speaker()
    featurizer = RouteFeaturizer(
        speaker.reader, load_observations(folder, SCAN, ObservationSpec()).values()
    )
    right = featurizer.inputs(Route(("kitchen", "hall1", "hall2", "bedroom"), 0))
    left = featurizer.inputs(Route(("bathroom", "hall3", "hall2", "bedroom"), 3.14))
    for text, side in zip(speaker.write([right, left]), ("right", "left"), strict=True):
        assert side in text
    short = speaker.write([featurizer.inputs(Route(("hall2", "bedroom"), 0))])[0]
    assert "the the" not in short
    fits = speaker.fits("Turn right into the bedroom.", [right, left], DIRECTIONS)
    assert fits[0] > fits[1]
    assert "bedroom" in speaker.write([left], GOAL_ORIENTED)[0]
    assert (
        speaker.kind_of("Go to the bedroom on level 2 and bring me the pillow", left)
        == GOAL_ORIENTED
    )


@pytest.mark.slow
def test_a_speaker_learns_its_house_and_resumes_to_the_same_weights(
    cli, folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(speaker_training, "_TEMPLATE_ROUTES", 0)  # They would outnumber its own.
    options = ["speaker", "--data", folder.root, "--epochs", 40, "--out"]
    cli(*options, tmp_path / "whole")
    train = speaker_training._train_epoch

    def cut_short(*arguments):
        if arguments[3] == 25:
            raise KeyboardInterrupt
        train(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(speaker_training, "_train_epoch", cut_short)
        cli(*options, tmp_path / "cut", status=130)
    cli(*options, tmp_path / "cut")
    whole, resumed = (
        load_speaker(tmp_path / name / speaker_training.SPEAKER) for name in ("whole", "cut")
    )
    assert whole.network.words.weight.equal(resumed.network.words.weight)
    featurizer = RouteFeaturizer(
        whole.reader, load_observations(folder, SCAN, ObservationSpec()).values()
    )
    route = featurizer.inputs(Route(("kitchen", "hall1", "hall2", "hall3", "bathroom"), 1.57))
    assert whole.write([route]) == ["Bring me the towel from the bathroom."]
    assert "other settings" in cli(*options, tmp_path / "cut", "--seed", 1, status=2)


def test_drafts_are_corrected_rephrased_marked_and_read_by_eval(
    command, cli, house, server, tmp_path
):
    command("--data", house, "--styles", "Scene,sailor")
    root = tmp_path / "set" / ROOT / "Non-residential"
    basic, sailor = read(root / "Basic/basic.json"), read(root / "User/sailor.json")
    for row, rephrased in zip(basic, sailor, strict=True):
        text = row["draft"] if row["draft_followed"] else "Turn left and stop at the end."
        assert (row["instructions"], row["model_written"]) == ([text], True)
        assert (
            rephrased["keeps_sides"]
            == (rephrased["attempt"] == 2)
            == (rephrased["instructions"] == [f"Ahoy! {text}"])
        )
    assert {row["speaker"] for row in read(root / "Scene/scene.json")} == {
        "a curator at work in the museum",
        "a guard at work in the museum",
    }
    assert read(tmp_path / "set/instructions.json")["building_types"] == {SCAN: "museum"}
    asked = len(server.requests)
    command("--data", house, "--styles", "Scene,sailor")
    assert len(server.requests) == asked
    assert read(root / "User/sailor.json") == sailor
    which = "--task", "gsa-r2r", "--data", tmp_path / "set", "--split", "Val-N-User-sailor"
    for name in ("match", "default"):
        lines = cli("eval", *which, "--policy", name, "--orders", 2, "--out", tmp_path / name)
        assert f"{len(basic)} of the {len(basic)} episodes" in lines
    assert "SPL" in cli("compare", tmp_path / "match", tmp_path / "default", *which)


def test_a_robots_map_is_corrected_from_its_images(command, folder, server, tmp_path):
    with closing(MapStore(tmp_path / "home.sqlite")) as store:
        store.begin_episode("e", "", "explore")
        for number, seen in enumerate(
            level_views(load_observations(folder, SCAN, ObservationSpec())).values()
        ):
            views = tuple(replace(view, thumbnail=b"image") for view in seen.views)
            store.add_observation(Step("e", number), replace(seen, views=views))
    (mine := tmp_path / "mine.yaml").write_text(
        "\ufeffPoet:\r\n  who: a poet\r\n  lines: [Lo!]\r\n"
    )
    command("--map", store.path, "--send-images", "--profiles", mine, "--building-type", "My House")
    mending = next(r["messages"][-1]["content"] for r in server.requests if "Mend" in str(r))
    assert [part["type"] for part in mending[:2]] == ["image_url"] * 2
    assert "turn" in mending[-1]["text"] or "go straight" in mending[-1]["text"]
    assert read(tmp_path / "set" / ROOT / "Residential/User/poet.json")[0]["speaker"] == "a poet"


def test_without_a_language_model_there_are_drafts(cli, house, tmp_path):
    lines = cli("instructions", "--kind", "routes", "--data", house, "--out", tmp_path)
    assert "these are drafts" in lines
    assert any(
        row["draft_followed"] for row in read(tmp_path / ROOT / "Residential/Basic/basic.json")
    )


def test_bad_input_is_refused_with_its_cause(command, house, tmp_path):
    (evil := tmp_path / "evil.yaml").write_text("../x: {who: a thief}")
    for options, cause in (
        (["--styles", "pirate"], "no style 'pirate'"),
        (["--profiles", evil], "should match pattern"),
        (["--send-images"], "needs --images"),
        (["--scans", "../x"], "not the name of a scan"),
        (["--kind", "rooms"], "is for --kind routes"),
    ):
        assert cause in command("--data", house, *options, status=2)
