"""The ROS side of `RobotClient`: a context, a node and a thread of its own."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from threading import Condition, Thread
from typing import Any

import rclpy
from action_msgs.srv import CancelGoal
from rclpy.action import ActionClient
from rclpy.context import Context
from rclpy.exceptions import NameValidationException
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger
from vln_copilot_interfaces import msg, srv
from vln_copilot_interfaces.action import Navigate

from vln_copilot_ros.core.errors import CancelledError, InputError, VlnError, WorldError
from vln_copilot_ros.core.records import Outcome
from vln_copilot_ros.events import EpisodeEnded
from vln_copilot_ros.messages.decode import read_decision, read_ending
from vln_copilot_ros.messages.faults import read_fault
from vln_copilot_ros.nodes.clients.feedback import Feedback
from vln_copilot_ros.nodes.common.actions import ActionCall
from vln_copilot_ros.nodes.common.base import BURST

_SPIN_S = 0.05
_REPEAT_S = 1.0  # DDS drops what is sent before two nodes have found each other.
_MIN_BEATS = 4  # After so many heartbeats, the policy node has most likely found this one too.
_JOIN_S = 10
# A goal is cancelled by its id, since the reply that holds its handle may have been lost.
_CANCEL = "navigate/_action/cancel_goal"
_SERVICES = {
    _CANCEL: CancelGoal,
    "stop": Trigger,
    "map/places": srv.ListPlaces,
    "map/search": srv.SearchMap,
}
_ENDINGS = {
    Navigate.Result.NONE: "stopped",
    Navigate.Result.DECLINED: "stopped",
    Navigate.Result.ASKED: "stopped",
    Navigate.Result.STOPPED: "cancelled",
    Navigate.Result.CANCELLED: "cancelled",
    Navigate.Result.REPLACED: "cancelled",
    Navigate.Result.SHUTDOWN: "cancelled",
    Navigate.Result.NOT_FOUND: "not found",
    Navigate.Result.BLOCKED: "blocked",
}


@dataclass(eq=False)
class Request:
    """A service call that is repeated until a response passes `is_final`."""

    service: str
    message: object
    is_final: Callable[[Any], bool] = lambda response: True
    answered: bool = False
    due_at: float = 0.0
    response: Any = None

    def take_response(self, future: Any) -> None:
        self.response = future.result()
        self.answered = self.answered or self.is_final(future.result())


@dataclass(eq=False)
class Task:
    """One goal of the `navigate` action, and what has come back for it.

    Attributes:
        exchange: The goal on its way, or None until it has been sent.
        unread: The latest decisions that the caller has not taken yet.
        heard_at: When the policy node last said that it works on the goal, on the monotonic clock.
    """

    goal: Navigate.Goal
    key: uuid.UUID = field(default_factory=uuid.uuid4)
    exchange: ActionCall | None = None
    cancellation: Request | None = None
    feedback: Feedback | None = None
    unread: deque[Feedback] = field(default_factory=lambda: deque(maxlen=BURST))
    result: EpisodeEnded | None = None
    heard_at: float = field(default_factory=time.monotonic)
    due_at: float = 0.0

    @property
    def episode(self) -> str:
        return self.key.hex

    @property
    def accepted(self) -> bool:
        return bool(self.exchange and self.exchange.accepted)


class Connection:
    """Keeps tasks and service calls going. Other threads only list them, and `wait`.

    If the program has initialised rclpy, a SIGINT or SIGTERM shuts down every context, this one's
    included. The thread then makes a new one, through which it cancels the tasks.

    Attributes:
        address: The namespace and the domain, for error messages.
        hears_policy: Whether a goal can be sent.
        missing: The parts of a working robot that are not on the graph, in words.
    """

    def __init__(self, namespace: str, timeout_s: float) -> None:
        self._namespace = namespace
        self._timeout_s = timeout_s
        self._news = Condition()  # Its lock guards the two lists.
        self._tasks: list[Task] = []
        self._requests: list[Request] = []
        self._closing = False
        self._join_graph()
        self._thread = Thread(target=self._run, name="RobotClient", daemon=True)
        self._thread.start()

    @property
    def is_open(self) -> bool:
        return self._thread.is_alive()

    def wait(self, condition: Callable[[], object], timeout_s: float) -> bool:
        """Returns whether the condition came true in time, or raises if the client is closed."""
        with self._news:
            met = self._news.wait_for(lambda: self._closing or condition(), timeout_s)
            if self._closing:
                raise WorldError("the client is closed")
        return bool(met)

    def start_task(self, instruction: str, label: str, may_ask: bool = True) -> Task:
        task = Task(Navigate.Goal(instruction=instruction, label=label, may_ask=may_ask))
        with self._news:
            self._tasks.append(task)
        return task

    def cancel_tasks(self) -> list[Request]:
        """Asks to cancel each unfinished task, and returns the cancels that await an answer."""
        with self._news:
            for task in self._tasks:
                self._cancel(task)
            return [request for request in self._requests if request.service == _CANCEL]

    def ask_to_stop(self) -> AbstractContextManager[Request]:
        return self._ask(Request("stop", Trigger.Request()))

    def ask_for_map(self) -> AbstractContextManager[Request]:
        """The request is answered once a map is open."""
        message = srv.ListPlaces.Request()
        return self._ask(Request("map/places", message, lambda response: not response.error))

    def ask_to_search(self, words: str, max_results: int) -> AbstractContextManager[Request]:
        message = srv.SearchMap.Request(words=words, max_results=max_results)
        return self._ask(Request("map/search", message))

    def close(self) -> None:
        self._closing = True
        self._thread.join(_JOIN_S)

    @contextmanager
    def _ask(self, request: Request) -> Iterator[Request]:
        """Keeps the request going until it is answered, or the block ends."""
        with self._news:
            self._requests.append(request)
        try:
            yield request
        finally:
            with self._news:
                self._requests = [other for other in self._requests if other is not request]

    def _cancel(self, task: Task) -> None:
        responses = []

        def is_final(response: CancelGoal.Response) -> bool:
            """A cancel may overtake its goal, so only a second "unknown goal" is believed."""
            responses.append(response)
            return response.return_code != response.ERROR_UNKNOWN_GOAL_ID or len(responses) > 1

        if task.cancellation is None:
            message = CancelGoal.Request()
            message.goal_info.goal_id.uuid = list(task.key.bytes)
            task.cancellation = Request(_CANCEL, message, is_final, answered=task.exchange is None)
            self._requests.append(task.cancellation)

    def _join_graph(self) -> None:
        self._beats = 0
        self.hears_policy = False
        self.missing = ["a policy node"]
        with ExitStack() as stack:
            context = self._context = Context()
            rclpy.init(args=[], context=context)
            stack.callback(context.try_shutdown)
            name = f"robot_client_{uuid.uuid4().hex[:8]}"
            try:
                node = rclpy.create_node(name, namespace=self._namespace, context=context)
            except NameValidationException as error:
                raise InputError(" ".join(str(error).split()).rstrip(" ^")) from error
            stack.callback(node.destroy_node)
            self._node = node
            self.address = f"namespace {node.get_namespace()} of domain {context.get_domain_id()}"
            self._action = ActionClient(node, Navigate, "navigate")
            stack.callback(self._action.destroy)
            self._clients = {
                service: node.create_client(kind, service) for service, kind in _SERVICES.items()
            }
            node.create_subscription(msg.Heartbeat, "policy/heartbeat", self._on_beat, 1)
            node.create_subscription(
                Navigate.Impl.FeedbackMessage, "navigate/_action/feedback", self._on_feedback, BURST
            )
            self._executor = SingleThreadedExecutor(context=context)
            self._executor.add_node(node)
            stack.callback(self._executor.shutdown)
            self._leave_graph = stack.pop_all().close

    def _run(self) -> None:
        try:
            while not self._closing:
                try:
                    self._executor.spin_once(timeout_sec=_SPIN_S)
                    self._advance()
                except Exception:  # Any call may fail once the context is shut down.
                    if self._context.ok():
                        raise
                if not self._context.ok():
                    self._abandon_tasks(CancelledError("a signal shut rclpy down"))
                    self._leave_graph()
                    self._join_graph()
        finally:
            self._closing = True
            self._abandon_tasks(CancelledError("the client was closed"))
            self._leave_graph()

    def _advance(self) -> None:
        self.hears_policy = self._beats >= _MIN_BEATS and self._action.server_is_ready()
        count_publishers = self._node.count_publishers
        parts = {
            "a policy node": self.hears_policy,
            "a publisher of `observation`": count_publishers("observation"),
            "a publisher of `arrival`": count_publishers("arrival"),
            "a captioner": self._node.count_subscribers("panorama")
            or not count_publishers("panorama"),
        }
        self.missing = [part for part, present in parts.items() if not present]
        now = time.monotonic()
        with self._news:
            for task in [*self._tasks]:
                self._advance_task(task, now)
            self._requests = [request for request in self._requests if not request.answered]
            for request in self._requests:
                client = self._clients[request.service]
                if now >= request.due_at and client.service_is_ready():
                    request.due_at = now + _REPEAT_S
                    client.call_async(request.message).add_done_callback(request.take_response)
            self._news.notify_all()

    def _advance_task(self, task: Task, now: float) -> None:
        if task.exchange and task.exchange.answer:
            task.result = _read_result(task.episode, task.exchange.answer.result)
            self._tasks.remove(task)
        elif now - task.heard_at > self._timeout_s:
            silence = f"the policy node has not worked on the task for {self._timeout_s:g} s"
            self._abandon(task, WorldError(silence))
        elif task.cancellation:
            if task.cancellation.answered and not task.accepted:
                self._abandon(task, CancelledError("the goal was cancelled"))
        elif task.exchange is None:
            task.exchange = ActionCall(self._node, self._action, task.goal, key=task.key)
            task.due_at = now + _REPEAT_S
        elif not task.accepted and now >= task.due_at:
            task.exchange.repeat()
            task.due_at = now + _REPEAT_S

    def _abandon_tasks(self, error: VlnError) -> None:
        with self._news:
            for task in [*self._tasks]:
                self._abandon(task, error)
            self._news.notify_all()

    def _abandon(self, task: Task, error: VlnError) -> None:
        """Ends a task without its result. The robot may yet have the goal, so it is cancelled."""
        self._cancel(task)
        ending = "cancelled" if isinstance(error, CancelledError) else "failed"
        if isinstance(error, CancelledError):
            outcome = Outcome(status="stopped", reply="I have stopped.")
        else:
            outcome = Outcome(status="failed", reply=f"I could not do that: {error}.")
        task.result = EpisodeEnded(task.episode, ending, outcome, error)
        self._tasks.remove(task)

    def _find_task(self, episode: str) -> Task | None:
        with self._news:
            return next((task for task in self._tasks if task.episode == episode), None)

    def _on_beat(self, beat: msg.Heartbeat) -> None:
        self._beats += 1
        if task := self._find_task(beat.episode):
            task.heard_at = time.monotonic()

    def _on_feedback(self, message: Any) -> None:
        decision = message.feedback.decision
        if task := self._find_task(decision.step.episode):
            before = task.feedback
            left_m = message.feedback.distance_left_m
            latest = Feedback(**vars(read_decision(decision)), distance_left_m=left_m)
            if before is None or latest.step.number > before.step.number:
                task.unread.append(latest)
            elif latest.step != before.step:  # A refresh that the next decision has overtaken.
                return
            task.feedback = latest


def _read_result(episode: str, result: Navigate.Result) -> EpisodeEnded:
    ending = _ENDINGS.get(result.error_code, "failed")
    code = Navigate.Result.CANCELLED if ending == "cancelled" else result.error_code
    error = read_fault(msg.Fault(code=code, message=result.error_msg))
    outcome = read_ending(result)
    if outcome.status == "stopped" and error is not None:
        ending = "cancelled"
    return EpisodeEnded(episode, ending, outcome, None if ending == "stopped" else error)
