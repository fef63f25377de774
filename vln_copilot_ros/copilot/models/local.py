"""A transformers model in this process: a language model, or a vision-language one."""

import inspect
from io import BytesIO
from typing import Any

import torch
import transformers
from PIL import Image

from vln_copilot_ros.copilot.models.base import ChatTurn, Deadline, Prompt, vicuna_prompt
from vln_copilot_ros.core.errors import CopilotError
from vln_copilot_ros.core.settings import CopilotSettings
from vln_copilot_ros.inference.hub import model_identity
from vln_copilot_ros.inference.torch_models import pretrained, pretrained_network, torch_device
from vln_copilot_ros.perception.image_header import check_image_header

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class LocalModel:
    """A forward pass cannot be interrupted, so a deadline may be overrun by one."""

    parallel = 1

    def __init__(self, settings: CopilotSettings) -> None:
        name = DEFAULT_MODEL if settings.copilot == "default" else settings.copilot
        self.name, self._device = name, torch_device(settings.provider)
        self._sees = hasattr(pretrained(transformers.AutoConfig, name), "vision_config")
        if self._sees:
            self._processor = pretrained(transformers.AutoProcessor, name, do_image_splitting=False)
            self._tokenizer, kind = self._processor.tokenizer, "AutoModelForImageTextToText"
        else:
            self._processor = self._tokenizer = pretrained(transformers.AutoTokenizer, name)
            kind = "AutoModelForCausalLM"
        dtype = _fastest_dtype(self._device)
        self._network = pretrained_network(getattr(transformers, kind), name, self._device, dtype)
        self._vicuna = settings.prompt_format == "vicuna" or not self._processor.chat_template
        self._identity = f"{model_identity(name)} {dtype} {self._vicuna}"
        renamed = "cache" in inspect.signature(self._network.forward).parameters
        self._cache_argument = "cache" if renamed else "past_key_values"
        self._prefixes: dict[ChatTurn, tuple[list[int], Any]] = {}

    def identity(self, deadline: Deadline) -> str:
        return self._identity

    def reply(self, question: Prompt, deadline: Deadline) -> str:
        deadline.check()
        try:
            tokens = self._generate(question, deadline)
        except CopilotError:
            raise
        except Exception as error:  # From the template, a picture, or memory running out.
            raise CopilotError(f"{self.name} failed: {str(error)[:200]!r}") from error
        deadline.check()
        if question.choices:
            return self._first_tokens(question)[tokens[0]]
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

    @torch.inference_mode()
    def _generate(self, question: Prompt, deadline: Deadline) -> list[int]:
        inputs, options = self._inputs(question), dict[str, Any]()
        prompt = inputs["input_ids"][0].tolist()
        if question.choices:
            allowed = list(self._first_tokens(question))
            options["prefix_allowed_tokens_fn"] = lambda *_: allowed
        if not self._sees:
            options[self._cache_argument] = self._computed_prefix(question.turns[0], prompt)

        def is_over(tokens: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            line_ended = "\n" in self._tokenizer.decode(tokens[0, len(prompt) :]).lstrip()
            return torch.tensor([line_ended or not deadline.left_s()], device=tokens.device)

        tokens = self._network.generate(
            **inputs.to(self._device),
            **options,
            max_new_tokens=question.max_tokens,
            do_sample=False,
            stopping_criteria=transformers.StoppingCriteriaList([is_over]),
        )[0].tolist()
        if not self._sees:
            self._prefixes[question.turns[0]] = tokens[:-1], options[self._cache_argument]
        return list(tokens[len(prompt) :])

    def _computed_prefix(self, opening: ChatTurn, prompt: list[int]) -> Any:
        """The keys and values of what this prompt shares with the last that opened alike."""
        known, cache = self._prefixes.pop(opening, ([], None))
        pairs = zip(known, prompt[:-1], strict=False)
        shared = next(
            (i for i, (a, b) in enumerate(pairs) if a != b), len(prompt[:-1][: len(known)])
        )
        if not shared:
            return transformers.DynamicCache()
        if shared < len(known):
            cache.crop(shared - len(known))
        return cache

    def _inputs(self, question: Prompt) -> Any:
        if self._vicuna:
            prompt = vicuna_prompt(question)
            return self._tokenizer(prompt, return_tensors="pt", return_token_type_ids=False)
        messages = [{"role": turn.role, "content": self._content(turn)} for turn in question.turns]
        return self._processor.apply_chat_template(
            messages,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )

    def _content(self, turn: ChatTurn) -> object:
        if self._sees:
            for jpeg in turn.pictures:
                check_image_header(jpeg)
            pictures = (Image.open(BytesIO(jpeg), formats=["JPEG"]) for jpeg in turn.pictures)
            parts = [{"type": "image", "image": picture.convert("RGB")} for picture in pictures]
            return [*parts, {"type": "text", "text": turn.text}]
        if turn.pictures:
            raise CopilotError(f"{self.name} cannot see pictures; turn send_images off")
        return turn.text

    def _first_tokens(self, question: Prompt) -> dict[int, str]:
        """Each choice's first token that is no blank, with a space before it and without."""
        first = {}
        for choice in question.choices:
            for text in (choice, f" {choice}"):
                tokens = self._tokenizer.encode(text, add_special_tokens=False)
                first[next(t for t in tokens if self._tokenizer.decode([t]).strip())] = choice
        return first


def _fastest_dtype(device: str) -> torch.dtype:
    """A CPU without bfloat16 instructions is several times slower in it than in float32."""
    if device == "cuda":
        return torch.float16
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return torch.bfloat16 if native else torch.float32
