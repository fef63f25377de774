"""Pieces of the replies."""

import re
from collections.abc import Sequence

from vln_copilot_ros.language.intents import Mention

_MAX_QUOTED_CHARS = 60
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))
_DETERMINER = re.compile(r"(?:the|an?|my|our|your|some|any)\s+", re.IGNORECASE)
_PERSON = {"my": "your", "our": "your", "your": "my"}


def as_sentence(text: str) -> str:
    """With a capital and a full stop, on one line."""
    text = " ".join(text.split())
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def with_warning(text: str, warning: str) -> str:
    """A reply and a warning in one sentence. A question stays last."""
    if not warning:
        return text
    return f"{warning}; {text}" if text.endswith("?") else f"{text.rstrip('.')}; {warning}"


def join(items: Sequence[str], conjunction: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def quote(text: str) -> str:
    text = text.strip()
    return f'"{text}"' if len(text) <= _MAX_QUOTED_CHARS else f'"{text[:_MAX_QUOTED_CHARS]}..."'


def noun(mention: Mention) -> str:
    """What a mention is, in English and without an article: "towel", "bedroom with the piano"."""
    head = mention.phrase or _DETERMINER.sub("", mention.text, count=1)
    if not mention.landmark:
        return head
    if not (mention.thing or mention.room or mention.place):
        head = "room"
    return f"{head} {mention.relation or 'near'} {definite(mention.landmark)}"


def definite(mention: Mention) -> str:
    """A mention as the robot would say it back: "the towel", "your glasses", "Ann's room"."""
    first, _, rest = mention.text.partition(" ")
    if mention.personal and first.lower() in _PERSON:
        return f"{_PERSON[first.lower()]} {rest}"
    return mention.text if re.match(r"\w+['\u2019]s\b", mention.text) else f"the {noun(mention)}"


def ago(seconds: float) -> str:
    """Such as "3 hours ago"."""
    for unit, length in _UNITS:
        if (number := int(seconds // length)) >= 1:
            return f"{number} {unit}s ago" if number > 1 else f"1 {unit} ago"
    return "just now"
