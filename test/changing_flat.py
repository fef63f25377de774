"""A flat of boxes that a test can move, and the robot's whole stack in it, with no renderer."""

import math
import time
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from vln_copilot_ros import Agent, Captions
from vln_copilot_ros.core.settings import CaptionSettings, MapSettings
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.navigator import Navigator
from vln_copilot_ros.perception.images import CameraImage, Intrinsics
from vln_copilot_ros.perception.observer import Observer
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.settings import LookSettings, MotionSettings
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house import turtlebot
from vln_copilot_ros.worlds.house.local_robot import LocalRobot
from vln_copilot_ros.worlds.house.turtlebot import BASE, CAMERA, LASER, Readings

ANGLES = np.radians(np.arange(-180, 180))
LENS = Intrinsics(0.866, 1.155, 0.5, 0.5)
RIGHT = ((np.arange(96) + 0.5) / 96 - 0.5) / LENS.fx
DOWN = ((np.arange(36)[:, None] + 0.5) / 36 - 0.5) / LENS.fy


@dataclass(frozen=True)
class Block:
    """Light passes through `glass`, and does not come back from what is `dark`."""

    x: float
    y: float
    width: float
    depth: float
    top: float = 2.0
    look: str = "plain"


def walls(width, depth):
    ends = [Block(x, depth / 2, 0.1, depth) for x in (0, width)]
    return ends + [Block(width / 2, y, width, 0.1) for y in (0, depth)]


# A hallway and a kitchen, side by side, with a door at each end of the wall between them.
NEAR_DOOR, FAR_DOOR = Block(2.4, 1.1, 0.1, 0.9), Block(2.4, 3.9, 0.1, 0.9)
PARTITION = [Block(2.4, y, 0.1, d) for y, d in ((0.325, 0.65), (2.5, 1.9), (4.675, 0.65))]
FLAT = [*walls(4.8, 5), *PARTITION]
DOCK, TABLE = Pose(1.0, 1.1, 0), (3.8, 1.1)


class BlockWorld:
    """A `RobotSimulator`. `spoil_scan` and `spoil_depth` may change each reading's numbers.

    `each_step` is called first at every step. `touches` has the speed at each contact.
    """

    def __init__(self, blocks, pose, noise_m=0.005):
        self.blocks = list(blocks)
        self.trace = [pose]
        self.touches = []
        self.velocity = Velocity()
        self.each_step = lambda: None
        self.spoil_scan = self.spoil_depth = lambda numbers: numbers
        self._noise_m = noise_m
        self._rng = np.random.default_rng(0)

    @property
    def now(self):
        return (len(self.trace) - 1) / 10

    @property
    def pose(self):
        return self.trace[-1]

    def command(self, velocity):
        self.velocity = velocity

    def step(self):
        self.each_step()
        forward, turn = self.velocity
        pose = self.pose.compose(Pose(forward / 10, 0, turn / 10))
        is_touching = forward > 0 and self.gap_m(pose) < min(self.gap_m(self.pose), 0)
        self.touches += [forward] if is_touching else []
        self.trace.append(self.pose if is_touching else pose)
        pose, now = self.pose, self.now
        links = [
            pose.as_transform("odom", BASE, now),
            Pose(0, 0, 0).as_transform("map", "odom", now),
        ]
        readings = Readings(now, pose, self.velocity, links, 1 if is_touching else None)
        if len(self.trace) % 2:
            return readings
        ranges = self.spoil_scan(self._scan(pose))
        return replace(
            readings,
            scan=LaserScan(now, LASER, ANGLES, ranges, *turtlebot.LASER_RANGE_M),
            colour=CameraImage(now, CAMERA, partial(_picture, len(self.trace)), LENS),
            depth=CameraImage(now, CAMERA, cache(partial(self._depth, pose)), LENS),
        )

    def gap_m(self, pose, blocks=None):
        centres, halves = _extents(blocks or self.blocks)
        outside = np.maximum(np.abs(pose.xy - centres) - halves, 0)
        return np.hypot(*outside.T).min() - turtlebot.RADIUS_M

    def _cast(self, origin, rays):
        """The visible blocks, and how many lengths of each ray away each is."""
        blocks = [block for block in self.blocks if block.look != "glass"]
        centres, halves = _extents(blocks)
        inverse = 1 / np.where(rays == 0, 1e-12, rays)
        middle, half = (centres - origin)[:, None] * inverse, halves[:, None] * np.abs(inverse)
        enter, leave = (middle - half).max(axis=2), (middle + half).min(axis=2)
        return blocks, np.where((enter > 0) & (enter < leave), enter, np.inf)

    def _measure(self, blocks, lengths, max_m):
        is_dark = np.array([block.look == "dark" for block in blocks])[lengths.argmin(axis=0)]
        nearest = lengths.min(axis=0) + self._rng.normal(0, self._noise_m, is_dark.shape)
        return np.where(is_dark | (nearest > max_m), np.inf, nearest)

    def _scan(self, pose):
        yaws = pose.yaw + ANGLES
        blocks, lengths = self._cast(pose.xy, np.stack([np.cos(yaws), np.sin(yaws)], axis=1))
        lengths[[block.top < turtlebot.LASER_POSITION[2] for block in blocks]] = np.inf
        return self._measure(blocks, lengths, turtlebot.LASER_RANGE_M[1])

    def _depth(self, pose):
        *mount, height = turtlebot.CAMERA_POSITION
        rays = Pose(0, 0, pose.yaw).apply(np.stack([np.ones_like(RIGHT), -RIGHT], axis=1))
        blocks, lengths = self._cast(pose.apply(np.array(mount)), rays)
        tops = np.array([block.top for block in blocks])[:, None, None]
        lengths = np.where(height - DOWN * lengths[:, None] < tops, lengths[:, None], np.inf)
        floor = np.broadcast_to(np.where(DOWN > 0, height / DOWN, np.inf), lengths[:1].shape)
        nearest, farthest = turtlebot.DEPTH_RANGE_M
        depth = self._measure([*blocks, Block(0, 0, 0, 0)], np.vstack([lengths, floor]), farthest)
        return self.spoil_depth(np.where(np.isfinite(depth) & (depth > nearest), depth, 0))


class Robot:
    """One boot. `sensors` names the range sensors that it has."""

    def __init__(self, file=None, blocks=FLAT, pose=DOCK, sensors="laser", noise_m=0.005):
        self.world = BlockWorld(blocks, pose, noise_m)
        self.memory = LocalMemory(MapSettings(memory="retained"))
        self.memory.open("home", file)
        body = {f"{name}_topic": "none" for name in ("laser", "depth") if name not in sensors}
        observer = Observer(CaptionSettings(), self)
        settings = LookSettings(**body, sensor_timeout_s=0.2), MotionSettings(**body)
        self.body = LocalRobot(self.world, self.memory, observer.observe, *settings)
        self._agent = Agent(Navigator(_policy(), self.memory))

    def caption(self, pictures):
        room = "a kitchen with a stove" if self.world.pose.x > 2.5 else "a hallway"
        return Captions([room] * len(pictures), room)

    def go(self, instruction):
        """Gives the outcome, and sets `metres` to the length of the drive."""
        first = len(self.world.trace) - 1
        outcome = self._agent.navigate(instruction, self.body)
        steps = np.diff(np.array(self.world.trace[first:])[:, :2], axis=0)
        self.metres = np.hypot(*steps.T).sum()
        return outcome

    def places(self):
        return self.memory.directory().places

    def nearest(self, point):
        return min(self.places(), key=lambda place: math.dist(place.position[:2], point))


def let_pass(monkeypatch, hours):
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + hours * 3600)


def _extents(blocks):
    table = np.array([(block.x, block.y, block.width / 2, block.depth / 2) for block in blocks])
    return table[:, :2], table[:, 2:]


def _picture(seed):
    patches = np.random.default_rng(seed).integers(40, 220, (6, 8, 3), np.uint8)
    return patches.repeat(8, axis=0).repeat(8, axis=1)


@cache
def _policy():
    return load_policy("match")
