"""Bags for the tests: our own recordings in the made house, and drives of an ordinary robot."""

import math
from contextlib import closing, suppress
from itertools import count, pairwise

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from support import SCAN, HouseWorld
from vln_copilot_ros.agent import Agent
from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.messages.cdr import definitions
from vln_copilot_ros.messages.encode import policy_info_fields
from vln_copilot_ros.perception.images import CameraImage, Intrinsics
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.bags.bag import open_bag
from vln_copilot_ros.worlds.bags.recorder import EpisodeRecorder
from vln_copilot_ros.worlds.bags.writer import BagWriter
from vln_copilot_ros.worlds.house.sensor_recorder import SensorRecorder
from vln_copilot_ros.worlds.house.turtlebot import BASE, CAMERA, LASER, Readings

REQUESTS = ("go to the bathroom", "find the stove in the kitchen", "go to the bedroom")
# A replay of this goes astray unless it knows the rule, the home and the earlier instructions.
CONVERSATION = (
    "explore",
    "go to the bedroom",
    "this is your home",
    "go to the bathroom",
    "this is the pantry",
    "come back",
    "turn around",
    "stay out of the kitchen",
    "go to the kitchen",
    "explore",
    "stop",
    "go to the pantry",
    "go home",
)
MIN_CONFIDENCE = 0.4
LENS = Intrinsics(0.87, 1.15, 0.5, 0.5)


def record(bag, house, requests=REQUESTS, maps=None, barred=None, copilot=None, asking=None):
    """Record `match` in the made house, on a retained map. `barred` is an edge that is shut."""
    agent = Agent.load(
        "match",
        map=MapSettings(memory="retained", maps=maps),
        copilot=copilot,
        asking=asking,
        max_steps=40,
        min_confidence=MIN_CONFIDENCE,
    )
    with closing(BagWriter(bag)) as writer, agent:
        agent.map.open(SCAN)
        info = policy_info_fields(agent.navigator.policy.info, 40, MIN_CONFIDENCE, asking)
        agent.subscribe(EpisodeRecorder(writer, info, agent.map, count(1, 0.01).__next__))
        world = HouseWorld(house, "kitchen", barred)
        for request in requests:
            with suppress(VlnError):
                agent.navigate(request, world)
    return bag


def along(*corners):
    """Poses 0.1 m apart."""
    for a, b in pairwise(np.array(corners, float)):
        yaw = math.atan2(*(b - a)[::-1])
        for x, y in np.linspace(a, b, round(10 * math.dist(a, b)), endpoint=False).tolist():
            yield Pose(x, y, yaw)


def drive(bag, *laps, range_m=3.0, size=(24, 32), picture=None):
    """Each lap's stamps start anew, as when a player loops. Every echo is `range_m` away.

    `picture` gives the image at a pose, in place of noise.
    """
    rng, angles = np.random.default_rng(0), np.linspace(-math.pi, math.pi, 360, endpoint=False)
    with closing(BagWriter(bag)) as writer:
        clock, write = count(0, 0.05), writer.write
        writer.write = lambda topic, kind, _, content: write(topic, kind, next(clock), content)
        for poses in laps:
            tape = SensorRecorder(writer, 5)
            for number, pose in enumerate(poses, 1):
                now, pixels = 0.2 * number, rng.integers(0, 255, (*size, 3), np.uint8)
                pixels = picture(pose) if picture else pixels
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
