"""What the nodes share: checked parameters, diagnostics, and a clean start and end."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event
from typing import Any, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.settings import Settings
from vln_copilot_ros.profiles.parameters import ROS_PARAMETERS, check_parameters

S = TypeVar("S", bound=Settings)

DEPTH = 10  # The usual queue depth.
BURST = 1000  # The queue depth where a whole map may be published at once.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STATIC_TRANSFORMS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# A best-effort subscriber matches reliable publishers too. A depth of 1 lets no backlog grow.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_SPIN_S = 0.05  # The longest that an idle node takes to notice a signal, or that its work is done.


class BaseNode(Node):
    """A node with checked parameters, diagnostics, and a thread for work that waits.

    Callbacks run on one thread and never block. Whatever waits runs in `work`, on another.

    Attributes:
        stopping: Set when the process should end.
        facts: Values to publish on /diagnostics, once a second.
        fault: What is wrong, which makes the diagnostic level ERROR. Empty if all is well.
        warning: What is amiss without stopping the node, which makes the level WARN.
    """

    def __init__(self, name: str, stopping: Event) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self.stopping = stopping
        self.facts: dict[str, object] = {}
        self.fault = ""
        self.warning = ""
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)
        self.every(1.0, self._publish_diagnostics)

    def work(self) -> None:
        """Does whatever waits. It must return soon after `stopping` is set, which ends the node."""
        while not self.stopping.is_set():
            time.sleep(0.05)

    def close(self) -> None:
        """Releases resources. It is called once no callback can run any more."""

    def every(self, period_s: float, callback: Callable[[], None]) -> Any:
        """Starts a timer on the wall clock, which runs even if simulated time stands still."""
        return self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def now(self) -> float:
        """Returns the time in seconds on the node's clock, which may be simulated."""
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def header(self, frame: str = "map") -> Header:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=frame)

    def read_settings(self, kind: type[S]) -> S:
        """Returns the node's parameters as checked settings, and refuses later changes.

        rclpy ignores a parameter that nobody declares. Here all are declared and then checked, so a
        misspelt one raises an InputError.
        """
        given = {
            name: parameter.value for name, parameter in self.get_parameters_by_prefix("").items()
        }
        settings = check_parameters(given, kind)
        for name, value in settings.model_dump(mode="json").items():
            if name not in given:
                descriptor = ParameterDescriptor(description=kind.model_fields[name].description)
                self.declare_parameter(name, "" if value is None else value, descriptor)
        self.add_on_set_parameters_callback(_refuse_changes)
        return settings

    def _publish_diagnostics(self) -> None:
        level = DiagnosticStatus.WARN if self.warning else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if self.fault else level,
            name=self.get_fully_qualified_name(),
            message=self.fault or self.warning or "OK",
            values=[KeyValue(key=key, value=str(value)) for key, value in dict(self.facts).items()],
        )
        self._diagnostics.publish(DiagnosticArray(header=self.header(), status=[status]))


def _refuse_changes(parameters: list[Any]) -> SetParametersResult:
    if all(parameter.name.startswith(ROS_PARAMETERS) for parameter in parameters):
        return SetParametersResult(successful=True)
    return SetParametersResult(successful=False, reason="parameters are read once, at start-up")


def serve(
    makers: Sequence[Callable[[Event], BaseNode]],
    stopping: Event,
    arguments: list[str] | None = None,
) -> None:
    """Runs nodes until the work of one is done, or a callback raises.

    Args:
        makers: Each makes one node, given `stopping`.
        stopping: Set it to end the nodes.
        arguments: ROS's command-line arguments. The process's own by default.
    """
    try:
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS cannot start with these arguments: {error}") from error
    with ExitStack() as stack:
        stack.callback(rclpy.try_shutdown)
        nodes = []
        for make_node in makers:
            nodes.append(node := _make(make_node, stopping))
            stack.callback(node.destroy_node)
            stack.callback(node.close)
        with ThreadPoolExecutor(len(nodes)) as pool:
            others = [pool.submit(_spin_while_working, node) for node in nodes[1:]]
            _spin_while_working(nodes[0])  # On the thread that made it, which OpenGL needs.
        for other in others:
            other.result()


def _make(make_node: Callable[[Event], BaseNode], stopping: Event) -> BaseNode:
    try:
        return make_node(stopping)
    except NameValidationException as error:
        raise InputError(" ".join(str(error).split()).rstrip(" ^")) from error


def _spin_while_working(node: BaseNode) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(node.work)
        try:
            while not work.done():
                executor.spin_once(timeout_sec=_SPIN_S)
        finally:
            node.stopping.set()
    executor.shutdown()
    work.result()
