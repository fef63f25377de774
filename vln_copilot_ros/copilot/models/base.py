"""The protocol of a language model, and the prompts and deadlines that it is given."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from vln_copilot_ros.core.errors import CopilotError


@dataclass(frozen=True)
class ChatTurn:
    """One message of a conversation. `pictures` holds the JPEG images that go with it."""

    role: Literal["system", "user", "assistant"]
    text: str
    pictures: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Prompt:
    """A conversation for a language model to continue.

    Attributes:
        turns: The messages so far, ending with the user's.
        choices: If given, the reply is to be one of these. They must differ in their first token.
        max_tokens: The length limit of a reply that is free text.
        json_field: If given, a server that can is held to a JSON object with this one string
            field. The reply is that string.
        opening: The word with which the reply begins, before one of the `choices`.
    """

    turns: tuple[ChatTurn, ...]
    choices: tuple[str, ...] = ()
    max_tokens: int = 1
    json_field: str = ""
    opening: str = ""


class Deadline:
    """A time limit, in wall time, that all the prompts of one question share.

    Args:
        seconds: How long from now it ends.
        abandoned: While this returns true, the deadline counts as passed.
    """

    def __init__(self, seconds: float, abandoned: Callable[[], bool] = bool) -> None:
        self._seconds = seconds
        self._abandoned = abandoned
        self._end = time.monotonic() + seconds

    def left_s(self) -> float:
        """Returns the seconds that are left, which are 0 once it has passed or is abandoned."""
        return 0.0 if self._abandoned() else max(self._end - time.monotonic(), 0.0)

    def check(self) -> None:
        """Raises CopilotError if no time is left."""
        if not self.left_s():
            raise CopilotError(f"the language model did not answer within {self._seconds:g} s")


class LanguageModel(Protocol):
    """A model that replies to prompts. Its methods raise CopilotError and nothing else.

    Attributes:
        name: The model's name, for reports.
        parallel: How many prompts it may be given at once, from different threads.
    """

    name: str
    parallel: int

    def identity(self, deadline: Deadline) -> str:
        """Returns the text that its replies are cached under, which changes when the model does."""

    def reply(self, question: Prompt, deadline: Deadline) -> str:
        """Returns the most probable reply to the prompt `question`. The caller checks it."""


@runtime_checkable
class _ScoringModel(Protocol):
    """A language model that can also say how likely each of a prompt's choices is."""

    def probabilities(self, question: Prompt, deadline: Deadline) -> dict[str, float]:
        """Returns those of some or all of the choices. They sum to 1."""


def vicuna_prompt(question: Prompt) -> str:
    """Formats a prompt for Vicuna v1.1 to v1.5, whose tokenizers have no chat template."""
    forms = {"system": "{} ", "user": "USER: {} ASSISTANT:", "assistant": " {}</s>"}
    if any(turn.pictures for turn in question.turns):
        raise CopilotError("Vicuna's prompt format has no place for pictures")
    return "".join(forms[turn.role].format(turn.text) for turn in question.turns)
