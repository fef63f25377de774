from dataclasses import replace

import networkx as nx
import pytest

from support import EDGES, ROOT, observation
from vln_copilot_ros.core.records import View
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.worlds.matterport.building import Building


@pytest.fixture
def saved(cli, house, tmp_path):
    options = ["--memory", "explored", "--maps", tmp_path, "--policy", "match", "--limit", 1]
    cli("eval", "--data", house, "--out", tmp_path / "run", *options)
    return tmp_path / "house.sqlite"


def test_a_place_is_found_named_and_forgotten(cli, saved):
    assert "6 stood on, 0 only seen\nedges: 5, 11 m" in cli("map", "info", saved)
    assert "bedroom  (4.0, -3.0, 1.5)" in cli(
        "map", "search", saved, "somewhere to sleep", "--top", 1
    )
    cli("map", "name", saved, "hall2", "The Crossing")
    assert cli("map", "search", saved, "the", "crossing").startswith("1.00  hall2")
    cli("map", "forget", saved, "the crossing")
    assert "5 stood on, 0 only seen\nedges: 2" in cli("map", "info", saved)
    assert "no place 'attic'" in cli("map", "forget", saved, "attic", status=2)


def test_exports_and_drawings_keep_the_graph_and_names_stay_text(cli, saved, tmp_path):
    cli("map", "name", saved, "kitchen", "<b>$x^$ & co")
    for name in ("a.GraphML", "a.json"):
        cli("map", "export", saved, "--out", tmp_path / name)
    graph = nx.read_graphml(tmp_path / "a.GraphML")
    assert graph.nodes["kitchen"]["name"] == "<b>$x^$ & co"
    for exported in (graph, Building("a", tmp_path / "a.json").graph):
        assert {*map(frozenset, exported.edges)} == {*map(frozenset, EDGES)}
        assert exported.edges["hall2", "bedroom"]["weight"] == 3
    cli("map", "draw", saved, "--out", tmp_path / "a.svg")
    assert "&lt;b&gt;$x^$ &amp; co" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_a_map_in_use_can_be_read_but_not_changed_and_none_is_created(cli, saved, tmp_path):
    writer = MapStore(saved)
    assert "episodes: 2" in cli("map", "info", saved)
    assert "already has a writer" in cli("map", "name", saved, "hall1", "hall", status=2)
    writer.close()
    assert "No such file" in cli("map", "name", tmp_path / "typo", "hall1", "hall", status=2)
    assert not (tmp_path / "typo").exists()


def test_thumbnails_are_embedded_once_and_nothing_else_changes(cli, tmp_path):
    with MapStore(ROOT / "test/compatibility/releases/0.1.0/home.sqlite", read_only=True) as old:
        views = next(old.observations()).views
    before = [
        replace(observation("a"), views=views[:1]),
        replace(observation("a"), views=(views[0], views[6], views[0])),
        replace(observation("damaged"), views=(views[0], View(0, 0, "a room", b"no JPEG"))),
        observation("captions only"),
    ]
    with MapStore(path := tmp_path / "home.sqlite") as store:
        for seen in before:
            store.add_observation(None, seen)
    assert "1 embedded, 2 without readable thumbnails" in cli("map", "embed", path)
    assert "1 embedded already, 2 without" in cli("map", "embed", path)
    assert "not off" in cli("map", "embed", path, "--embedding-model", "off", status=2)
    with MapStore(path, read_only=True) as store:
        after = list(store.observations())
    assert [replace(seen, embeddings=None) for seen in after] == before
    assert [seen.embeddings is not None for seen in after] == [False, True, False, False]
    first, other, same = after[1].embeddings.vectors.tolist()
    assert first == same != other
