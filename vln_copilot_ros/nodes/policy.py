"""The `policy` node: serves the `navigate` action and the `instruction` topic with an agent."""

import time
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
from vln_copilot_ros.core.cancellation import EpisodeHandle, raise_if_cancelled
from vln_copilot_ros.messages.encode import policy_info_fields
from vln_copilot_ros.messages.episodes import EpisodeAnnouncer
from vln_copilot_ros.nodes.clients.episode_topics import EpisodePublisher
from vln_copilot_ros.nodes.clients.remote_copilot import RemoteCopilot
from vln_copilot_ros.nodes.clients.remote_memory import RemoteMemory
from vln_copilot_ros.nodes.clients.remote_world import RemoteWorld
from vln_copilot_ros.nodes.common.base import DEPTH, LATCHED, BaseNode
from vln_copilot_ros.nodes.common.heartbeat import HEARTBEAT_S
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.nodes.conversions.building import build
from vln_copilot_ros.profiles.parameters import PolicyParameters

Result: TypeAlias = Navigate.Result

_CANCEL_CODES = {
    "cancelled": Result.CANCELLED,
    "replaced": Result.REPLACED,
    "shutdown": Result.SHUTDOWN,
}
_LAST_RESULTS_S = 0.2  # The time that results get to leave, once the node is ending.


@dataclass
class _Job:
    """An instruction that the agent has accepted, with its goal unless it came on the topic."""

    handle: EpisodeHandle
    goal: ServerGoalHandle | None = None
    finished: Future = field(default_factory=Future)


class PolicyNode(BaseNode):
    """Runs an agent whose world, map and copilot are other nodes.

    Goals change state only in callbacks. `work` takes jobs from one queue and hands their results
    back through another, so a goal or a cancel is answered even during inference.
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
            min_confidence=settings.min_confidence,
        )
        policy = self._agent.navigator.policy.info
        self.facts.update(policy=policy.name, runtime=policy.runtime)
        self.get_logger().info(f"running {policy.name} on {policy.runtime}")

        asking = self._agent.navigator.asker.settings
        info = policy_info_fields(policy, settings.max_steps, settings.min_confidence, asking)
        topics = EpisodePublisher(self)
        self._agent.subscribe(
            EpisodeAnnouncer(info, memory.observations, topics.send, topics.recorders)
        )
        self._agent.subscribe(self._give_feedback)

        self._jobs: dict[str, _Job] = {}
        self._running: _Job | None = None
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
        self._info.publish(build(msg.PolicyInfo, info))

    def work(self) -> None:
        while not (self.stopping.is_set() and self._waiting.empty()):
            try:
                job = self._running = self._waiting.get(timeout=0.05)
            except Empty:
                continue
            self._beat()
            self._results.put((job, self._navigate(job.handle)))
            self._running = None
            self._results_ready.trigger()
        time.sleep(_LAST_RESULTS_S)  # Callbacks run for as long as this does.

    def close(self) -> None:
        self._server.destroy()

    def _navigate(self, handle: EpisodeHandle) -> Result:
        result = Result()
        self.fault = ""
        try:
            self._agent.run(handle, self._world, check=True)
        except errors.VlnError as error:
            if handle.cancel_reason:  # The world may notice a cancel first, and fail of it.
                code = _CANCEL_CODES[handle.cancel_reason]
                result = Result(error_code=code, error_msg=str(handle.error()))
            else:
                fault = messages.write_fault(error, default=Result.POLICY_FAILED)
                result = Result(error_code=fault.code, error_msg=fault.message)
                self.fault = "" if fault.code == Result.NOT_FOUND else fault.message
        result.outcome = messages.write_outcome(self._agent.outcome)
        return result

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
        if isinstance(event, events.Decided) and self._running and self._running.goal:
            decision = self._world.write_decision(event.decision)
            self._running.goal.publish_feedback(Navigate.Feedback(decision=decision))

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
        label = goal.request.label if goal else ""
        try:
            job = _Job(self._agent.submit(instruction, label=label, episode=episode), goal)
        except errors.InstructionError as error:
            job = _Job(EpisodeHandle(episode, ""), goal)
            self._finish(job, Result(error_code=Result.INVALID_INSTRUCTION, error_msg=str(error)))
            return job
        self._beat()
        self._waiting.put(job)
        return job

    def _deliver_results(self) -> None:
        self._beat()
        while not self._results.empty():
            self._finish(*self._results.get())

    def _finish(self, job: _Job, result: Result) -> None:
        if result.error_code:
            self.get_logger().warning(f"episode {job.handle.episode} ended: {result.error_msg}")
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
    """An episode's id is its goal's."""
    return bytes(goal.goal_id.uuid).hex()
