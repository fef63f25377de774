"""The shipped bundle."""

import math
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import networkx as nx
import onnx
import onnxruntime
import pytest

from support import ROOT, SCAN, read, write
from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.files import read_yaml
from vln_copilot_ros.core.records import Observation, View, Waypoint
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.learning.training.recipe import Recipe
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.navigator import Navigator
from vln_copilot_ros.policy.loading import DEFAULT_BUNDLE, load_policy
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["fresh", "retained"])
def test_it_beats_match(cli, mp3d, tmp_path, memory):
    """In one unseen building, on a third of its 549 instructions."""
    rows = read(mp3d / "reverie/REVERIE_val_unseen.json")
    episodes = write(
        tmp_path / "e.json", [row for row in rows if row["scan"] == "zsNo4HB9uLZ"][::3]
    )
    reports = {}
    for policy in ("default", "match"):
        options = ["--policy", policy, "--memory", memory, "--out", tmp_path]
        cli("eval", "--data", mp3d, "--episodes", episodes, *options)
        reports[policy] = read(tmp_path / "metrics.json")
    assert all(reports["default"][key] > reports["match"][key] for key in ("sr", "spl"))


def test_annotated_boxes_cannot_steer_it(folder):
    seen = load_observations(folder, SCAN, ObservationSpec(annotated_boxes="named"))["bathroom"]
    policy, topo_map, scores = load_policy("default"), TopoMap(), []
    topo_map.add(seen)
    policy.instruct("bring me the towel")
    for observation in (seen, replace(seen, boxes=())):
        policy.forget()
        policy.observe(observation)
        scores.append(policy.score(topo_map, ["bathroom"]))
    assert [score.box for score in scores] == ["2", None]
    assert scores[0].stop == pytest.approx(scores[1].stop, abs=1e-5)
    assert scores[0].places == pytest.approx(scores[1].places, abs=1e-5)


@pytest.mark.parametrize("yaw", [0, 1, -2.5])
def test_turn_left_and_turn_right_give_mirrored_routes(yaw):
    """At a crossing of four identical corridors."""
    arms = {"ahead": 0, "left": math.pi / 2, "back": math.pi, "right": -math.pi / 2}
    joined = {"middle": {f"{arm}1": turn for arm, turn in arms.items()}}
    positions = {"middle": (0.0, 0.0, 0.0)}
    for arm, turn in arms.items():
        joined[f"{arm}1"] = {"middle": turn + math.pi, f"{arm}2": turn}
        joined[f"{arm}2"] = {f"{arm}1": turn + math.pi}
        for n in (1, 2):
            positions[f"{arm}{n}"] = 2 * n * math.cos(yaw + turn), 2 * n * math.sin(yaw + turn), 0.0
    views = tuple(View(yaw + math.tau * i / 12, 0.0, "a hallway") for i in range(12))

    class Crossing:
        place, turn = "middle", 0

        def look(self, step):
            waypoints = tuple(
                Waypoint(place, positions[place], round(12 * turn / math.tau) % 12)
                for place, turn in joined[self.place].items()
            )
            return Observation(
                self.place, positions[self.place], yaw + self.turn, 0.0, views, waypoints
            )

        def follow(self, decision):
            for place in decision.route:
                self.place, self.turn = place, joined[self.place][place]

    with closing(LocalMemory(MapSettings())) as memory:
        memory.open("crossing")
        navigator = Navigator(load_policy("default"), memory)
        left, right = (
            navigator.navigate(f"turn {side}", Crossing()).path for side in ("left", "right")
        )
    assert left[:2] == ("middle", "left1")
    assert [place.replace("left", "right") for place in left] == list(right)


def walk_in_corridors(instruction, positions, edges):
    """Return the places at which the policy looks, from "start", in corridors that look alike."""
    graph, policy, topo_map, visits = nx.Graph(edges), load_policy("default"), TopoMap(), ["start"]
    views = tuple(View(math.tau * i / 12, 0.0, "a long hallway") for i in range(12))
    policy.instruct(instruction)
    while True:
        here = visits[-1]
        ways = tuple(Waypoint(place, (*positions[place], 0.0), 0) for place in graph[here])
        seen = Observation(here, (*positions[here], 0.0), 0.0, 0.0, views, ways)
        topo_map.add(seen)
        policy.observe(seen)
        scores = policy.score(topo_map, visits)
        best = max(scores.places, key=scores.places.get, default=None)
        if best is None or scores.stop >= scores.places[best]:
            return visits
        visits.append(best)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    "wording", ["head up the passage, then turn {} and wait", "keep going and take a {} at the end"]
)
def test_a_side_holds_inside_directions(wording, side):
    """The junction is two edges ahead, along +x."""
    positions = {"start": (0, 0), "on": (2, 0), "fork": (4, 0)}
    edges = [("start", "on"), ("on", "fork")]
    for arm, sign in (("left", 1), ("right", -1)):
        positions |= {arm: (4, 2 * sign), f"{arm} end": (4, 4 * sign)}
        edges += [("fork", arm), (arm, f"{arm} end")]
    visits = walk_in_corridors(wording.format(side), positions, edges)
    assert visits[3:] in ([side], [side, f"{side} end"])


def test_an_end_that_was_overruled_is_no_reason_to_stop_again(folder):
    seen = load_observations(folder, SCAN, ObservationSpec())
    policy, topo_map, stops = load_policy("default"), TopoMap(), []
    policy.instruct("go to the kitchen")
    for visits in (["kitchen"], ["kitchen", "hall1"]):
        topo_map.add(seen[visits[-1]])
        policy.observe(seen[visits[-1]])
        scores = policy.score(topo_map, visits)
        stops.append(scores.stop)
        assert len(visits) > 1 or scores.stop > max(scores.places.values())
    assert stops[1] < stops[0] - 1


def test_it_runs_without_pytorch():
    code = "from vln_copilot_ros.policy.loading import *; load_policy('default').instruct('go')"
    code += "; import sys; print('torch' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120) == "False\n"
    )


def test_it_is_small_portable_and_made_by_the_published_recipe():
    assert sum(path.stat().st_size for path in DEFAULT_BUNDLE.iterdir()) < 25e6
    for graph in map(onnx.load, DEFAULT_BUNDLE.glob("*.onnx")):
        assert (graph.ir_version, graph.opset_import[0].version) == (8, 17)
    source = read(DEFAULT_BUNDLE / "bundle.json")["source"]
    assert "init" not in source
    assert Recipe(**source["recipe"]) == read_yaml(ROOT / "config/train_default.yaml", Recipe)
    assert Recipe() == read_yaml(ROOT / "config/train_small_duet.yaml", Recipe)


def test_a_damaged_or_newer_bundle_is_refused(tmp_path):
    bundle = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")
    (bundle / "planner.onnx").write_bytes(b"")
    with pytest.raises(PolicyError, match=r"planner\.onnx is damaged"):
        load_policy(str(bundle))
    write(bundle / "bundle.json", {"format_version": 2})
    with pytest.raises(PolicyError, match="bundle format 2"):
        load_policy(str(bundle))


@pytest.mark.skipif(
    "CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="has CUDA"
)
def test_an_absent_provider_is_refused():
    assert load_policy("default", "auto").info.runtime == "ONNX Runtime CPUExecutionProvider"
    with pytest.raises(PolicyError, match="cannot use CUDAExecutionProvider"):
        load_policy("default", "cuda")
