"""What a captioner must do, and what the generating ones share."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.words import words_of

_MOST_WORDS = 40
_OPENERS = re.compile(
    r"^(?:arafe\w*|araff\w*|there (?:is|are)|this is|it is"
    r"|(?:in )?th(?:e|is) (?:image|picture|photo),?"
    r"(?: shows| depicts| is| we can see| i can see| there (?:is|are))?"
    r"|an? (?:image|picture|photo) of)\s+"
)
_LOOP = re.compile(r"\b(\w+(?: \w+){0,3})(?:,? \1\b)+")


class Captions(NamedTuple):
    views: list[str]
    place: str


class Captioner(Protocol):
    name: str

    def caption(self, pictures: Sequence[Array]) -> Captions:
        """A sentence for each RGB picture of a panorama, and one for them all."""


def tidied(text: str) -> str:
    """The first sentence, in BLIP's lower case, without filler and without looping words."""
    text = " ".join(re.split(r"[.\n]", text.strip().lower())[0].split()[:_MOST_WORDS])
    while (shorter := _OPENERS.sub("", text)) != text:
        text = shorter
    return _LOOP.sub(r"\1", text)[:400] or "a room"


def consensus(captions: Sequence[str]) -> str:
    """The caption that shares most words with the others."""
    sets = {caption: set(words_of(caption)) for caption in captions}
    return max(
        sets,
        key=lambda a: sum(
            len(sets[a] & sets[b]) / max(len(sets[a] | sets[b]), 1) for b in captions
        ),
    )
