"""Links a person's words for a room or a thing to its English name."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import chain, product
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
_ATTRIBUTE_ENDINGS = {
    "en": ("",),
    "es": ("", "a", "s", "as", "es"),
    "de": ("", "e", "n", "en", "em", "er", "es"),
    "zh": ("", "的", "色", "色的"),
}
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
    for group in ("rooms", "things"):
        for name, columns in _read_table()[group].items():
            own = (name, *OBJECTS.get(name, ())[1:]) if language == "en" else ()
            for words in (*own, *columns[LANGUAGES.index(language)].split("/")):
                if words:
                    yield words, Noun(group.removesuffix("s"), name)


def listed_attributes(language: str) -> Iterator[tuple[str, str]]:
    """Each of a language's words for a colour, a material or a size, with the English one."""
    for name, columns in _read_table()["attributes"].items():
        own = columns[LANGUAGES.index(language)].split("/")
        if language == "en":
            yield from ((words, words) for words in (name, *own) if words)
        else:
            yield from ((words, name) for words in own)


@cache
def rarer_nouns() -> dict[str, list[str]]:
    """English words for many more "things" and "rooms"."""
    groups = read_yaml(Path(__file__).with_name("rarer_nouns.yaml"), dict[str, list[str]])
    return {group: ", ".join(lines).split(", ") for group, lines in groups.items()}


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
    if near and near[0][1] > 1 and language == "en" and _is_compound(key):
        return None
    nouns = {table[found] for found, distance, _ in near if distance == near[0][1]}
    nouns = {noun for noun in nouns if noun.kind == kind} or nouns
    return nouns.pop() if len(nouns) == 1 else None


def respell(words: str, noun: Noun) -> str:
    """The English words for the noun that are nearest to a misspelling."""
    listed = (own for own, other in listed_nouns("en") if other == noun)
    return min(listed, key=lambda own: OSA.distance(own, words))


def look_up_attribute(words: str, language: str = "en") -> str:
    """The English for a colour, a material or a size, whatever its ending. Empty if it is none."""
    return _attribute_index(language).get("".join(plain_words(words)), "")


def is_nickname(words: str) -> bool:
    """Whether a listed word for a room is one that each home uses in its own way, as "den" is."""
    return bool(_NICKNAME.search(" ".join(plain_words(words))))


def max_typos(word: str) -> int:
    """How many wrong, missing, extra or swapped letters still leave a word of this length plain."""
    return (len(word) >= _MIN_LETTERS_FOR_TYPO) + (len(word) >= _MIN_LETTERS_FOR_TWO_TYPOS)


def is_english(word: str) -> bool:
    """Whether it is a listed word, or one of the 20,000 or so that the English encoder knows."""
    return not _dictionary().isdisjoint((word, word.removesuffix("s")))


@cache
def english_words() -> frozenset[str]:
    """The English encoder's vocabulary, which serves as a dictionary."""
    tokenizer = read_json(model_file(sentence_encoder.MODEL, "tokenizer.json"), dict[str, object])
    return frozenset(tokenizer["model"]["vocab"])  # type: ignore[index]


def _is_compound(word: str) -> bool:
    """Whether it is two real words, as "boatroom" is, which is two slips from "bathroom"."""
    cuts = range(_MIN_LETTERS_FOR_TYPO, len(word) - _MIN_LETTERS_FOR_TYPO + 1)
    return any(is_english(word[:cut]) and is_english(word[cut:]) for cut in cuts)


@cache
def _dictionary() -> frozenset[str]:
    listed = chain(*rarer_nouns().values(), _attribute_index("en"))
    return english_words().union(*map(plain_words, listed))


@cache
def _read_table() -> dict[str, dict[str, list[str]]]:
    return read_yaml(Path(__file__).with_name("nouns.yaml"), dict[str, dict[str, list[str]]])


@cache
def _index(language: str) -> dict[str, Noun]:
    index: dict[str, Noun] = {}
    for words, noun in listed_nouns(language):
        bare = words.partition(" ")[2] if language in ("es", "de") else words
        index |= dict.fromkeys(_spellings(bare), noun)
    return index


@cache
def _attribute_index(language: str) -> dict[str, str]:
    index: dict[str, str] = {}
    for (words, name), ending in product(listed_attributes(language), _ATTRIBUTE_ENDINGS[language]):
        stem = words.removesuffix("o") if ending.startswith("a") else words  # "Rojo", "roja".
        index |= dict.fromkeys(_spellings(stem + ending), name)
    return index


def _spellings(words: str) -> set[str]:
    """Without spaces or accents. "Küche" is typed "Kueche" too."""
    return {"".join(plain_words(each)) for each in (words, re.sub("([äöü])", r"\1e", words))}
