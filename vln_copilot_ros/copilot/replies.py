"""Checks a language model's replies, which are only ever used as short texts."""

import re
from collections.abc import Sequence

from vln_copilot_ros.core.errors import CopilotError
from vln_copilot_ros.language.patterns import is_command
from vln_copilot_ros.language.words import words_of

MAX_REPLY_CHARS = 500
MAX_GUIDANCE_CHARS = 4000  # Of all kinds together.
_PROSE = re.compile(r"[\w\s.,;:!?'\"()&/\u2019-]")


def one_line(reply: str) -> str:
    """Returns the reply's first line, in printable characters and cut to MAX_REPLY_CHARS.

    Raises:
        CopilotError: The line has no words, repeats a few words over and over, or is over a tenth
            symbols.
    """
    first = reply.strip().partition("\n")[0][:MAX_REPLY_CHARS]
    line = " ".join("".join(filter(str.isprintable, " ".join(first.split()))).split()).strip('"')
    words = words_of(line)
    if not words:
        raise CopilotError("the reply is empty")
    if 3 * len(set(words)) < len(words) or len(_PROSE.findall(line)) < 0.9 * len(line):
        raise CopilotError(f"the reply is no sentence: {line[:60]!r}")
    return line


def one_of(choices: Sequence[str], reply: str) -> str:
    """Returns the choice that has the same words as the reply, or raises CopilotError."""
    line = one_line(reply)
    for choice in choices:
        if words_of(choice) == words_of(line):
            return choice
    raise CopilotError(f"the reply {line[:60]!r} is none of {', '.join(choices)}")


def _named_in(choices: Sequence[str], reply: str) -> str:
    """Returns the one choice that the reply's first line holds, or raises CopilotError."""
    line = one_line(reply)
    said = f" {' '.join(words_of(line))} "
    named = [choice for choice in choices if f" {choice} " in said]
    if len(named) != 1:
        raise CopilotError(f"the reply {line[:60]!r} is not one of {', '.join(choices)}")
    return named[0]


def command(reply: str) -> str:
    """Returns the reply's first line if it is a command, or raises CopilotError."""
    line = one_line(reply)
    if not is_command(line):
        raise CopilotError(f"the reply {line[:60]!r} is no command")
    return line
