"""Embeds noun phrases, and holds the vocabulary against which a match is judged."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from vln_copilot_ros.core.files import read_yaml
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.embedding_cache import EmbeddingCache
from vln_copilot_ros.language.vocabulary import with_article
from vln_copilot_ros.perception._image_text.model_files import cache_of
from vln_copilot_ros.perception._image_text.regions import MODEL, to_unit
from vln_copilot_ros.perception._image_text.text_tower import TextTower

# The default model's embedding of each prompt of the vocabulary, which takes a minute to compute.
SHIPPED = Path(__file__).parents[2] / "weights/vocabulary.safetensors"

_BATCH_SIZE = 16
_LISTS = {
    name: tuple(phrase.strip() for phrase in listed.split(","))
    for name, listed in read_yaml(
        Path(__file__).with_name("vocabulary.yaml"), dict[str, str]
    ).items()
}
BACKGROUND = _LISTS["background"]
ROOM_KINDS = _LISTS["rooms"]
THINGS = _LISTS["things"]
ATTRIBUTES = (_LISTS["colours"], _LISTS["materials"])
# An attribute's embedding is the mean of those of some things that have it.
_EXAMPLES = {a: [f"{a} thing", f"{a} table", f"{a} bag"] for group in ATTRIBUTES for a in group}
_IN_A_ROOM = "{} in a room"
VOCABULARY = (
    *THINGS,
    *map(_IN_A_ROOM.format, THINGS),
    *ROOM_KINDS,
    *BACKGROUND,
    *chain(*_EXAMPLES.values()),
)


def prompt_for(phrase: str) -> str:
    """What the text tower reads for a noun phrase."""
    noun, *rest = phrase.lower().partition(" in a room")
    return f"a photo of {phrase if phrase in BACKGROUND else with_article(noun) + ''.join(rest)}."


class Phrases:
    """One model's unit vectors for noun phrases. Get it from `phrases_of`."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._shipped = load_file(SHIPPED) if model == MODEL else {}

    def embed(self, phrases: Sequence[str]) -> Array:
        """(phrases, width). Only a phrase that was never embedded before loads the model."""
        prompts = [prompt_for(phrase) for phrase in phrases]
        known = {prompt: self._shipped[prompt] for prompt in prompts if prompt in self._shipped}
        if rest := [prompt for prompt in prompts if prompt not in known]:
            known |= self._cache.get(rest)
        new = [prompt for prompt in dict.fromkeys(prompts) if prompt not in known]
        for batch in (new[i : i + _BATCH_SIZE] for i in range(0, len(new), _BATCH_SIZE)):
            embedded = dict(zip(batch, self._tower.embed(batch), strict=True))
            self._cache.put(embedded)
            known |= embedded
        return to_unit(np.array([known[prompt] for prompt in prompts]))

    def embed_sought(self, things: Sequence[str]) -> Array:
        """As `embed`, but halfway to each thing "in a room", which is how a robot sees it."""
        both = self.embed([*things, *map(_IN_A_ROOM.format, things)])
        return to_unit(both[: len(things)] + both[len(things) :])

    def attribute(self, word: str) -> Array:
        """That of one of `ATTRIBUTES`. Only the difference between two of them means anything."""
        return np.asarray(self.embed(_EXAMPLES[word]).mean(axis=0))

    @cached_property
    def things(self) -> Array:
        """Those of `THINGS`, and then of `BACKGROUND`."""
        return self.embed([*THINGS, *BACKGROUND])

    @cached_property
    def rooms(self) -> Array:
        """Those of `ROOM_KINDS`, and then of `BACKGROUND`."""
        return self.embed([*ROOM_KINDS, *BACKGROUND])

    @cached_property
    def _cache(self) -> EmbeddingCache:
        return EmbeddingCache(cache_of(self._model) / "phrases.sqlite")

    @cached_property
    def _tower(self) -> TextTower:
        return TextTower(self._model)


@cache
def phrases_of(model: str) -> Phrases:
    """The `Phrases` that all of a process shares."""
    return Phrases(model)
