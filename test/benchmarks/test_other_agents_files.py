"""RxR's JSON Lines, and routes that another agent took."""

import gzip
import json

import pytest

from support import SCAN, TO_BATHROOM, read, write

ROW = {"instruction_id": 7, "scan": SCAN, "heading": 0, "path": TO_BATHROOM, "language": "en-IN"}
LINES = json.dumps(ROW | {"instruction": "Go to the bathroom."}).encode() + b"\r\n\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl", LINES), ("A.JSONL.GZ", gzip.compress(LINES))],
    ids=["plain", "gzipped"],
)
def test_rxr_is_read(cli, house, tmp_path, name, content):
    (file := tmp_path / name).write_bytes(content)
    cli("eval", "--data", house, "--task", "r2r", "--episodes", file, "--out", tmp_path)
    assert read(tmp_path / "metrics.json")["sr"] == 100
    assert read(tmp_path / "results.json")[0]["instr_id"] == "7"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", LINES + b"{", "line 3 is not valid JSON"),
        ("a.jsonl", json.dumps(ROW).encode(), "instruction"),
        ("a.jsonl.gz", gzip.compress(LINES)[:-9], "cannot read"),
        ("a.jsonl.gz", gzip.compress(b" " * 2**23), "4 MiB a line"),
    ],
    ids=range(4),
)
def test_bad_lines_are_explained(cli, house, tmp_path, name, content, cause):
    (file := tmp_path / name).write_bytes(content)
    options = "--data", house, "--task", "r2r", "--episodes", file, "--out", tmp_path
    assert cause in cli("eval", *options, status=2)


def test_another_agents_results_are_drawn(cli, house, tmp_path):
    steps = [[place, 0, 0] for place in ("kitchen", "hall1", "hall2", "bedroom")]
    results = write(tmp_path / "theirs/results.json", [{"instr_id": "1_0", "trajectory": steps}])
    options = "--data", house, "--task", "r2r"
    cli("report", results, *options)
    assert "bedroom" in (tmp_path / "theirs/report.html").read_text("utf-8")
    cli("report", results, *options, "--route", "1_0", "--out", tmp_path / "route.png")
    assert (tmp_path / "route.png").read_bytes().startswith(b"\x89PNG")
