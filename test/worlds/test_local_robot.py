"""The robot's stack in one process: its recordings, and cancelling it as it drives."""

import math
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pytest

from bags import entries
from vln_copilot_ros import Agent, Captions, SimulatedHouse
from vln_copilot_ros.benchmarks.house.in_process import evaluate_in_process
from vln_copilot_ros.core.errors import HaltedError, InputError
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.messages.cdr import decode
from vln_copilot_ros.messages.faults import FAULT_CODES
from vln_copilot_ros.perception import observer
from vln_copilot_ros.perception.panorama import Panorama, Shot
from vln_copilot_ros.profiles.layers import house_parameters, with_copilot, with_recorder
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.worlds.house.simulator import Simulator

pytestmark = pytest.mark.slow


class DigestCaptioner:
    """Keeps a digest of each image that it is given."""

    name = "digests"
    device = "cpu"

    def __init__(self):
        self.digests = []

    def caption(self, pictures):
        self.digests += [sha256(image.tobytes()).hexdigest() for image in pictures]
        return Captions(["a hallway"] * len(pictures), "a hallway")


def run_until_bumped(folder, record):
    """Takes one panorama with no localiser, and then has the bumper pressed on the first move.

    Gives the digests of the images that were captioned.
    """
    captioner = DigestCaptioner()
    step = Simulator.step

    def step_and_bump(simulator):
        readings = step(simulator)
        return replace(readings, bumper=1) if captioner.digests else readings

    parameters = house_parameters()
    parameters["house_sim"] |= {
        "episodes": 1,
        "instruction": "go to the kitchen",
        "localiser": False,
        "out": str(folder),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(observer, "load_captioner", lambda settings: captioner)
        patch.setattr(Simulator, "step", step_and_bump)
        evaluate_in_process(with_recorder(with_copilot(parameters), record))
    return captioner.digests


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    return run_until_bumped(folder, record=True), entries(folder / "bag")


def test_recording_does_not_change_what_the_captioner_sees(recorded, tmp_path):
    digests, bag = recorded
    assert {"/panorama", "/camera/depth/image_raw"} <= {entry.topic for entry in bag}
    assert len(set(digests)) == 12
    assert run_until_bumped(tmp_path, record=False) == digests


def test_the_bag_has_fault_codes_and_the_frame_of_a_robot_with_no_localiser(recorded):
    _, bag = recorded
    topics = ("/panorama", "/observation", "/decision", "/arrival")
    messages = {e.topic: decode(e.type, e.data) for e in bag if e.topic in topics}
    assert [messages[topic].header.frame_id for topic in topics] == ["odom"] * 4
    fault = messages["/arrival"].fault
    assert fault.code == FAULT_CODES[HaltedError]
    assert "bump" in fault.message


def test_a_cancel_halts_a_move_and_the_next_instruction_is_followed(monkeypatch):
    poses, commands = [], []
    step, command = Simulator.step, Simulator.command

    def step_and_cancel(simulator):
        readings = step(simulator)
        poses.append(simulator.pose.xy)
        if math.dist(poses[0], poses[-1]) > 0.8 and not cancelled_at:
            cancelled_at.append(len(poses))
            agent.cancel()
        return readings

    def note_command(simulator, velocity):
        commands.append(velocity)
        command(simulator, velocity)

    cancelled_at = []
    monkeypatch.setattr(Simulator, "step", step_and_cancel)
    monkeypatch.setattr(Simulator, "command", note_command)
    with Agent.load() as agent, SimulatedHouse(agent.map, captioner=DigestCaptioner()) as house:
        assert agent.navigate("go to the kitchen", house).status == "stopped"
        assert cancelled_at == [len(poses)]
        assert commands[-2].forward_m_s > 0
        assert commands[-1] == Velocity()

        (start,) = agent.outcome.path
        agent.map.name_place(start, "the dock")
        assert agent.navigate("go to the dock", house).path[-1] == start
        assert math.dist(poses[0], poses[-1]) < 0.5
        assert house.collisions == 0


def test_a_captioner_of_the_wrong_kind_or_count_is_refused():
    class NoCaptions(DigestCaptioner):
        def caption(self, pictures):
            return Captions([], "a room")

    with Agent.load("match") as agent, pytest.raises(InputError, match="a name or a Captioner"):
        SimulatedHouse(agent.map, captioner=print)
    shot = Shot(0.0, 0.0, 1.0, np.zeros((8, 8, 3), np.uint8))
    panorama = Panorama("here", (0.0, 0.0, 0.0), 0.0, (shot,), ())
    with pytest.raises(InputError, match="0 captions for 1 images"):
        observer.Observer(CaptionSettings(), NoCaptions()).observe(panorama)
