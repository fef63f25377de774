"""Which requests go to the language model to be made plain, and which rewordings are kept.

This is grammar alone. What room serves a need is for the model to know.
"""

import re

from vln_copilot_ros.language.vocabulary import OBJECTS, ROOMS
from vln_copilot_ros.language.words import find_phrase, words_of

MAX_TRANSLATED_CHARS = 1000
_MOST_WORDS_OF_A_HINT = 12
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
_SIDE = re.compile(r"\b(?:turn|go|bear|veer|swing|a|the|your) (left|right)\b")


def needs_translation(request: str) -> bool:
    """A plain command is spared the wait, and the details that a small model would drop."""
    if len(request) > MAX_TRANSLATED_CHARS:
        return False
    words = words_of(request)
    places = (*ROOMS, *_PLACE_WORDS, *(OBJECTS if len(words) <= 3 else ()))
    names_a_place = any(find_phrase(place, request) >= 0 for place in places)
    is_plain = names_a_place or is_command(request) or len(words) > _MOST_WORDS_OF_A_HINT
    return bool(_CHAT.search(request)) or not is_plain


def is_command(text: str) -> bool:
    return bool(_COMMAND.match(" ".join(words_of(text))))


def keeps_sides(request: str, command: str) -> bool:
    """Whether every left and right has survived, in order."""
    before, after = (_SIDE.findall(" ".join(words_of(text))) for text in (request, command))
    return before == after
