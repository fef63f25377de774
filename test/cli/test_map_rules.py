from dataclasses import replace

import numpy as np
import pytest
import yaml
from PIL import Image

from made_flats import EDGES, HALL, PLACES, observe, two_rooms
from vln_copilot_ros.core.records import Step
from vln_copilot_ros.memory.store import MapStore


def save(path, observations):
    with MapStore(path) as store:
        store.begin_episode("e", "", "explore")
        for number, observation in enumerate(observations, 1):
            store.add_observation(Step("e", number), observation)
    return path


@pytest.fixture
def flat(tmp_path):
    return save(tmp_path / "flat.sqlite", map(observe, PLACES))


def export_mask(cli, saved):
    """Gives the occupancy at a point, as Nav2's map server would read it: 100, 0 or -1."""
    path = saved.parent / "masks" / "keep out.yaml"
    cli("map", "export", saved, "--out", path)
    mask = yaml.safe_load(path.read_text())
    assert (mask["mode"], mask["negate"], mask["origin"][2]) == ("trinary", 0, 0)
    with Image.open(path.parent / mask["image"]) as image:
        darkness = 1 - np.array(image)[::-1] / 255
    cells = np.select(
        [darkness > mask["occupied_thresh"], darkness < mask["free_thresh"]], [100, 0], -1
    )

    def occupancy(x, y):
        column, row = (np.subtract((x, y), mask["origin"][:2]) / mask["resolution"]).astype(int)
        return cells[row, column]

    return occupancy


def test_info_lists_rooms_rules_and_the_home(cli, flat):
    cli("map", "name", flat, "baby", "Ann's room")
    for room in ("ann's room", "Bathrooms", "music"):
        cli("map", "keep-out", flat, room)
    cli("map", "home", flat, "hall0")
    lines = cli("map", "info", flat).splitlines()
    assert "room: the hallway, 4 places around hall1" in lines
    assert lines[-4:] == [
        "keep out: Ann's room, 1 place",
        "keep out: the bathroom (every bathroom), 2 places",
        "keep out: the bedroom with the piano, 1 place",
        "home: hall0  (0.0, 0.0, 0.0)",
    ]
    for room in ("baby", "bathroom", "bedroom"):
        cli("map", "allow", flat, room)
    cli("map", "home", flat, "")
    assert cli("map", "info", flat).splitlines()[-1].startswith("room: ")


def test_bad_rooms_are_refused_and_no_rule_is_loosened(cli, flat):
    assert "no kind of room" in cli("map", "keep-out", flat, "kitchn", status=2)
    assert "no kind of room" in cli("map", "keep-out", flat, "", status=2)
    assert "no rule" in cli("map", "allow", flat, "kitchen", status=2)
    assert "no place 'attic'" in cli("map", "home", flat, "attic", status=2)
    cli("map", "keep-out", flat, "dining room")
    assert "every dining room" in cli("map", "keep-out", flat, "dining")
    assert "every dining room" in cli("map", "allow", flat, "dining", status=2)


def test_a_drawing_marks_forbidden_places(cli, flat, tmp_path):
    drawing = tmp_path / "flat.svg"
    cli("map", "draw", flat, "--out", drawing)
    assert "keep out" not in drawing.read_text(encoding="utf-8")
    cli("map", "keep-out", flat, "bedroom")
    cli("map", "draw", flat, "--out", drawing)
    assert "keep out" in drawing.read_text(encoding="utf-8")


def test_a_mask_covers_forbidden_places_and_no_allowed_edge(cli, flat):
    cli("map", "keep-out", flat, "bedroom")
    occupancy = export_mask(cli, flat)
    assert occupancy(3, 3) == occupancy(3.9, 3.9) == occupancy(-3, 6) == 100
    for edge in map(str.split, EDGES.split(",")):
        if not {"music", "spare"}.intersection(edge):
            points = np.linspace(*(PLACES[place][:2] for place in edge))
            assert {occupancy(*point) for point in points} == {-1}
    cli("map", "allow", flat, "bedroom")
    assert export_mask(cli, flat)(3, 3) == -1


def test_an_allowed_edge_stays_open_beside_a_forbidden_place(cli, tmp_path):
    places = {"a": (0, 0, HALL), "b": (4, 0, HALL), "c": (2, 0.8, "a closet with clothes")}
    saved = save(tmp_path / "a.sqlite", (observe(id, places, "a b, a c") for id in places))
    cli("map", "keep-out", saved, "closet")
    occupancy = export_mask(cli, saved)
    assert [occupancy(2, y) for y in (-0.3, 0, 0.3, 0.8)] == [-1, -1, -1, 100]


def test_a_mask_fills_a_measured_room_to_its_walls(cli, tmp_path):
    saved = save(tmp_path / "a.sqlite", two_rooms("a kitchen with a sink", "a bedroom with a bed"))
    cli("map", "keep-out", saved, "bedroom")
    occupancy = export_mask(cli, saved)
    for x in np.arange(-0.8, 9, 0.4):
        for y in np.arange(-0.6, 5, 0.4):
            if min(abs(x - 4), abs(x - 8)) > 0.1:
                assert (occupancy(x, y) == 100) == (4 < x < 8 and 0 < y < 4), (x, y)


@pytest.mark.parametrize(("position", "cause"), [((0, 0, 3), "one floor"), ((1e5, 0, 0), "wide")])
def test_a_map_that_no_mask_can_show_is_refused(cli, tmp_path, position, cause):
    far = replace(observe("porch"), position=position)
    saved = save(tmp_path / "a.sqlite", [far, observe("kitchen")])
    assert cause in cli("map", "export", saved, "--out", tmp_path / "mask.yaml", status=2)
    assert not list(tmp_path.glob("mask.*"))
