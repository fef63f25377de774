"""Runs real nodes on a simulated clock that only the test advances.

A tick ends when every living node has run its timers for it. So a busy machine makes a test slow,
but it cannot make a reading stale or a heartbeat late, and a test can count ticks.
"""

import signal
from threading import Event

from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from vln_copilot_interfaces.msg import Reply

from fake_base import TURTLEBOT2, FakeBase
from support import PATIENT, wait_for
from vln_copilot_ros.nodes.conversions.sensor_messages import write_header
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.driver import PERIOD_S

_TICKS_AT_REST = 15  # Longer than `motion` repeats its zeros, and than a heartbeat may be missed.
_REPEAT_S = 0.5  # The time is sent again after this long, since /clock is lossy.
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
base._SPIN_S = {_REPEAT_S}  # Each tick wakes the node anyway.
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
        self._stamp = None
        self._living = []
        self._done = {}
        self._tick_ended = Event()
        self._episode = None  # That of the goal which should be under way.
        self._replies = graph.listen(Reply, "reply")
        self._clock = graph.node.create_publisher(Clock, "clock", 1)
        reports = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        graph.node.create_subscription(Header, "tick_done", self._on_done, reports)

    @property
    def now(self):
        return self._ticks * PERIOD_S

    def start(self, name, prelude="", fresh=False, **parameters):
        prelude = _PRELUDE + prelude
        parameters = PATIENT.get(name, {}) | parameters
        self.nodes[name] = self._graph.start(name, prelude, fresh, use_sim_time=True, **parameters)

    def advance(self, ticks=1):
        for _ in range(ticks):
            self._ticks += 1
            self.base.step(self.now)
            wait_for(self._announce_time, _HANG_S)

    def run_until(self, condition, timeout_s=_HANG_S):
        """Like `wait_for`, but time passes meanwhile.

        It fails soon after the last goal has ended, unless `result` or `assert_stops` awaited that.
        """
        ticks_since_end = 0

        def check():
            nonlocal ticks_since_end
            if found := condition():
                return found
            for reply in (reply for reply in self._replies if reply.episode == self._episode):
                ticks_since_end += 1
                assert ticks_since_end <= _TICKS_AT_REST, f"the goal ended early: {reply.reply}"
            return self.advance()

        return wait_for(check, timeout_s)

    def send(self, instruction, feedback=None):
        self.run_until(self._graph.has_heard_policy)
        goal = self._graph.send(instruction, feedback)
        self._episode = bytes(goal.goal_id.uuid).hex()
        return goal

    def result(self, goal):
        self._episode = None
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
        self._episode = None
        since = len(base.commands)
        cause()
        self.advance(within_ticks)
        wait_for(lambda: Velocity() in base.commands[since:])
        self.advance(_TICKS_AT_REST)
        assert not base.moved(base.commands.index(Velocity(), since))

    def _announce_time(self):
        """Sends the time, and says whether every living node has since run its timers for it."""
        for name, process in self.nodes.items():
            assert process.poll() in (None, 0, -signal.SIGKILL), self._graph.log(name)
        self._tick_ended.clear()
        self._living = [name for name, process in self.nodes.items() if process.poll() is None]
        self._stamp = write_header(self.now, "").stamp
        if self._have_all_reported():
            return True
        self._clock.publish(Clock(clock=self._stamp))
        return self._tick_ended.wait(_REPEAT_S) and self._have_all_reported()

    def _have_all_reported(self):
        return all(self._done.get(name) == self._stamp for name in self._living)

    def _on_done(self, report):
        self._done[report.frame_id] = report.stamp
        if self._have_all_reported():
            self._tick_ended.set()
