"""A copilot without a language model, which knows only the room that a request probably means."""

from pathlib import Path

import numpy as np

from vln_copilot_ros.copilot import _rooms
from vln_copilot_ros.copilot.client import INTENT, TRANSLATION
from vln_copilot_ros.copilot.local_copilot import LocalCopilot
from vln_copilot_ros.copilot.models.base import Deadline, Prompt
from vln_copilot_ros.core.errors import CopilotError
from vln_copilot_ros.core.files import read_yaml
from vln_copilot_ros.core.records import Situation
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder

BUILTIN = "builtin"
_NEIGHBOURS = 2  # A room scores the mean cosine of this many of its nearest examples.
_MIN_COSINE = 0.2


class BuiltinCopilot(LocalCopilot):
    """Takes the room whose examples are nearest to the request, by the policy's own MiniLM."""

    def __init__(self) -> None:
        super().__init__(_NoModel())
        self._encoder = SentenceEncoder()
        rooms = read_yaml(Path(__file__).with_name("_room_examples.yaml"), dict[str, list[str]])
        self._examples = {room: np.array(self._encoder.embed(rooms[room])) for room in rooms}

    def write(self, kind: str, situation: Situation, deadline: Deadline) -> str:
        """What only a language model could rewrite comes back empty, and so stays as it is."""
        if kind == TRANSLATION and _rooms.is_need(situation.instruction):
            return f"go to the {self._guess_room(situation.instruction, deadline)[0]}"
        return "" if kind in (INTENT, TRANSLATION) else super().write(kind, situation, deadline)

    def _guess_room(self, request: str, deadline: Deadline) -> tuple[str, bool]:
        (query,) = self._encoder.embed([request], keep=False)
        scores = {
            room: float(np.sort(examples @ query)[-_NEIGHBOURS:].mean())
            for room, examples in self._examples.items()
        }
        room = max(scores, key=scores.__getitem__)
        return room, scores[room] >= _MIN_COSINE


class _NoModel:
    name = BUILTIN
    parallel = 1

    def identity(self, deadline: Deadline) -> str:
        return BUILTIN

    def reply(self, question: Prompt, deadline: Deadline) -> str:
        raise CopilotError("the builtin copilot only guesses rooms; this needs a language model")
