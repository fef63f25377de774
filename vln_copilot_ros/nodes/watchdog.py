"""The `watchdog` node: stops the base and Nav2 if `motion` dies during a move."""

import time
from threading import Event

from action_msgs.srv import CancelGoal

from vln_copilot_ros.nodes.common.base import BaseNode
from vln_copilot_ros.nodes.common.heartbeat import HEARTBEAT_S, HeartbeatMonitor
from vln_copilot_ros.nodes.hardware.velocity_publisher import VelocityPublisher
from vln_copilot_ros.profiles.parameters import BaseParameters

_ZEROS = 15  # One a heartbeat, to outlast the second for which Nav2's smoother goes on.
_SHUTDOWN_S = 3.0


class WatchdogNode(BaseNode):
    """Sends zero velocity and cancels Nav2's goals when a busy `motion` goes silent."""

    def __init__(self, stopping: Event) -> None:
        super().__init__("watchdog", stopping)
        settings = self.read_settings(BaseParameters)
        self._velocities = VelocityPublisher(self, settings)
        self._zeros_due = 0
        self._cancel = self.create_client(CancelGoal, f"{settings.nav2_action}/_action/cancel_goal")
        self._motion = HeartbeatMonitor(self, "motion/heartbeat", self._on_change)
        self.every(HEARTBEAT_S, self._send_zero)

    def work(self) -> None:
        """Runs until shutdown, and then for up to 3 s more, until the robot has been stopped.

        A launch ends every node when one dies, which is just when this one is needed.
        """
        super().work()
        deadline = time.monotonic() + _SHUTDOWN_S
        while self._may_be_moving() and time.monotonic() < deadline:
            time.sleep(0.05)

    def _may_be_moving(self) -> bool:
        return self._motion.latest.busy and not (self.fault and not self._zeros_due)

    def _on_change(self) -> None:
        self.facts["motion"] = "silent" if self._motion.silent else "heard"
        if not self._motion.silent:
            self.fault = ""
            self._zeros_due = 0
        elif self._motion.latest.busy:
            self._zeros_due = _ZEROS
            self._send_zero()
            self.fault = "`motion` went silent during a move, so the robot was stopped"
            self.get_logger().error(self.fault)

    def _send_zero(self) -> None:
        if self._zeros_due:
            self._zeros_due -= 1
            self._velocities.send()
            # Repeated, since a goal that `motion` had just sent may not have been accepted yet.
            if self._cancel.service_is_ready():
                self._cancel.call_async(CancelGoal.Request())  # No id and no stamp: every goal.
