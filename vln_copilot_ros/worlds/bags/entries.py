"""The record in which every reader of a bag's files yields a message."""

from typing import NamedTuple

MAX_MESSAGE_BYTES = 256 * 2**20


class Entry(NamedTuple):
    """One message, still serialised, and the time at which it was recorded."""

    topic: str
    type: str
    nanoseconds: int
    data: bytes
