"""The `motion` node: carries out decisions, moves and turns, and stops the robot when in doubt."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Event
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from std_srvs.srv import Trigger
from vln_copilot_interfaces import msg
from vln_copilot_interfaces.action import Turn

from vln_copilot_ros.core.errors import (
    CancelledError,
    DeclinedError,
    HaltedError,
    MissingDependencyError,
    StoppedError,
    VlnError,
)
from vln_copilot_ros.messages.decode import read_decision
from vln_copilot_ros.messages.faults import _GIVING_WAY, STOPPED_BY_SERVICE
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.common.heartbeat import HEARTBEAT_S, HeartbeatMonitor
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.nodes.hardware._docking import Dock, Docking
from vln_copilot_ros.nodes.hardware.hazards import HazardTopic, hazard_topics
from vln_copilot_ros.nodes.hardware.nav2 import Nav2, Nav2Behaviour
from vln_copilot_ros.nodes.hardware.sensor_subscriber import SensorSubscriber
from vln_copilot_ros.nodes.hardware.velocity_publisher import (
    VelocityPublisher,
    explain_missing_subscriber,
)
from vln_copilot_ros.profiles.parameters import MotionParameters
from vln_copilot_ros.robot import behaviours
from vln_copilot_ros.robot._spin import Spin
from vln_copilot_ros.robot.driver import PERIOD_S, Driver, DriveTask, plan_behaviours, plan_move

_ZEROS = 6  # Repeats of zero velocity after a stop. Then a joystick or Nav2 may use the topic.
_ZEROS_AFTER_NAV2 = 15  # These outlast the second for which its velocity smoother goes on.
_SHUTDOWN_S = 0.4
_FROZEN_CLOCK_S = 10.0  # A move is halted if simulated time stands still for this long.
_POSE_S = 0.2
_HOLD_BEATS = 30  # How long a turn waits for the heartbeat that names its episode.


class MotionNode(BaseNode):
    """Drives each `decision`, `move` and `turn` goal, and reports how it ended.

    It moves for an episode only while the policy's heartbeat names it. A hazard, a stale sensor or
    the `stop` service halts it. It publishes the robot's pose on `robot_pose`. All state changes in
    callbacks, on one thread.
    """

    def __init__(self, stopping: Event) -> None:
        super().__init__("motion", stopping)
        settings = self._settings = self.read_settings(MotionParameters)
        self._velocities = VelocityPublisher(self, settings)
        self._zeros_due = 0
        self._sensors = SensorSubscriber(self, settings).sensors
        self._driver = Driver(settings, self._sensors)
        self._nav2 = self._find_nav2()
        self._dock = None if settings.dock == "none" else Dock(self, settings)
        self._episode = ""
        self._ticked_at = time.monotonic()
        self._barred: tuple[str, VlnError] | None = None  # A stopped episode, and why.
        self._step = msg.Step()
        self._arrival = None
        self._move = msg.Step()
        self._move_result = None
        self._frame = settings.map_frame  # That of the places, as the latest decision gave it.
        self._turning: ServerGoalHandle | None = None
        self._held: dict[Future, tuple[str, int]] = {}  # Each turn's episode and beats left.

        self._heartbeats = self.create_publisher(msg.Heartbeat, "motion/heartbeat", 1)
        self._arrivals = self.create_publisher(msg.Place, "arrival", DEPTH)
        self._move_results = self.create_publisher(msg.MoveResult, "move_result", DEPTH)
        self._poses = self.create_publisher(msg.RobotPose, "robot_pose", 1)
        self._policy = HeartbeatMonitor(self, "policy/heartbeat", self._check_wanted)
        for topic in hazard_topics(settings):
            on_hazard = partial(self._on_hazard, topic)
            self.create_subscription(topic.kind, topic.name, on_hazard, topic.qos)
        self.create_subscription(msg.Decision, "decision", self._on_decision, DEPTH)
        self.create_subscription(msg.Move, "move", self._on_move, DEPTH)
        self.create_service(Trigger, "stop", self._on_stop)
        self._server = ActionServer(
            self, Turn, "turn", self._turn, cancel_callback=self._on_cancel, result_timeout=10
        )
        self.create_timer(PERIOD_S, self._tick)
        self.create_timer(_POSE_S, self._publish_pose)
        self.every(HEARTBEAT_S, self._beat)
        self.every(HEARTBEAT_S, self._release_turns)
        self.every(1.0, self._check_health)

    def work(self) -> None:
        while not self.stopping.is_set():
            time.sleep(0.02)
        self.executor.create_task(self._stop, HaltedError("halted: `motion` is shutting down"))
        time.sleep(_SHUTDOWN_S)  # The zeros, Nav2's cancel and the last heartbeat go out.

    def close(self) -> None:
        if self._driver.task is not None:  # A callback raised.
            self._velocities.send()
        self._server.destroy()
        if self._nav2 is not None:
            self._nav2.client.destroy()
        if self._dock is not None:
            self._dock.close()

    def _find_nav2(self) -> Nav2 | None:
        if self._settings.driver == "nav2":
            return Nav2(self, self._settings)
        with suppress(MissingDependencyError):
            return Nav2(self, self._settings) if self._settings.driver == "auto" else None
        return None

    def _tick(self) -> None:
        self._ticked_at = time.monotonic()
        if self._gives_way():
            self._driver.halt(StoppedError(_GIVING_WAY))
            self._zeros_due = 0
        elif self._driver.task is not None:
            self._driver.tick(self.now())
            if self._driver.task is not None and self._driver.velocity is not None:
                self._velocities.send(*self._driver.velocity, frame=self._settings.base_frame)
        elif self._zeros_due:
            self._zeros_due -= 1
            self._velocities.send(frame=self._settings.base_frame)

    def _beat(self) -> None:
        busy = self._driver.task is not None
        episode = self._episode if busy else ""
        docked = bool(self._dock and self._dock.is_docked)
        self._heartbeats.publish(msg.Heartbeat(busy=busy, episode=episode, docked=docked))

    def _gives_way(self) -> bool:
        """Whether an operator drives through Nav2. Its docking server sends goals of its own."""
        task = self._driver.task
        is_docking = task and task.legs and isinstance(task.legs[0], Docking)
        return bool(self._nav2 and self._nav2._serves_another and not is_docking)

    def _locate(self) -> list[msg.RobotPose]:
        """The robot's pose in the places' frame, unless it is unknown or the odometry is stale."""
        settings = self._settings
        pose = self._sensors.locate(self._frame)
        if pose is None:
            return []
        stamp = self._sensors.transforms.latest(settings.odom_frame, settings.base_frame)
        is_fresh = abs(self.now() - stamp) <= settings.stale_s
        return messages.write_pose(pose if is_fresh else None, self.header(self._frame))

    def _publish_pose(self) -> None:
        for pose in self._locate():
            self._poses.publish(pose)

    def _check_health(self) -> None:
        self.fault = explain_missing_subscriber(self, self._settings)
        self.warning = self._sensors.find_range_fault()
        if time.monotonic() - self._ticked_at > _FROZEN_CLOCK_S:
            self.fault = "use_sim_time is set, but `/clock` stands still"
            self._driver.halt(HaltedError(f"halted: {self.fault}"))

    def _begin(
        self,
        episode: str,
        plan: deque[behaviours.Behaviour],
        finished: Callable[[VlnError | None], None],
    ) -> None:
        def stop_and_report(error: VlnError | None) -> None:
            if not self._gives_way():
                self._send_zeros()
            if error and plan and not plan[0].drives:
                self._zeros_due = _ZEROS_AFTER_NAV2
            self._publish_pose()
            if type(error) is HaltedError and (
                why := explain_missing_subscriber(self, self._settings)
            ):
                error = HaltedError(f"{error}; {why}")
            self.facts["last move"] = error or "done"
            finished(error)

        if self.stopping.is_set():
            finished(HaltedError("halted: `motion` is shutting down"))
        elif self._barred and self._barred[0] == episode:
            finished(self._barred[1])
        elif self._gives_way():
            finished(StoppedError(_GIVING_WAY))
        elif episode and not self._policy.names(episode):
            finished(CancelledError("the policy has left this episode"))
        else:
            self._driver.begin(DriveTask(plan, stop_and_report), self.now())
            self._episode = episode
            self._zeros_due = 0
            self._beat()  # The watchdog must know before a wheel turns.

    def _send_zeros(self) -> None:
        self._velocities.send(frame=self._settings.base_frame)
        self._zeros_due = _ZEROS

    def _stop(self, reason: HaltedError) -> None:
        """Halts the robot, and bars the running episode, which may be between two moves."""
        if self._policy.latest.episode:
            self._barred = self._policy.latest.episode, reason
        if self._driver.task is None:
            self._send_zeros()
        self._driver.halt(reason)
        self._release_turns(reason)

    def _check_wanted(self) -> None:
        if self._episode and not self._policy.names(self._episode):
            silence = HaltedError("halted: the policy node has gone silent")
            left = CancelledError("the policy has left this episode")
            self._driver.halt(silence if self._policy.silent else left)

    def _on_stop(self, _: object, response: Trigger.Response) -> Trigger.Response:
        self._stop(StoppedError(STOPPED_BY_SERVICE))
        response.success = True
        return response

    def _on_hazard(self, topic: HazardTopic, message: Any) -> None:
        for sensor, hazard in topic.read(message).items():
            if self._driver.set_hazard(sensor, hazard, self.now()):
                self._stop(HaltedError(f"halted by a {hazard}"))
            elif hazard and self._driver.task and self._driver.velocity == behaviours.Velocity():
                self._velocities.send(frame=self._settings.base_frame)  # A pause begins at once.

    def _on_decision(self, message: msg.Decision) -> None:
        """Starts a move, or repeats the answer to a decision that was already carried out.

        A decision that comes before its episode's heartbeat is dropped. The policy repeats it.
        """
        if message.step == self._step:
            if self._arrival is not None:
                self._arrivals.publish(self._arrival)
        elif self._policy.names(message.step.episode):
            self._driver.halt(CancelledError("a later move replaced this one"))
            self._step = message.step
            self._arrival = None
            self._frame = message.header.frame_id
            report = partial(self._report, message)
            try:
                self._begin(message.step.episode, self._plan(message), report)
            except VlnError as error:
                report(error)

    def _on_move(self, message: msg.Move) -> None:
        """As `_on_decision`. The built-in driver makes these moves, even if Nav2 drives routes."""
        step = message.step
        if step.episode == self._move.episode and step.number <= self._move.number:
            if self._move_result is not None:
                self._move_results.publish(self._move_result)
        elif self._policy.names(step.episode):
            self._driver.halt(CancelledError("a later move replaced this one"))
            self._move = step
            self._move_result = None
            try:
                self._begin(step.episode, self._plan_move(message), self._report_move)
            except VlnError as error:
                self._report_move(error)

    def _plan_move(self, message: msg.Move) -> deque[behaviours.Behaviour]:
        if not message.docking:
            return plan_move(message.forward_m, message.turn_rad, self._settings)
        if self._dock is None:
            raise DeclinedError("there is no charger to drive onto")
        return deque([Docking(self._dock, undock=message.docking == msg.Move.UNDOCK)])

    def _report_move(self, error: VlnError | None) -> None:
        self._move_result = msg.MoveResult(
            header=self.header(self._frame),
            step=self._move,
            fault=messages.write_fault(error),
            pose=self._locate(),
        )
        self._move_results.publish(self._move_result)

    def _plan(self, message: msg.Decision) -> deque[behaviours.Behaviour]:
        decision = read_decision(message)
        nav2 = self._nav2
        follow = behaviours.Follow
        if nav2 and (self._settings.driver == "nav2" or nav2.client.server_is_ready()):
            follow = partial(Nav2Behaviour, nav2)  # type: ignore[assignment]
        self.facts["driver"] = "builtin" if follow is behaviours.Follow else "nav2"
        return plan_behaviours(decision, message.header.frame_id, self._settings, follow)

    def _report(self, decision: msg.Decision, error: VlnError | None) -> None:
        self._arrival = msg.Place(
            header=self.header(decision.header.frame_id),
            step=decision.step,
            place="" if error else (decision.place, *decision.route)[-1],
            fault=messages.write_fault(error),
        )
        self._arrivals.publish(self._arrival)

    async def _turn(self, goal: ServerGoalHandle) -> Turn.Result:
        request = goal.request
        ended = Future(executor=self.executor)
        turn: behaviours.Behaviour = Spin(request.angle_rad, request.rate_rad_s)
        if not request.angle_rad:
            turn = behaviours.Turn(request.frame_id or self._settings.odom_frame, request.yaw)
        if halt := await self._hold(request.episode):
            ended.set_result(halt)
        elif goal.is_cancel_requested:
            ended.set_result(CancelledError("the turn was cancelled"))
        else:
            self._begin(request.episode, deque([turn]), ended.set_result)
            self._turning = self._turning if ended.done() else goal
        error = await ended
        self._turning = None if self._turning is goal else self._turning
        if error is None:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return Turn.Result(fault=messages.write_fault(error))

    async def _hold(self, episode: str) -> HaltedError | None:
        """Waits for the heartbeat that names a turn's episode, and returns any halt meanwhile.

        A turn can arrive before that heartbeat, above all at start-up.
        """
        if not episode or self._policy.names(episode):
            return None
        released = Future(executor=self.executor)
        self._held[released] = episode, _HOLD_BEATS
        halt: HaltedError | None = await released
        return halt

    def _release_turns(self, halt: HaltedError | None = None) -> None:
        for released, (episode, beats_left) in list(self._held.items()):
            if halt or self._policy.names(episode) or not beats_left:
                del self._held[released]
                released.set_result(halt)
            else:
                self._held[released] = episode, beats_left - 1

    def _on_cancel(self, goal: ServerGoalHandle) -> CancelResponse:
        if goal is self._turning:
            self._driver.halt(CancelledError("the turn was cancelled"))
        return CancelResponse.ACCEPT
