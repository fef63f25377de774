"""The copilot, which prompts a language model and turns its replies into guidance."""

import hashlib
import random
import time
from collections.abc import Callable
from functools import partial

from vln_copilot_ros.copilot import _rooms, prompts, replies
from vln_copilot_ros.copilot.client import INTENT, TRANSLATION
from vln_copilot_ros.copilot.models.base import Deadline, LanguageModel, Prompt
from vln_copilot_ros.copilot.translation import keeps_sides
from vln_copilot_ros.core.cancellation import cancel_check
from vln_copilot_ros.core.disk_cache import DiskCache
from vln_copilot_ros.core.errors import CopilotError
from vln_copilot_ros.core.records import Guidance, Situation, Step
from vln_copilot_ros.language.words import words_of


class LocalCopilot:
    """A Copilot that runs in this process. Its language model may be here or on a server.

    Attributes:
        model: The language model.
        abandoned: Returns whether the caller has stopped waiting, which ends `ask` early. It is
            polled from other threads too. By default it is always false.
    """

    def __init__(self, model: LanguageModel, cache: DiskCache | None = None) -> None:
        self.model = model
        self._cache = cache
        self.abandoned: Callable[[], bool] = bool
        self._cache_hits = self._cache_misses = 0

    def ask(self, step: Step, kind: str, situation: Situation, timeout_s: float) -> Guidance:
        """Returns guidance for one step. A failure is returned in `Guidance.failure`, not raised.

        Args:
            step: The step that asks. The answer does not depend on it.
            kind: A kind that `write` takes; or "choice", to let the model pick one; or "random".
            situation: The instruction and the scene, in words.
            timeout_s: For all the prompts that the answer needs.
        """
        began = time.monotonic()
        is_cancelled = cancel_check()
        deadline = Deadline(timeout_s, lambda: self.abandoned() or is_cancelled())
        self._cache_hits = self._cache_misses = 0
        text = failure = ""
        try:
            kind = self._select_kind(kind, situation, deadline)
            text = self.write(kind, situation, deadline)
        except CopilotError as error:
            failure = str(error)
        cached = bool(self._cache_hits) and not self._cache_misses
        return Guidance(
            kind=kind,
            text=text,
            model=self.model.name,
            seconds=time.monotonic() - began,
            cached=cached,
            failure=failure,
        )

    def reply(
        self, question: Prompt, deadline: Deadline, check: Callable[[str], str] = replies.one_line
    ) -> str:
        """Returns the model's reply to one prompt, from the cache if it is there.

        Args:
            question: The prompt.
            deadline: When to give up.
            check: Cleans the reply, or raises CopilotError. Only a reply that passes is cached.

        Raises:
            CopilotError: The model failed or was too slow, or the check refused its reply.
        """
        return self._recall_or(
            question, deadline, lambda: check(self.model.reply(question, deadline))
        )

    def _recall_or(self, question: Prompt, deadline: Deadline, ask: Callable[[], str]) -> str:
        key = _make_cache_key(self.model.identity(deadline), question)
        if self._cache and (entries := self._cache.get([key])):
            self._cache_hits += 1
            return entries[key].decode()
        self._cache_misses += 1
        text = ask()
        if self._cache:
            self._cache.put({key: text.encode()})
        return text

    def _guess_room(self, request: str, deadline: Deadline) -> tuple[str, bool]:
        """Returns the likeliest room for a request, and whether the model is sure enough of it."""
        prompt = _rooms.room_prompt(request)

        def ask() -> str:
            reply = _rooms.describe_room(self.model, prompt, deadline)
            return replies._named_in(prompt.choices, reply) + "?" * reply.endswith("?")

        room = self._recall_or(prompt, deadline, ask)
        return room.rstrip("?"), not room.endswith("?")

    def _select_kind(self, kind: str, situation: Situation, deadline: Deadline) -> str:
        if kind == "random":  # Seeded by the scene, so that a run can be repeated.
            return random.Random(prompts.scene(situation)).choice(prompts.kinds_for(situation))
        if kind == "choice":
            prompt = prompts.choice_prompt(situation)
            label = self.reply(prompt, deadline, partial(replies.one_of, prompt.choices))
            return next(kind for kind, kind_label in prompts.KINDS.items() if kind_label == label)
        return kind

    def write(self, kind: str, situation: Situation, deadline: Deadline) -> str:
        """Returns the text of one kind of guidance.

        `kind` is a key of `prompts.KINDS`, "room", "all", TRANSLATION or INTENT. A translation that
        loses or swaps a left or a right comes back empty. So does the intent of a text that asks
        nothing of the robot, and a room of which the model is unsure.

        Raises:
            CopilotError: The kind is unknown, or there is no usable reply.
        """
        instruction = situation.instruction
        if kind == _rooms.ROOM:
            room, is_sure = self._guess_room(instruction, deadline)
            return f"The destination is the {room}." if is_sure else ""
        if kind == TRANSLATION and _rooms.is_need(instruction) and _rooms.is_single(instruction):
            return f"go to the {self._guess_room(instruction, deadline)[0]}"
        if kind == TRANSLATION:
            command = self.reply(prompts.translation_prompt(instruction), deadline, replies.command)
            return command if keeps_sides(instruction, command) else ""
        if kind == INTENT:
            sentence = self.reply(prompts.intent_prompt(instruction), deadline)
            return "" if words_of(sentence)[0] == prompts.NO_INTENT else sentence
        if kind == "all":
            return " ".join(
                self.write(k, situation, deadline) for k in prompts.kinds_for(situation)
            )
        if kind == "observations":  # As in the paper, the trajectory is its own guidance.
            return prompts.observations(situation)
        if kind == "destination":
            description = self.reply(prompts.destination_prompt(instruction), deadline)
            return f"The destination is {description.rstrip('.')}."
        if kind == "location":
            room_prompts = map(prompts.location_prompt, (situation.place, instruction))
            here, there = (self.reply(prompt, deadline).rstrip(".") for prompt in room_prompts)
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
