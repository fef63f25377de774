"""The word lists and patterns by which the parser tells one kind of instruction from another."""

import re
from collections.abc import Mapping

from vln_copilot_ros.language.vocabulary import OBJECTS, ROOMS
from vln_copilot_ros.language.words import words_of

MAX_TRANSLATED_CHARS = 1000
_MAX_HINT_WORDS = 12  # A longer text is taken for directions, even if it names no room.

_CORRECTION = re.compile(
    r"\W*(?:(?:no|nope|wrong|sorry|not (?:t?here|that one|this one))\W+)*"
    r"i meant?\W+(?:to )?(?:go to )?(\w.*)",
    re.IGNORECASE | re.DOTALL,
)
_CONFIRMATION = re.compile(
    r"(?:(?:yes|yeah|yep|correct|exactly|perfect|"
    r"(?:thats|that is|this is) (?:right|correct|it|the (?:one|place|spot)))(?: |$))+"
    r"(?:thanks|thank you)?"
)
_RELATIVE = re.compile(
    r"^explore$|\b(?:turn|go|move|walk|drive|a) (?:left|right|around|forwards?|straight)\b"
)
_WORDS_OF_DIRECTIONS = {"exit", "leave", "past", "straight", "stop", "wait"}
_THEN = re.compile(r"\b(?:then|after that|afterwards|and finally|and lastly)\b", re.IGNORECASE)
_DESTINATION = re.compile(
    r"(?:(?:please|first|now) )*(?:(?:go|come|drive|head|take me)(?: back)? to |visit |find )?"
    r"(?P<place>\w+(?: \w+){0,3}?)(?: first| please| and)*"
)
_ARTICLES = ("the", "my", "our")
_PLACE_WORDS = ("room", "office", "lounge", "lobby", "porch", "entryway", "spa", "level", "floor")
_CHAT = re.compile(
    r"[?!]|\b(?:i|we|let['\u2019]?s|hey|hi|hello|thanks|thank you|(?:can|could|would|will) you)\b",
    re.IGNORECASE,
)
_COMMAND = re.compile(
    r"(?:please )?(?:go|walk|drive|head|navigate|move|come|proceed|continue|enter|exit|leave|"
    r"turn|take|follow|pass|climb|visit|find|look|locate|show|bring|fetch|get|meet|wait|stop|"
    r"stand|stay)\b"
)


def corrected_instruction(instruction: str) -> str:
    """The plain command in a correction such as "no, I meant the study"; else an empty string."""
    return f"go to {match[1]}" if (match := _CORRECTION.fullmatch(instruction)) else ""


def is_confirmation(instruction: str) -> bool:
    """Whether the whole text is something like "yes, that's right"."""
    return bool(_CONFIRMATION.fullmatch(_plain(instruction)))


def is_feedback(instruction: str) -> bool:
    """Whether the text confirms or corrects an earlier instruction."""
    return is_confirmation(instruction) or bool(corrected_instruction(instruction))


def is_exploring(instruction: str) -> bool:
    return words_of(instruction) == ["explore"]


def is_command(text: str) -> bool:
    """Whether the text opens with a verb of motion or of search."""
    return bool(_COMMAND.match(_plain(text)))


def is_relative(request: str) -> bool:
    """Whether it is like "turn left", whose end depends on its start, and so is no one place."""
    return bool(_RELATIVE.search(_plain(request)))


def gives_directions(instruction: str) -> bool:
    """Whether the text describes a route, as R2R's instructions do, and not only a goal."""
    return is_relative(instruction) or not _WORDS_OF_DIRECTIONS.isdisjoint(words_of(instruction))


def is_vague(request: str) -> bool:
    """Whether the text is a hint or chat, for a copilot to translate.

    A plain command is spared the wait, and keeps the details that a small model would drop.
    """
    if len(request) > MAX_TRANSLATED_CHARS:
        return False
    words, padded = words_of(request), f" {_plain(request)} "
    places = (*ROOMS, *_PLACE_WORDS, *(OBJECTS if len(words) <= 3 else ()))
    names_a_place = any(f" {place} " in padded for place in places)
    is_plain = names_a_place or is_command(request) or len(words) > _MAX_HINT_WORDS
    return bool(_CHAT.search(request)) or not is_plain


def split_destinations(instruction: str, names: Mapping[str, str]) -> list[str]:
    """A command for each destination of a list such as "the kitchen, then the sofa".

    Directions and chores are left whole, since their later parts make no sense alone.
    """
    parts = [words for part in _THEN.split(instruction) if (words := _plain(part))]
    found = [_DESTINATION.fullmatch(part) for part in parts]
    places = [match["place"] for match in found if match and _is_place(match["place"], names)]
    if not len(places) == len(parts) > 1:
        return [instruction]
    return [f"go to {place}" for place in places]


def _is_place(words: str, names: Mapping[str, str]) -> bool:
    known = {*ROOMS, *OBJECTS, "office", *map(_plain, names.values())}
    return words.split()[0] in _ARTICLES or words in known


def _plain(text: str) -> str:
    return " ".join(words_of(text))
