"""What a captioner must do, and what the generating ones share."""

import re
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from vln_copilot_ros.core.limits import MAX_VIEWS
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.words import words_of

T = TypeVar("T")
_MOST_WORDS = 40
_OPENERS = re.compile(
    r"^(?:arafe\w*|araff\w*|there (?:is|are)|this is|it is"
    r"|(?:in )?th(?:e|is) (?:image|picture|photo),?"
    r"(?: shows| depicts| is| we can see| i can see| there (?:is|are))?"
    r"|an? (?:image|picture|photo) of)\s+"
)
_LOOP = re.compile(r"\b(\w+(?: \w+){0,3})(?:,? \1\b)+")


class Captions(NamedTuple):
    """A sentence for each image of a panorama, in their order, and one for the whole place."""

    views: list[str]
    place: str


class Captioner(Protocol):
    name: str
    device: str

    def caption(self, pictures: Sequence[Array]) -> Captions:
        """A sentence for each RGB picture of a panorama, and one for them all."""


class RecentViews(Generic[T]):
    """Works on pictures in batches, and remembers those of about two panoramas.

    So what was done while the robot turned is not done again.
    """

    def __init__(self, work: Callable[[Sequence[Array]], Iterable[T]], batch: int) -> None:
        self._work, self._batch, self._known = work, batch, dict[bytes, T]()

    def __call__(self, pictures: Sequence[Array]) -> list[T]:
        keys = [sha256(np.ascontiguousarray(pixels).data).digest() for pixels in pictures]
        self._known = dict(list(self._known.items())[-MAX_VIEWS:])
        new = [
            (key, one) for key, one in zip(keys, pictures, strict=True) if key not in self._known
        ]
        for first in range(0, len(new), self._batch):
            named, batch = zip(*new[first : first + self._batch], strict=True)
            self._known.update(zip(named, self._work(batch), strict=True))
        return [self._known[key] for key in keys]


def clean_caption(text: str) -> str:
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
