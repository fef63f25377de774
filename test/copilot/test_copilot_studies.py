"""calibrate, analyse and compare, and the requests that only imply a room."""

import json
import re

import numpy as np
import pytest

from fake_server import completion
from support import TO_BATHROOM, read, row, write
from vln_copilot_ros.benchmarks.datasets.templates import needs
from vln_copilot_ros.benchmarks.scores.comparison import paired_difference
from vln_copilot_ros.copilot import prompts
from vln_copilot_ros.language.vocabulary import ROOMS
from vln_copilot_ros.language.words import find_phrase

REMEDIES = [
    "a map of the floor",
    "a map of the whole floor",
    "a floor map",
    "the colour of the towel",
    "the towel's colour",
    "what colour the towel has",
]


def test_calibrate_keeps_the_run_within_its_budget(cli, house, server, tmp_path):
    options = ["--data", house, "--policy", "match"]
    threshold = cli("calibrate", *options, "--questions", 1).split()[-1]
    asking = ["--copilot", server.url, "--guidance", "observations", "--threshold", threshold]
    cli("eval", *options, *asking, "--out", tmp_path)
    assert 0 < read(tmp_path / "metrics.json")["copilot"]["questions_per_episode"] <= 1


def test_the_pre_analysis_finds_the_clusters_that_are_there(cli, house, server, tmp_path):
    def answer(body):
        number = int(re.search(r"towel (\d)", body["messages"][1]["content"])[1])
        return completion("Too many doors." if len(body["messages"]) == 2 else REMEDIES[number])

    server.answer = answer
    rows = [row(id=n, objId=2, instructions=[f"find towel {n}"]) for n in range(6)]
    options = ["--data", house, "--episodes", write(tmp_path / "e.json", rows), "--threshold", 0]
    options += ["--copilot", server.url, "--no-cache", "--out", tmp_path / "a.json"]
    assert "6 confused steps" in cli("analyse", *options)
    report = read(tmp_path / "a.json")
    assert sorted(sorted(found["typical"]) for found in report["clusters"]) == [
        sorted(REMEDIES[:3]),
        sorted(REMEDIES[3:]),
    ]
    assert all(step["right_action"].startswith(("the way", "to stop")) for step in report["steps"])
    server.answer = lambda body: (500, "broken")
    assert "HTTP 500" in cli("analyse", *options, status=2)


def test_a_paired_interval_agrees_with_the_normal_one_and_heeds_groups():
    rng = np.random.default_rng(0)
    before, changes = 100 * rng.normal(size=400), 1 + rng.normal(size=400)
    pairs = np.column_stack([before, before + changes])
    found, margin = paired_difference(pairs, np.arange(400)), 1.96 * changes.std() / 20
    assert (found.low, found.high) == pytest.approx(
        (changes.mean() - margin, changes.mean() + margin), abs=0.01
    )
    assert paired_difference(pairs.repeat(4, axis=0), np.arange(400).repeat(4)) == pytest.approx(
        found
    )


def test_compare_uses_the_episodes_of_both(cli, house, tmp_path):
    def results(name, **walks):
        rows = [{"instr_id": key[1:], "trajectory": walk} for key, walk in walks.items()]
        return write(tmp_path / name, rows)

    before = results("a.json", _1_2_0=["kitchen"], _2_1_0=["bathroom"])
    after, other = results("b.json", _1_2_0=TO_BATHROOM), results("c.json", _2_1_0=["bathroom"])
    report = json.loads(cli("compare", before, after, "--data", house, "--json"))[str(after)]
    assert (report["episodes"], report["sr"]["change"], report["tl"]["after"]) == (1, 100, 8)
    assert "no episode in common" in cli("compare", after, other, "--data", house, status=2)


def test_needs_name_no_room_and_no_prompt_holds_one(cli, house, tmp_path):
    texts = [text for own in needs().values() for text in own]
    assert len(set(texts)) == len(texts) >= 100
    shown = " ".join(turn.text for turn in prompts.translation_prompt("").turns)
    for text in texts:
        assert all(find_phrase(room, text) < 0 for room in (*ROOMS, "office")), text
        assert find_phrase(text, shown) < 0
    cli("instructions", "--kind", "needs", "--data", house, "--out", tmp_path / "needs.json")
    goals = {r["instructions"][0]: r["goals"] for r in read(tmp_path / "needs.json")}
    assert goals["I'm thirsty"] == ["kitchen"]
