"""The sections of `bench` that run nodes. Their times depend on the machine, and are not judged."""

import subprocess
from pathlib import Path

import pytest

from support import blip_options
from vln_copilot_ros.nodes._timing.stopping import CAUSES

# Runs the section's own process, which would otherwise start 32 new interpreters.
FORK_THE_NODES = """
import pathlib, runpy, sys
sys.path.append({tests!r})
from forked import fork_module
from vln_copilot_ros.nodes._timing import trial
trial.start_process = lambda command: fork_module(command, pathlib.Path({log!r}))
runpy.run_module("vln_copilot_ros.nodes._timing", run_name="__main__")
"""


def read_figures(lines):
    rows = (line.split(maxsplit=1) for line in lines.splitlines()[1:])
    return {name: float(value.replace(",", "")) for value, name in rows}


@pytest.mark.slow
def test_bench_times_each_cause_of_a_stop(cli, monkeypatch, tmp_path):
    def run_with_forks(command, run=subprocess.run, **options):
        code = FORK_THE_NODES.format(tests=str(Path(__file__).parent), log=str(tmp_path / "log"))
        return run([command[0], "-c", code, *command[3:]], **options)

    monkeypatch.setattr(subprocess, "run", run_with_forks)
    figures = read_figures(cli("bench", "--sections", "stopping"))
    assert figures.keys() == CAUSES.keys()
    assert min(figures.values()) > 0


@pytest.mark.slow
def test_bench_times_the_nodes_start_up_and_decisions(cli, tiny_blip):
    options = ["bench", "--sections", "nodes", *blip_options(tiny_blip)]
    names = " ".join(read_figures(cli(*options)))
    assert all(words in names for words in ("start policy", "memory", "new place", "known place"))


@pytest.mark.slow
def test_bench_times_the_consoles_stop_button_and_its_pages(cli, tiny_blip):
    figures = read_figures(cli("bench", "--sections", "console", *blip_options(tiny_blip)))
    assert figures["from the stop button to zero velocity, with 5 pages (ms)"] > 0
    assert "slower with the pages (%)" in figures


@pytest.mark.slow
def test_the_nodes_decide_on_a_map_of_36500_episodes_and_forgetting_takes_little_memory(cli):
    figures = read_figures(cli("bench", "--sections", "long-life"))
    assert figures["peak memory of both (MB)"] < 400
    assert figures["from the nodes being ready to the first decision (ms)"] > 0


def test_the_policy_and_the_map_start_without_pytorch_in_little_memory(graph):
    nodes = graph.start("policy", fresh=True), graph.start("topo_map", fresh=True, building="home")
    folders = [Path(f"/proc/{node.pid}") for node in nodes]
    assert graph.result(graph.send("what can you do?")).result.status == "answered"
    pages = sum(int((folder / "statm").read_text().split()[1]) for folder in folders)
    assert pages * 4096 < 1.1e9  # With the parser, which is over half of that.
    assert not any("libtorch" in (folder / "maps").read_text() for folder in folders)
