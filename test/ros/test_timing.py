"""The sections of `bench` that run nodes. Their times depend on the machine, and are not judged."""

import runpy
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

from forked import fork_module
from support import blip_options, wait_for
from vln_copilot_ros.nodes._timing import trial
from vln_copilot_ros.nodes._timing.stopping import CAUSES


def read_figures(lines):
    rows = (line.split(maxsplit=1) for line in lines.splitlines()[1:])
    return {name: float(value.replace(",", "")) for value, name in rows}


@pytest.mark.slow
def test_bench_times_each_cause_of_a_stop(cli, graph, monkeypatch, tmp_path):
    """The section runs here, in the graph's private domain, so that its 32 nodes can be forked."""

    def run_here(command, **_):
        monkeypatch.setattr(sys, "argv", command[2:])
        with redirect_stdout(StringIO()) as printed:
            runpy.run_module(command[2], run_name="__main__")
        return subprocess.CompletedProcess(command, 0, printed.getvalue())

    def fork(command):
        return fork_module(command, tmp_path / f"{command[3]}.log")

    monkeypatch.setattr(subprocess, "run", run_here)
    monkeypatch.setattr(trial, "start_process", fork)
    figures = read_figures(cli("bench", "--sections", "stopping"))
    assert figures.keys() == CAUSES.keys()
    assert min(figures.values()) > 0


@pytest.mark.slow
def test_bench_times_the_nodes_start_up_and_decisions(cli, tiny_blip):
    options = ["bench", "--sections", "nodes", *blip_options(tiny_blip)]
    names = " ".join(read_figures(cli(*options)))
    assert all(words in names for words in ("start policy", "memory", "new place", "known place"))


@pytest.mark.slow
def test_the_nodes_decide_on_a_map_of_36500_episodes_and_forgetting_takes_little_memory(cli):
    figures = read_figures(cli("bench", "--sections", "long-life"))
    assert figures["peak memory of both (MB)"] < 400
    assert figures["from the nodes being ready to the first decision (ms)"] > 0


def test_the_policy_and_the_map_start_without_pytorch_in_little_memory(graph):
    names = ("policy", "topo_map")
    folders = [Path(f"/proc/{graph.start(name, fresh=True).pid}") for name in names]
    wait_for(lambda: all("running" in graph.log(name) for name in names))
    pages = sum(int((folder / "statm").read_text().split()[1]) for folder in folders)
    assert pages * 4096 < 500e6
    assert not any("libtorch" in (folder / "maps").read_text() for folder in folders)
