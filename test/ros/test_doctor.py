import box_room
from fake_base import MAKES, FakeBase
from support import blip_settings
from vln_copilot_ros.nodes.bringup.doctor import _Doctor


def test_the_doctor_says_what_to_fix(graph, cli, tiny_blip, tmp_path, monkeypatch):
    def options(patience_s):
        """The doctor listens until all is well, or for this long."""
        own = tmp_path / "mine.yaml"
        own.write_text(
            f"captioner: {{ros__parameters: {blip_settings(tiny_blip)}}}\n"
            f"panorama: {{ros__parameters: {{sensor_timeout_s: {patience_s}}}}}"
        )
        return ["doctor", "--namespace", graph.namespace, "--params-file", own]

    def listen_until(words, *more):
        """The advice of a doctor that stops listening once it has found a fault in these words."""

        def examine_and_stop(doctor, examine=_Doctor._examine):
            findings = list(examine(doctor))
            if any(words in finding.text for finding in findings):
                doctor.stopping.set()
            return findings

        with monkeypatch.context() as patch:
            patch.setattr(_Doctor, "_examine", examine_and_stop)
            return cli(*options(120), *more, status=2)

    base = FakeBase(graph.node, MAKES["locobot", "create3"])
    lines = cli(*options(120), "--robot", "locobot")
    assert "FIX" not in lines
    assert "/scan` (best effort)" in lines
    assert "no map can be saved" in lines
    assert "mounted at yaw 0, elevation 0, roll 0" in lines
    assert "repeats one picture exactly" in lines
    base.colour = lambda *view: box_room.FAULTS["covered"](box_room.colour(*view))
    covered = "image_raw` is covered: "
    assert covered in listen_until(covered, "--robot", "locobot")
    assert "this computer's clock" in lines
    base.clock_offset_s = -3
    assert "serve it the time by NTP" in listen_until("s behind", "--robot", "locobot")
    other_topic = f"{graph.namespace}/camera/camera/depth/image_rect_raw"
    assert other_topic in listen_until(other_topic)
    advice = cli(*options(0.1), status=2)
    assert "set odom_frame and base_frame" in advice
    assert "start the base, or set velocity_topic" in advice
