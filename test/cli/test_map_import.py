"""Maps that start from other tools' files, and go back to Nav2."""

from contextlib import closing

import networkx as nx
import pytest

from flat import EDGES, PLACES, Flat
from made_floors import house_floor, write_plan
from support import SCAN, read, write
from vln_copilot_ros import Agent
from vln_copilot_ros.memory.overview import MapOverview
from vln_copilot_ros.memory.store import MapStore

TABLE = "Our flat\r\nName;X;Y;Neighbours\r\n"
TABLE += "Dock;0;0;hall\r\n\r\nHall;2,5;0;Ann's desk\r\nAnn's desk;2,5;3;\r\n"


@pytest.fixture
def imported(cli, tmp_path):
    def run(source, *options):
        out = tmp_path / f"{source.stem}.sqlite"
        cli("map", "import", source, "--out", out, *options)
        with closing(MapStore(out, read_only=True)) as store:
            return MapOverview(store)

    return run


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "poses.csv").write_text(TABLE, encoding="utf-8-sig")
    return path


def named_positions(overview):
    return {p.name: pytest.approx(p.position[:2], abs=1e-6) for p in overview.places.values()}


def test_a_table_is_turned_and_then_shifted(imported, table):
    overview = imported(table, "--yaw-deg", 90, "--x", 10, "--y", -1)
    assert named_positions(overview) == {
        "Dock": (10, -1),
        "Hall": (10, 1.5),
        "Ann's desk": (7, 1.5),
    }
    assert len(overview.edges) == 2


def test_a_route_graph_goes_out_and_comes_back(cli, imported, table, tmp_path):
    before, routes = imported(table), tmp_path / "routes.geojson"
    cli("map", "export", tmp_path / "poses.sqlite", "--out", routes)
    features = [feature["properties"] for feature in read(routes)["features"]]
    assert len({feature["id"] for feature in features}) == 3 + 2 * 2
    ways = {(f["startid"], f["endid"]) for f in features if "startid" in f}
    assert ways == {way[::-1] for way in ways}
    after = imported(routes)
    assert {p.name: p.position[:2] for p in after.places.values()} == named_positions(before)
    assert len(after.edges) == 2


def test_a_nav2_map_gives_joined_places_on_its_free_floor(imported, tmp_path):
    rooms = house_floor()[:-1]
    overview = imported(write_plan(tmp_path, house_floor()))
    points = [place.position[:2] for place in overview.places.values()]
    assert all(any(a < x < c and b < y < d for a, b, c, d in rooms) for x, y in points)
    assert all(any(a < x < c and b < y < d for x, y in points) for a, b, c, d in rooms[:4])
    assert nx.is_connected(nx.Graph(overview.edges))


def test_a_robot_drives_an_imported_graph_and_looks_as_it_goes(cli, tmp_path):
    viewpoints = [
        {
            "image_id": place,
            "pose": [0, 0, 0, x, 0, 0, 0, y, 0, 0, 0, 1.5, 0, 0, 0, 1],
            "height": 1.5,
            "included": True,
            "unobstructed": [{place, other} in EDGES for other in PLACES],
        }
        for place, (x, y, _) in PLACES.items()
    ]
    source, out = write(tmp_path / f"{SCAN}_connectivity.json", viewpoints), tmp_path / "m.sqlite"
    cli("map", "import", source, "--out", out)
    cli("map", "name", out, "nursery", "the playroom")
    with Agent.load(map=out, max_steps=40) as agent:
        flat = Flat()
        assert agent.navigate("go to the playroom", flat).status == "arrived"
        assert flat.walked == ["hall0", "hall1", "hall2", "hall3", "hall4", "nursery"]
        assert agent.navigate("go to the kitchen", flat).reply == "I am in the kitchen."


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "name,x,y\nden,0,0\nDen,1,1", "two rows for 'Den'"),
        ("a.csv", "name,x,y,neighbours\nden,0,0,attic", "'attic', which has no row"),
        ("a.csv", "name,x,y\nden,nan,0", "x"),
        ("a.geojson", '{"features": []}', "has 0 places"),
        ("a.json", "{", "not valid JSON"),
    ],
)
def test_a_bad_source_is_explained_and_leaves_nothing(cli, tmp_path, name, text, cause):
    (source := tmp_path / name).write_text(text)
    assert cause in cli("map", "import", source, "--out", tmp_path / "m.sqlite", status=2)
    assert [*tmp_path.iterdir()] == [source]


def test_a_map_is_never_overwritten(cli, table):
    assert "was left as it is" in cli("map", "import", table, "--out", table, status=2)
