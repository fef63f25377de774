"""Reads a caption: which kinds of room it suggests, and whether it shows a thing."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.vocabulary import OBJECTS
from vln_copilot_ros.language.words import words_of
from vln_copilot_ros.memory._rooms import cues

Phrase = tuple[str, ...]
KINDS = tuple(cues.NAMES)
HALLWAY = "hallway"

# What a cue counts for, where the name of the room itself counts for 1.
_TELLING = 0.7
_USUAL = 0.25
_BEYOND = 0.2
_SECOND_ROOM = 0.7
_BESIDE_A_NAME = 0.4  # All the things of a caption together, if it names its room too.
_MAX_CUE_WORDS = 3
_CACHED_CAPTIONS = 20_000
_ARTICLES = frozenset({"the", "a", "an"})
_AREAS = (("area",), ("space",), ("zone",))
_PREPOSITIONS = frozenset({"of", "with", "on", "in", "for", "from"})


def phrase_of(text: str) -> Phrase:
    """The text's words without articles, each in a form that its singular and plural share."""
    return tuple(_stem(word) for word in words_of(text) if word not in _ARTICLES)


@lru_cache(_CACHED_CAPTIONS)
def caption_phrase(caption: str) -> Phrase:
    """`phrase_of` a caption. Those recur, unlike what people ask for, and so are cached."""
    return phrase_of(caption)


def holds(text: Phrase, part: Phrase) -> bool:
    """Whether the words of `part` stand together in `text`."""
    return bool(part) and part[0] in text and f" {' '.join(part)} " in f" {' '.join(text)} "


@lru_cache(_CACHED_CAPTIONS)
def evidence_of(caption: str) -> Array:
    """How much the caption suggests each of `KINDS`. The sum is at most 1."""
    words = caption_phrase(caption)
    rooms, things = np.zeros((2, len(KINDS)))
    beyond = False
    start = 0
    while start < len(words):
        beyond = beyond or (words[start] in cues.BEYOND and words[start - 1] != "next")
        phrases = (words[start : start + n] for n in range(_MAX_CUE_WORDS, 0, -1))
        cue = next((phrase for phrase in phrases if phrase in _CUES), ())
        if cue:
            kind, weight = _CUES[cue]
            if cue in _KIND_NAMES:
                rooms[kind] += _BEYOND if beyond else _SECOND_ROOM if rooms.any() else weight
            else:
                things[kind] += weight * (_BEYOND if beyond else 1)
        start += len(cue) or 1
    things /= max(1.0, things.sum())
    evidence = rooms + things * (_BESIDE_A_NAME if rooms.max() >= 1 else 1)
    return np.asarray(evidence / max(1.0, evidence.sum()))


def names_kind(caption: str, kind: str) -> bool:
    """Whether the caption has a name of this one of `KINDS`."""
    words = caption_phrase(caption)
    return any(holds(words, name) for name, named in _KIND_NAMES.items() if named == kind)


def kind_called(text: str) -> str:
    """The one of `KINDS` that the text ends with a name of, as "Ann's study" does. Else empty."""
    words = phrase_of(text)
    heads = [words, words[:-1]] if words[-1:] in _AREAS else [words]  # "The kitchen area".
    endings = (head[-n:] for head in heads for n in range(_MAX_CUE_WORDS, 0, -1))
    return next((_KIND_NAMES[ending] for ending in endings if ending in _KIND_NAMES), "")


def qualifiers(text: str) -> Phrase:
    """The words of a room's name that are no kind of room: "Ann's", of "Ann's bedroom"."""
    words = phrase_of(text)
    for n in range(_MAX_CUE_WORDS, 0, -1):
        if words[-n:] in _KIND_NAMES or words[-n:] == ("room",):
            return words[:-n]
    return words


@dataclass(frozen=True)
class Thing:
    """What to look for in captions.

    Attributes:
        nouns: Its head noun, and the other words for that.
        details: The other words that were said of it, such as "red".
    """

    nouns: tuple[Phrase, ...]
    details: Phrase = ()

    @classmethod
    def called(cls, text: str) -> "Thing":
        """Split words such as "red sofa" or "picture of a horse" into a noun and its details."""
        words = phrase_of(text)
        end = next((i for i, word in enumerate(words) if i and word in _PREPOSITIONS), len(words))
        start = next((i for i in range(end) if words[i:end] in _SYNONYMS), max(end - 1, 0))
        noun = words[start:end]
        return cls(_SYNONYMS.get(noun, (noun,)), words[:start] + words[end + 1 :])

    def is_in(self, caption: str) -> bool:
        """Whether the caption has its noun."""
        words = caption_phrase(caption)
        return any(holds(words, noun) for noun in self.nouns)

    def is_detailed_in(self, caption: str) -> bool:
        """Whether one part of the caption, between "and" and "with", has its noun and details."""
        parts = caption.replace(" with ", ",").replace(" and ", ",").split(",")
        return any(self.is_in(part) and {*self.details} <= {*phrase_of(part)} for part in parts)


def _stem(word: str) -> str:
    for ending, stem in (("lves", "lf"), ("ies", "y"), ("ie", "y"), ("ss", "ss"), ("s", "")):
        if word.endswith(ending) and len(word) > 2:
            word = word.removesuffix(ending) + stem
            break
    return word[:-1] if word.endswith(("che", "she", "xe", "sse")) else word


def _phrases(listed: str) -> list[Phrase]:
    return [phrase_of(text) for text in listed.split(",") if text]


def _list_synonyms() -> dict[Phrase, tuple[Phrase, ...]]:
    synonyms = {}
    for name in OBJECTS | cues.THING_NAMES:
        words = (*OBJECTS.get(name, (name,)), cues.THING_NAMES.get(name, ""))
        nouns = tuple(_phrases(",".join(words)))
        synonyms.update(dict.fromkeys(nouns, nouns))
    return synonyms


_KIND_NAMES = {name: kind for kind in KINDS for name in _phrases(f"{kind},{cues.NAMES[kind]}")}
_CUES = {
    phrase: (KINDS.index(kind), weight)
    for table, weight in ((cues.USUAL_THINGS, _USUAL), (cues.TELLING_THINGS, _TELLING))
    for kind, things in table.items()
    for phrase in _phrases(things)
} | {name: (KINDS.index(kind), 1.0) for name, kind in _KIND_NAMES.items()}
_SYNONYMS = _list_synonyms()
