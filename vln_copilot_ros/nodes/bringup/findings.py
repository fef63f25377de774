"""What `vln-copilot doctor` reports."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from vln_copilot_ros.core.errors import VlnError


class Finding(NamedTuple):
    """The result of one check. The level FIX means that the robot cannot run as it is."""

    level: Literal["ok", "note", "FIX"]
    subject: str
    text: str


def attempt(subject: str, check: Callable[..., str], *arguments: object) -> Finding:
    """Runs `check(*arguments)`, which returns what it found or raises a VlnError with the fix."""
    try:
        return Finding("ok", subject, check(*arguments))
    except VlnError as error:
        return Finding("FIX", subject, str(error))
