"""Reads a noun phrase, such as "my red couch", into its noun and its words in English."""

import re
from dataclasses import dataclass, replace
from functools import partial

from vln_copilot_ros.language.nouns import (
    LANGUAGES,
    Noun,
    is_english,
    is_nickname,
    look_up,
    look_up_attribute,
    look_up_misspelt,
    plain_words,
    respell,
)
from vln_copilot_ros.language.vocabulary import OBJECTS, ROOMS

_MAX_TRANSLATED_LETTERS = 50
_MAX_TRANSLATED_ATTRIBUTES = 3
_POSSESSIVE = re.compile(r"^(?:my|our|his|her|their) ")
_OWNER = re.compile(r"^(?:(?:\S+ )?\S+(?:(?<!that)['\u2019]s|s['\u2019])|my|our|his|her|their) ")
_FOREIGN_OWNER = re.compile(r"^(?:(?:mis?|mein\w*) |.*?[^色]的(?=.))")
_SOMETHING = re.compile(r"^(?:some|any)thing (?=.)")
_FOREIGN_SOMETHINGS = ("algo", "etwas", "东西")
_CLAUSE = re.compile(r"(.+) (?:that|which)(?: is| are|['\u2019]?s) (.+)")
_AFTER_THE_NOUN = {"of", "made", "with", "for"}
# Like a colour, these leave the noun that follows them what it was.
_QUALIFIERS = {"and", "main", "master", "guest", "spare", "upstairs", "downstairs", "front", "back"}
# What follows the noun in "bedroom four" makes it a name, and no longer a kind of room.
_NUMBER = re.compile(r"\d+|[b-z]|one|two|three|four|five|six|seven|eight|nine|ten|\w+teen|twelve")


@dataclass(frozen=True)
class NounPhrase:
    """What a person's words for one room or thing say.

    Attributes:
        kind: "room", "thing", or "blank" if nothing tells which.
        name: What `Mention.room` or `Mention.thing` holds: "sofa".
        words: What `Mention.phrase` holds: "red couch".
        english: What a policy should read: "my red couch".
        misspelt: Whether a typo was mended in it.
        linked: Whether its noun is a listed one.
    """

    kind: str
    name: str
    words: str
    english: str
    misspelt: bool = False
    linked: bool = False


def read_phrase(said: str, language: str, kind: str) -> NounPhrase:
    """Read lower-case words that have no article. `kind` is the tagger's guess."""
    phrase = _read_english(said, kind) if language == "en" else _translate(said, language, kind)
    if phrase.linked:
        return phrase
    is_all_english = all(map(is_english, plain_words(said)))
    for other in LANGUAGES:  # A word or two is too little to tell a language by.
        noun = look_up(said, other)
        if noun and noun.kind == kind and (other == "en" or not is_all_english):
            return NounPhrase(kind, noun.name, noun.name, noun.name, misspelt=True, linked=True)
    return phrase


def _read_english(said: str, kind: str) -> NounPhrase:
    words = _put_attributes_first(_OWNER.sub("", said)).split()
    end = next((i for i, word in enumerate(words) if i and word in _AFTER_THE_NOUN), len(words))
    end = len(words) if look_up(" ".join(words)) else end  # As "chest of drawers" is.
    noun, start, misspelt = _find_head(words[:end], kind)
    english = said
    if noun and misspelt:
        spelt = respell(" ".join(words[start:end]), noun).split()
        words, end = [*words[:start], *spelt, *words[end:]], start + len(spelt)
        english = (owner[0] if (owner := _OWNER.match(said)) else "") + " ".join(words)
    kind = noun.kind if noun else kind
    if noun and (misspelt or noun.name in (*ROOMS, *OBJECTS)) and _is_one(noun, words[:end], start):
        name = noun.name
    elif kind == "thing" and words[end - 1] != "thing":
        first = next((i for i in range(end - 1) if not _is_attribute(words[i])), end - 1)
        name = " ".join(words[min(first, start) if noun else first :])
    elif kind == "thing" or misspelt:
        name = " ".join(words)
    else:  # Without its owner, "Ann's room" would be any room.
        name = _POSSESSIVE.sub("", said)
        words = words if noun else name.split()
    return NounPhrase(kind, name, " ".join(words), english, misspelt, linked=bool(noun))


def _put_attributes_first(words: str) -> str:
    """Makes "red sofa" of "sofa that is red", and "brown thing" of "something brown"."""
    if clause := _CLAUSE.fullmatch(words):
        head, rest = clause.groups()
    elif something := _SOMETHING.match(words):
        head, rest = "something", words[something.end() :]
    else:
        return words
    head = "thing" if _SOMETHING.match(f"{head} {rest}") else head
    return f"{head} {rest}" if rest.split()[0] in _AFTER_THE_NOUN else f"{rest} {head}"


def _find_head(words: list[str], kind: str) -> tuple[Noun | None, int, bool]:
    """The listed noun that the words end with, its first word's index, and if it has a typo."""
    if not (words[1:] and _NUMBER.fullmatch(words[-1])):
        for finder in (look_up, partial(look_up_misspelt, kind=kind)):
            for start in range(len(words)):
                if noun := finder(" ".join(words[start:])):
                    return noun, start, finder is not look_up
    return None, 0, False


def _is_one(noun: Noun, words: list[str], start: int) -> bool:
    """Whether the words still mean their last noun: "red car" does, and "toy car" does not."""
    before = words[:start]
    if noun.kind == "room" and not (is_nickname(" ".join(words)) or words[-1] == "hall"):
        return True
    room = look_up(" ".join(word for word in before if not _is_attribute(word)))
    return all(map(_is_attribute, before)) or bool(room and room.kind == "room")


def _is_attribute(word: str) -> bool:
    return all(part in _QUALIFIERS or look_up_attribute(part) for part in word.split("-"))


def _translate(said: str, language: str, kind: str) -> NounPhrase:
    """An unknown word could change the noun's meaning, so all are translated, or none."""
    bare = _FOREIGN_OWNER.sub("", said)
    unknown = NounPhrase(kind, said, bare, said)
    if language not in LANGUAGES or len(said) > _MAX_TRANSLATED_LETTERS:
        return unknown
    for words in (said, bare):
        if phrase := _translate_letters("".join(plain_words(words)), language):
            return phrase
    if noun := look_up_misspelt(bare, language, kind):
        return NounPhrase(noun.kind, noun.name, noun.name, noun.name, misspelt=True, linked=True)
    return unknown


def _translate_letters(letters: str, language: str, peeled: int = 0) -> NounPhrase | None:
    """Peels attributes off either end. Spaces count for nothing, as "Holztisch" has none."""
    if letters in _FOREIGN_SOMETHINGS:
        return NounPhrase("thing", "thing", "thing", "thing", linked=True)
    if noun := look_up(letters, language):
        return NounPhrase(noun.kind, noun.name, noun.name, noun.name, linked=True)
    for cut in range(1, len(letters)) if peeled < _MAX_TRANSLATED_ATTRIBUTES else ():
        for end, rest in ((letters[:cut], letters[cut:]), (letters[cut:], letters[:cut])):
            attribute = look_up_attribute(end, language)
            if attribute and (phrase := _translate_letters(rest, language, peeled + 1)):
                words = f"{attribute} {phrase.words}"
                name = words if phrase.name.endswith("thing") else phrase.name
                return replace(phrase, name=name, words=words, english=words)
    return None
