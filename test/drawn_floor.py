"""Small floor plans drawn from rectangles, and a robot on them whose localiser's frame can move."""

import time
from dataclasses import replace

import numpy as np

from vln_copilot_ros.agent import Agent
from vln_copilot_ros.core.records import Observation, View
from vln_copilot_ros.robot.settings import LookSettings, MotionSettings
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.floors.nav2_map import Nav2Map
from vln_copilot_ros.worlds.floors.simulator import FloorSimulator
from vln_copilot_ros.worlds.floors.walls import Walls
from vln_copilot_ros.worlds.house.local_robot import LocalRobot

SAME = Pose(0, 0, 0)
CELL_M = 0.025
# Four unlike rooms in a ring, and the doorways between them. Each is x0, y0, x1, y1.
RING = [(0, 0, 4, 3.4), (4.2, 0, 7, 4.6), (3.4, 4.8, 7, 7), (0, 3.6, 3.2, 7)]
RING += [(4, 0.6, 4.2, 1.6), (5.4, 4.6, 6.4, 4.8), (3.2, 5.2, 3.4, 6.2), (0.5, 3.4, 1.5, 3.6)]
CUPBOARDS = [(0, 0, 1.3, 0.5), (6.5, 1.8, 7, 3), (4.4, 6.6, 5.1, 7), (2.3, 3.6, 3.2, 4.3)]


def draw(rooms=RING, things=CUPBOARDS):
    free = np.zeros(np.rint(np.max(rooms, axis=0)[:1:-1] / CELL_M).astype(int), bool)
    for areas, is_free in ((rooms, True), (things, False)):
        for x0, y0, x1, y1 in np.rint(np.reshape(areas, (-1, 4)) / CELL_M).astype(int):
            free[y0:y1, x0:x1] = is_free
    return Walls(Nav2Map(free, CELL_M, SAME))


class SlamRobot:
    """An agent on a floor. Its localiser's frame is `frame(simulator)` away from the plan's.

    `stood` has the true position from which each place was first photographed.
    """

    def __init__(self, policy, file, start, walls=None, frame=lambda simulator: SAME, **look):
        self.frame = frame
        self.stood = {}
        self.events = []
        self.simulator = FloorSimulator(walls or draw(), start, np.random.default_rng(0))
        self.agent = Agent.load(policy, map=file, max_steps=40)
        self.agent.subscribe(self.events.append)
        settings = LookSettings(depth_topic="", **look), MotionSettings(depth_topic="")
        self.world = LocalRobot(self, self.agent.map, self._observe, *settings)

    @property
    def now(self):
        return self.simulator.now

    @property
    def position(self):
        return self.simulator.trace[-1].xy

    def command(self, velocity):
        self.simulator.command(velocity)

    def step(self):
        readings = self.simulator.step()
        return replace(readings, transforms=[*map(self._move_frame, readings.transforms)])

    def say(self, instruction):
        return self.agent.navigate(instruction, self.world)

    def places(self):
        return {p.id: p for p in self.agent.map.directory().places if p.stood_on}

    def _move_frame(self, link):
        if link.parent != "map":
            return link
        pose = Pose(*link.translation[:2], 2 * np.arctan2(*link.quaternion[2:]))
        return self.frame(self.simulator).compose(pose).as_transform("map", "odom", link.stamp)

    def _observe(self, panorama):
        self.stood.setdefault(panorama.place, self.position)
        return Observation(
            place=panorama.place,
            position=panorama.position,
            yaw=panorama.yaw,
            elevation=0,
            views=tuple(View(shot.yaw, shot.elevation, "a wall") for shot in panorama.shots),
            waypoints=panorama.waypoints,
            ranges=panorama.ranges,
            taken_at=time.time(),
        )
