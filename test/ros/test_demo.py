import pytest

from support import read, short_demo


@pytest.mark.safety
def test_the_whole_graph_drives_in_the_house(cli, tiny_blip, server, tmp_path):
    options = short_demo(tmp_path, tiny_blip, server.url, max_steps=2)
    lines = cli(
        *options, "--episodes", 1, "--policy", "match", "--record", "--transport", "one-process"
    )
    assert "2. sees" in lines
    assert 'copilot, destination: "The destination is a bathroom' in lines
    report = read(tmp_path / "metrics.json")
    assert (report["produced_by"]["transport"], report["collisions"]) == ("ros", 0)
    assert report["tl"] > 1
    assert "The destination is a bathroom" in (tmp_path / "report.html").read_text("utf-8")
    again = cli("replay", tmp_path / "bag", "--out", tmp_path / "again")
    assert "identical: 2 of 2 decisions" in again
    assert "Mapping from the sensors: possible" in cli("replay", tmp_path / "bag", "--inspect")
