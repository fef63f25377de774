from support import read, short_demo


def test_the_whole_graph_drives_in_the_house(cli, tiny_blip, tmp_path):
    lines = cli(*short_demo(tmp_path, tiny_blip, max_steps=2), "--episodes", 1, "--policy", "match")
    assert "2. sees" in lines
    report = read(tmp_path / "metrics.json")
    assert (report["produced_by"]["transport"], report["collisions"]) == ("ros", 0)
    assert report["tl"] > 1
    assert (tmp_path / "report.html").is_file()
