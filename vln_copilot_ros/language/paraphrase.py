"""Recognises a paraphrase of a request that the owner has taught."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

import numpy as np
from text_to_num import alpha2digit

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder
from vln_copilot_ros.language.vocabulary import OBJECTS, ROOMS
from vln_copilot_ros.language.words import find_phrase, words_of

MAX_TAUGHT = 1000
# Cosines of sentence embeddings, chosen on the model-written pairs of test/language.
_MIN_SIMILARITY = 0.78
_MIN_SIMILARITY_IF_LONGER = 0.85
_FILLER = re.compile(
    r"\b(?:hey|hi|ok|okay|robot|please|now|just|thanks|thank you|(?:can|could|would|will) you|"
    r"i (?:want|need|would like)|id like|lets|go|come|drive|head|walk|move|navigate|get|take|bring|"
    r"fetch|find|look for|show|meet|wait|where is|wheres|make your way|back|over|to|into|in|at|"
    r"for|from|of|on|and|return|where|i|im|am|feel|feeling|really|its|me|us|you|the|a|an|my|our|your)\b"
)
_ENDING = re.compile(r"(?<=\w{4})(?:ing|er|s)$|(?<=\w{3})s$")
_SPOT = re.compile(r"\b(?:nook|corner|place|area|station|spot)\b")
# Requests that differ in one of these are for different places, however alike they sound.
_DISTINGUISHING = re.compile(
    r"\b(?:\w*\d\w*|[a-z]|\w+days?|morning|evening|summer|winter|"
    r"left|right|upstairs|downstairs|upper|lower|front|rear|north|south|east|west|not|"
    r"dont|other|big|small|old|new|guest|"
    r"red|green|blue|yellow|white|black|brown|grey|gray)\b"
)
_OWNER = re.compile(r"(\w+)['\u2019]s\b")
_NO_OWNERS = {"let", "where", "it", "that", "there", "what", "here"}


def normalise(request: str) -> str:
    """The text in lower case, without the filler words that any instruction may have."""
    words = alpha2digit(" ".join(words_of(request)), "en", 0)
    return " ".join(_SPOT.sub("spot", _FILLER.sub(" ", words)).split()) or words


def taught_place(request: str, meanings: Mapping[str, str]) -> str | None:
    """The place of the known request that is most like this one, if any is alike enough.

    Of two that are the same, the later in `meanings` counts. When in doubt there is none.
    """
    own = normalise(request)
    places = {
        normalise(known): place for known, place in meanings.items() if _agree(request, known)
    }
    same = [place for known, place in places.items() if _are_the_same(known, own)]
    if same or not places:
        return same[-1] if same else None
    fit, known = max((float(_embedded(known) @ _embedded(own)), known) for known in places)
    if _swaps_a_word(known, own):
        return None
    says_more = {*own.split()} > {*known.split()}
    return (
        places[known]
        if fit >= (_MIN_SIMILARITY_IF_LONGER if says_more else _MIN_SIMILARITY)
        else None
    )


def _swaps_a_word(a: str, b: str) -> bool:
    """Whether two normalised texts differ in one word each, and those words are no synonyms.

    The words that they share make "my son's room" sound like "my daughter's room", so the two
    that differ are compared alone.
    """
    own, other = set(a.split()), set(b.split())
    if not (own & other and len(own - other) == len(other - own) == 1):
        return False
    first, second = own ^ other
    return float(_embedded(first) @ _embedded(second)) < _MIN_SIMILARITY


def _are_the_same(a: str, b: str) -> bool:
    """Whether two normalised texts differ only in spaces, word order and word endings."""
    own, other = ({_ENDING.sub("", word) for word in x.split()} - {"spot"} for x in (a, b))
    return a.replace(" ", "") == b.replace(" ", "") or (bool(own) and own == other)


@lru_cache(2 * MAX_TAUGHT)
def _embedded(words: str) -> Array:
    return np.asarray(_encoder().embed([words], keep=False)[0])


@cache
def _encoder() -> SentenceEncoder:
    """Loaded only once a map has a taught request to compare with."""
    return SentenceEncoder()


def _agree(a: str, b: str) -> bool:
    """Both name the same room, or none. One may name things or owners that the other does not."""
    (marks, *kinds), (other_marks, *other_kinds) = _named(a), _named(b)
    pairs = zip(kinds, other_kinds, strict=True)
    return marks == other_marks and all(x <= y or y <= x for x, y in pairs)


@lru_cache(2 * MAX_TAUGHT)
def _named(request: str) -> tuple[set[str], set[str], set[str]]:
    words = normalise(request)
    rooms = {room for room in ROOMS if find_phrase(room, words) >= 0}
    things = {name for name, own in OBJECTS.items() if any(find_phrase(w, words) >= 0 for w in own)}
    return (
        {*_DISTINGUISHING.findall(words), *rooms},
        things,
        {*_OWNER.findall(request.lower())} - _NO_OWNERS,
    )
