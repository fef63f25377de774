import json
import random
import tracemalloc

import numpy as np
import pytest

from support import SCAN, TO_BATHROOM, row, write
from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.scores.comparison import paired_difference
from vln_copilot_ros.benchmarks.scores.metrics import episode_metrics

SAMPLES = [
    (
        "navillm_*",
        ("r2r", "val_unseen"),
        {"tl": 13.195483, "ne": 3.531116, "osr": 77.6501, "sr": 67.0924, "spl": 58.9815},
        5e-5,
    ),
    (
        "navgpt_*",
        ("r2r", "val_unseen"),
        {"tl": 18.35, "ne": 7.46, "osr": 46, "sr": 21, "spl": 13.78}
        | {"ndtw": 32.82, "sdtw": 14.81, "cls": 32.82, "episodes": 100, "missing_episodes": 2249},
        5e-3,
    ),
    ("val-seq2seq-*", ("cvdn-target", "val_unseen"), {"tl": 8.930635, "gp": 0.396490}, 5e-7),
    (
        "reverie_*",
        ("reverie", "val_seen"),
        {"tl": 8.514011, "osr": 58.6086, "sr": 37.5966, "spl": 35.5004}
        | {"rgs": 49.7540, "rgspl": 46.1519},
        5e-5,
    ),
]


@pytest.mark.parametrize(("pattern", "split", "expected", "rounding"), SAMPLES)
def test_published_results_get_their_scores(
    cli, reference, mp3d, pattern, split, expected, rounding
):
    (file,) = (reference / "samples/results").glob(pattern)
    options = ["--task", split[0], "--split", split[1], "--data", mp3d]
    report = json.loads(cli("score", file, *options, "--json"))
    assert {key: report[key] for key in expected} == pytest.approx(expected, abs=rounding)


@pytest.fixture
def score(cli, house, tmp_path):
    def run(rows, *options, status=0):
        file = write(tmp_path / "results.json", rows)
        return cli("score", file, "--data", house, *options, status=status)

    return run


def result(trajectory=TO_BATHROOM, episode="1_2_0", **more):
    return {"instr_id": episode, "trajectory": trajectory, **more}


def test_every_form_of_trajectory_scores_alike(score):
    turning = [[place, heading, 0] for place in TO_BATHROOM for heading in (0, 0.5)]
    forms = [TO_BATHROOM, turning, [TO_BATHROOM[:1], TO_BATHROOM[1:4], TO_BATHROOM[4:]]]
    for form, box in zip(forms, (2, "2", 2.0), strict=True):
        report = json.loads(score([result(form, predObjId=box)], "--json"))
        assert [report[key] for key in ("sr", "spl", "ndtw", "cls", "rgspl")] == [100] * 5
        assert report["tl"] == 8


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([result(["kitchen", "hall2"])], "episode 1_2_0 jumps from kitchen to hall2"),
        ([result(["kitchen", "attic"])], "episode 1_2_0 names 'attic'"),
        ([result(["bathroom"])], "episode 1_2_0 starts at bathroom"),
        ([result([])], "episode 1_2_0: trajectory"),
        ([result()] * 2, "episode 1_2_0 has 2 results"),
        ([result(episode="other")], "check --task and --split"),
        ([], "holds no results"),
    ],
)
def test_impossible_results_are_refused(score, rows, cause):
    assert cause in score(rows, status=2)


def test_what_is_left_out_is_counted_in_plain_sight(score):
    printed = score([result(), result(episode="other")])
    assert "1 of the 2 episodes" in printed
    assert "MISSING episodes, which the means leave out: 1" in printed
    assert "not in that file, which were ignored: 1" in printed


def test_a_target_without_boxes_is_a_counted_failure(score, tmp_path):
    episodes = write(tmp_path / "e.json", [row(id="1_2", objId=9)])
    report = json.loads(score([result()], "--episodes", episodes, "--json"))
    assert (report["episodes_without_boxes"], report["sr"], report["ne"]) == (1, 0, 0)


def test_an_instruction_for_a_room_is_measured_to_the_nearest_goal(score, tmp_path):
    rows = [
        row(["kitchen"], id="1_2", goals=["hall2", "bedroom"]),
        row(["shed"], id="s", goals=["shed"]),
    ]
    results = [result(["kitchen", "hall1", "hall2", "bedroom"]), result(["shed"], "s_0")]
    report = json.loads(score(results, "--episodes", write(tmp_path / "e.json", rows), "--json"))
    assert (report["sr"], report["ne"], report["rgs"]) == (100, 0, None)
    assert report["spl"] == pytest.approx(100 * (4 / 7 + 1) / 2)


@pytest.mark.parametrize("task", ["r2r", "reverie"])
def test_metrics_keep_their_order_on_random_walks(folder, task):
    building, rng = folder.building(SCAN), random.Random(0)
    episode = Episode("e", SCAN, "go", 0, tuple(TO_BATHROOM), ("bathroom",), "2")
    for length in range(100):
        walk = ["kitchen"]
        for _ in range(length % 20):
            walk.append(rng.choice(list(building.graph[walk[-1]])))
        m = episode_metrics(task, building, episode, walk, rng.choice("23"))
        assert 0 <= m["spl"] <= m["sr"] <= m["osr"] <= 1
        assert 0 <= m["sdtw"] <= m["ndtw"] <= 1
        assert m["rgspl"] <= m["rgs"] and 0 <= m["cls"] <= 1 and m["gp"] <= m["tl"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("changes", "groups", "interval"),
    [
        ([3], "a", (3, 3)),
        ([1, 5], "aa", (3, 3)),
        ([0, 0, 0], "abc", (0, 0)),
        ([2, 2, 2], "abb", (2, 2)),
        ([0, 4, 8], "abb", (0, 6)),
    ],
)
def test_intervals_of_few_or_equal_groups(changes, groups, interval):
    pairs = np.column_stack([np.ones(len(changes)), np.add(changes, 1)])
    difference = paired_difference(pairs, np.array(list(groups)))
    assert (difference.low, difference.high) == interval
    assert difference.change == pytest.approx(np.mean(changes))


def test_an_interval_is_repeatable_and_needs_little_memory():
    pairs = np.random.default_rng(0).normal(size=(2000, 2))
    first = paired_difference(pairs, np.arange(2000))
    tracemalloc.start()
    again = paired_difference(pairs, np.arange(2000))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert again == first
    assert peak_bytes < 2**25  # All resamples at once would take 480 MB.
