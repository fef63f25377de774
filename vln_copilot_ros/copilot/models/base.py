"""What a language model is asked, and what it must do."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from vln_copilot_ros.core.errors import CopilotError


@dataclass(frozen=True)
class ChatTurn:
    role: Literal["system", "user", "assistant"]
    text: str
    pictures: tuple[bytes, ...] = ()  # JPEG


@dataclass(frozen=True)
class Prompt:
    """With `choices`, which must differ in their first token, the reply is to be one of them."""

    turns: tuple[ChatTurn, ...]
    choices: tuple[str, ...] = ()
    max_tokens: int = 1


class Deadline:
    """One for a whole exchange. It comes early if the exchange is `abandoned`."""

    def __init__(self, seconds: float, abandoned: Callable[[], bool] = bool) -> None:
        self._seconds, self._abandoned, self._end = seconds, abandoned, time.monotonic() + seconds

    def left_s(self) -> float:
        return 0.0 if self._abandoned() else max(self._end - time.monotonic(), 0.0)

    def check(self) -> None:
        if not self.left_s():
            raise CopilotError(f"the language model did not answer within {self._seconds:g} s")


class LanguageModel(Protocol):
    """Its methods fail with a CopilotError alone."""

    name: str
    parallel: int  # How many questions it may be asked at once.

    def identity(self, deadline: Deadline) -> str:
        """What its replies are cached under."""

    def reply(self, question: Prompt, deadline: Deadline) -> str:
        """The likeliest reply, unchecked."""


def vicuna_prompt(question: Prompt) -> str:
    """Vicuna v1.1 to v1.5, whose tokenizers have no chat template."""
    forms = {"system": "{} ", "user": "USER: {} ASSISTANT:", "assistant": " {}</s>"}
    if any(turn.pictures for turn in question.turns):
        raise CopilotError("Vicuna's prompt format has no place for pictures")
    return "".join(forms[turn.role].format(turn.text) for turn in question.turns)
