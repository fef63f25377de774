"""When the agent asks its copilot, and what it does if no answer comes."""

import logging
from collections.abc import Sequence
from typing import Protocol

from vln_copilot_ros.copilot._rooms import ROOM, leaves_room_open
from vln_copilot_ros.copilot.scene import describe
from vln_copilot_ros.core.records import Guidance, Observation, Situation, Step
from vln_copilot_ros.core.settings import AskingSettings
from vln_copilot_ros.language.patterns import is_vague

TRANSLATION = "translation"
INTENT = "intent"
_log = logging.getLogger(__name__)


class Copilot(Protocol):
    """A language model that answers an agent's questions, in this process or elsewhere."""

    def ask(self, step: Step, kind: str, situation: Situation, timeout_s: float) -> Guidance:
        """Answer one question.

        Args:
            step: The step that waits for the answer. A translation has the number 0.
            kind: "translation", for a plain command in place of a vague instruction; "intent",
                for plain English in place of a text that the parser could not read; or the value
                of the `guidance` setting, for advice at a confused step.
            situation: The instruction, and captions of what the agent has seen.
            timeout_s: The seconds within which to return.

        Returns:
            The answer. A failure is returned in its `failure` field, and is not raised.
        """


class CopilotClient:
    """Asks a copilot, if there is one, as often as the settings allow.

    After one failure the episode goes on unaided, and the next episode tries again.
    `heard` holds the present episode's answers.
    """

    def __init__(
        self, copilot: Copilot | None = None, settings: AskingSettings | None = None
    ) -> None:
        self._copilot = copilot
        self._settings = settings or AskingSettings()
        self.heard: list[Guidance] = []
        self._asked_rooms: set[str] = set()
        self._last_failure = ""

    @property
    def settings(self) -> AskingSettings | None:
        """None if there is no copilot to ask."""
        return None if self._copilot is None else self._settings

    @property
    def _asks_for_rooms(self) -> bool:
        return self._settings.guidance == ROOM

    def begin_episode(self) -> None:
        self.heard = []
        self._asked_rooms = set()

    def translation(self, step: Step, instruction: str) -> Guidance | None:
        """Ask for a plain command in place of a vague instruction. None if nobody is asked."""
        if self._is_available() and self._settings.translate:
            return self._ask(step, TRANSLATION, Situation(instruction))
        return None

    def intent(self, step: Step, text: str) -> Guidance | None:
        """Ask for plain English in place of a text that the parser could not read.

        None if nobody is asked. The answer's text is empty if the text asks nothing of a robot.
        """
        if self._is_available() and self._settings.translate:
            return self._ask(step, INTENT, Situation(text))
        return None

    def translated(self, step: Step, request: str) -> str:
        """The copilot's plain command if the text is vague and one comes, and else the text."""
        answer = self.translation(step, request) if is_vague(request) else None
        return (answer and answer.text.strip()) or request

    def guidance(
        self, step: Step, confusion: float, instruction: str, seen: Sequence[Observation]
    ) -> Guidance | None:
        """Ask for advice if `confusion`, in bits, reaches the threshold. Else None.

        The room is asked for once for each instruction, and only if that leaves it open.
        """
        settings = self._settings
        if settings.guidance == ROOM and (
            instruction in self._asked_rooms or not leaves_room_open(instruction)
        ):
            return None
        asked = sum(answer.kind not in (TRANSLATION, INTENT) for answer in self.heard)
        may_ask = self._is_available() and settings.guidance != "none"
        if may_ask and confusion >= settings.threshold and asked < settings.max_questions:
            self._asked_rooms.add(instruction)
            situation = describe(instruction, seen, settings.send_images)
            return self._ask(step, settings.guidance, situation)
        return None

    def _is_available(self) -> bool:
        return self._copilot is not None and not any(answer.failure for answer in self.heard)

    def _ask(self, step: Step, kind: str, situation: Situation) -> Guidance:
        assert self._copilot is not None
        answer = self._copilot.ask(step, kind, situation, self._settings.copilot_timeout_s)
        if answer.failure and answer.failure != self._last_failure:
            _log.warning("going on without the copilot: %s", answer.failure)
        self._last_failure = answer.failure
        self.heard.append(answer)
        return answer
