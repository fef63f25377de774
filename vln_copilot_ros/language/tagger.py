"""The parser's network: it classifies a sentence, and tags the spans that name places."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.special import softmax

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.inference.sessions import open_model
from vln_copilot_ros.language.multilingual_encoder import MultilingualEncoder

FORMAT = "1"
DEFAULT_WEIGHTS = Path(__file__).parents[1] / "weights" / "parser"
LAYER_FILE = "encoder_layer.onnx"
HEADS_FILE = "heads.onnx"


def _labels(words: str) -> tuple[str, ...]:
    return tuple(word.strip("-") for word in words.split())


# Each output of the network, and its labels. The first label is the default.
SENTENCE_LABELS = {
    "kind": _labels(
        "goal choice route need back home move explore stop abandon resume keep_out allow name "
        "set_home confirm forget where here rooms help chat noise"
    ),
    "language": _labels("en es de zh other"),
    "chore": _labels("- carry work"),
    "correct": _labels("- correct"),
    "more": _labels("- more"),  # The sentence says more of its goal than the spans hold.
}
TOKEN_LABELS = {
    # An "earlier" goal is to be reached before the one that was mentioned before it.
    "role": _labels("- goal earlier avoid origin near with in name back home"),
    "begins": _labels("- begins"),
    "noun": _labels("blank room thing"),  # "Blank" is "the room" or "the one".
    "which": _labels("- any other nearest farthest first second third fourth last"),
}
# These kinds have few training sentences, and are said far more often than that would suggest.
_RARE_KINDS = _labels("stop abandon resume back home move name set_home forget here rooms")
_RARE_KIND_ODDS = 3.0
_KIND_PRIORS = np.log([_RARE_KIND_ODDS if k in _RARE_KINDS else 1 for k in SENTENCE_LABELS["kind"]])
CHINESE = re.compile(r"[\u4e00-\u9fff]")


@dataclass(frozen=True)
class Span:
    """The characters `start` to `end` of a text, with their labels among TOKEN_LABELS."""

    start: int
    end: int
    role: str
    noun: str = "blank"
    which: str = ""


@dataclass(frozen=True)
class Tagging:
    """The probability of each kind of sentence, its other SENTENCE_LABELS, and its spans."""

    kinds: dict[str, float]
    language: str
    chore: str
    correct: bool
    more: bool
    spans: tuple[Span, ...]


def fold(text: str) -> str:
    """The text as the network reads it: in lower case, and with every character where it was."""
    folded = (unicodedata.normalize("NFKC", char).lower() for char in text.replace("\u2019", "'"))
    return "".join(
        char[0] if char[0].isprintable() and char[0] not in '"<>\u201c\u201d' else " "
        for char in folded
    )


class Tagger:
    """The encoder and the trained heads. Several threads may use one at once."""

    def __init__(self, folder: Path = DEFAULT_WEIGHTS) -> None:
        self._heads = open_model(folder / HEADS_FILE, "cpu")
        found = self._heads.get_modelmeta().custom_metadata_map.get("format")
        if found != FORMAT:
            raise InputError(
                f"{folder} holds a parser of format {found}, and this version reads {FORMAT}; "
                "`vln-copilot parser` makes one"
            )
        self._encoder = MultilingualEncoder(folder / LAYER_FILE)

    def tag(self, text: str) -> Tagging:
        """Only the first MAX_TOKENS tokens are read."""
        text = fold(text)
        tokens = self._encoder.tokenizer.encode(text)
        names = [*SENTENCE_LABELS, *TOKEN_LABELS]
        outputs = self._heads.run(names, {"tokens": self._encoder.encode([tokens.ids])})
        logits = {name: x[0] for name, x in zip(names, outputs, strict=True)}
        logits["kind"] = logits["kind"] + _KIND_PRIORS
        scores = {name: softmax(x, axis=-1) for name, x in logits.items()}
        best = {name: labels[scores[name].argmax()] for name, labels in SENTENCE_LABELS.items()}
        return Tagging(
            kinds=dict(zip(SENTENCE_LABELS["kind"], scores["kind"].tolist(), strict=True)),
            language=best["language"],
            chore=best["chore"],
            correct=bool(best["correct"]),
            more=bool(best["more"]),
            spans=_find_spans(text, tokens.offsets, scores),
        )


def _find_spans(
    text: str, offsets: Sequence[tuple[int, int]], scores: dict[str, Array]
) -> tuple[Span, ...]:
    """A span is a run of whole words. Its tokens vote on its labels."""
    runs: list[list[int]] = []
    previous_role = 0
    for word in _group_words(text, offsets):
        roles = scores["role"][word].mean(axis=0)
        role = 0 if roles[0] > 0.5 else 1 + int(roles[1:].argmax())
        begins = scores["begins"][word[0], 1] > (0.5 if role == previous_role else 0.1)
        if role and (begins or not previous_role):
            runs.append([])
        if role:
            runs[-1] += word
        previous_role = role
    spans = []
    for run in runs:
        start, end = offsets[run[0]][0], offsets[run[-1]][1]
        votes = {name: scores[name][run].mean(axis=0) for name in TOKEN_LABELS}
        votes["role"][0] = 0
        labels = {name: TOKEN_LABELS[name][np.argmax(votes[name])] for name in votes}
        del labels["begins"]
        words = text[start:end]
        if re.search(r"\w", words):
            spans.append(Span(end - len(words.lstrip()), end, **labels))
    return tuple(spans)


def _group_words(text: str, offsets: Sequence[tuple[int, int]]) -> list[list[int]]:
    """The tokens of each word or mark. In Chinese, each token is a word."""
    starts = {
        index: match.start()
        for match in re.finditer(r"[\u4e00-\u9fff]|(?:[^\W\u4e00-\u9fff]|(?<=\w)['-])+|\S", text)
        for index in range(*match.span())
    }
    tokens = [i for i, (_, end) in enumerate(offsets) if end - 1 in starts]
    return [list(word) for _, word in groupby(tokens, lambda i: starts[offsets[i][1] - 1])]
