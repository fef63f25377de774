"""Waits that have a deadline and can be interrupted."""

import time
from collections.abc import Callable
from threading import Event
from typing import Any, TypeVar

from vln_copilot_ros.core.errors import MapError, VlnError

T = TypeVar("T")

_REPEAT_S = 1.0
_POLL_S = 0.05


class Waiter:
    """Lets one working thread wait for callbacks. `check` raises to interrupt it."""

    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check
        self._news = Event()

    def notify(self, *_: object) -> None:
        """Wakes the waiting thread, so that it looks for its answer again."""
        self._news.set()

    def until(
        self,
        answer: Callable[[], T | None],
        timeout_s: float,
        silence: VlnError,
        ask: Callable[[], object] = lambda: None,
        asked: bool = False,
    ) -> T:
        """Waits for `answer` to return something true, and returns that.

        DDS drops what is sent before two nodes have found each other. So the request is repeated,
        and whoever answers treats a repeat as the same request.

        Args:
            answer: Looks for the answer, without blocking.
            timeout_s: The deadline, on the wall clock.
            silence: The error to raise at the deadline.
            ask: Sends the request. It is called once a second.
            asked: Whether the request has just been sent, so the first `ask` can wait.
        """
        deadline = time.monotonic() + timeout_s
        next_ask = time.monotonic() + (_REPEAT_S if asked else 0)
        while True:
            self._news.clear()
            self._check()
            if found := answer():
                return found
            now = time.monotonic()
            if now > deadline:
                raise silence
            if now >= next_ask:
                ask()
                next_ask = now + _REPEAT_S
            self._news.wait(_POLL_S)

    def call_map(self, client: Any, request: object, timeout_s: float) -> Any:
        """Calls a service of topo_map, and returns its response or raises a MapError."""
        futures: list[Any] = []

        def ask() -> None:
            futures.append(client.call_async(request))
            futures[-1].add_done_callback(self.notify)

        def answer() -> Any:
            return next((future.result() for future in futures if future.done()), None)

        silence = MapError(f"topo_map did not answer {client.srv_name} within {timeout_s:g} s")
        try:
            response = self.until(answer, timeout_s, silence, ask)
        finally:
            for future in futures:
                client.remove_pending_request(future)
        if response.error:
            raise MapError(response.error)
        return response
