"""The speaker's shape and its sentences, which need no PyTorch."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import Settings
from vln_copilot_ros.policy.model.config import HEAD_WIDTH

MAX_WORDS = 64
# The first words of every vocabulary. A sentence opens with the mark of its kind.
END, UNKNOWN, DIRECTIONS, GOAL_ORIENTED = range(4)
MARKS = ("<end>", "<unknown>", "<directions>", "<errand>")


class SpeakerConfig(Settings):
    """The shape of a speaker.

    `words` is its output vocabulary. `caption_words` are the stems that have a column in a
    caption's features.
    """

    words: Annotated[tuple[str, ...], Field(min_length=len(MARKS), max_length=50_000)]
    caption_words: Annotated[tuple[str, ...], Field(max_length=4096)]
    hidden: Annotated[int, Field(gt=0, le=1024, multiple_of=HEAD_WIDTH)] = 128
    layers: Annotated[int, Field(ge=1, le=12)] = 2


def spoken_words(instruction: str) -> list[str]:
    """Split an instruction into the speaker's tokens: lower-case words, commas and stops."""
    return re.findall(r"\w+|[.,]", instruction.lower())


def number_words(words: Sequence[str], kind: int, numbers: Mapping[str, int]) -> Array:
    """Return the ids of a sentence: its kind, its words' `numbers`, and END."""
    known = (numbers.get(word, UNKNOWN) for word in words[: MAX_WORDS - 1])
    return np.array([kind, *known, END], np.int64)
