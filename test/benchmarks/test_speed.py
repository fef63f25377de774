"""Large maps, and `bench`."""

import gc
import json
import sys
import tracemalloc
from contextlib import closing
from dataclasses import replace

import pytest

from support import SCAN, blip_options
from vln_copilot_ros.benchmarks.speed.synthetic_maps import synthetic_graph, synthetic_observations
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.navigator import Navigator
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.matterport.world import MatterportWorld


def test_the_window_holds_the_near_the_visited_and_what_is_asked_for(folder):
    observations, topo_map = synthetic_observations(synthetic_graph(900, folder), 0), TopoMap()
    policy, start, here, far = load_policy("default", window=40), "20-0", "0-0", "29-29"
    for place, seen in observations.items():
        caption = "a bathroom with a toilet" if place == far else "a long hallway"
        seen = replace(seen, views=tuple(replace(view, caption=caption) for view in seen.views))
        topo_map.add(seen)
        policy.observe(seen)
    policy.instruct("go to the bathroom")
    policy.observe(observations[here])
    scores = policy.score(topo_map, [start, here])
    assert len(scores.places) == 38
    assert {"0-1", "1-0", "1-1", far} <= scores.places.keys()


def test_a_map_taken_in_at_once_scores_as_one_taken_in_place_by_place(folder):
    observations, topo_map = load_observations(folder, SCAN, ObservationSpec()), TopoMap()
    at_once, in_turn = load_policy("default"), load_policy("default")
    at_once.observe(*observations.values())
    for seen in observations.values():
        topo_map.add(seen)
        in_turn.observe(seen)
    for policy in (at_once, in_turn):
        policy.instruct("go to the bathroom")
    one, other = (policy.score(topo_map, [seen.place]) for policy in (at_once, in_turn))
    assert (one.stop, one.box) == (pytest.approx(other.stop, abs=1e-4), other.box)
    assert one.places == pytest.approx(other.places, abs=1e-4)


@pytest.mark.slow
def test_bench_gives_each_policys_times(cli, house):
    options = ["--data", house, "--policies", "default", "match", "--places", 9, 30, "--json"]
    table = json.loads(cli("bench", *options))
    assert {name: [*row] for name, row in table.items()} == {
        "default": ["9", "30"],
        "match": ["9", "30"],
    }
    assert all(ms > 0 for row in table.values() for ms in row.values())
    assert "--places must be" in cli("bench", "--places", 1, status=2)
    assert "`steps` alone" in cli("bench", "--json", "--sections", "nodes", status=2)


@pytest.mark.slow
def test_without_ros_bench_times_the_rest_and_says_so(cli, house, tiny_blip, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    options = ["--data", house, "--policies", "default", "--places", 9]
    lines = cli("bench", *options, *blip_options(tiny_blip))
    assert all(words in lines for words in ("9 places", "peak memory", "caption 12 views"))
    assert "a command (median)" in lines
    assert "a thing (median)" in lines
    assert "leaving out the section stopping: ROS 2 was not found" in caplog.text
    assert "ROS 2 was not found" in cli("bench", "--sections", "stopping", status=2)


@pytest.mark.slow
def test_1000_episodes_leave_memory_flat(folder):
    world = MatterportWorld(load_observations(folder, SCAN, ObservationSpec()), "kitchen", 0)
    with closing(LocalMemory(MapSettings(memory="retained"))) as memory:
        memory.open(SCAN)
        navigator, held = Navigator(load_policy("default"), memory, 2), []
        tracemalloc.start()
        for number in range(1000):
            navigator.navigate(
                f"go to bedroom {number}", MatterportWorld(world.scenery, "hall1", 0)
            )
            if number in (200, 999):
                gc.collect()  # Garbage and Python's free lists are not held.
                held.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert held[1] - held[0] < 500_000
