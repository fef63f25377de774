"""Splits text into words and finds phrases, whatever the case and the punctuation."""

import re
import unicodedata


def words_of(text: str) -> list[str]:
    """Returns the text's words in lower case.

    Apostrophes are dropped, so that "Grandma's" is one word however it was typed.
    """
    plain = re.sub(r"['\u2019`]", "", unicodedata.normalize("NFKC", text).casefold())
    return re.findall(r"\w+", plain)


def find_phrase(phrase: str, text: str) -> int:
    """Returns where the phrase last occurs in the text as whole words, or -1.

    The position counts characters of the text's `words_of`, joined by spaces. It orders matches,
    and is no index into `text`.
    """
    return f" {' '.join(words_of(text))} ".rfind(f" {' '.join(words_of(phrase))} ")
