"""The Captioner protocol, and the helpers that captioners share."""

import re
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from vln_copilot_ros.core.limits import MAX_VIEWS
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.words import words_of

T = TypeVar("T")
_MAX_WORDS = 40
# Filler at the start of a caption. "Arafed" and its like are non-words that BLIP writes.
_OPENERS = re.compile(
    r"^(?:arafe\w*|araff\w*|there (?:is|are)|this is|it is"
    r"|(?:in )?th(?:e|is) (?:image|picture|photo),?"
    r"(?: shows| depicts| is| we can see| i can see| there (?:is|are))?"
    r"|an? (?:image|picture|photo) of)\s+"
)
# A phrase of up to four words that is repeated at once.
_LOOP = re.compile(r"\b(\w+(?: \w+){0,3})(?:,? \1\b)+")


class Captions(NamedTuple):
    """What a captioner says of a panorama.

    Attributes:
        views: A caption for each image, in the images' order.
        place: One caption for the place as a whole.
    """

    views: list[str]
    place: str


class Captioner(Protocol):
    """A model that describes a panorama's images in words.

    The default policy and the copilot know a place by its captions, and objects are found by their
    names in them. That policy was trained on BLIP's captions, so short English phrases in lower
    case suit it best, such as "a kitchen with a sink and a window".

    Any object with these two attributes and this method is a Captioner. It need not inherit from
    this class.

    Attributes:
        name: The model's name, for logs and reports.
        device: Where the model runs, such as "cpu" or "cuda", for logs and reports.
    """

    name: str
    device: str

    def caption(self, pictures: Sequence[Array]) -> Captions:
        """Describes each image, and the place that they show together.

        While the robot turns, this may be called with each new image alone, and then once more with
        the whole panorama. A slow model should therefore remember its recent results, as
        `RecentViews` does, and an image's caption should not depend on the other images.

        Args:
            pictures: One or more RGB images taken at one place, each (height, width, 3) in uint8.
                They must not be modified.

        Returns:
            Exactly one caption for each image, in order, and one for the place. `consensus` picks
                the latter from the former, for a model that cannot write its own.
        """


class RecentViews(Generic[T]):
    """Applies a function to images in batches, and remembers the results for about two panoramas.

    An image that was processed while the robot turned is therefore not processed again. Images are
    recognised by their pixels.

    Args:
        work: Gives one result for each image of a batch.
        batch: The most images that `work` is given at once.
    """

    def __init__(self, work: Callable[[Sequence[Array]], Iterable[T]], batch: int) -> None:
        self._work = work
        self._batch_size = batch
        self._known: dict[bytes, T] = {}

    def __call__(self, pictures: Sequence[Array]) -> list[T]:
        keys = [sha256(np.ascontiguousarray(pixels).data).digest() for pixels in pictures]
        self._known = dict(list(self._known.items())[-MAX_VIEWS:])
        new = [
            (key, image)
            for key, image in zip(keys, pictures, strict=True)
            if key not in self._known
        ]
        for first in range(0, len(new), self._batch_size):
            batch_keys, batch = zip(*new[first : first + self._batch_size], strict=True)
            self._known.update(zip(batch_keys, self._work(batch), strict=True))
        return [self._known[key] for key in keys]


def clean_caption(text: str) -> str:
    """Returns the first sentence in lower case, as BLIP writes, without filler or repeated words.

    It keeps at most 40 words and 400 characters. If nothing is left, it returns "a room".
    """
    text = " ".join(re.split(r"[.\n]", text.strip().lower())[0].split()[:_MAX_WORDS])
    while (shorter := _OPENERS.sub("", text)) != text:
        text = shorter
    return _LOOP.sub(r"\1", text)[:400] or "a room"


def consensus(captions: Sequence[str]) -> str:
    """Returns the caption whose words are most like the others', by summed Jaccard similarity."""
    words = {caption: set(words_of(caption)) for caption in captions}
    return max(
        words,
        key=lambda a: sum(
            len(words[a] & words[b]) / max(len(words[a] | words[b]), 1) for b in captions
        ),
    )
