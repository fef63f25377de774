import json

import h5py
import numpy as np
import pytest

from support import read, row, write
from vln_copilot_ros.benchmarks.evaluation import LocalAgent


@pytest.fixture
def evaluate(cli, house, tmp_path):
    def run(*options, status=0):
        return cli("eval", "--data", house, "--out", tmp_path / "out", *options, status=status)

    return run


def test_score_agrees_with_eval_and_the_report_says_what_produced_it(
    evaluate, cli, house, tmp_path
):
    printed = evaluate("--memory", "Retained", "--order", "shuffled", "--seed", 3, "--box-names")
    report = read(tmp_path / "out/metrics.json")
    scored = json.loads(cli("score", tmp_path / "out/results.json", "--data", house, "--json"))
    source = report.pop("produced_by")
    del report["sr_by_episode"], report["adaptation"]
    assert report == {key: scored[key] for key in report}
    assert [source[k] for k in ("policy", "memory", "order", "seed")] == [
        "default",
        "retained",
        "shuffled",
        3,
    ]
    assert source["annotations"].endswith("REVERIE_val_unseen.json")
    assert "retained map" in printed and "boxes and their names" in printed


def test_results_are_in_the_official_form(evaluate, tmp_path):
    evaluate("--policy", "match", "--limit", 1)
    (result,) = read(tmp_path / "out/results.json")
    assert set(result) == {"instr_id", "trajectory", "predObjId"}
    assert result["trajectory"][:2] == [["kitchen", 0, 0], ["hall1", pytest.approx(np.pi / 2), 0]]


def test_hidden_goals_give_a_submission_and_no_score(evaluate, tmp_path):
    evaluate("--episodes", write(tmp_path / "e.json", [row(["kitchen"], id="7")]))
    assert read(tmp_path / "out/results.json")[0]["instr_id"] == "7_0"
    assert read(tmp_path / "out/metrics.json")["sr"] is None


def test_a_run_on_saved_maps_says_so(evaluate, tmp_path):
    options = ["--memory", "retained", "--maps", tmp_path / "maps"]
    assert "recalled" not in evaluate(*options)
    assert "recalled from earlier runs" in evaluate(*options)


@pytest.fixture
def say(evaluate, tmp_path):
    """Evaluates instructions that start in the kitchen. Gives their statuses and trajectories."""

    def run(instructions, *options):
        episodes = write(tmp_path / "e.json", [row(id="1", objId=2, instructions=instructions)])
        evaluate("--episodes", episodes, "--policy", "match", *options)
        outcomes = read(tmp_path / "out/outcomes.json")
        assert all(list(o) == ["instr_id", "status", "reply", "confidence"] for o in outcomes)
        assert all(outcome["reply"] for outcome in outcomes)
        results = read(tmp_path / "out/results.json")
        return [o["status"] for o in outcomes], [result["trajectory"] for result in results]

    return run


def test_episodes_that_stand_still_or_are_blocked_are_scored_and_counted(say, cli, tmp_path):
    instructions = ["stop", "where are you?", "go forward one metre", "turn right"]
    statuses, trajectories = say(instructions, "--memory", "retained")
    assert statuses == ["stopped", "answered", "failed", "arrived"]
    start = ["kitchen", 0, 0]
    assert trajectories == [[start]] * 3 + [[start, ["kitchen", pytest.approx(np.pi / 2), 0]]]
    report = read(tmp_path / "out/metrics.json")
    assert (report["sr"], report["tl"], report["statuses"]) == (0, 0, dict.fromkeys(statuses, 1))
    cli("report", tmp_path / "out", "--route", "1_0")


def test_each_order_has_its_outcomes(say, tmp_path):
    say(["stop"], "--orders", 2)
    assert read(tmp_path / "out/outcomes-2.json") == read(tmp_path / "out/outcomes.json")


def test_a_rule_carries_over_unless_the_map_is_fresh(say, tmp_path):
    goal = "go to the bathroom"
    instructions = ["stay out of the bathroom", goal]
    statuses, trajectories = say(instructions)
    assert (statuses, trajectories[1][-1][0]) == (["answered", "arrived"], "bathroom")
    saved = ["--maps", tmp_path / "maps"]
    assert say(instructions, "--memory", "retained", *saved)[0] == ["answered", "declined"]
    statuses, trajectories = say([goal, "go to the bedroom"], "--memory", "explored", *saved)
    assert (statuses, trajectories[1][-1][0]) == (["declined", "arrived"], "bedroom")


def test_an_interrupted_run_keeps_its_finished_episodes(evaluate, tmp_path, monkeypatch):
    navigate = LocalAgent.navigate

    def interrupted(self, instruction, world, label):
        if label == "2_1_0":
            raise KeyboardInterrupt
        return navigate(self, instruction, world, label)

    monkeypatch.setattr(LocalAgent, "navigate", interrupted)
    evaluate(status=130)
    assert [r["instr_id"] for r in read(tmp_path / "out/results.partial.json")] == ["1_2_0"]
    assert [r["instr_id"] for r in read(tmp_path / "out/outcomes.partial.json")] == ["1_2_0"]
    assert not (tmp_path / "out/metrics.json").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--split", "val"], "its splits are train, val_unseen"),
        (["--task", "rxr"], "'r2r', 'reverie', 'cvdn-target' or 'gsa-r2r', got 'rxr'"),
        (["--limit", "-1"], "limit: Input should be greater than or equal to 0"),
        (["--policy", "best"], "there is no policy 'best'"),
        (["--data", "/nowhere"], "vln-copilot data fetch"),
        (["--out", "/dev/null/out"], "cannot create the folder"),
        (["--view-features", "x.hdf5"], "reads captions, not feature files"),
        (["--split", "train", "--episodes", "e.json"], "not both"),
    ],
)
def test_bad_options_name_their_cause(evaluate, options, cause):
    assert cause in evaluate(*options, status=2)


def test_narrow_features_are_refused_before_the_run(evaluate, bundles, tmp_path):
    options = ["--task", "r2r", "--policy", bundles / "r2r"]
    assert "give them with --view-features" in evaluate(*options, status=2)
    with h5py.File(tmp_path / "narrow.hdf5", "w") as file:
        file["house_kitchen"] = np.zeros((36, 16))
    error = evaluate(*options, "--view-features", tmp_path / "narrow.hdf5", status=2)
    assert "are 16 wide, and the policy needs 32" in error
    assert not (tmp_path / "out").exists()
