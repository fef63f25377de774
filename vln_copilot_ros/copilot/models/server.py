"""A model behind an OpenAI-compatible server: llama.cpp, Ollama, vLLM and their like."""

import json
from base64 import b64encode
from contextlib import suppress
from typing import Any

from vln_copilot_ros.copilot.models.base import ChatTurn, Deadline, Prompt, vicuna_prompt
from vln_copilot_ros.copilot.models.endpoint import Endpoint, RefusedError
from vln_copilot_ros.core.errors import CopilotError
from vln_copilot_ros.core.settings import CopilotSettings

_MALFORMED = (KeyError, IndexError, TypeError, AttributeError, ValueError)
_TOP_TOKENS = 20  # The most that Ollama and vLLM give.
_CHOICE_TOKENS = 24


class ServerModel:
    """Nothing is sent before the first question, so the server may start after the robot."""

    parallel = 4  # Servers batch what arrives together.

    def __init__(self, settings: CopilotSettings) -> None:
        self._endpoint, self._vicuna = (
            Endpoint(settings.copilot),
            settings.prompt_format == "vicuna",
        )
        self.name = settings.served_model
        self._named, self._gives_logprobs = bool(self.name), True

    def identity(self, deadline: Deadline) -> str:
        """Asked each time, since a server may be restarted with another model."""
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
        return f"served {self.name}" + " as vicuna" * self._vicuna

    def reply(self, question: Prompt, deadline: Deadline) -> str:
        try:
            if question.choices:
                return self._likeliest(question, deadline) or self._constrained(question, deadline)
            return _text(self._complete(question, deadline, max_tokens=question.max_tokens))
        except _MALFORMED:
            raise CopilotError(f"the answer of {self._endpoint.address} is no completion") from None

    def _likeliest(self, question: Prompt, deadline: Deadline) -> str | None:
        """From one forward pass, where the server tells the chances of its first token."""
        if not self._gives_logprobs:
            return None
        options: dict[str, object] = {"logprobs": True, "top_logprobs": _TOP_TOKENS}
        options = {"logprobs": _TOP_TOKENS} if self._vicuna else options
        chances: dict[str, float] = {}
        with suppress(RefusedError, *_MALFORMED):
            chances = _first_tokens(self._complete(question, deadline, max_tokens=1, **options))
        self._gives_logprobs = bool(chances)
        for token in sorted(chances, key=chances.__getitem__, reverse=True):
            start = token.strip(" \u2581\u0120").lower()  # Those two stand for a space.
            if start and (fits := [c for c in question.choices if c.startswith(start)]):
                return fits[0]
        return None

    def _constrained(self, question: Prompt, deadline: Deadline) -> str:
        """A JSON schema is the one constraint that all these servers share."""
        schema = {
            "type": "object",
            "properties": {"choice": {"type": "string", "enum": question.choices}},
            "required": ["choice"],
            "additionalProperties": False,
        }
        form = {"type": "json_schema", "json_schema": {"name": "choice", "schema": schema}}
        options: dict[str, object] = {"max_tokens": _CHOICE_TOKENS}
        try:
            text = _text(self._complete(question, deadline, response_format=form, **options))
        except RefusedError:
            text = _text(self._complete(question, deadline, **options))
        with suppress(RecursionError, *_MALFORMED):
            return str(json.loads(text)["choice"])
        return text

    def _complete(self, question: Prompt, deadline: Deadline, **options: object) -> Any:
        body = {"model": self.name, "temperature": 0, **options}
        if self._vicuna:
            path, body["prompt"] = "/completions", vicuna_prompt(question)
        else:
            path, body["messages"] = "/chat/completions", [*map(_message, question.turns)]
        return self._endpoint.call(path, body, deadline)["choices"][0]


def _message(turn: ChatTurn) -> dict[str, object]:
    urls = ("data:image/jpeg;base64," + b64encode(jpeg).decode() for jpeg in turn.pictures)
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    text = {"type": "text", "text": turn.text}
    return {"role": turn.role, "content": [*parts, text] if parts else turn.text}


def _text(choice: Any) -> str:
    text = choice["message"]["content"] if "message" in choice else choice["text"]
    return (text or "").strip()


def _first_tokens(choice: Any) -> dict[str, float]:
    """Log-probabilities, from the chat form or the older one of /completions."""
    given = choice["logprobs"]
    if "content" in given:
        return {top["token"]: float(top["logprob"]) for top in given["content"][0]["top_logprobs"]}
    return {token: float(chance) for token, chance in given["top_logprobs"][0].items()}
