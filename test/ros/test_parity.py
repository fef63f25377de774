"""Across ROS, in three processes, the agent does exactly what it does in one."""

import pytest
from vln_copilot_interfaces import msg

from support import assert_reproduced, read, wait_for, write
from vln_copilot_ros.messages.decode import read_decision


@pytest.mark.parametrize(
    ("memory", "adapt", "count"),
    [
        ("fresh", "none", 20),
        pytest.param("retained", "none", 100, marks=pytest.mark.slow),
        ("retained", "auto", 60),
    ],
)
def test_routes_are_those_of_the_in_process_run(cli, mp3d, tmp_path, memory, adapt, count):
    options = ["--data", mp3d, "--memory", memory, "--adapt", adapt, "--limit", count]
    cli("eval", *options, "--out", tmp_path / "local")
    cli("eval", *options, "--out", tmp_path / "ros", "--ros")
    results = read(tmp_path / "ros/results.json")
    assert len(results) == count
    assert results == read(tmp_path / "local/results.json")
    assert read(tmp_path / "ros/metrics.json")["produced_by"]["transport"] == "ros"


@pytest.mark.parametrize(
    "runs", [[slice(12)], [slice(5), slice(5, 12)]], ids=["unbroken", "restarted"]
)
def test_gr_duets_retained_run_is_reproduced(graph, mp3d, duet, bundles, tmp_path, runs):
    heard = graph.listen(msg.Decision, "decision")
    expected = read(duet / "expected_retained.json")["episodes"]
    for part in runs:
        nodes = [
            graph.start("topo_map", memory="retained", maps=tmp_path / "maps"),
            graph.start("policy", policy=bundles / "r2r"),
        ]
        wait_for(
            lambda: "running" in graph.log("policy") and graph.node.count_publishers("decision")
        )
        bridge = graph.start(
            "sim_bridge",
            data=mp3d,
            task="r2r",
            episodes=write(tmp_path / "e.json", read(duet / "episodes_r2r.json")[part]),
            view_features=duet / "view_features.hdf5",
            out=tmp_path,
        )
        assert bridge.wait(120) == 0, graph.log("sim_bridge")
        for node in nodes:
            node.terminate()
            assert node.wait(10) == 0
    wait_for(lambda: len({message.step.episode for message in heard if message.stop}) == 12, 10)
    decisions = {}
    for decision in map(read_decision, heard):
        decisions.setdefault(decision.step.episode, {})[decision.step.number] = decision
    assert_reproduced(expected, [list(steps.values()) for steps in decisions.values()], 1e-4)


def test_a_nodes_error_ends_the_run_with_its_cause(cli, house, tmp_path):
    options = ["--data", house, "--out", tmp_path, "--ros"]
    assert "there is no policy 'best'" in cli("eval", *options, "--policy", "best", status=2)
    write(tmp_path / "house.sqlite", "no map")
    assert "is not a vln_copilot_ros map" in cli("eval", *options, "--maps", tmp_path, status=2)


def test_missing_interfaces_are_explained(cli, monkeypatch):
    monkeypatch.setattr("vln_copilot_ros.nodes.common.availability.find_spec", {"rclpy": True}.get)
    assert "colcon build --base-paths" in cli("eval", "--ros", status=2)
