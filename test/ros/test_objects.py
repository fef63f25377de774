"""Driving to an object with Nav2, and taking a close view of it, through the robot's nodes."""

import math
import re

import numpy as np
import pytest
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionServer
from rclpy.task import Future
from vln_copilot_interfaces import msg

from lockstep import Lockstep
from vln_copilot_ros.messages.decode import read_observation
from vln_copilot_ros.profiles.layers import robot_parameters
from vln_copilot_ros.robot.transforms import Pose

OBJECT = (2.4, 1.45, 0.3)  # At a wall of the box room.
# Whatever the instruction, the policy node sets out for the object, and then looks again.
TO_THE_OBJECT = f"""
from vln_copilot_ros import Decision, Scores
from vln_copilot_ros.navigator import Navigator

def walk(self, goal, world):
    seen = self._look(world)
    ends = dict(positions=(seen.position,), object_position={OBJECT})
    world.follow(Decision(self._step, seen.place, (), True, Scores(0, dict(), 1), **ends))
    self._observe(lambda step: world.look_again(step, seen.place))

Navigator.walk = walk
"""
# It drives down the room, and glances ahead on the way.
WATCHING = """
from dataclasses import replace
from vln_copilot_ros import Decision, Scores
from vln_copilot_ros.navigator import Navigator

def walk(self, goal, world):
    seen = self._look(world)
    ends = dict(positions=(seen.position, (2.0, 0.0, 0.0)))
    decision = Decision(self._step, seen.place, ("there",), False, Scores(0, dict(), 1), **ends)
    following = lambda: replace(self._step, number=self._step.number + 1)
    while glance := world.watch(decision, following()):
        self._remember(following(), glance)
    self._look(world)

Navigator.walk = walk
"""
# Other tests have the robot turn a circle.
NO_TURNING = """
from vln_copilot_ros.robot import capture

capture.unseen_headings = lambda *_: {0}
"""
NO_CAPTION_MODEL = """
from types import SimpleNamespace
from vln_copilot_ros import Captions
from vln_copilot_ros.perception import observer

def caption(pictures):
    return Captions(["a wall"] * len(pictures), "a room")

observer.load_captioner = lambda _: SimpleNamespace(name="walls", device="cpu", caption=caption)
"""


def test_nav2_takes_the_robot_to_an_object_and_the_map_gains_a_close_view(graph):
    observations = graph.listen(msg.Observation, "observation")
    robot = Lockstep(graph)
    goals = []
    there = Future(executor=graph.node.executor)

    async def drive(goal):
        """The first spot turns out to be barred."""
        goals.append(
            np.array([goal.request.pose.pose.position.x, goal.request.pose.pose.position.y])
        )
        if len(goals) == 1:
            goal.abort()
            return NavigateToPose.Result(error_code=208)  # No valid path.
        await there
        goal.succeed()
        return NavigateToPose.Result()

    nav2 = ActionServer(graph.node, NavigateToPose, "navigate_to_pose", drive)
    _, parameters = robot_parameters("turtlebot2", "", graph.namespace, "")
    parameters["captioner"] |= {"prelude": NO_CAPTION_MODEL, "embedding_model": "off"}
    parameters["panorama"] |= {"prelude": NO_TURNING}
    parameters["motion"] |= {"driver": "nav2"}
    parameters["policy"] |= {"policy": "match", "prelude": TO_THE_OBJECT}
    for node in ("panorama", "captioner", "topo_map", "policy", "motion"):
        robot.start(node, **parameters[node])
    goal = robot.send("explore")
    robot.run_until(lambda: goals[1:] or re.search("ended|Traceback", graph.log("policy")))
    for x, y in np.linspace(robot.base.pose.xy, goals[1], 8):
        robot.base.pose = Pose(x, y, robot.base.pose.yaw)
        robot.advance()
    there.set_result(None)
    assert robot.result(goal).error_msg == ""
    nav2.destroy()

    end = robot.base.pose
    assert math.dist(*goals) > 0.3
    assert end.inverse().apply(OBJECT[:2]) == pytest.approx((1.2, 0), abs=0.3)
    assert not any(forward for forward, _ in robot.base.commands)
    before, after = read_observation(observations[0]), read_observation(observations[-1])
    assert (after.place, after.views[:-1]) == (before.place, before.views)
    assert after.views[-1].geometry.offset == pytest.approx((*end.xy, 0.3), abs=0.05)


def test_a_glance_joins_the_map_while_the_base_drives_and_its_end_frees_the_step(graph):
    observations = graph.listen(msg.Observation, "observation")
    robot = Lockstep(graph)
    _, parameters = robot_parameters("turtlebot2", "", graph.namespace, "")
    parameters["captioner"] |= {"prelude": NO_CAPTION_MODEL, "embedding_model": "off"}
    parameters["panorama"] |= {"prelude": NO_TURNING}
    parameters["policy"] |= {"policy": "match", "prelude": WATCHING}
    for node in ("panorama", "captioner", "topo_map", "policy", "motion"):
        robot.start(node, **parameters[node])
    assert robot.result(robot.send("explore")).error_msg == ""

    steps = {message.step.number: read_observation(message) for message in observations}
    assert (sorted(steps), len(steps[1].views), len(steps[2].views)) == ([1, 2, 3], 1, 2)
    assert 1.1 < steps[2].views[-1].geometry.offset[0] < 1.9
    speeds = np.trim_zeros([forward for forward, _ in robot.base.commands])
    assert min(speeds) > 0
