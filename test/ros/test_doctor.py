import box_room
from fake_base import MAKES, FakeBase
from support import blip_settings


def test_the_doctor_says_what_to_fix(graph, cli, tiny_blip, tmp_path):
    def options(patience_s):
        """The doctor listens until all is well, or for this long."""
        own = tmp_path / "mine.yaml"
        own.write_text(
            f"captioner: {{ros__parameters: {blip_settings(tiny_blip)}}}\n"
            f"panorama: {{ros__parameters: {{sensor_timeout_s: {patience_s}}}}}"
        )
        return ["doctor", "--namespace", graph.namespace, "--params-file", own]

    base = FakeBase(graph.node, MAKES["locobot", "create3"])
    lines = cli(*options(60), "--robot", "locobot")
    assert "FIX" not in lines
    assert "/scan` (best effort)" in lines
    assert "no map can be saved" in lines
    assert "mounted at yaw 0, elevation 0, roll 0" in lines
    assert "repeats one picture exactly" in lines
    base.colour = lambda *view: box_room.FAULTS["covered"](box_room.colour(*view))
    assert "image_raw` is covered: " in cli(*options(3), "--robot", "locobot", status=2)
    advice = cli(*options(5), status=2)
    assert "set odom_frame and base_frame" in advice
    assert "start the base, or set velocity_topic" in advice
    assert f"{graph.namespace}/camera/depth/image_rect_raw" in advice
