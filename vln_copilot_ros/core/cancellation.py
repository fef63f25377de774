"""Cancelling an episode from another thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from vln_copilot_ros.core.errors import CancelledError

CancelReason = Literal["cancelled", "replaced", "stopped", "shutdown", "battery"]

_MESSAGES = {
    "cancelled": "the goal was cancelled",
    "replaced": "a later instruction replaced this one",
    "stopped": "it was told to stop",
    "shutdown": "the agent is shutting down",
    "battery": "the battery is low",
}


@dataclass
class EpisodeHandle:
    """An instruction that an agent has accepted. Any thread may cancel it, even before it runs."""

    episode: str
    instruction: str
    label: str = ""
    may_ask: bool = True
    cancel_reason: CancelReason | None = None

    def cancel(self, reason: CancelReason = "cancelled") -> None:
        """End the episode at its next check. Only the first reason counts."""
        self.cancel_reason = self.cancel_reason or reason

    def error(self) -> CancelledError | None:
        """What the episode ends with, if it has been cancelled."""
        return CancelledError(_MESSAGES[self.cancel_reason]) if self.cancel_reason else None


_running: ContextVar[EpisodeHandle | None] = ContextVar("running_episode", default=None)


@contextmanager
def running(handle: EpisodeHandle) -> Iterator[None]:
    """Make this the episode that `raise_if_cancelled` checks, on the present thread."""
    token = _running.set(handle)
    try:
        yield
    finally:
        _running.reset(token)


def cancel_check() -> Callable[[], bool]:
    """A function that any thread can ask whether this thread's episode has been cancelled."""
    handle = _running.get()
    return lambda: bool(handle and handle.cancel_reason)


def raise_if_cancelled() -> None:
    """Raise CancelledError if the episode that this thread runs has been cancelled.

    The navigator calls it before each look and each move. A world whose calls take long should
    call it as it works, and stop the robot if it raises.
    """
    if (handle := _running.get()) and (error := handle.error()):
        raise error
