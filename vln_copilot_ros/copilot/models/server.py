"""Uses a language model on an OpenAI-compatible server, such as llama.cpp, Ollama or vLLM."""

import json
import math
import re
from base64 import b64encode
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from typing import Any

from vln_copilot_ros.copilot.models.base import ChatTurn, Deadline, Prompt, vicuna_prompt
from vln_copilot_ros.copilot.models.endpoint import Endpoint, RefusedError
from vln_copilot_ros.core.errors import CopilotError
from vln_copilot_ros.core.settings import CopilotSettings

_MALFORMED = (KeyError, IndexError, TypeError, AttributeError, ValueError)
_TOP_TOKENS = 20  # The most that Ollama and vLLM give.
_CHOICE_TOKENS = 24  # Room for a choice and the JSON around it.
_THINKING_TOKENS = 4096  # The further budget of a model that reasons before it answers.
_MIN_CHOICE_MASS = 0.1  # With less on all choices together, a token is not where the choice stands.
_THOUGHT = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)  # A template may open it itself.


class ServerModel:
    """A LanguageModel that is reached over HTTP, at the URL in `settings.copilot`.

    Nothing is sent before the first question, so the server may start after the robot.
    """

    parallel = 4  # Servers batch what arrives together.

    def __init__(self, settings: CopilotSettings) -> None:
        self._endpoint = Endpoint(settings.copilot)
        self._vicuna = settings.prompt_format == "vicuna"
        self.name = settings.served_model
        self._named = bool(self.name)
        self._own_fields = json.loads(settings.request_fields or "{}")
        # What the server is taken to do, until a response shows otherwise.
        self._gives_logprobs = True
        self._thinks = False
        self._limit_field = "max_tokens"
        self._sampling = {"temperature": 0}

    def identity(self, deadline: Deadline) -> str:
        """Returns the text that replies are cached under.

        Unless `served_model` is set, the server is asked for its model each time, since it may have
        been restarted with another.
        """
        if not self._named:
            listing = self._endpoint.call("/models", None, deadline)
            try:
                names = [model["id"][:200].strip() for model in listing["data"]]
            except _MALFORMED:
                names = []
            if len(names) != 1 or not names[0].isprintable():
                offered = ", ".join(map(repr, names[:10])) or "no model"
                raise CopilotError(f"{self._endpoint.address} offers {offered}; set served_model")
            self.name = names[0]
        identity = f"served {self.name} as vicuna" if self._vicuna else f"served {self.name}"
        return f"{identity} with {self._own_fields}" if self._own_fields else identity

    def reply(self, question: Prompt, deadline: Deadline) -> str:
        try:
            if question.choices:
                choice = self._choose_by_logprobs(question, deadline)
                return choice or self._choose_by_schema(question, deadline)
            if field := question.json_field:
                return self._fill_field(question, deadline, field, {}, question.max_tokens)
            return _read_text(self._complete(question, deadline, question.max_tokens))
        except _MALFORMED:
            raise CopilotError(f"the answer of {self._endpoint.address} is no completion") from None

    def probabilities(self, question: Prompt, deadline: Deadline) -> dict[str, float]:
        """Returns the choices' probabilities, or 1 for its choice if the server gives none.

        Few servers let a reply be begun for them, so the model writes the opening itself.
        """
        try:
            choice = self._complete_with_logprobs(question, deadline, _CHOICE_TOKENS)
            for logprobs in _read_logprobs(choice) if self._gives_logprobs else ():
                shares = _share_out(logprobs, question.choices)
                if (total := sum(shares.values())) >= _MIN_CHOICE_MASS:
                    return {name: share / total for name, share in shares.items()}
            text = _read_text(choice).lower() if choice else ""
            named = [name for name in question.choices if name in text]
            return {named[0] if len(named) == 1 else self._choose_by_schema(question, deadline): 1}
        except _MALFORMED:
            raise CopilotError(f"the answer of {self._endpoint.address} is no completion") from None

    def _choose_by_logprobs(self, prompt: Prompt, deadline: Deadline) -> str | None:
        """Chooses in one forward pass, if the server gives its first token's probabilities."""
        if not self._gives_logprobs:
            return None
        choice = self._complete_with_logprobs(prompt, deadline, 1)
        shares = (
            _share_out(_read_logprobs(choice)[0], prompt.choices) if self._gives_logprobs else {}
        )
        return max(shares, key=shares.__getitem__, default=None)

    def _complete_with_logprobs(self, prompt: Prompt, deadline: Deadline, max_tokens: int) -> Any:
        """Returns None if the server refuses them. It is not asked for what it does not give."""
        options: dict[str, object] = {"logprobs": True, "top_logprobs": _TOP_TOKENS}
        options = {"logprobs": _TOP_TOKENS} if self._vicuna else options
        choice = None
        with suppress(RefusedError, *_MALFORMED):
            choice = self._complete(
                prompt, deadline, max_tokens, **(options if self._gives_logprobs else {})
            )
        self._gives_logprobs = bool(_read_logprobs(choice)) and not self._thinks
        return choice

    def _choose_by_schema(self, prompt: Prompt, deadline: Deadline) -> str:
        """Asks for a choice under a JSON schema, the one constraint that these servers share."""
        return self._fill_field(
            prompt, deadline, "choice", {"enum": prompt.choices}, _CHOICE_TOKENS
        )

    def _fill_field(
        self,
        prompt: Prompt,
        deadline: Deadline,
        field: str,
        constraints: dict[str, object],
        max_tokens: int,
    ) -> str:
        """Asks for a JSON object of one string, or for free text if the server refuses schemas."""
        schema = {
            "type": "object",
            "properties": {field: {"type": "string", **constraints}},
            "required": [field],
            "additionalProperties": False,
        }
        form = {"type": "json_schema", "json_schema": {"name": field, "schema": schema}}
        try:
            text = _read_text(self._complete(prompt, deadline, max_tokens, response_format=form))
        except RefusedError:
            text = _read_text(self._complete(prompt, deadline, max_tokens))
        with suppress(RecursionError, *_MALFORMED):
            return str(json.loads(text)[field])
        return text

    def _complete(
        self, prompt: Prompt, deadline: Deadline, max_tokens: int, **options: object
    ) -> Any:
        """Sends the prompt, and again after each thing that the server teaches about itself."""
        if self._vicuna:
            path = "/completions"
            content: dict[str, object] = {"prompt": vicuna_prompt(prompt)}
        else:
            path = "/chat/completions"
            content = {"messages": [*map(_format_message, prompt.turns)]}
        while True:
            thinks = self._thinks
            learnt = {self._limit_field: max_tokens + _THINKING_TOKENS * thinks, **self._sampling}
            body = {"model": self.name, **learnt, **options, **self._own_fields, **content}
            body = {field: value for field, value in body.items() if value is not None}
            try:
                choice = self._endpoint.call(path, body, deadline)["choices"][0]
            except RefusedError as refusal:
                if not self._give_up_field(str(refusal), learnt):
                    raise
                continue
            if thinks or not _was_spent_thinking(choice):
                return choice
            self._thinks = True

    def _give_up_field(self, refusal: str, sent: Container[str]) -> bool:
        """Stops sending a field that a refusal names. Returns whether there was one."""
        if "max_tokens" in sent and "max_completion_tokens" in refusal:
            self._limit_field = "max_completion_tokens"
        elif "temperature" in sent and "temperature" in refusal:
            self._sampling = {}
        else:
            return False
        return True


def _format_message(turn: ChatTurn) -> dict[str, object]:
    urls = ("data:image/jpeg;base64," + b64encode(jpeg).decode() for jpeg in turn.pictures)
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    text = {"type": "text", "text": turn.text}
    return {"role": turn.role, "content": [*parts, text] if parts else turn.text}


def _read_content(choice: Any) -> str:
    return (choice["message"]["content"] if "message" in choice else choice["text"]) or ""


def _read_text(choice: Any) -> str:
    return _THOUGHT.sub("", _read_content(choice)).strip()


def _was_spent_thinking(choice: Any) -> bool:
    """Whether the model was cut off before its answer. A hosted model may hide its thoughts."""
    message = choice.get("message", {})
    thoughts = message.get("reasoning_content") or message.get("reasoning")
    is_cut = choice.get("finish_reason") == "length"
    content = _read_content(choice)
    if _read_text(choice):
        return is_cut and bool(thoughts or "</think>" in content)
    return bool(thoughts or "<think>" in content or (is_cut and not content))


def _read_logprobs(choice: Any) -> list[dict[str, float]]:
    """Reads each token's likeliest rivals, in the chat form or that of /completions, if given."""
    with suppress(*_MALFORMED):
        given = choice["logprobs"]
        if "content" in given:
            tops = (token["top_logprobs"] for token in given["content"])
            return [{rival["token"]: float(rival["logprob"]) for rival in top} for top in tops]
        return [{token: float(top[token]) for token in top} for top in given["top_logprobs"]]
    return []


def _share_out(logprobs: Mapping[str, float], choices: Sequence[str]) -> dict[str, float]:
    """Gives each token's probability to the choice that it begins, if it begins only one."""
    shares: dict[str, float] = {}
    for token, logprob in logprobs.items():
        start = token.strip(" \u2581\u0120").lower()  # Those two stand for a space.
        if start and len(fits := [c for c in choices if c.startswith(start)]) == 1:
            shares[fits[0]] = shares.get(fits[0], 0) + math.exp(min(logprob, 0))
    return shares
