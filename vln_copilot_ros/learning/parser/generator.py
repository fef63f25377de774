"""Generates labelled sentences from the templates in sentences/.

A file's name begins with its language. It holds `phrases`, which that language's files share, and
groups of `sentences` of one kind. Alternatives are parted by "|" or by lines. In a template:

    (a|b)     is either, and [a|b] is either or nothing;
    <name>    is one of the phrases of that name;
    {words}   is a span, whose role is the latest %role;
    @label    labels the latest span, or the sentence (see the labels in language/tagger.py).
"""

import random
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_yaml
from vln_copilot_ros.language.nouns import (
    LANGUAGES,
    english_words,
    listed_attributes,
    listed_nouns,
    rarer_nouns,
)
from vln_copilot_ros.language.tagger import SENTENCE_LABELS, TOKEN_LABELS, Span

_TEMPLATES = Path(__file__).with_name("sentences")
_OPENING_PROBABILITY = 0.13
_CLOSING_PROBABILITY = 0.12
_TYPO_PROBABILITY = 0.13
_UNPUNCTUATED_PROBABILITY = 0.35  # As a speech recogniser writes.
_MARK = re.compile(r"([%@][a-z]+|[{}])")
_GERMAN_CASES = {"der": "(der|den|dem)", "die": "(die|der)", "das": "(das|dem)"}
_CONTRACTIONS = {
    "es": {"a el": "al", "de el": "del"},
    "de": {"in das": "ins", "in dem": "im", "zu dem": "zum", "zu der": "zur", "von dem": "vom"}
    | {"zu das": "zum", "zu den": "zum", "zu die": "zur", "an dem": "am", "bei dem": "beim"},
}


@dataclass(frozen=True)
class Example:
    """A sentence, its label for each of SENTENCE_LABELS, and its spans."""

    text: str
    labels: dict[str, str]
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class _Group:
    kind: str
    count: int
    templates: str


@dataclass(frozen=True)
class _File:
    phrases: dict[str, str] | None = None
    sentences: tuple[_Group, ...] = ()


def generate(seed: int = 0, scale: float = 1.0) -> list[Example]:
    """Each group's `count` of sentences times `scale`, less those that came out alike."""
    examples: dict[str, Example] = {}
    for language in SENTENCE_LABELS["language"]:
        files = [read_yaml(path, _File) for path in sorted(_TEMPLATES.glob(f"{language}*.yaml"))]
        phrases = _noun_phrases(language)
        for file in files:
            phrases |= file.phrases or {}
        for group in (group for file in files for group in file.sentences):
            templates = _alternatives(group.templates)
            for index in range(round(group.count * scale)):
                lap, turn = divmod(index, len(templates))
                template = templates[turn]
                # A seed for each sentence, so that editing one template changes no other's.
                rng = random.Random(f"{seed} {template} {templates[:turn].count(template)} {lap}")
                marked = _vary(template, phrases, language, rng)
                example = _read_marks(marked, group.kind, language)
                examples.setdefault(example.text, example)
    return list(examples.values())


def _noun_phrases(language: str) -> dict[str, str]:
    """The phrases that come from the parser's own lists.

    <listed_room>, <listed_thing> and <attribute> are the words that it can translate. In Spanish
    and German, <described_thing> has an attribute. In English, <rare_room> and <rare_thing> are
    many more nouns, <noun> is one word of those, and <word> is any word.
    """
    if language not in LANGUAGES:
        return {}
    phrases = {"word": sorted(w for w in english_words() if re.fullmatch("[a-z]{4,9}", w))}
    phrases["rare_room"] = rarer_nouns()["rooms"]
    phrases["rare_thing"] = rarer_nouns()["things"]
    phrases["noun"] = sorted({word for words in phrases["rare_thing"] for word in words.split()})
    phrases["attribute"] = [words for words, _ in listed_attributes(language)]
    for words, noun in listed_nouns(language):
        phrase = words
        if language in _CONTRACTIONS:
            article, _, rest = words.partition(" ")
            phrase = f"{_GERMAN_CASES.get(article, article)} {{{rest}@{noun.kind}}}"
        phrases.setdefault(f"listed_{noun.kind}", []).append(phrase)
        if language in _CONTRACTIONS and noun.kind == "thing":
            described = f"{rest} <attribute>" if language == "es" else f"<adjective> {rest}"
            phrases.setdefault("described_thing", []).append(
                phrase.replace(rest + "@", described + "@")
            )
    return {name: "|".join(listed) for name, listed in phrases.items()}


def _vary(template: str, phrases: Mapping[str, str], language: str, rng: random.Random) -> str:
    """One wording of a template, with its marks, and with the slips that people make."""
    if rng.random() < _OPENING_PROBABILITY:
        template = f"<opening> {template}"
    if rng.random() < _CLOSING_PROBABILITY:
        template = f"{template} <closing>"
    text = _expand(template, phrases, rng).lower()
    if language == "zh":
        return text.replace(" ", "")
    text = " ".join(text.split())
    for apart, joined in _CONTRACTIONS.get(language, {}).items():
        first, second = apart.split()
        text = re.sub(rf"(?<!%)\b{first} (%[a-z]+ ?)?{second}\b", rf"{joined} \1", text)
    if rng.random() < _UNPUNCTUATED_PROBABILITY:
        text = re.sub(r"[,?!¿]|\.(?!\d)", " ", text)
        text = text.replace("'", "") if rng.random() < 0.4 else text
    elif rng.random() < 0.3 and not text.endswith(("?", ".", "!")):
        text += rng.choice("...!?" if re.search(r"\b(?:you|wh\w+|how)\b", text) else "...!")
    while rng.random() < _TYPO_PROBABILITY:
        text = _misspell(text, rng)
    return text


def _expand(template: str, phrases: Mapping[str, str], rng: random.Random) -> str:
    parts = []
    for piece in _pieces(template):
        if piece[0] == "<":
            if piece[1:-1] not in phrases:
                raise InputError(f"there is no phrase {piece}, which {template!r} uses")
            choices = _alternatives(phrases[piece[1:-1]])
        elif piece[0] == "(" or (piece[0] == "[" and rng.random() < 0.5):
            choices = _alternatives(piece[1:-1])
        else:
            # A mark must not run into the word that follows it.
            parts.append("" if piece[0] == "[" else re.sub(r"(%[a-z]+)$", r"\1 ", piece))
            continue
        parts.append(_expand(rng.choice(choices), phrases, rng))
    return "".join(parts)


@cache
def _pieces(template: str) -> list[str]:
    """A template's outermost brackets, and the runs of plain text between them."""
    cuts = {0, len(template)}
    for index, char, depth in _depths(template):
        if depth == 0 and char in "([<)]>":
            cuts.add(index + (char in ")]>"))
    return [template[start:end] for start, end in pairwise(sorted(cuts))]


@cache
def _alternatives(listing: str) -> list[str]:
    text = listing.strip("\n")
    cuts = [index for index, char, depth in _depths(text) if depth == 0 and char in "|\n"]
    return [text[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def _depths(text: str) -> Iterator[tuple[int, str, int]]:
    """Each character's index, itself, and how many brackets enclose it."""
    depth = 0
    for index, char in enumerate(text):
        depth -= char in ")]>"
        if depth < 0 or (depth and char == "\n"):
            raise InputError(f"unbalanced brackets near {text[max(index - 80, 0) : index + 1]!r}")
        yield index, char, depth
        depth += char in "([<"
    if depth:
        raise InputError(f"unbalanced brackets in {text[-200:]!r}")


def _misspell(text: str, rng: random.Random) -> str:
    """Drops, doubles, swaps or replaces a letter of one word."""
    words = list(re.finditer(r"(?<![%@\w])[^\W\d]{3,}", text))
    if not words:
        return text
    word = rng.choices(words, [len(word[0]) ** 2 for word in words])[0]
    at = rng.randrange(word.start() + 1, word.end())
    before = text[at - 1]
    letter = text[at]
    slips = (before, before + letter * 2, letter + before, before + rng.choice("aeioudhnrst"))
    return text[: at - 1] + rng.choice(slips) + text[at + 1 :]


def _read_marks(marked: str, kind: str, language: str) -> Example:
    labels = {name: own[0] for name, own in SENTENCE_LABELS.items()}
    labels |= {"kind": kind, "language": language}
    text = ""
    role = "goal"
    start = 0
    inside: dict[str, str] | None = None  # The labels of the span that is open.
    spans: list[Span] = []
    for piece in _MARK.split(marked):
        if piece == "{":
            start = len(text)
            inside = {}
        elif piece == "}":
            spans.append(Span(start, len(text.rstrip()), role, **(inside or {})))
            inside = None
        elif piece.startswith("%"):
            role = piece[1:]
        elif piece.startswith("@"):
            name = _output_of(piece[1:])
            if name in labels:
                labels[name] = piece[1:]
            elif inside is not None:
                inside[name] = piece[1:]
            else:
                spans[-1] = replace(spans[-1], which=piece[1:])
        else:
            words = re.sub(r" +(?=[,.?!]|'\w)", "", re.sub(" +", " ", piece))
            if words[:1] in tuple(",.?!"):
                text = text.rstrip()
            text += words.lstrip(" ") if text[-1:] in ("", " ") else words
    return Example(text.rstrip(), labels, tuple(spans))


def _output_of(label: str) -> str:
    for name, labels in (TOKEN_LABELS | SENTENCE_LABELS).items():
        if label in labels:
            return name
    raise InputError(f"@{label} is no label")
