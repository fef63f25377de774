"""Each robot's profile, from pixels to wheels, on that robot's own topics."""

import time
from pathlib import Path

import numpy as np
import pytest
from visualization_msgs.msg import MarkerArray
from vln_copilot_interfaces import msg, srv

import box_room
from fake_base import MAKES, FakeBase
from support import wait_for
from vln_copilot_ros.messages.sensors import read_panorama
from vln_copilot_ros.nodes.conversions import sensor_messages
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.profiles.layers import ROBOT_NODES, robot_parameters
from vln_copilot_ros.robot.transforms import Pose


@pytest.mark.parametrize(("robot", "base"), MAKES)
def test_a_profile_looks_drives_and_halts(graph, tiny_blip, robot, base):
    panoramas, markers = (
        graph.listen(msg.Panorama, "panorama"),
        graph.listen(MarkerArray, "markers"),
    )
    _, parameters = robot_parameters(robot, base, graph.namespace, "")
    parameters["captioner"] |= {"captioner": "blip", "caption_model": tiny_blip}
    for node in ROBOT_NODES:
        graph.start(node, use_sim_time=True, **parameters[node])
    # The fake's quick clock wakes every node, which would starve the captioner while it loads.
    wait_for(lambda: "running" in graph.log("captioner"), 180)
    fake = FakeBase(graph.node, MAKES[robot, base], simulated=True)
    fake.pose = Pose(0, 0, 2)
    goal = graph.send("explore")
    wait_for(lambda: "ended" in graph.log("policy") or np.hypot(*fake.pose.xy) > 0.5, 240)
    fake.feel("bump")
    assert graph.result(goal).result.error_msg == "halted by a bump"

    panorama = read_panorama(panoramas[0])
    assert len(panorama.shots) == (36 if robot == "locobot" else 12)
    for bearing in box_room.stripe_bearings(panorama.shots):
        assert bearing == pytest.approx(box_room.STRIPE_RAD, abs=0.02)
    assert panorama.ranges[::90] == pytest.approx((6, 1.5, 1, 2), abs=0.05)
    wait_for(lambda: markers and {"captions", "route"} <= {m.ns for m in markers[-1].markers})

    def call(kind, service, **fields):
        client = graph.node.create_client(kind, service)
        assert client.wait_for_service(10)
        return graph.ask(client.call_async, kind.Request(**fields))

    assert call(srv.NamePlace, "map/name", name="the dock").error == ""
    names = {place.id: place.name for place in call(srv.ListPlaces, "map/places").places}
    assert names[panorama.place] == "the dock"
    assert call(srv.Teach, "map/teach").error == ""
    assert call(srv.Teach, "map/teach", remove=True).error == ""
    assert "no meaning" in call(srv.Teach, "map/teach", remove=True).error
    assert call(srv.ForgetPlace, "map/forget", place="The Dock").error == ""
    assert call(srv.ListPlaces, "map/places").places == []


def resident_mb(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def test_720p_at_30_hz_keeps_memory_flat_with_no_captioner_to_keep_up(graph):
    images, infos = FakeBase(graph.node).cameras.pop()
    image, info = sensor_messages.write_picture(
        CameraImage(0, "optical", lambda: np.zeros((720, 1280, 3), np.uint8), box_room.LENS)
    )

    def publish():
        image.header = info.header = sensor_messages.write_header(time.time() - 0.06, "optical")
        infos.publish(info)
        images.publish(image)

    graph.node.create_timer(1 / 30, publish)
    panoramas = graph.listen(msg.Panorama, "panorama")
    _, parameters = robot_parameters("turtlebot2", "", "", "")
    parameters["motion"]["turn_rad_s"] = 1.9
    nodes = {
        name: graph.start(name, **parameters[name])
        for name in ("panorama", "motion", "policy", "topo_map")
    }
    graph.send("explore")
    wait_for(lambda: panoramas, 120)
    before = resident_mb(nodes["panorama"])
    time.sleep(4)  # 330 MB of pictures.
    assert resident_mb(nodes["panorama"]) < before + 30
    assert [shot.pixels.shape for shot in read_panorama(panoramas[0]).shots] == [(360, 640, 3)] * 12


def test_the_doctor_says_what_to_fix(graph, cli, tiny_blip, tmp_path):
    own = tmp_path / "mine.yaml"
    own.write_text(
        f"captioner: {{ros__parameters: {{captioner: blip, caption_model: {tiny_blip}}}}}\n"
        "panorama: {ros__parameters: {sensor_timeout_s: 5}}"
    )
    FakeBase(graph.node, MAKES["locobot", "create3"])
    options = ["doctor", "--namespace", graph.namespace, "--params-file", own]
    lines = cli(*options, "--robot", "locobot")
    assert "FIX" not in lines
    assert "/scan` (best effort)" in lines
    assert "no map can be saved" in lines
    advice = cli(*options, status=2)
    assert "set odom_frame and base_frame" in advice
    assert "start the base, or set velocity_topic" in advice
    assert f"{graph.namespace}/camera/depth/image_rect_raw" in advice
