"""Each robot's profile, from pixels to wheels, on that robot's own topics."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import CompressedImage
from visualization_msgs.msg import MarkerArray
from vln_copilot_interfaces import msg, srv

import box_room
from fake_base import MAKES
from lockstep import Lockstep
from support import PATIENT, blip_settings
from vln_copilot_ros.messages.sensors import read_panorama
from vln_copilot_ros.profiles.layers import ROBOT_NODES, robot_parameters
from vln_copilot_ros.robot.transforms import Pose

pytestmark = pytest.mark.safety


@pytest.mark.parametrize(("model", "base"), MAKES)
def test_a_profile_looks_drives_and_halts(graph, tiny_blip, model, base):
    panoramas = graph.listen(msg.Panorama, "panorama")
    previews = graph.listen(CompressedImage, "preview")
    markers = graph.listen(MarkerArray, "markers")
    _, parameters = robot_parameters(model, base, graph.namespace, "")
    parameters["captioner"] |= blip_settings(tiny_blip)
    robot = Lockstep(graph, MAKES[model, base])
    robot.base.pose = Pose(0, 0, 2)
    for node in ROBOT_NODES:
        robot.start(node, **parameters[node] | PATIENT.get(node, {}))
    goal = robot.send("explore")
    robot.run_until(lambda: np.hypot(*robot.base.pose.xy) > 0.5)
    assert "ended" not in graph.log("policy")
    robot.assert_stops(lambda: robot.base.feel("bump"))
    assert robot.result(goal).error_msg == "halted by a bump"

    panorama = read_panorama(panoramas[0])
    assert len(panorama.shots) == len(previews) == (36 if model == "locobot" else 12)
    for bearing in box_room.stripe_bearings(panorama.shots):
        assert bearing == pytest.approx(box_room.STRIPE_RAD, abs=0.02)
    assert panorama.ranges[::90] == pytest.approx((6, 1.5, 1, 2), abs=0.05)
    robot.run_until(
        lambda: markers and {"captions", "route"} <= {m.ns for m in markers[-1].markers}
    )

    def call(kind, service, **fields):
        client = graph.node.create_client(kind, service)
        assert client.wait_for_service(60)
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


def test_720p_images_keep_memory_flat_with_no_captioner_to_keep_up(graph):
    robot = Lockstep(graph)
    robot.base.colour = lambda *view: cv2.resize(box_room.colour(*view), (1280, 720))
    panoramas = graph.listen(msg.Panorama, "panorama")
    _, parameters = robot_parameters("turtlebot2", "", "", "")
    for name in ("panorama", "motion", "policy", "topo_map"):
        robot.start(name, **parameters[name] | PATIENT.get(name, {}))
    robot.send("explore")
    robot.run_until(lambda: panoramas)
    before = resident_mb(robot.nodes["panorama"])
    robot.advance(60)  # 165 MB of images.
    assert resident_mb(robot.nodes["panorama"]) < before + 30
    assert [shot.pixels.shape for shot in read_panorama(panoramas[0]).shots] == [(360, 640, 3)] * 12


def test_the_diagnostics_name_a_dark_camera_until_it_is_well(graph):
    def latest():
        statuses = [status for array in diagnostics for status in array.status]
        own = [(s.level, s.message) for s in statuses if s.name == f"{graph.namespace}/panorama"]
        return own[-1] if own else None

    robot = Lockstep(graph)
    robot.base.colour = lambda *view: box_room.FAULTS["dark"](box_room.colour(*view))
    diagnostics = graph.listen(DiagnosticArray, "/diagnostics")
    robot.start("panorama", **robot_parameters("turtlebot2", "", "", "")[1]["panorama"])
    warning = DiagnosticStatus.WARN, "the camera on `camera/color/image_raw` is dark"
    robot.run_until(lambda: latest() == warning)
    robot.base.colour = box_room.colour
    robot.run_until(lambda: latest() == (DiagnosticStatus.OK, "OK"))
