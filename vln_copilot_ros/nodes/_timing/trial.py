"""One measurement: a node that starts a robot's nodes on a stand-in robot, and instructs them."""

import uuid
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory
from threading import Event
from typing import TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.action import ActionClient
from vln_copilot_interfaces.action import Navigate

from vln_copilot_ros.core.errors import CancelledError, WorldError
from vln_copilot_ros.nodes._timing.stand_in_robot import HAZARDS, PARAMETERS, StandInRobot
from vln_copilot_ros.nodes.bringup.processes import node_command, start_process, stop_process
from vln_copilot_ros.nodes.common.actions import ActionCall
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode, serve
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.profiles.layers import robot_parameters

T = TypeVar("T")

_WAIT_S = 120.0
_START_UP_S = 900.0  # The captioner may have a model to download.


class Trial(BaseNode):
    """A subclass gives `measure`, which fills `figures`. The nodes that it starts end with it."""

    def __init__(self, stopping: Event) -> None:
        super().__init__("bench", stopping)
        self.figures: dict[str, float] = {}
        self.robot = StandInRobot(self)
        self.processes: dict[str, Popen[bytes]] = {}
        self.waiter = Waiter(self._check_stopping)
        self._running: set[str] = set()
        self._profile = robot_parameters("turtlebot2", "", "", "")[1]
        self._profile["motion"] |= {"hazards": HAZARDS}
        self._navigate = ActionClient(self, Navigate, "navigate")
        self._cleanup = ExitStack()
        self._folder = Path(self._cleanup.enter_context(TemporaryDirectory()))
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, DEPTH)

    def measure(self) -> None:
        raise NotImplementedError

    def work(self) -> None:
        with self._cleanup:
            try:
                self.measure()
            finally:
                for process in self.processes.values():  # All at once, which is quicker.
                    process.terminate()

    def close(self) -> None:
        self._navigate.destroy()

    def start(self, name: str, **changes: object) -> None:
        """Starts a node with a TurtleBot2's parameters, and these changes."""
        parameters = self._profile[name] | PARAMETERS | changes
        command = node_command(name, parameters, self._folder, self.get_namespace())
        self.processes[name] = start_process(command)
        self._cleanup.callback(stop_process, self.processes[name])

    def await_nodes(self) -> None:
        """Waits until every node that was started has published its diagnostics."""
        names = {f"{self.get_namespace()}/{name}" for name in self.processes}
        self.await_start(lambda: names <= self._running)

    def await_start(self, is_ready: Callable[[], object]) -> None:
        """Waits until `is_ready`. Raises a WorldError as soon as a node ends."""

        def check() -> object:
            for name, process in self.processes.items():
                if process.poll() is not None:
                    raise WorldError(f"the {name} node ended with status {process.returncode}")
            return is_ready()

        self.wait_for(check, "the nodes did not start", _START_UP_S)

    def send(self, instruction: str) -> ActionCall:
        """Returns once the policy has accepted the goal."""
        self.wait_for(self._navigate.server_is_ready, "no policy node offered `navigate`")
        goal = Navigate.Goal(instruction=instruction)
        call = ActionCall(self, self._navigate, goal, self.waiter.notify)
        silence = WorldError(f"the policy did not take a goal within {_WAIT_S:g} s")
        self.waiter.until(lambda: call.accepted, _WAIT_S, silence, call.repeat, asked=True)
        return call

    def wait_for(
        self, answer: Callable[[], T | None], failure: str, timeout_s: float = _WAIT_S
    ) -> T:
        """Returns the first true `answer`, or raises a WorldError that begins with `failure`."""
        return self.waiter.until(answer, timeout_s, WorldError(f"{failure} within {timeout_s:g} s"))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self._running.update(status.name for status in message.status)

    def _check_stopping(self) -> None:
        if self.stopping.is_set():
            raise CancelledError("the bench is shutting down")


def run_trial(make_trial: Callable[[Event], Trial]) -> dict[str, float]:
    """Runs a trial in a namespace of its own, and returns its figures."""
    trials: list[Trial] = []

    def make_and_keep(stopping: Event) -> Trial:
        trials.append(make_trial(stopping))
        return trials[0]

    serve([make_and_keep], Event(), ["--ros-args", "-r", f"__ns:=/bench_{uuid.uuid4().hex[:8]}"])
    return trials[0].figures
