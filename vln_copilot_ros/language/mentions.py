"""Turns tagged spans into mentions, and matches the owner's names for places to them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rapidfuzz.distance import OSA

from vln_copilot_ros.language._phrases import read_phrase
from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.language.nouns import (
    is_english,
    look_up,
    look_up_attribute,
    max_typos,
    plain_words,
)
from vln_copilot_ros.language.tagger import CHINESE, Span, Tagger, Tagging

_RELATIONS = ("near", "with", "in")
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": -1}
_STAND_IN = "lounge"  # What the network reads in place of a name, which could be any words.
_WORD = re.compile(r"[\u4e00-\u9fff]|(?:[^\W\u4e00-\u9fff]|(?<=\w)['\u2019](?=\w))+")
_ARTICLES = {"the", "a", "an", "el", "la", "der", "die", "das", "den", "dem"}
_PICKERS = {"other", "another", "nearest", "closest", "farthest", "furthest", "that", "this"}
_BLANKS = {"room", "one", "place", "cuarto", "habitacion", "zimmer", "raum", "房间"}
_DETERMINER = re.compile(r"\b(?:the|an?) (?:other |nearest |closest |f[au]rthest )?$", re.I)
_REJECTION = re.compile(r"\b(?:not|instead of|rather than) (?:to )?(?:(?:the|my|our) )?$", re.I)
_BEFORE = re.compile(r"\bbefore (?:(?:the|my|our) )?$", re.I)
_PERSONAL = re.compile(
    r"^(?:my|our|his|her|their|mis?|mein\w*)\b|\w['\u2019]s\b(?<!that.s)|s['\u2019] |[^色]的."
)


@dataclass(frozen=True)
class Reference:
    """A mention with the role that the sentence gives it.

    Attributes:
        role: One of the tagger's roles, but not a landmark's.
        mention: The mention, with its landmarks.
        english: Plain English for it, such as "the bedroom with the piano".
        misspelt: Whether a typo was mended in it.
        linked: Whether each of its nouns is a listed word or a name, and so is understood.
    """

    role: str
    mention: Mention
    english: str
    misspelt: bool = False
    linked: bool = True


def read(text: str, names: Mapping[str, str], tagger: Tagger) -> tuple[Tagging, list[Reference]]:
    """Tag a text, and list what it refers to, in the order said."""
    found = _find_names(text, names)
    shown = text
    # For each character that the network reads, the characters of `text` that it stands for.
    sources = [(index, index + 1) for index in range(len(text))]
    for start, end in sorted(found, reverse=True):
        if not look_up(text[start:end]):
            stand_in = "客厅" if CHINESE.search(text) else _STAND_IN
            shown = shown[:start] + stand_in + shown[end:]
            sources[start:end] = [(start, end)] * len(stand_in)
    tagging = tagger.tag(shown)
    spans = [
        replace(s, start=sources[s.start][0], end=sources[s.end - 1][1]) for s in tagging.spans
    ]
    spans = _join_split_spans(text, spans)
    references = [_link(text, span, tagging.language, found, names) for span in spans]
    return tagging, _attach_landmarks(references, lead=tagging.language == "zh")


def find_name(text: str, names: Mapping[str, str]) -> str:
    """The id of the place whose name is the whole text, but for an article; else ""."""
    own = _bare(text)
    return next((place for place, name in names.items() if own and _bare(name) == own), "")


def is_personal(text: str) -> bool:
    """Whether a text speaks of something as someone's own: "my room", "Ann's desk"."""
    return any(_PERSONAL.search(word) for word in text.lower().split())


def _join_split_spans(text: str, spans: Sequence[Span]) -> list[Span]:
    """No phrase ends with "my" or "red", so the span that follows such a word belongs to it."""
    joined: list[Span] = []
    for span in spans:
        if joined and text[joined[-1].end : span.start].isspace():
            last = text[joined[-1].start : joined[-1].end].lower().split()[-1]
            if last in _ARTICLES or is_personal(last) or look_up_attribute(last):
                first = joined.pop()
                span = replace(span, start=first.start, which=first.which or span.which)
        joined.append(span)
    return joined


def _bare(words: str) -> list[str]:
    own = plain_words(words)
    return own[1:] if len(own) > 1 and own[0] in _ARTICLES else own


def _find_names(text: str, names: Mapping[str, str]) -> dict[tuple[int, int], str]:
    """Where each name stands, with its place. Longer names win, then those spelt right."""
    matches = list(_WORD.finditer(text))
    words = ["".join(plain_words(match[0])) for match in matches]
    candidates = []
    for place, name in names.items():
        wanted = _bare(name)
        for first in range(len(words) - len(wanted) + 1 if wanted else 0):
            said = words[first : first + len(wanted)]
            if all(map(_is_spelling_of, said, wanted)) and _has_same_owner(said, name):
                where = (matches[first].start(), matches[first + len(wanted) - 1].end())
                candidates.append((-len(wanted), said != wanted, where, place))
    found: dict[tuple[int, int], str] = {}
    for *_, (start, end), place in sorted(candidates):
        if all(end <= other[0] or other[1] <= start for other in found):
            found[start, end] = place
    return found


def _is_spelling_of(said: str, wanted: str) -> bool:
    if said == wanted:
        return True
    if OSA.distance(said, wanted) > max_typos(wanted) or any(map(str.isdigit, said + wanted)):
        return False
    return not (is_english(said) or look_up(said))


def _has_same_owner(said: Sequence[str], name: str) -> bool:
    """One letter parts Maria's room from Marta's, so an owner must be spelt right."""
    owners = re.findall(r"\w+['\u2019]s\b", name)
    return all("".join(plain_words(owner)) in said for owner in owners)


def _link(
    text: str,
    span: Span,
    language: str,
    found: Mapping[tuple[int, int], str],
    names: Mapping[str, str],
) -> Reference:
    words = text[span.start : span.end]
    determiner = _DETERMINER.search(text[: span.start])
    picks: dict[str, Any] = {"which": span.which}
    if span.which in _ORDINALS:
        picks = {"ordinal": _ORDINALS[span.which]}
    mention = Mention(f"{determiner[0] if determiner else ''}{words}", **picks)
    if span.role == "avoid" and _REJECTION.search(text[: span.start]):
        mention = replace(mention, rejected=True)
    if span.role == "earlier" and _BEFORE.search(text[: span.start]):
        span = replace(span, role="goal")  # In "A before B", nothing can put B first.
    if span.role in ("name", "back", "home"):
        return Reference(span.role, mention, words)
    for (start, end), place in found.items():
        rest = plain_words(f"{text[span.start : start]} {text[end : span.end]}")
        overlaps = start < span.end and span.start < end
        is_kind = span.which and look_up(names[place])  # "The other bedroom" is not the named one.
        if overlaps and not is_kind and {*rest} <= _ARTICLES | _PICKERS | {"my", "our"}:
            name = names[place]
            return Reference(span.role, replace(mention, place=place), _with_article(name))
    return _read_noun(span, mention, words, language)


def _read_noun(span: Span, mention: Mention, words: str, language: str) -> Reference:
    said = words.lower().split()
    while len(said) > 1 and said[0] in _ARTICLES | _PICKERS:
        said = said[1:]
    personal = bool(_PERSONAL.search(words.lower()))
    phrase = read_phrase(" ".join(said), language, span.noun)
    is_blank = "".join(plain_words(" ".join(said))) in _BLANKS
    if not phrase.linked and (is_blank or (span.noun == "blank" and not personal)):
        return Reference(span.role, mention, "the room")
    mention = replace(
        mention,
        room="" if phrase.kind == "thing" else phrase.name,
        thing=phrase.name if phrase.kind == "thing" else "",
        description="" if phrase.words == phrase.name else phrase.words,
        personal=personal,
        foreign=language != "en" and not phrase.linked,
    )
    english = _with_article(phrase.english)
    return Reference(span.role, mention, english, phrase.misspelt, phrase.linked)


def _with_article(words: str) -> str:
    has_one = _PERSONAL.search(words.lower()) or words.lower().split()[0] in ("the", "a", "an")
    return words if has_one else f"the {words}"


def _attach_landmarks(references: list[Reference], lead: bool) -> list[Reference]:
    """A landmark tells of the mention before it, or, if landmarks `lead`, of the one after it."""
    ordered = references[::-1] if lead else references
    chains: list[list[Reference]] = []
    early: list[Reference] = []  # As in "in the kitchen, find the cup".
    for reference in ordered:
        if reference.role not in _RELATIONS:
            chains.append([reference])
        else:
            (chains[-1] if chains else early).append(reference)
    if early:
        chains = chains or [[Reference("goal", Mention(early[0].mention.text), "the room")]]
        chains[0] += early
    joined = [_join(chain) for chain in chains]
    return joined[::-1] if lead else joined


def _join(chain: Sequence[Reference]) -> Reference:
    head, *rest = chain
    if not rest:
        return head
    landmark = _join(rest)
    relation: Any = landmark.role
    return Reference(
        role=head.role,
        mention=replace(head.mention, relation=relation, landmark=landmark.mention),
        english=f"{head.english} {relation} {landmark.english}",
        misspelt=head.misspelt or landmark.misspelt,
        linked=head.linked and landmark.linked,
    )
