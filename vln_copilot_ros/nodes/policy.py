"""The `policy` node: serves the `navigate` action and the `instruction` topic with an agent."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Event
from typing import TypeAlias

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from std_msgs.msg import String
from vln_copilot_interfaces import msg
from vln_copilot_interfaces.action import Navigate

from vln_copilot_ros import events
from vln_copilot_ros.agent import Agent
from vln_copilot_ros.core import errors
from vln_copilot_ros.core.cancellation import EpisodeHandle, raise_if_cancelled, running
from vln_copilot_ros.core.records import Decision, Outcome, RobotPose
from vln_copilot_ros.language.intents import Explore, GoTo, Resume, Search, subgoals
from vln_copilot_ros.language.parser import load_parser
from vln_copilot_ros.language.stop_words import match_stop
from vln_copilot_ros.messages.decode import read_pose
from vln_copilot_ros.messages.encode import outcome_fields, policy_info_fields, reply_fields
from vln_copilot_ros.messages.episodes import EpisodeAnnouncer
from vln_copilot_ros.nodes.clients.episode_topics import EpisodePublisher
from vln_copilot_ros.nodes.clients.remote_copilot import RemoteCopilot
from vln_copilot_ros.nodes.clients.remote_memory import RemoteMemory
from vln_copilot_ros.nodes.clients.remote_world import RemoteWorld
from vln_copilot_ros.nodes.common._roll_call import await_nodes
from vln_copilot_ros.nodes.common.base import DEPTH, LATCHED, BaseNode
from vln_copilot_ros.nodes.common.heartbeat import HEARTBEAT_S
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.nodes.conversions.building import build
from vln_copilot_ros.nodes.hardware._battery import Battery
from vln_copilot_ros.profiles.parameters import PolicyParameters
from vln_copilot_ros.worlds._reckoning import distance_left_m

Result: TypeAlias = Navigate.Result

_CANCEL_CODES = {
    "cancelled": Result.CANCELLED,
    "replaced": Result.REPLACED,
    "stopped": Result.STOPPED,
    "shutdown": Result.SHUTDOWN,
    "battery": Result.HALTED,
}
# A client that knows no statuses takes NONE for an arrival.
_STATUS_CODES = {"not_found": Result.NOT_FOUND, "declined": Result.DECLINED, "asked": Result.ASKED}
_FEEDBACK_S = 1.0
_LAST_RESULTS_S = 0.2  # The time that results get to leave, once the node is ending.


@dataclass
class _Job:
    """An instruction that the agent has accepted, with its goal unless it came on the topic."""

    handle: EpisodeHandle
    goal: ServerGoalHandle | None = None
    start: RobotPose | None = None
    finished: Future = field(default_factory=Future)


class PolicyNode(BaseNode):
    """Runs an agent whose world, map and copilot are other nodes.

    Goals change state only in callbacks. `work` takes jobs from one queue and hands their results
    back through another, so a goal or a cancel is answered even during inference.

    "Stop" is matched in the callback, with no model. The heartbeat then no longer names the running
    episode, on which `motion` halts. It goes on to name an episode that moves nothing, such as the
    stop itself, so that a client can tell that its goal is being worked on.
    """

    def __init__(self, stopping: Event) -> None:
        super().__init__("policy", stopping)
        settings = self.read_settings(PolicyParameters)
        self._world = RemoteWorld(self, settings, self._check_cancelled)
        memory = RemoteMemory(self, self._world, settings.map_timeout_s, self._check_cancelled)
        self._agent = Agent.load(
            settings,
            memory=memory,
            copilot=RemoteCopilot(self, self._check_cancelled) if settings.ask_copilot else None,
            asking=settings,
            adapt=settings.adapt,
            min_confidence=settings.min_confidence,
        )
        policy = self._agent.navigator.policy.info
        self.facts.update(policy=policy.name, runtime=policy.runtime)
        self.get_logger().info(f"running {policy.name} on {policy.runtime}")

        asking = self._agent.navigator.asker.settings
        info = policy_info_fields(policy, settings.max_steps, settings.min_confidence, asking)
        info["adapt"] = settings.adapt
        topics = EpisodePublisher(self, lambda: self._world.frame)
        self._agent.subscribe(
            EpisodeAnnouncer(info, memory.observations, topics.send, topics.recorders)
        )
        self._agent.subscribe(self._give_feedback)
        self._agent.subscribe(self._spare_battery)
        self._battery = Battery(self, settings, self._go_home)
        self._may_go_home = False  # Not before it has worked, nor once it was told to stop.
        self._awaited = {name.strip() for name in settings.await_nodes.split(",")} - {""}
        self._startup_timeout_s = settings.startup_timeout_s

        self._jobs: dict[str, _Job] = {}
        self._running: _Job | None = None
        self._driving: Decision | None = None
        self._waiting: SimpleQueue[_Job] = SimpleQueue()
        self._results: SimpleQueue[tuple[_Job, Result]] = SimpleQueue()
        self._results_ready = self.create_guard_condition(self._deliver_results)
        self._heartbeats = self.create_publisher(msg.Heartbeat, "policy/heartbeat", 1)
        self.every(HEARTBEAT_S, self._beat)
        self.every(_FEEDBACK_S, self._refresh_feedback)
        self._replies = self.create_publisher(msg.Reply, "reply", DEPTH)
        self.create_subscription(String, "instruction", self._on_instruction, DEPTH)
        self._server = ActionServer(
            self,
            Navigate,
            "navigate",
            self._await_result,
            handle_accepted_callback=self._on_goal,
            cancel_callback=self._on_cancel,
            result_timeout=10,
        )
        self._info = self.create_publisher(msg.PolicyInfo, "policy_info", LATCHED)
        self._info.publish(build(msg.PolicyInfo, info))

    def work(self) -> None:
        self._load_parser()
        while not (self.stopping.is_set() and self._waiting.empty()):
            try:
                job = self._running = self._waiting.get(timeout=0.05)
            except Empty:
                continue
            self._beat()
            self._results.put((job, self._navigate(job)))
            self._running = None
            self._results_ready.trigger()
        time.sleep(_LAST_RESULTS_S)  # Callbacks run for as long as this does.

    def close(self) -> None:
        self._server.destroy()

    def _load_parser(self) -> None:
        """Load its model now, so that the first instruction need not wait for it."""
        try:
            load_parser()
        except errors.VlnError as error:
            self.fault = str(error)
            self.get_logger().error(self.fault)

    def _navigate(self, job: _Job) -> Result:
        handle = job.handle
        self.fault = ""
        try:
            self._await_stack(handle)
        except errors.WorldError as error:
            self.fault = str(error)
            outcome = Outcome(status="failed", reply=f"I could not do that: {error}.")
            return self._write_result(outcome, Result.WORLD_FAILED, str(error))
        self._world.begin_episode(job.start)
        try:
            self._agent.run(handle, self._world, check=True)
        except errors.VlnError as error:
            if handle.cancel_reason:  # The world may notice a cancel first, and fail of it.
                code = _CANCEL_CODES[handle.cancel_reason]
                return self._write_result(self._agent.outcome, code, str(handle.error()))
            fault = messages.write_fault(error, default=Result.POLICY_FAILED)
            self.fault = fault.message if self._agent.outcome.status == "failed" else ""
            return self._write_result(self._agent.outcome, fault.code, fault.message)
        outcome = self._agent.outcome
        code = _STATUS_CODES.get(outcome.status, Result.NONE)
        return self._write_result(outcome, code, outcome.reply if code else "")

    def _await_stack(self, handle: EpisodeHandle) -> None:
        """Hold an instruction that came before the other nodes were ready. A stop needs none."""
        if self._awaited and not match_stop(handle.instruction):
            with running(handle), suppress(errors.CancelledError):  # The agent reports a cancel.
                waiter = Waiter(self._check_cancelled)
                await_nodes(self, waiter, self._awaited, self._startup_timeout_s)

    def _go_home(self) -> None:
        job = self._running
        if (job or self._may_go_home) and not self._battery.is_charging:
            if job:
                job.handle.cancel("battery")
            self._submit("go home")

    def _spare_battery(self, event: events.Event) -> None:
        if isinstance(event, events.EpisodeEnded):
            self._may_go_home = event.outcome.status in ("arrived", "not_found")
        if isinstance(event, events.EpisodeStarted) and self._battery.is_low:
            goals = subgoals(event.intent)
            if any(isinstance(goal, Search | GoTo | Explore | Resume) for goal in goals):
                raise errors.DeclinedError("my battery is low, so I must charge first")

    def _write_result(self, outcome: Outcome, code: int, message: str) -> Result:
        fields = {"error_code": code, "error_msg": message, "outcome": outcome_fields(outcome)}
        return build(Result, fields | reply_fields(outcome, self._world.header()))

    def _beat(self) -> None:
        """Publish the heartbeat. The robot may move only for the episode that it names."""
        job = self._running
        if job and self.stopping.is_set():
            job.handle.cancel("shutdown")
        episode = job.handle.episode if job and not job.handle.cancel_reason else ""
        self._heartbeats.publish(msg.Heartbeat(busy=bool(episode), episode=episode))

    def _check_cancelled(self) -> None:
        if self.stopping.is_set():
            self._beat()
        raise_if_cancelled()

    def _give_feedback(self, event: events.Event) -> None:
        self._driving = event.decision if isinstance(event, events.Decided) else None
        self._publish_feedback(self._world.pose())

    def _refresh_feedback(self) -> None:
        if pose := self._world.live_pose():
            self._publish_feedback(pose)

    def _publish_feedback(self, pose: RobotPose | None) -> None:
        job, decision = self._running, self._driving
        if decision and job and job.goal and decision.step.episode == job.handle.episode:
            feedback = Navigate.Feedback(
                decision=self._world.write_decision(decision),
                distance_left_m=distance_left_m(decision, pose),
            )
            job.goal.publish_feedback(feedback)

    def _on_instruction(self, message: String) -> None:
        self._submit(message.data)

    def _on_goal(self, goal: ServerGoalHandle) -> None:
        self._jobs[_episode(goal)] = self._submit(goal.request.instruction, goal)
        goal.execute()

    def _on_cancel(self, goal: ServerGoalHandle) -> CancelResponse:
        if job := self._jobs.get(_episode(goal)):
            job.handle.cancel()
            self._beat()
        return CancelResponse.ACCEPT

    def _submit(self, instruction: str, goal: ServerGoalHandle | None = None) -> _Job:
        """A bad instruction is accepted and aborted, since a rejection cannot say why."""
        episode = _episode(goal) if goal else ""
        request = goal.request if goal else Navigate.Goal()
        try:
            handle = self._agent.submit(
                instruction, label=request.label, episode=episode, may_ask=request.may_ask
            )
        except errors.InstructionError as error:
            job = _Job(EpisodeHandle(episode, ""), goal)
            outcome = Outcome(status="declined", reply=f"I could not read that: {error}.")
            self._finish(job, self._write_result(outcome, Result.INVALID_INSTRUCTION, str(error)))
            return job
        job = _Job(handle, goal, read_pose(request.start))
        self._beat()
        self._waiting.put(job)
        return job

    def _deliver_results(self) -> None:
        self._beat()
        while not self._results.empty():
            self._finish(*self._results.get())

    def _finish(self, job: _Job, result: Result) -> None:
        if result.error_code not in (Result.NONE, Result.DECLINED, Result.ASKED):
            self.get_logger().warning(f"episode {job.handle.episode} ended: {result.error_msg}")
        elif job.goal is None and result.status == "arrived" and result.outcome.path:
            self.get_logger().info(f"stopped at {result.outcome.path[-1]}")
        self.get_logger().info(f"{result.status}: {result.reply}")
        reply = msg.Reply(
            header=self._world.header(),
            episode=job.handle.episode,
            instruction=job.handle.instruction,
            status=result.status,
            reply=result.reply,
            pose=result.pose,
            room=result.room,
            sightings=result.sightings,
        )
        self._replies.publish(reply)
        job.finished.set_result(result)

    async def _await_result(self, goal: ServerGoalHandle) -> Result:
        result = await self._jobs[_episode(goal)].finished
        del self._jobs[_episode(goal)]
        if not result.error_code:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return result


def _episode(goal: ServerGoalHandle) -> str:
    """An episode's id is its goal's."""
    return bytes(goal.goal_id.uuid).hex()
