"""Checks a language model's translation of a vague instruction into a plain command."""

import re

from vln_copilot_ros.language.words import words_of

_SIDE = re.compile(r"\b(?:turn|go|bear|veer|swing|a|the|your) (left|right)\b")


def keeps_sides(request: str, command: str) -> bool:
    """Whether every left and right has survived, in order."""
    before, after = (_SIDE.findall(" ".join(words_of(text))) for text in (request, command))
    return before == after
