"""Runs a measurement in a new process, whose start and peak memory are its own."""

import json
import subprocess
import sys

from vln_copilot_ros.core.errors import VlnError


def measure_in_child(arguments: list[str], deadline_s: int, failure: str) -> dict[str, float]:
    """Runs `python -m ARGUMENTS`, and returns the figures that its last line gives as JSON.

    Raises:
        VlnError: It failed, or ran out of time. The message begins with `failure`.
    """
    command = [sys.executable, "-m", *arguments]
    try:
        child = subprocess.run(command, capture_output=True, text=True, timeout=deadline_s)
    except subprocess.TimeoutExpired as error:
        raise VlnError(f"{failure} within {deadline_s} s") from error
    if child.returncode:
        raise VlnError(f"{failure}: {child.stderr[-300:]}")
    return dict(json.loads(child.stdout.splitlines()[-1]))
