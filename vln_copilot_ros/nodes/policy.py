"""The `policy` node: serves the `navigate` action by running the navigator."""

import time
import uuid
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

from vln_copilot_ros.copilot.client import CopilotClient
from vln_copilot_ros.core import errors
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.memory.narration import Narrator
from vln_copilot_ros.navigator import Navigator
from vln_copilot_ros.nodes.clients.episode_topics import EpisodeTopics
from vln_copilot_ros.nodes.clients.remote_copilot import RemoteCopilot
from vln_copilot_ros.nodes.clients.remote_world import Link
from vln_copilot_ros.nodes.common.base import DEPTH, LATCHED, BaseNode
from vln_copilot_ros.nodes.common.heartbeat import HEARTBEAT_S
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.profiles.parameters import PolicyParameters

Result: TypeAlias = Navigate.Result
_INTERRUPTIONS = {
    Result.CANCELLED: "the goal was cancelled",
    Result.REPLACED: "a later instruction replaced this one",
    Result.SHUTDOWN: "the policy node is shutting down",
}
_LAST_RESULTS_S = 0.2


@dataclass
class _Job:
    """An instruction, from a goal or from the topic."""

    episode: str
    instruction: str
    goal: ServerGoalHandle | None = None
    interruption: int = Result.NONE
    finished: Future = field(default_factory=Future)

    def interrupt(self, code: int) -> None:
        self.interruption = self.interruption or code


class PolicyNode(BaseNode):
    """Goals change state only in callbacks. `work` takes jobs from one queue, and hands their
    results back through another, so a goal or a cancel is answered even during inference."""

    def __init__(self, stopping: Event) -> None:
        super().__init__("policy", stopping)
        settings = self.read_settings(PolicyParameters)
        policy = load_policy(settings.policy, settings.provider, settings.window)
        self.facts.update(policy=policy.info.name, runtime=policy.info.runtime)
        self.get_logger().info(f"running {policy.info.name} on {policy.info.runtime}")
        self._link = Link(self, settings, self._check_interruption, self._give_feedback)
        asking = settings if settings.ask_copilot else None
        asker = CopilotClient(
            RemoteCopilot(self, self._check_interruption) if asking else None, asking
        )
        limits = settings.max_steps, settings.min_confidence
        info = messages.write_policy_info(policy.info, *limits, asking)
        memory = Narrator(self._link, EpisodeTopics(self, info))
        self._navigator = Navigator(policy, memory, *limits, asker)

        self._jobs: dict[str, _Job] = {}
        self._latest = self._running = _Job("", "")
        self._waiting: SimpleQueue[_Job] = SimpleQueue()
        self._results: SimpleQueue[tuple[_Job, Result]] = SimpleQueue()
        self._results_ready = self.create_guard_condition(self._deliver_results)
        self._heartbeats = self.create_publisher(msg.Heartbeat, "policy/heartbeat", 1)
        self.every(HEARTBEAT_S, self._beat)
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
        self._info.publish(info)

    def work(self) -> None:
        while not (self.stopping.is_set() and self._waiting.empty()):
            try:
                self._running = self._waiting.get(timeout=0.05)
            except Empty:
                continue
            self._beat()
            self._results.put((self._running, self._navigate(self._running)))
            self._running = _Job("", "")
            self._results_ready.trigger()
        time.sleep(_LAST_RESULTS_S)  # Callbacks run for as long as this does.

    def close(self) -> None:
        self._server.destroy()

    def _navigate(self, job: _Job) -> Result:
        if job.interruption:
            return Result(error_code=job.interruption, error_msg=_INTERRUPTIONS[job.interruption])
        result, label = Result(), job.goal.request.label if job.goal else ""
        self.fault = ""
        try:
            self._navigator.navigate(job.instruction, self._link, label, job.episode)
        except errors.VlnError as error:
            fault = messages.write_fault(error, default=Result.POLICY_FAILED)
            if job.interruption:  # The world may notice an interruption first, and fail of it.
                fault = msg.Fault(code=job.interruption, message=_INTERRUPTIONS[job.interruption])
            elif fault.code != Result.NOT_FOUND:
                self.fault = fault.message
            result = Result(error_code=fault.code, error_msg=fault.message)
        result.outcome = messages.write_outcome(self._navigator.outcome)
        return result

    def _beat(self) -> None:
        """The robot may move only for the episode that this names."""
        job = self._running
        if self.stopping.is_set():
            job.interrupt(Result.SHUTDOWN)
        episode = "" if job.interruption else job.episode
        self._heartbeats.publish(msg.Heartbeat(busy=bool(episode), episode=episode))

    def _check_interruption(self) -> None:
        if self.stopping.is_set() or self._running.interruption:
            self._beat()
            raise errors.CancelledError(_INTERRUPTIONS[self._running.interruption])

    def _give_feedback(self, decision: msg.Decision) -> None:
        if self._running.goal is not None:
            self._running.goal.publish_feedback(Navigate.Feedback(decision=decision))

    def _on_instruction(self, message: String) -> None:
        self._submit(_Job(uuid.uuid4().hex, message.data))

    def _on_goal(self, goal: ServerGoalHandle) -> None:
        job = self._jobs[_episode(goal)] = _Job(_episode(goal), goal.request.instruction, goal)
        goal.execute()
        self._submit(job)

    def _on_cancel(self, goal: ServerGoalHandle) -> CancelResponse:
        if job := self._jobs.get(_episode(goal)):
            job.interrupt(Result.CANCELLED)
            self._beat()
        return CancelResponse.ACCEPT

    def _submit(self, job: _Job) -> None:
        """A bad instruction is accepted and aborted, since a rejection cannot say why."""
        try:
            check_instruction(job.instruction)
        except errors.InstructionError as error:
            self._finish(job, Result(error_code=Result.INVALID_INSTRUCTION, error_msg=str(error)))
            return
        self._latest.interrupt(Result.REPLACED)
        self._beat()
        self._latest = job
        self._waiting.put(job)

    def _deliver_results(self) -> None:
        self._beat()
        while not self._results.empty():
            self._finish(*self._results.get())

    def _finish(self, job: _Job, result: Result) -> None:
        if result.error_code:
            self.get_logger().warning(f"episode {job.episode} ended: {result.error_msg}")
        elif job.goal is None:
            self.get_logger().info(f"stopped at {result.outcome.path[-1]}")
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
    return bytes(goal.goal_id.uuid).hex()
