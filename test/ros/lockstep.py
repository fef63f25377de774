"""Runs real nodes on a simulated clock that only the test advances.

A tick ends when every living node has run its timers for it. So a busy machine makes a test slow,
but it cannot make a reading stale or a heartbeat late, and a test can count ticks.
"""

from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header

from fake_base import TURTLEBOT2, FakeBase
from support import wait_for
from vln_copilot_ros.nodes.conversions.sensor_messages import write_header
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.driver import PERIOD_S

_TICKS_AT_REST = 15  # Longer than `motion` repeats its zeros, and than a heartbeat may be missed.
_HANG_S = 500  # It only ends a hung test. The first tick must wait for models to load.

# Runs in each node's process. It moves the wall-clock timers, such as the heartbeats', to the
# simulated clock with their periods unchanged. Timers run in the order in which they were made,
# so the last one can report the tick as done.
_PRELUDE = f"""
import sys
from std_msgs.msg import Header
from vln_copilot_ros.nodes.common import base

for topic in ("clock", "tf", "tf_static"):
    sys.argv += ["-r", f"/{{topic}}:={{topic}}"]
base.BaseNode.every = base.BaseNode.create_timer
spin = base._spin_while_working

def spin_and_report(node):
    reports = node.create_publisher(Header, "tick_done", base.LATCHED)
    node.create_timer({PERIOD_S}, lambda: reports.publish(node.header(node.get_name())))
    spin(node)

base._spin_while_working = spin_and_report
"""


class Lockstep:
    """A fake base and the nodes that drive it. Time stands still between calls of `advance`."""

    def __init__(self, graph, make=TURTLEBOT2):
        self.base = FakeBase(graph.node, make, simulated=True)
        self.nodes = {}
        self._graph = graph
        self._ticks = 0
        self._done = {}
        self._clock = graph.node.create_publisher(Clock, "clock", 1)
        reports = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        graph.node.create_subscription(Header, "tick_done", self._on_done, reports)

    def start(self, name, prelude="", **parameters):
        prelude = _PRELUDE + prelude
        self.nodes[name] = self._graph.start(name, prelude, use_sim_time=True, **parameters)

    def advance(self, ticks=1):
        for _ in range(ticks):
            self._ticks += 1
            self.base.step(self._ticks * PERIOD_S)
            wait_for(self._announce_time, _HANG_S)

    def run_until(self, condition, timeout_s=_HANG_S):
        """Like `wait_for`, but time passes meanwhile."""
        return wait_for(lambda: condition() or self.advance(), timeout_s)

    def send(self, instruction):
        self.run_until(self._graph.has_heard_policy)
        return self._graph.send(instruction)

    def result(self, goal):
        return self._graph.ask(goal.get_result_async, wait=self.run_until).result

    def carry_to(self, pose):
        """Moves the base, and lets the readings from its old pose grow stale."""
        self.base.pose = pose
        self.advance(8)

    def assert_stops(self, cause, within_ticks=0):
        """The driving base gets a zero within so many ticks of `cause`, and then nothing else.

        Time stands still after those ticks, so a stop that needs one more never comes.
        """
        base = self.base
        assert base.driving
        since = len(base.commands)
        cause()
        self.advance(within_ticks)
        wait_for(lambda: Velocity() in base.commands[since:])
        self.advance(_TICKS_AT_REST)
        assert not base.moved(base.commands.index(Velocity(), since))

    def _announce_time(self):
        """Whether the tick is done. If not, the time is sent again, since /clock is lossy."""
        stamp = write_header(self._ticks * PERIOD_S, "").stamp
        living = (name for name, process in self.nodes.items() if process.poll() is None)
        if all(self._done.get(name) == stamp for name in living):
            return True
        self._clock.publish(Clock(clock=stamp))
        return False

    def _on_done(self, report):
        self._done[report.frame_id] = report.stamp
