"""Reads a person's instructions from standard input, even while the robot drives."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from threading import Condition, Thread

from vln_copilot_ros.core.errors import InstructionError
from vln_copilot_ros.core.limits import MAX_INSTRUCTION_CHARS, check_instruction
from vln_copilot_ros.language.stop_words import match_stop

_MAX_LINE_BYTES = 4 * MAX_INSTRUCTION_CHARS + 4  # More than any valid instruction has in UTF-8.
_MAX_WAITING = 1000  # Lines that are read ahead.
_POLL_S = 0.1


class TerminalInput:
    """The lines of standard input, as instructions, until it ends.

    Lines that come before the first is asked for are a script, and run in turn. After that, a stop
    cancels the running instruction at once and drops the waiting ones. Any other line cancels it
    too if it was typed, and waits its turn if it comes from a pipe.

    Args:
        cancel: Cancels the running instruction, if there is one. It is called on another thread.
        is_closing: Whether to end before the input does.
    """

    def __init__(
        self, cancel: Callable[[], None], is_closing: Callable[[], bool] = lambda: False
    ) -> None:
        self._cancel = cancel
        self._is_closing = is_closing
        self._is_typed = sys.stdin.isatty()
        self._changed = Condition()
        self._waiting = deque[str]()
        self._has_begun = False
        self._has_ended = False
        self._running: object | None = None
        Thread(target=self._read, args=[sys.stdin.fileno()], daemon=True).start()

    def __iter__(self) -> Iterator[str]:
        """An instruction counts as running until the next one is asked for."""
        if self._is_typed:
            print('Type instructions, even while it drives. Try "stop". Ctrl-D ends.')
        try:
            while instruction := self._take_next():
                yield instruction
        finally:
            self._running = None

    def _take_next(self) -> str:
        with self._changed:
            self._running = None
            self._changed.notify_all()
            if self._is_typed and not self._waiting and not self._has_ended:
                print("\n> ", end="", flush=True)
            while not (self._waiting or self._has_ended or self._is_closing()):
                self._changed.wait(_POLL_S)
            if not self._waiting or self._is_closing():
                return ""
            self._has_begun = True
            self._running = object()
            return self._waiting.popleft()

    def _read(self, descriptor: int) -> None:
        try:
            for line in _read_lines(descriptor):
                try:
                    check_instruction(line)
                except InstructionError as error:
                    print(f"a line is left out: {error}", file=sys.stderr, flush=True)
                else:
                    self._add(line)
        finally:
            with self._changed:
                self._has_ended = True
                self._changed.notify_all()

    def _add(self, line: str) -> None:
        with self._changed:
            is_stop = self._has_begun and match_stop(line) is not None
            while is_stop and self._waiting:
                print(f'  dropped: "{self._waiting.popleft()}"', flush=True)
            while len(self._waiting) >= _MAX_WAITING:
                self._changed.wait(_POLL_S)
            self._waiting.append(line)
            self._changed.notify_all()
            running = self._running if is_stop or self._is_typed else None
            # It is repeated, since the agent may not yet have been given what is to be cancelled.
            while running and running is self._running:
                self._cancel()
                self._changed.wait(_POLL_S)


def _read_lines(descriptor: int) -> Iterator[str]:
    """Yield the lines that are not blank. One that is far too long is cut, and is still too long.

    The file is unbuffered, since Python cannot exit while a thread waits in a buffered read.
    """
    with open(descriptor, "rb", buffering=0, closefd=False) as file:
        while line := file.readline(_MAX_LINE_BYTES):
            rest = line
            while len(rest) == _MAX_LINE_BYTES and not rest.endswith(b"\n"):
                rest = file.readline(_MAX_LINE_BYTES)
            if text := line.decode("utf-8-sig", "surrogateescape").strip():
                yield text
