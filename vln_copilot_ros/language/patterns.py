"""Quick tests on the words of an instruction, for where no model is loaded or needed."""

import re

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
_TURN = r"(?:(?:turn|go|bear|head|veer|(?:make|take|hang) a) (?:to (?:the|your) )?(?:left|right))"
_WAYMARK = r"(?:at|after|past|before|by|when you (?:reach|get to|see)) the \w+(?: \w+){0,3}"
_ONWARD = (
    r"(?:(?:go|walk|drive|head|continue|keep going|carry on) (?:straight|forwards?|ahead|on| )+)"
)
_SIDE_WAY = (
    r"(?:take|follow) the (?:\w+ )?(?:corridor|hall(?:way)?|passage(?:way)?|door(?:way)?|way) "
    r"(?:on|to) (?:the|your) (?:left|right)"
)
_TURN_FURTHER_ON = re.compile(
    rf"(?:please )?(?:{_TURN} {_WAYMARK}|{_WAYMARK} {_TURN}|{_ONWARD}(?:and |then )+{_TURN}|"
    rf"{_SIDE_WAY})"
    r"(?: and (?:stop|wait))?(?: please)?$"
)
_STEERING = re.compile(
    r"\b(?:(?:turn|veer|bear|go|a|your) (?:left|right)(?! (?:to|back|now|away))|turn around|"
    r"(?:up|down) (?:the )?(?:stairs|steps|hall|hallway)|(?:walk|go|continue) (?:past|forward))\b"
)
_WORDS_OF_DIRECTIONS = {"exit", "leave", "past", "straight", "stop", "wait"}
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


def _plain(text: str) -> str:
    return " ".join(words_of(text))


def turns_further_on(text: str) -> bool:
    """Whether it asks for a turn at some point ahead, which no distance gives and a map must."""
    return bool(_TURN_FURTHER_ON.match(" ".join(words_of(text))))


def is_route(text: str) -> bool:
    """Whether it has words that steer, so that its places are waymarks, and not goals."""
    return bool(_STEERING.search(_plain(text)))
