"""The `house_sim` node: simulates a TurtleBot2 or a LoCoBot in a furnished house."""

import math
import time
import uuid
from contextlib import suppress
from functools import partial
from threading import Event
from typing import Any

from geometry_msgs.msg import Twist
from vln_copilot_interfaces import msg

from vln_copilot_ros.benchmarks.house._terminal import TerminalInput
from vln_copilot_ros.benchmarks.house.evaluation import HouseEvaluation, summary
from vln_copilot_ros.core.errors import CancelledError
from vln_copilot_ros.core.records import Outcome
from vln_copilot_ros.events import Decided, Guided, Observed
from vln_copilot_ros.messages.decode import (
    read_decision,
    read_ending,
    read_guidance,
    read_observation,
    read_step,
)
from vln_copilot_ros.messages.sensors import read_header
from vln_copilot_ros.nodes.clients.remote_agent import RemoteAgent
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.common.optional_messages import import_messages
from vln_copilot_ros.nodes.simulation.turtlebot_topics import TurtlebotTopics
from vln_copilot_ros.profiles.layers import ROBOT_NODES
from vln_copilot_ros.profiles.parameters import HouseSimParameters
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.worlds.house._locobot import LocobotSimulator
from vln_copilot_ros.worlds.house.simulator import STEP_S

_LOCKSTEP_TIMEOUT_S = 0.5  # In lockstep, the longest wait for a moving robot's next command.
_LOCKSTEP_LEAD_S = 0.25  # How far it may run ahead of the last `robot_pose`, between commands.
_LOCKSTEP_PATIENCE_S = 5.0  # The longest wait for that pose.


class HouseSimNode(BaseNode):
    """Publishes the simulated robot's sensors, and obeys its velocity commands.

    If its parameters ask for episodes, it also sends their instructions and scores them. The
    simulator runs in callbacks, on the thread that made its OpenGL context.
    """

    def __init__(self, stopping: Event) -> None:
        super().__init__("house_sim", stopping)
        settings = self._settings = self.read_settings(HouseSimParameters)
        limits = Velocity(settings.speed_m_s, settings.turn_rad_s)
        self._evaluation = HouseEvaluation(settings, settings.localiser, limits)
        simulator = self._evaluation.simulator
        self._topics = TurtlebotTopics(self, simulator.mounts)
        if isinstance(simulator, LocobotSimulator):
            kind = import_messages("interbotix_xs_msgs.msg", "a LoCoBot").JointGroupCommand
            self.create_subscription(kind, "commands/joint_group", partial(_tilt, simulator), DEPTH)
        self._agent = RemoteAgent(self, settings)
        self._episode = ""
        self._next_step_at = 0.0
        self._pose_stamp = 0.0
        self._pose_heard_at = -math.inf
        self.create_subscription(msg.RobotPose, "robot_pose", self._on_pose, 1)
        self.create_subscription(Twist, "commands/velocity", self._on_velocity, DEPTH)
        self.create_subscription(msg.Observation, "observation", self._on_observation, DEPTH)
        self.create_subscription(msg.Decision, "decision", self._on_decision, DEPTH)
        self.create_subscription(msg.Guidance, "guidance", self._on_guidance, DEPTH)
        self.every(STEP_S, self._on_timer)

    def work(self) -> None:
        evaluation = self._evaluation
        if not (evaluation.requests or evaluation.may_ask):
            self.get_logger().info(f"house {evaluation.plan.seed} is ready for instructions")
            return super().work()
        reads = self._settings.reads_terminal
        typed = TerminalInput(self._agent.cancel, self.stopping.is_set) if reads else ()
        with suppress(CancelledError):
            self._agent.connect()
            self._agent.await_nodes(set(ROBOT_NODES))
            report = evaluation.run(
                self._navigate, self._agent.policy, self._agent.transport, typed
            )
            print(summary(report, evaluation.out), flush=True)

    def close(self) -> None:
        self._agent.close()
        self._evaluation.simulator.camera.close()

    def _navigate(self, instruction: str, label: str) -> tuple[Outcome, str]:
        goal_id = uuid.uuid4()
        self._episode = goal_id.hex
        result = self._agent.pursue(instruction, label, goal_id, self._evaluation.may_ask)
        outcome = read_ending(result)
        is_reply = result.error_msg == outcome.reply  # A refusal or a question is no failure.
        return outcome, "" if is_reply else result.error_msg

    def _on_velocity(self, twist: Twist) -> None:
        velocity = Velocity(twist.linear.x, twist.angular.z)
        self._evaluation.simulator.command(velocity)
        if self._settings.lockstep:
            self._step()
            waiting_s = _LOCKSTEP_TIMEOUT_S if any(velocity) else STEP_S
            self._next_step_at = time.monotonic() + waiting_s

    def _on_timer(self) -> None:
        if time.monotonic() >= self._next_step_at and not self._is_ahead():
            self._step()

    def _is_ahead(self) -> bool:
        """Whether to wait for `motion`, which on a busy machine would find its readings stale."""
        return (
            self._settings.lockstep
            and self._evaluation.simulator.now - self._pose_stamp > _LOCKSTEP_LEAD_S
            and time.monotonic() - self._pose_heard_at < _LOCKSTEP_PATIENCE_S
        )

    def _on_pose(self, pose: msg.RobotPose) -> None:
        self._pose_stamp, _ = read_header(pose.header)
        self._pose_heard_at = time.monotonic()

    def _step(self) -> None:
        self._topics.publish(self._evaluation.simulator.step())
        self.facts["collisions"] = self._evaluation.simulator.collisions

    def _on_observation(self, message: msg.Observation) -> None:
        if self._episode and message.step.episode == self._episode:
            self._evaluation.on_event(Observed(read_step(message.step), read_observation(message)))

    def _on_guidance(self, message: msg.Guidance) -> None:
        if self._episode and message.step.episode == self._episode:
            self._evaluation.on_event(Guided(read_step(message.step), read_guidance(message)))

    def _on_decision(self, message: msg.Decision) -> None:
        if self._episode and message.step.episode == self._episode:
            self._evaluation.on_event(Decided(read_decision(message)))


def _tilt(simulator: LocobotSimulator, command: Any) -> None:
    """Obey a command to the camera's joints: its pan is ignored, and its tilt is downwards."""
    if command.name == "camera" and len(command.cmd) == 2:
        simulator.tilt_to(-command.cmd[1])
