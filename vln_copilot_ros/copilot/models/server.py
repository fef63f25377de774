"""Uses a language model on an OpenAI-compatible server, such as llama.cpp, Ollama or vLLM."""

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
_CHOICE_TOKENS = 24  # Room for a choice and the JSON around it.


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
        self._gives_logprobs = True  # Until a response shows otherwise.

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
        return f"served {self.name} as vicuna" if self._vicuna else f"served {self.name}"

    def reply(self, question: Prompt, deadline: Deadline) -> str:
        try:
            if question.choices:
                choice = self._choose_by_logprobs(question, deadline)
                return choice or self._choose_by_schema(question, deadline)
            if field := question.json_field:
                return self._fill_field(question, deadline, field, {}, question.max_tokens)
            return _read_text(self._complete(question, deadline, max_tokens=question.max_tokens))
        except _MALFORMED:
            raise CopilotError(f"the answer of {self._endpoint.address} is no completion") from None

    def _choose_by_logprobs(self, prompt: Prompt, deadline: Deadline) -> str | None:
        """Chooses in one forward pass, if the server gives its first token's probabilities."""
        if not self._gives_logprobs:
            return None
        options: dict[str, object] = {"logprobs": True, "top_logprobs": _TOP_TOKENS}
        options = {"logprobs": _TOP_TOKENS} if self._vicuna else options
        logprobs: dict[str, float] = {}
        with suppress(RefusedError, *_MALFORMED):
            logprobs = _read_logprobs(self._complete(prompt, deadline, max_tokens=1, **options))
        self._gives_logprobs = bool(logprobs)
        for token in sorted(logprobs, key=logprobs.__getitem__, reverse=True):
            start = token.strip(" \u2581\u0120").lower()  # Those two stand for a space.
            if start and (fits := [c for c in prompt.choices if c.startswith(start)]):
                return fits[0]
        return None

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
        options: dict[str, object] = {"max_tokens": max_tokens}
        try:
            text = _read_text(self._complete(prompt, deadline, response_format=form, **options))
        except RefusedError:
            text = _read_text(self._complete(prompt, deadline, **options))
        with suppress(RecursionError, *_MALFORMED):
            return str(json.loads(text)[field])
        return text

    def _complete(self, prompt: Prompt, deadline: Deadline, **options: object) -> Any:
        body = {"model": self.name, "temperature": 0, **options}
        if self._vicuna:
            path = "/completions"
            body["prompt"] = vicuna_prompt(prompt)
        else:
            path = "/chat/completions"
            body["messages"] = [*map(_format_message, prompt.turns)]
        return self._endpoint.call(path, body, deadline)["choices"][0]


def _format_message(turn: ChatTurn) -> dict[str, object]:
    urls = ("data:image/jpeg;base64," + b64encode(jpeg).decode() for jpeg in turn.pictures)
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    text = {"type": "text", "text": turn.text}
    return {"role": turn.role, "content": [*parts, text] if parts else turn.text}


def _read_text(choice: Any) -> str:
    text = choice["message"]["content"] if "message" in choice else choice["text"]
    return (text or "").strip()


def _read_logprobs(choice: Any) -> dict[str, float]:
    """Reads the first token's log-probabilities, in the chat form or that of /completions."""
    given = choice["logprobs"]
    if "content" in given:
        return {top["token"]: float(top["logprob"]) for top in given["content"][0]["top_logprobs"]}
    return {token: float(logprob) for token, logprob in given["top_logprobs"][0].items()}
