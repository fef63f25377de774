"""A client for a running robot. This module can be imported without ROS."""

import atexit
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from vln_copilot_ros.core.errors import InputError, MapError, VlnError, WorldError
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.records import Outcome, Sighting
from vln_copilot_ros.core.user_input import check_text
from vln_copilot_ros.events import EpisodeEnded
from vln_copilot_ros.memory._search import check_search
from vln_copilot_ros.messages.decode import read_sighting
from vln_copilot_ros.nodes.clients.feedback import Feedback
from vln_copilot_ros.nodes.common.availability import require_ros

if TYPE_CHECKING:
    from vln_copilot_ros.nodes.clients._connection import Task

_POLL_S = 0.1
_MAX_TIMEOUT_S = 86400


class RobotClient:
    """Gives instructions to a robot whose nodes are running, and follows their progress.

    It is shaped like Nav2's `BasicNavigator`, but takes and gives plain records. It has a ROS
    context and a thread of its own, so your program need not initialise rclpy, and may spin its own
    nodes. It joins the domain in ROS_DOMAIN_ID. Use it from one thread; any other may call
    `cancel_task` and `stop`.

    An unfinished task is cancelled when the client is closed, which the end of a `with` block or of
    the program does, and when a signal shuts rclpy down. A process that is killed cannot cancel,
    and the robot then finishes its task. SIGTERM kills Python unless you or rclpy handle it.

    Args:
        namespace: That of the robot's nodes, such as "locobot".
        timeout_s: How long the robot may leave a request unanswered, or a task unattended.
            This and the other timeouts are on the wall clock, and may be up to a day.

    Raises:
        InputError: The namespace is no ROS name, or the timeout is out of range.
        MissingDependencyError: ROS 2 or this package's messages cannot be imported.

    Example:
        ```python
        with RobotClient() as robot:
            robot.wait_until_ready()
            robot.send_instruction("go to the kitchen")
            while not robot.is_task_complete():
                print(robot.get_feedback())
            print(robot.get_result())
        ```
    """

    def __init__(self, namespace: str = "", *, timeout_s: float = 30.0) -> None:
        _check_timeout(timeout_s)
        require_ros()
        from vln_copilot_ros.nodes.clients._connection import Connection

        self._timeout_s = timeout_s
        self._task: Task | None = None
        self._connection = Connection(namespace, timeout_s)
        atexit.register(self.close)

    def wait_until_ready(self, timeout_s: float = 300.0) -> None:
        """Wait until the policy runs, a map is open, and some nodes can observe and move.

        Args:
            timeout_s: The longest wait. A robot's first start downloads its models.

        Raises:
            WorldError: The time ran out. The message names what is missing.
        """
        _check_timeout(timeout_s)
        connection = self._connection
        with connection.ask_for_map() as map_request:

            def missing() -> list[str]:
                return connection.missing + ([] if map_request.answered else ["an open map"])

            if not connection.wait(lambda: not missing(), timeout_s):
                raise WorldError(
                    f"the robot in {connection.address} is not ready after {timeout_s:g} s: "
                    f"it lacks {', '.join(missing())}"
                )

    def send_instruction(self, instruction: str, *, label: str = "", may_ask: bool = True) -> str:
        """Start a task, and return once the robot has accepted it. It replaces any running task.

        Args:
            instruction: What a person would say, in up to 4,000 characters.
            label: Your own name for the episode, which the map keeps.
            may_ask: Whether the robot may ask which of several places is meant. Your next
                instruction is then the answer. If False, it goes to the likeliest.

        Returns:
            The episode's id, as the map and recordings have it.

        Raises:
            InstructionError: The instruction is empty or too long. A running task goes on.
            WorldError: No policy node accepted it in time. It is cancelled, should it yet arrive.
        """
        return self._send(instruction, label, may_ask).episode

    def is_task_complete(self) -> bool:
        """Return whether the latest task has ended, in any way, or there has been none.

        It waits up to 0.1 s for the end, so a loop around it needs no sleep. A task fails if the
        policy node does not work on it for `timeout_s`, so such a loop ends even if that node dies.
        """
        task = self._task
        if task is None or task.result is not None:
            return True
        return self._connection.wait(lambda: task.result, _POLL_S)

    def get_feedback(self) -> Feedback | None:
        """Return the latest task's latest decision, or None before its first.

        Its `distance_left_m` is refreshed about once a second while a robot drives.
        Its positions are in metres, in the frame `map`, or in `odom` if there is no localiser.
        """
        return self._task.feedback if self._task else None

    def get_result(self) -> EpisodeEnded | None:
        """Return how the latest task ended, or None until it has.

        Its `outcome` has the status, the reply, the room, the pose, the sightings and the places
        passed. Its `error` is what `navigate` would raise. A question back or a refusal is no
        error, so look at the status to tell whether the robot arrived.
        """
        return self._task.result if self._task else None

    def cancel_task(self) -> None:
        """Cancel this client's unfinished task, if any, and return once the robot has heard.

        The robot halts at once. The result may follow a little later.

        Raises:
            WorldError: The policy node did not answer in time, so the robot may still be moving.
        """
        requests = self._connection.cancel_tasks()
        if not self._connection.wait(lambda: all(r.answered for r in requests), self._timeout_s):
            raise self._silence("the policy node did not confirm the cancel")

    def navigate(
        self,
        instruction: str,
        *,
        label: str = "",
        timeout_s: float = 3600.0,
        on_feedback: Callable[[Feedback], object] | None = None,
        may_ask: bool = True,
    ) -> Outcome:
        """Follow an instruction, and return when it is done. An error is raised, not returned.

        Whatever interrupts the wait, such as Ctrl-C or an error in `on_feedback`, cancels the task.

        Args:
            instruction: What a person would say, in up to 4,000 characters.
            label: Your own name for the episode, which the map keeps.
            timeout_s: The task is cancelled if it takes longer.
            on_feedback: Is called on your thread with each decision. The robot does not wait.
            may_ask: As in `send_instruction`.

        Returns:
            Its `status` is "arrived", "answered", "asked" or "declined", or "stopped" if that is
            what the instruction said. Its `reply` is for the person.

        Raises:
            InstructionError: The instruction is empty or too long.
            NotFoundError: No place that was reached fits it.
            BlockedError: An obstacle bars every known way.
            HaltedError: A hazard, a silent sensor or the `stop` service halted the robot.
            CancelledError: The task was cancelled, replaced or told to stop, or the policy node
                shut down.
            VlnError: The time ran out, or the world, the map or the policy failed.
        """
        _check_timeout(timeout_s)
        deadline = time.monotonic() + timeout_s
        task = self._send(instruction, label, may_ask)
        with self._cancel_on_error():
            while True:
                result = task.result  # Read first, so that no decision before it is missed.
                while on_feedback and task.unread:
                    on_feedback(task.unread.popleft())
                if result is not None:
                    break
                if time.monotonic() > deadline:
                    raise WorldError(f"the task did not end within {timeout_s:g} s")
                self._connection.wait(lambda: task.result, _POLL_S)
        if result.error is not None:
            raise result.error
        return result.outcome

    def search_map(self, words: str, max_results: int = 5) -> list[tuple[float, Sighting]]:
        """Look up a thing, a kind of room or a name on the map. A running task goes on.

        Args:
            words: Such as "sofa" or "the kitchen", in up to 200 characters of English.
            max_results: From 1 to 20.

        Returns:
            For each room that fits, the best first, a similarity from 0 to 1 and a stored view.

        Raises:
            InputError: An argument is out of range.
            MapError: No map is open, or it cannot be read.
            WorldError: The `topo_map` node did not answer in time.
        """
        check_search(words, max_results)
        with self._connection.ask_to_search(words, max_results) as request:
            if not self._connection.wait(lambda: request.answered, self._timeout_s):
                raise self._silence("no `topo_map` node answered `map/search`")
        found = request.response
        if found.error:
            raise MapError(found.error)
        return list(zip(found.similarities, map(read_sighting, found.sightings), strict=True))

    def stop(self) -> None:
        """Halt the robot through its `stop` service, whoever gave it its instruction.

        The running episode ends, and the next instruction is obeyed. This client's own task is
        also cancelled, in case it had yet to begin, so it ends as either halted or cancelled.
        This is no substitute for an emergency stop in hardware.

        Raises:
            WorldError: The `motion` node did not answer in time. Matterport3D runs have none.
        """
        with self._connection.ask_to_stop() as request:
            self._connection.cancel_tasks()
            if not self._connection.wait(lambda: request.answered, self._timeout_s):
                raise self._silence("no `motion` node answered `stop`")

    def close(self) -> None:
        """Cancel an unfinished task, and leave the ROS graph. A second call does nothing.

        Raises:
            WorldError: The cancel was not confirmed. The client is closed all the same.
        """
        try:
            if self._connection.is_open:
                self.cancel_task()
        finally:
            self._connection.close()
            atexit.unregister(self.close)

    def __enter__(self) -> "RobotClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, instruction: str, label: str, may_ask: bool) -> "Task":
        check_instruction(instruction)
        if not isinstance(label, str):  # rclpy may abort the process on a field of the wrong type.
            raise InputError(f"the label must be a string, got {label!r}")
        check_text(label, "the label")
        connection = self._connection
        if not connection.wait(lambda: connection.hears_policy, self._timeout_s):
            raise self._silence("no policy node offered `navigate`")
        with self._cancel_on_error():
            task = self._task = connection.start_task(instruction, label, may_ask)
            connection.wait(lambda: task.accepted or task.result, self._timeout_s)
            if not (task.accepted or (task.result and task.result.ending == "cancelled")):
                raise self._silence("the policy node did not accept the instruction")
        return task

    @contextmanager
    def _cancel_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with suppress(VlnError):  # The first error is the one to report.
                self.cancel_task()
            raise

    def _silence(self, what: str) -> WorldError:
        return WorldError(f"{what} within {self._timeout_s:g} s, in {self._connection.address}")


def _check_timeout(timeout_s: float) -> None:
    if not (isinstance(timeout_s, int | float) and 0 < timeout_s <= _MAX_TIMEOUT_S):
        raise InputError(
            f"timeout_s must be above 0 and at most {_MAX_TIMEOUT_S:,}, got {timeout_s!r}"
        )
