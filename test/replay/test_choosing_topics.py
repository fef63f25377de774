"""Other people's bags: several robots, useless topics, other clocks and other storeys."""

from contextlib import closing

import numpy as np
import pytest

from bags import along, drive, entries, rewritten
from support import blip_options
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.messages.cdr import definitions


@pytest.fixture
def messages(tmp_path):
    return entries(drive(tmp_path / "bag", along((0, 0), (5, 0))))


@pytest.fixture
def replay(cli, tiny_blip, tmp_path):
    """Maps the messages, and gives what was printed, and the places' positions."""

    def run(messages, *options):
        bag, out = tmp_path / f"bag{len([*tmp_path.iterdir()])}", tmp_path / "out"
        rewritten(sorted(messages, key=lambda entry: entry.nanoseconds), bag)
        options = *blip_options(tiny_blip), "--policy", "match", "--spacing-m", 1.5, *options
        lines = cli("replay", bag, "--out", out, *options)
        with closing(MapStore(out / "map.sqlite", read_only=True)) as store:
            return lines, np.array([seen.position for seen in store.observations()])

    return run


def edited(messages, words, edit):
    """Calls `edit` on each message whose topic ends with the words."""
    for entry in messages:
        if entry.topic.endswith(words):
            edit(message := definitions().deserialize_cdr(entry.data, entry[1]))
            entry = entry._replace(data=bytes(definitions().serialize_cdr(message, entry[1])))
        yield entry


def in_namespace(messages, name):
    return [entry._replace(topic=name + entry.topic) for entry in messages]


def test_two_robots_are_never_mixed(cli, replay, messages, tmp_path):
    other = entries(drive(tmp_path / "other", along((0, 20), (0, 25))))
    both = in_namespace(other, "/ada") + in_namespace(messages, "/zed")
    bag = rewritten(both, tmp_path / "both")
    assert "give --namespace, one of ada, zed" in cli("replay", bag, status=2)
    assert "Mapping from the sensors: refused" in cli("replay", bag, "--inspect")
    for options in (["--namespace", "zed"], ["--camera-topic", "/zed/camera/color/image_raw"]):
        lines, positions = replay(both, *options)
        assert not positions[:, 1].any()
        assert "/zed/scan" in lines
        assert "/ada" not in lines


def test_depth_is_chosen_by_what_it_carries(cli, messages, tmp_path):
    pictures = [entry for entry in messages if entry.topic == "/camera/color/image_raw"]
    messages += [entry._replace(topic="/camera/depth/a_colourised") for entry in pictures]
    lines = cli("replay", rewritten(messages, tmp_path / "more"), "--inspect")
    assert "depth: /camera/depth/image_raw\n" in lines
    assert "camera: /camera/color/image_raw\n" in lines


def test_inspect_does_not_promise_what_mapping_would_refuse(cli, messages, tmp_path):
    odd = edited(messages, "color/image_raw", lambda image: setattr(image, "encoding", "p010"))
    verdict = cli("replay", rewritten(odd, tmp_path / "odd"), "--inspect").partition("sensors: ")[2]
    assert not verdict.startswith("possible")
    assert "p010" in verdict


@pytest.mark.parametrize("seconds", [4, 3600])
def test_a_camera_on_another_clock_is_placed_by_the_times_of_recording(replay, messages, seconds):
    def shift(image):
        image.header.stamp.sec += seconds

    def as_recorded_live(entry):
        message = definitions().deserialize_cdr(entry.data, entry[1])
        stamp = getattr(message, "transforms", [message])[0].header.stamp
        return entry._replace(nanoseconds=stamp.sec * 10**9 + stamp.nanosec + 10**7)

    messages = [*map(as_recorded_live, messages)]
    lines, positions = replay(edited(messages, "color/image_raw", shift))
    assert "so the times of recording were used" in lines
    assert positions == pytest.approx(replay(messages)[1], abs=0.35)


def test_storeys_are_kept_apart(replay, tmp_path):
    def lift(message):
        for link in message.transforms:
            link.transform.translation.z = 3.0 * (link.header.stamp.sec >= 8)

    there_and_back = entries(drive(tmp_path / "bag", along((0, 0), (4, 0), (0, 0))))
    lines, positions = replay(edited(there_and_back, "/tf", lift))
    assert "storeys are kept apart" in lines
    assert sorted(z for x, _, z in positions if x < 1.2) == [0, 3]
