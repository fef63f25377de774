"""How long a robot stands still to think, and what its nodes cost to start. `-s` prints these."""

import time
from pathlib import Path
from statistics import median

from sensor_msgs.msg import CompressedImage
from vln_copilot_interfaces import msg

from fake_base import FakeBase
from support import wait_for
from vln_copilot_ros.profiles.layers import ROBOT_NODES, robot_parameters


def stamped(graph, kind, topic):
    heard = []
    graph.node.create_subscription(kind, topic, lambda m: heard.append((time.monotonic(), m)), 99)
    return heard


def test_the_robot_decides_soon_after_its_last_picture_and_at_once_where_it_has_been(graph):
    previews, looks = stamped(graph, CompressedImage, "preview"), stamped(graph, msg.Look, "look")
    decisions = stamped(graph, msg.Decision, "decision")
    _, parameters = robot_parameters("turtlebot2", "", "", "")
    parameters["captioner"]["captioner"] = "siglip"
    parameters["policy"] |= {"max_steps": 1, "min_confidence": 0}
    for name in ROBOT_NODES:
        graph.start(name, **parameters[name])
    wait_for(lambda: "running" in graph.log("captioner"), 400)
    FakeBase(graph.node)
    waits = []
    for _ in range(8):
        del looks[:], decisions[:]
        assert graph.result(graph.send("wait here")).result.error_msg == ""
        waits.append(decisions[0][0] - max(looks[0][0], previews[-1][0]))
    assert len(previews) == 12
    print(f"new place: {waits[0]:.3f} s; known place: {median(waits[1:]):.3f} s")
    assert waits[0] < 2  # Other tests share the cores.
    assert median(waits[1:]) < 0.25


def test_the_policy_and_the_map_start_quickly_without_pytorch(graph):
    began, names = time.monotonic(), ("policy", "topo_map")
    nodes = [graph.start(name) for name in names]
    wait_for(lambda: all("running" in graph.log(name) for name in names))
    seconds, folders = time.monotonic() - began, [Path(f"/proc/{node.pid}") for node in nodes]
    pages = sum(int((folder / "statm").read_text().split()[1]) for folder in folders)
    print(f"{seconds:.2f} s, {pages * 4096 / 1e6:.0f} MB")
    assert pages * 4096 < 500e6
    assert not any("libtorch" in (folder / "maps").read_text() for folder in folders)
