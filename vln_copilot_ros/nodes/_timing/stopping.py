"""Times how soon a driving robot is told to stop, for each cause."""

import time
from collections.abc import Callable
from functools import partial
from threading import Event
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import Trigger
from vln_copilot_interfaces import msg

from vln_copilot_ros.core.errors import MissingDependencyError, WorldError
from vln_copilot_ros.core.records import Observation, View, Waypoint
from vln_copilot_ros.nodes._timing.trial import Trial, run_trial
from vln_copilot_ros.nodes.common.actions import ActionCall
from vln_copilot_ros.nodes.common.base import DEPTH
from vln_copilot_ros.nodes.conversions import messages

# Each cause gets new nodes and a robot at full speed, so it may leave them in any state.
CAUSES: dict[str, Callable[["_StopTrial"], object]] = {
    "the stop service": lambda trial: trial.stop_service.call_async(Trigger.Request()),
    '"stop" on the topic': lambda trial: trial.instructions.publish(String(data="stop")),
    '"stop" as a goal': lambda trial: trial.send("stop"),
    "a cancel": lambda trial: trial.goal.cancel(),
    "a bump": lambda trial: trial.robot.bump(),
    "a dead policy": lambda trial: trial.processes["policy"].kill(),
    "a dead motion node": lambda trial: trial.processes["motion"].kill(),
    "a silent laser": lambda trial: trial.robot.silence_laser(),
}

_FULL_SPEED_M_S = 0.25  # A little under the profile's top speed.
_STOP_S = 10.0  # The robot would arrive, and stop for that reason, after 12 s.
_START = Observation(
    place="start",
    position=(0.0, 0.0, 0.0),
    yaw=0.0,
    elevation=0.0,
    views=(View(0.0, 0.0, "a room"),),
    waypoints=(Waypoint("far", (4.0, 0.0, 0.0), 0),),
)


def time_stops() -> dict[str, float | str]:
    """Returns the milliseconds from each cause to zero velocity, or why it cannot be timed."""
    figures: dict[str, float | str] = {}
    for cause in CAUSES:
        try:
            figures.update(run_trial(partial(_StopTrial, cause)))
        except MissingDependencyError as error:
            figures[cause] = str(error)
    return figures


class _StopTrial(Trial):
    """Answers each look itself, with one waypoint 4 m ahead, so no captioner is needed."""

    goal: ActionCall

    def __init__(self, cause: str, stopping: Event) -> None:
        super().__init__(stopping)
        self._cause = cause
        self.stop_service: Any = self.create_client(Trigger, "stop")
        self.instructions: Any = self.create_publisher(String, "instruction", DEPTH)
        self._observations = self.create_publisher(msg.Observation, "observation", DEPTH)
        self.create_subscription(msg.Look, "look", self._on_look, DEPTH)

    def measure(self) -> None:
        self.start("topo_map")
        self.start("policy", policy="match")
        self.start("motion", driver="builtin")
        self.start("watchdog")
        self.await_nodes()
        self.goal = self.send("go to the kitchen")
        self.wait_for(self._is_at_full_speed, "the robot did not set off")
        began = time.monotonic()
        self._cause_stop()
        failure = f"after {self._cause}, the robot was not told to stop"
        stopped_at = self.wait_for(partial(self._find_zero, began), failure, _STOP_S)
        self.figures[self._cause] = 1000 * (stopped_at - began)

    def _cause_stop(self) -> None:
        CAUSES[self._cause](self)

    def _is_at_full_speed(self) -> bool:
        if self.goal.answer:
            raise WorldError(f"the robot did not set off: {self.goal.answer.result.error_msg}")
        return self.robot.velocity.forward_m_s > _FULL_SPEED_M_S

    def _find_zero(self, since: float) -> float | None:
        zeros = (at for at, velocity in self.robot.commands if at > since and not any(velocity))
        return next(zeros, None)

    def _on_look(self, look: msg.Look) -> None:
        header = self.header("odom")
        self._observations.publish(messages.write_observation(_START, look.step, header))
