"""The navigator's side of the exchange."""

import logging
from collections.abc import Sequence
from typing import Protocol

from vln_copilot_ros.copilot.scene import describe
from vln_copilot_ros.copilot.translation import needs_translation
from vln_copilot_ros.core.records import Guidance, Observation, Situation, Step
from vln_copilot_ros.core.settings import AskingSettings

TRANSLATION = "translation"
_log = logging.getLogger(__name__)


class Copilot(Protocol):
    def ask(self, step: Step, kind: str, situation: Situation, timeout_s: float) -> Guidance:
        """`kind` is TRANSLATION or a `guidance` setting. A failure is returned, not raised."""


class CopilotClient:
    """After one failure the episode goes on unaided. The next episode tries again."""

    def __init__(
        self, copilot: Copilot | None = None, settings: AskingSettings | None = None
    ) -> None:
        self._copilot, self._settings = copilot, settings or AskingSettings()
        self.heard: list[Guidance] = []
        self._last_failure = ""

    def begin_episode(self) -> None:
        self.heard = []

    def translated(self, step: Step, request: str) -> str:
        if self._is_there() and self._settings.translate and needs_translation(request):
            return self._ask(step, TRANSLATION, Situation(request)).text.strip() or request
        return request

    def guidance(
        self, step: Step, confusion: float, instruction: str, seen: Sequence[Observation]
    ) -> Guidance | None:
        settings = self._settings
        asked = sum(answer.kind != TRANSLATION for answer in self.heard)
        may_ask = self._is_there() and settings.guidance != "none"
        if may_ask and confusion >= settings.threshold and asked < settings.max_questions:
            situation = describe(instruction, seen, settings.send_images)
            return self._ask(step, settings.guidance, situation)
        return None

    def _is_there(self) -> bool:
        return self._copilot is not None and not any(answer.failure for answer in self.heard)

    def _ask(self, step: Step, kind: str, situation: Situation) -> Guidance:
        assert self._copilot is not None
        answer = self._copilot.ask(step, kind, situation, self._settings.copilot_timeout_s)
        if answer.failure and answer.failure != self._last_failure:
            _log.warning("going on without the copilot: %s", answer.failure)
        self._last_failure = answer.failure
        self.heard.append(answer)
        return answer
