"""What `vln-copilot doctor` reports."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from vln_copilot_ros.core.errors import VlnError


class Finding(NamedTuple):
    level: Literal["ok", "note", "FIX"]
    subject: str
    text: str


def attempt(subject: str, check: Callable[..., str], *arguments: object) -> Finding:
    """A check says what it found, or raises an error that says what to fix."""
    try:
        return Finding("ok", subject, check(*arguments))
    except VlnError as error:
        return Finding("FIX", subject, str(error))
