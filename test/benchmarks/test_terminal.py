"""Instructions from a real pipe and a real terminal."""

import os
import pty
import sys
from threading import Event

import pytest

from vln_copilot_ros.benchmarks.house._terminal import TerminalInput


@pytest.fixture
def connect(monkeypatch):
    """Makes a descriptor standard input. Gives its instructions, and an event set by a cancel."""

    def run(descriptor):
        cancelled = Event()
        with os.fdopen(descriptor, closefd=False) as file:
            monkeypatch.setattr(sys, "stdin", file)
            return iter(TerminalInput(cancelled.set)), cancelled

    return run


def test_a_pipe_runs_in_turn_and_bad_lines_are_left_out(connect, capsys):
    reading, writing = os.pipe()
    os.write(writing, b"\xef\xbb\xbfgo home\r\n\n\xff\n" + b"a" * 40_000 + "\n去厨房".encode())
    os.close(writing)
    lines, cancelled = connect(reading)
    assert list(lines) == ["go home", "去厨房"]
    assert not cancelled.is_set()
    assert capsys.readouterr().err.count("a line is left out") == 2


def test_a_stop_from_a_pipe_cancels_and_drops_what_waits(connect):
    reading, writing = os.pipe()
    lines, cancelled = connect(reading)
    os.write(writing, b"go to the gym\n")
    assert next(lines) == "go to the gym"
    os.write(writing, b"go home\nstop\n")
    os.close(writing)
    assert cancelled.wait(60)
    assert list(lines) == ["stop"]


def test_a_typed_line_replaces_the_running_one(connect, capsys):
    keyboard, terminal = pty.openpty()
    lines, cancelled = connect(terminal)
    os.write(keyboard, b"go to the gym\n")
    assert next(lines) == "go to the gym"
    os.write(keyboard, b"go home\n\x04")
    assert cancelled.wait(60)
    assert list(lines) == ["go home"]
    assert "Ctrl-D ends" in capsys.readouterr().out
