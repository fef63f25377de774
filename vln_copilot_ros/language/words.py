"""Finding a phrase in a sentence, whatever the case and the punctuation."""

import re
import unicodedata


def words_of(text: str) -> list[str]:
    """Apostrophes vanish, so that "Grandma's" is one word however it was typed."""
    plain = re.sub(r"['\u2019`]", "", unicodedata.normalize("NFKC", text).casefold())
    return re.findall(r"\w+", plain)


def find_phrase(phrase: str, text: str) -> int:
    """Where the phrase's words last stand together among the text's, or -1."""
    return f" {' '.join(words_of(text))} ".rfind(f" {' '.join(words_of(phrase))} ")
