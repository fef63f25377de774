"""Links a person's words for a room or a thing to its English name."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from vln_copilot_ros.core.files import read_json, read_yaml
from vln_copilot_ros.inference.hub import model_file
from vln_copilot_ros.language import sentence_encoder
from vln_copilot_ros.language.tagger import CHINESE
from vln_copilot_ros.language.vocabulary import OBJECTS
from vln_copilot_ros.language.words import words_of

LANGUAGES = ("en", "es", "de", "zh")
_MIN_LETTERS_FOR_TYPO = 4
_MIN_LETTERS_FOR_TWO_TYPOS = 8
_NICKNAME = re.compile(
    r"\b(?:den|studio|parlou?r|galley|landing|workroom|"
    r"(?:family|front|tv|drawing|breakfast|computer|dressing) room)$"
)


class Noun(NamedTuple):
    """`kind` is "room" or "thing", and `name` is in English."""

    kind: str
    name: str


def listed_nouns(language: str) -> Iterator[tuple[str, Noun]]:
    """Each of a language's words for a room or a thing. Spanish and German ones have an article."""
    for group, entries in _read_table().items():
        for name, columns in entries.items():
            own = (name, *OBJECTS.get(name, ())[1:]) if language == "en" else ()
            for words in (*own, *columns[LANGUAGES.index(language)].split("/")):
                if words:
                    yield words, Noun(group.removesuffix("s"), name)


def plain_words(text: str) -> list[str]:
    """Words without case or accents. Each Chinese character is a word."""
    letters = unicodedata.normalize("NFD", CHINESE.sub(r" \g<0> ", text))
    return words_of("".join(char for char in letters if not unicodedata.combining(char)))


def look_up(words: str, language: str = "en") -> Noun | None:
    """The noun that is spelt so, in the singular or the plural, with or without spaces."""
    key, table = "".join(plain_words(words)), _index(language)
    endings = ("", "s", "es", "n", "e") if language == "de" else ("", "s", "es")
    return next((table[k] for e in endings if (k := key.removesuffix(e)) in table), None)


def look_up_misspelt(words: str, language: str = "en", kind: str = "") -> Noun | None:
    """The one noun that is a slip or two away. Real words are no slips: "tower" is no towel.

    Between a room and a thing that are equally near, `kind` decides.
    """
    own = plain_words(words)
    if language == "zh" or (language == "en" and all(map(is_english, own))):
        return None
    key, table = "".join(own), _index(language)
    near = process.extract(key, list(table), scorer=OSA.distance, score_cutoff=max_typos(key))
    nouns = {table[found] for found, distance, _ in near if distance == near[0][1]}
    nouns = {noun for noun in nouns if noun.kind == kind} or nouns
    return nouns.pop() if len(nouns) == 1 else None


def is_nickname(words: str) -> bool:
    """Whether a listed word for a room is one that each home uses in its own way, as "den" is."""
    return bool(_NICKNAME.search(" ".join(plain_words(words))))


def max_typos(word: str) -> int:
    """How many wrong, missing, extra or swapped letters still leave a word of this length plain."""
    return (len(word) >= _MIN_LETTERS_FOR_TYPO) + (len(word) >= _MIN_LETTERS_FOR_TWO_TYPOS)


def is_english(word: str) -> bool:
    """Whether it is one of the 20,000 or so whole words that the English encoder knows."""
    return word in english_words() or word.removesuffix("s") in english_words()


@cache
def english_words() -> frozenset[str]:
    """The English encoder's vocabulary, which serves as a dictionary."""
    tokenizer = read_json(model_file(sentence_encoder.MODEL, "tokenizer.json"), dict[str, object])
    return frozenset(tokenizer["model"]["vocab"])  # type: ignore[index]


@cache
def _read_table() -> dict[str, dict[str, list[str]]]:
    return read_yaml(Path(__file__).with_name("nouns.yaml"), dict[str, dict[str, list[str]]])


@cache
def _index(language: str) -> dict[str, Noun]:
    index = {}
    for words, noun in listed_nouns(language):
        bare = words.partition(" ")[2] if language in ("es", "de") else words
        for spelling in (bare, re.sub("([äöü])", r"\1e", bare)):  # "Küche" is typed "Kueche" too.
            index["".join(plain_words(spelling))] = noun
    return index
