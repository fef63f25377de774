import pytest

from forked import fork_module
from support import read, short_demo
from vln_copilot_ros.nodes.bringup import processes


@pytest.mark.safety
def test_the_whole_graph_drives_in_the_house(cli, tiny_blip, server, tmp_path, monkeypatch):
    def start(command, environment, start_fresh=processes.start_process):
        """Only the simulator, which no other test starts, needs a new interpreter."""
        if command[3] == "house_sim":
            return start_fresh(command, environment)
        return fork_module(command, tmp_path / "nodes.log", environment)

    monkeypatch.setattr(processes, "start_process", start)
    options = short_demo(tmp_path, tiny_blip, server.url, max_steps=2)
    lines = cli(
        *options, "--episodes", 1, "--policy", "match", "--record", "--transport", "one-process"
    )
    assert "Traceback" not in (tmp_path / "nodes.log").read_text()
    assert "2. sees" in lines, lines
    assert 'copilot, destination: "The destination is a bathroom' in lines
    report = read(tmp_path / "metrics.json")
    assert (report["produced_by"]["transport"], report["collisions"]) == ("ros", 0)
    assert report["tl"] > 1
    assert "The destination is a bathroom" in (tmp_path / "report.html").read_text("utf-8")
    again = cli("replay", tmp_path / "bag", "--out", tmp_path / "again")
    assert "identical: 2 of 2 decisions" in again
    assert "Mapping from the sensors: possible" in cli("replay", tmp_path / "bag", "--inspect")
