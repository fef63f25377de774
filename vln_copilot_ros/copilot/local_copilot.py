"""The copilot itself: puts questions to a language model, and makes guidance of the replies."""

import hashlib
import random
import time
from collections.abc import Callable
from functools import partial

from vln_copilot_ros.copilot import prompts, replies
from vln_copilot_ros.copilot.client import TRANSLATION
from vln_copilot_ros.copilot.models.base import Deadline, LanguageModel, Prompt
from vln_copilot_ros.copilot.translation import keeps_sides
from vln_copilot_ros.core.disk_cache import DiskCache
from vln_copilot_ros.core.errors import CopilotError
from vln_copilot_ros.core.records import Guidance, Situation, Step


class LocalCopilot:
    """A Copilot in this process. `abandoned` says when nobody waits for the answer any more."""

    def __init__(self, model: LanguageModel, cache: DiskCache | None = None) -> None:
        self.model, self._cache = model, cache
        self.abandoned: Callable[[], bool] = bool
        self._recalled = self._computed = 0

    def ask(self, step: Step, kind: str, situation: Situation, timeout_s: float) -> Guidance:
        began, deadline = time.monotonic(), Deadline(timeout_s, self.abandoned)
        self._recalled = self._computed = 0
        try:
            kind = self._selected(kind, situation, deadline)
            text, failure = self.write(kind, situation, deadline), ""
        except CopilotError as error:
            text, failure = "", str(error)
        cached = bool(self._recalled) and not self._computed
        return Guidance(kind, text, self.model.name, time.monotonic() - began, cached, failure)

    def reply(
        self, question: Prompt, deadline: Deadline, check: Callable[[str], str] = replies.one_line
    ) -> str:
        """Only a reply that passes the `check` is cached."""
        key = _make_cache_key(self.model.identity(deadline), question)
        if self._cache and (kept := self._cache.get([key])):
            self._recalled += 1
            return kept[key].decode()
        self._computed += 1
        text = check(self.model.reply(question, deadline))
        if self._cache:
            self._cache.put({key: text.encode()})
        return text

    def _selected(self, kind: str, situation: Situation, deadline: Deadline) -> str:
        if kind == "random":  # Seeded by the scene, so that a run can be repeated.
            return random.Random(prompts.scene(situation)).choice(prompts.kinds_for(situation))
        if kind == "choice":
            question = prompts.choice_prompt(situation)
            label = self.reply(question, deadline, partial(replies.one_of, question.choices))
            return next(kind for kind, own in prompts.KINDS.items() if own == label)
        return kind

    def write(self, kind: str, situation: Situation, deadline: Deadline) -> str:
        request = situation.instruction
        if kind == TRANSLATION:
            command = self.reply(prompts.translation_prompt(request), deadline, replies.command)
            return command if keeps_sides(request, command) else ""
        if kind == "all":
            return " ".join(
                self.write(k, situation, deadline) for k in prompts.kinds_for(situation)
            )
        if kind == "observations":  # As in the paper, the trajectory is its own guidance.
            return prompts.observations(situation)
        if kind == "destination":
            described = self.reply(prompts.destination_prompt(request), deadline)
            return f"The destination is {described.rstrip('.')}."
        if kind == "location":
            asked = map(prompts.location_prompt, (situation.place, request))
            here, there = (self.reply(question, deadline).rstrip(".") for question in asked)
            return f"I am in the {here}. The destination is the {there}."
        if kind == "prioritization":
            return self.reply(prompts.prioritization_prompt(situation), deadline)
        raise CopilotError(f"there is no guidance of the kind {kind[:40]!r}")


def _make_cache_key(model_identity: str, prompt: Prompt) -> str:
    """Hashes a model and a prompt into the key of the reply.

    The hashed text is a stored format: a change to one character, even in its labels, would hide
    every reply that users have cached.
    """
    turns = ", ".join(
        f"Turn(role={turn.role!a}, text={turn.text!a}, pictures={turn.pictures!a})"
        for turn in prompt.turns
    )
    if len(prompt.turns) == 1:
        turns += ","
    fields = f"turns=({turns}), choices={prompt.choices!a}, max_tokens={prompt.max_tokens}"
    return hashlib.sha256(f"({model_identity!a}, Question({fields}))".encode()).hexdigest()
