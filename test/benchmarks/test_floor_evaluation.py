"""`eval --world floors` in the made house, whose doors are 0.7 m wide."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pictured_flat import embed
from safetensors.numpy import save_file

from made_floors import house_floor, write_plan
from support import SCAN, read, row, write
from vln_copilot_ros.core.records import ViewEmbeddings
from vln_copilot_ros.perception._image_text import regions
from vln_copilot_ros.reports.trace import EpisodeRecord, read_trace
from vln_copilot_ros.worlds.matterport._perception_file import perception_file, tensors_of
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations


@pytest.fixture
def evaluate(cli, house, tmp_path):
    def run(requests, *options, world="floors", status=0):
        rows = [
            row([start], [text], id=str(n), goals=[goal])
            for n, (start, text, goal) in enumerate(requests)
        ]
        file = write(tmp_path / "requests.json", rows)
        where = "--data", house, "--episodes", file, "--out", tmp_path / "out"
        return cli("eval", "--world", world, "--policy", "match", *where, *options, status=status)

    write_plan(house, house_floor())
    return run


@pytest.mark.slow
def test_the_robot_finds_a_small_room_and_then_remembers_it(evaluate, cli, house, tmp_path):
    requests = [(start, "go to the bathroom", "bathroom") for start in ("hall2", "hall1")]
    assert "0 collisions" in evaluate(requests, "--memory", "retained")
    first, second = read(tmp_path / "out/episodes.json")
    assert [(e["instr_id"], e["status"], e["sr"]) for e in (first, second)] == [
        ("0_0", "arrived", 1),
        ("1_0", "arrived", 1),
    ]
    assert first["poses"][0] == pytest.approx([4, 0, math.pi / 2], abs=1e-3)
    assert second["poses"][-1][0] > 7
    assert second["shortest_to_goal"] == pytest.approx(5, abs=0.1)
    assert second["spl"] > 0.75
    assert second["panoramas"] < first["panoramas"]
    records = [r for r in read_trace(tmp_path / "out/trace.jsonl") if isinstance(r, EpisodeRecord)]
    assert [(r.success, len(r.areas)) for r in records] == [(True, 1)] * 2
    options = "--data", house, "--episodes", tmp_path / "requests.json"
    assert "100.00" in cli("score", tmp_path / "out/results.json", *options)


@pytest.mark.slow
def test_a_thing_that_no_caption_names_is_found_in_the_pictures(evaluate, house, folder, tmp_path):
    tensors = {}
    for place, seen in load_observations(folder, SCAN, ObservationSpec()).items():
        vectors = np.tile(embed("a white wall"), (36, regions.REGIONS, 1))
        if place == "bedroom":
            vectors[:, 6] = embed("a guitar")
        pictures = ViewEmbeddings(regions.encoder_name(regions.MODEL), regions.to_int8(vectors))
        tensors |= tensors_of(replace(seen, embeddings=pictures))
    (house / "perception").mkdir()
    save_file(tensors, perception_file(house, SCAN))
    evaluate([("hall2", "find the guitar", "bedroom")], "--memory", "explored", "--views", 12)
    (episode,) = read(tmp_path / "out/episodes.json")
    assert (episode["status"], episode["viewpoint"]) == ("arrived", "bedroom")
    assert read(tmp_path / "out/metrics.json")["explored"]["collisions"] == 0


def test_episodes_that_cannot_be_driven_are_no_failures(evaluate, house, tmp_path):
    write_plan(house, house_floor(bathroom_door_m=0.3))
    graph = house / f"connectivity/{SCAN}_connectivity.json"
    raised = read(graph)
    raised[5]["pose"][11] += 3  # The bedroom is now upstairs.
    write(graph, raised)
    requests = [
        ("kitchen", "go to the bathroom", "bathroom"),
        ("kitchen", "go to the bedroom", "bedroom"),
        ("bedroom", "go to the kitchen", "kitchen"),
        ("kitchen", "turn left", "hall1"),
    ]
    assert "not run, since it needs stairs: 1" in evaluate(requests)
    rows = read(tmp_path / "out/episodes.json")
    assert [(e["excluded"], e.get("sr")) for e in rows] == [
        ("unreachable", None),
        ("stairs", None),
        ("no_plan", None),
        (None, 0),
    ]
    metrics = read(tmp_path / "out/metrics.json")
    assert (metrics["episodes"], metrics["sr"], metrics["missing_episodes"]) == (1, 0, 0)
    assert "0 of the 3 episodes" in evaluate(requests[:3])
    assert "1 of the 1 drivable episodes" in evaluate(requests, "--drivable", world="graph")


def test_exploring_gives_every_room_a_place_through_a_narrow_door(evaluate, house, tmp_path):
    write_plan(house, house_floor(bathroom_door_m=0.5))
    output = evaluate([("kitchen", "explore", "kitchen")], "--explorations", 1)
    assert "4 of the 4 rooms in reach" in output
    (explored,) = read(tmp_path / "out/episodes.json")
    assert (explored["status"], explored["collisions"]) == ("arrived", 0)
    assert explored["panoramas"] <= 9


@pytest.mark.parametrize(
    ("options", "world", "cause"),
    [
        (["--ros"], "floors", "without --ros"),
        (["--explorations", 1], "graph", "needs --world floors"),
        (["--explorations", 1, "--memory", "retained"], "floors", "takes no --memory"),
    ],
)
def test_options_that_do_not_go_together_are_refused(evaluate, options, world, cause):
    assert cause in evaluate([("kitchen", "stop", "hall1")], *options, world=world, status=2)


def test_a_folder_without_plans_is_named(cli, house):
    assert "data fetch" in cli("eval", "--world", "floors", "--data", house, status=2)
