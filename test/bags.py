"""Bags for the tests: our own recordings in the made house, and drives of an ordinary robot."""

import math
from contextlib import closing, suppress
from itertools import count, pairwise

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from support import SCAN
from vln_copilot_ros.copilot.client import CopilotClient
from vln_copilot_ros.core.errors import BlockedError, VlnError
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.memory.narration import Narrator
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.messages.cdr import definitions
from vln_copilot_ros.navigator import Navigator
from vln_copilot_ros.perception.images import CameraImage, Intrinsics
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.bags.bag import open_bag
from vln_copilot_ros.worlds.bags.recorder import Tape
from vln_copilot_ros.worlds.bags.writer import BagWriter
from vln_copilot_ros.worlds.house.sensor_recorder import SensorRecorder
from vln_copilot_ros.worlds.house.turtlebot import BASE, CAMERA, LASER, Readings
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

REQUESTS = ("go to the bathroom", "find the stove in the kitchen", "go to the bedroom")
LEAST = 0.4  # The confidence that a stop needs.
LENS = Intrinsics(0.87, 1.15, 0.5, 0.5)


class _Taped:
    def __init__(self, world, tape, barred):
        self._world, self._tape, self._barred = world, tape, barred

    def look(self, step):
        return self._tape.look(self._world.look, step)

    def follow(self, decision):
        self._tape.follow(self._walk, decision)

    def _walk(self, decision):
        for edge in pairwise((decision.place, *decision.route)):
            if set(edge) == self._barred:
                raise BlockedError("a door is shut", edge)
            self._world.walk(edge[1:])


def record(bag, house, requests=REQUESTS, maps=None, barred=None, copilot=None, asking=None):
    """`match` in the made house, on a retained map."""
    scenery, policy = (
        load_observations(DataFolder(house), SCAN, ObservationSpec()),
        load_policy("match"),
    )
    memory = LocalMemory(MapSettings(memory="retained", maps=maps))
    with closing(BagWriter(bag)) as writer, closing(memory):
        memory.open(SCAN)
        tape = Tape(writer, count(1, 0.01).__next__, policy.info, 40, LEAST, asking)
        navigator = Navigator(
            policy, Narrator(memory, tape), 40, LEAST, CopilotClient(copilot, asking)
        )
        world = _Taped(MatterportWorld(scenery, "kitchen", 0), tape, barred)
        for request in requests:
            with suppress(VlnError):
                navigator.navigate(request, world)
    return bag


def along(*corners):
    """Poses 0.1 m apart."""
    for a, b in pairwise(np.array(corners, float)):
        yaw = math.atan2(*(b - a)[::-1])
        for x, y in np.linspace(a, b, round(10 * math.dist(a, b)), endpoint=False).tolist():
            yield Pose(x, y, yaw)


def drive(bag, *laps, range_m=3.0, size=(24, 32)):
    """Each lap's stamps start anew, as when a player loops. Every echo is `range_m` away."""
    rng, angles = np.random.default_rng(0), np.linspace(-math.pi, math.pi, 360, endpoint=False)
    with closing(BagWriter(bag)) as writer:
        clock, write = count(0, 0.05), writer.write
        writer.write = lambda topic, kind, _, content: write(topic, kind, next(clock), content)
        for poses in laps:
            tape = SensorRecorder(writer, 5)
            for number, pose in enumerate(poses, 1):
                now, pixels = 0.2 * number, rng.integers(0, 255, (*size, 3), np.uint8)
                scan = LaserScan(now, LASER, angles, np.full(360, range_m), 0.1, 12)
                colour = CameraImage(now, CAMERA, pixels.copy, LENS)
                depth = CameraImage(now, CAMERA, np.full(size, range_m).copy, LENS)
                links = [pose.as_transform("odom", BASE, now)]
                tape.write(Readings(now, pose, Velocity(), links, None, scan, colour, depth))
    return bag


def entries(bag):
    with open_bag(bag) as opened:
        return list(opened.entries({topic.name for topic in opened.topics}))


def rewritten(messages, bag, storage="MCAP", compression=None, version=8):
    writer = Writer(bag, version=version, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, kind, nanoseconds, data in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=definitions())
            writer.write(connections[topic], nanoseconds, data)
    return bag


def without(bag, *topics):
    kept = (entry for entry in entries(bag) if entry.topic not in topics)
    return rewritten(kept, bag.with_name(f"{bag.name} less {len(topics)}"))
