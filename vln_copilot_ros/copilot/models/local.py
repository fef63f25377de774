"""Runs a language model or a vision-language model in this process, with transformers."""

import inspect
from io import BytesIO
from itertools import takewhile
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
    """A LanguageModel that decodes greedily in PyTorch, and stops at the end of the first line.

    A forward pass cannot be interrupted, so a deadline may be overrun by one pass.
    """

    parallel = 1

    def __init__(self, settings: CopilotSettings) -> None:
        name = DEFAULT_MODEL if settings.copilot == "default" else settings.copilot
        self.name = name
        self._device = torch_device(settings.provider)
        self._takes_images = hasattr(pretrained(transformers.AutoConfig, name), "vision_config")
        if self._takes_images:
            self._processor = pretrained(transformers.AutoProcessor, name, do_image_splitting=False)
            self._tokenizer = self._processor.tokenizer
            kind = "AutoModelForImageTextToText"
        else:
            self._processor = self._tokenizer = pretrained(transformers.AutoTokenizer, name)
            kind = "AutoModelForCausalLM"
        dtype = _choose_dtype(self._device)
        self._network = pretrained_network(getattr(transformers, kind), name, self._device, dtype)
        self._vicuna = settings.prompt_format == "vicuna" or not self._processor.chat_template
        self._identity = f"{model_identity(name)} {dtype} {self._vicuna}"
        # Models differ in what they call their key-value cache.
        renamed = "cache" in inspect.signature(self._network.forward).parameters
        self._cache_argument = "cache" if renamed else "past_key_values"
        self._prefixes: dict[ChatTurn, tuple[list[int], Any]] = {}

    def identity(self, deadline: Deadline) -> str:
        return self._identity

    def reply(self, question: Prompt, deadline: Deadline) -> str:
        tokens, _ = self._run(question, deadline)
        if question.choices:
            return self._map_first_tokens(question)[tokens[0]]
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

    def probabilities(self, question: Prompt, deadline: Deadline) -> dict[str, float]:
        """Returns each choice's probability, from one forward pass."""
        _, logits = self._run(question, deadline)
        choices = self._map_first_tokens(question)
        result = dict.fromkeys(question.choices, 0.0)
        shares = logits[list(choices)].float().softmax(0).tolist()
        for choice, share in zip(choices.values(), shares, strict=True):
            result[choice] += share
        return result

    def _run(self, prompt: Prompt, deadline: Deadline) -> tuple[list[int], torch.Tensor]:
        deadline.check()
        try:
            result = self._generate(prompt, deadline)
        except CopilotError:
            raise
        except Exception as error:  # From the template, an image, or memory running out.
            raise CopilotError(f"{self.name} failed: {str(error)[:200]!r}") from error
        deadline.check()
        return result

    @torch.inference_mode()
    def _generate(self, prompt: Prompt, deadline: Deadline) -> tuple[list[int], torch.Tensor]:
        """Returns the reply's tokens, and the logits of the first."""
        inputs = self._tokenize(prompt)
        if prompt.opening:
            self._append(inputs, f" {prompt.opening}" if self._vicuna else prompt.opening)
        options: dict[str, Any] = {}
        prompt_ids = inputs["input_ids"][0].tolist()
        if prompt.choices:
            allowed = list(self._map_first_tokens(prompt))
            options["prefix_allowed_tokens_fn"] = lambda *_: allowed
        if not self._takes_images:
            options[self._cache_argument] = self._take_prefix_cache(prompt.turns[0], prompt_ids)

        def is_over(tokens: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            line_ended = "\n" in self._tokenizer.decode(tokens[0, len(prompt_ids) :]).lstrip()
            return torch.tensor([line_ended or not deadline.left_s()], device=tokens.device)

        generated = self._network.generate(
            **inputs.to(self._device),
            **options,
            max_new_tokens=prompt.max_tokens,
            do_sample=False,
            stopping_criteria=transformers.StoppingCriteriaList([is_over]),
            return_dict_in_generate=True,
            output_logits=True,
        )
        tokens = generated.sequences[0].tolist()
        if not self._takes_images:
            self._prefixes[prompt.turns[0]] = tokens[:-1], options[self._cache_argument]
        return list(tokens[len(prompt_ids) :]), generated.logits[0][0]

    def _append(self, inputs: Any, text: str) -> None:
        """Begins the reply for the model."""
        ids = torch.tensor([self._tokenizer.encode(text, add_special_tokens=False)])
        inputs["input_ids"] = torch.cat([inputs["input_ids"], ids], dim=1)
        inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])

    def _take_prefix_cache(self, opening: ChatTurn, prompt_ids: list[int]) -> Any:
        """Returns a key-value cache of those opening tokens that are computed already.

        One cache is kept for each system message: that of the last prompt which began with it.
        """
        cached_ids, cache = self._prefixes.pop(opening, ([], None))
        pairs = zip(cached_ids, prompt_ids[:-1], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        if not shared:
            return transformers.DynamicCache()
        if shared < len(cached_ids):
            cache.crop(shared - len(cached_ids))
        return cache

    def _tokenize(self, prompt: Prompt) -> Any:
        if self._vicuna:
            text = vicuna_prompt(prompt)
            return self._tokenizer(text, return_tensors="pt", return_token_type_ids=False)
        messages = [
            {"role": turn.role, "content": self._format_content(turn)} for turn in prompt.turns
        ]
        return self._processor.apply_chat_template(
            messages,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            **({} if self._takes_images else {"enable_thinking": False}),
            return_tensors="pt",
        )

    def _format_content(self, turn: ChatTurn) -> object:
        if self._takes_images:
            for jpeg in turn.pictures:
                check_image_header(jpeg)
            images = (Image.open(BytesIO(jpeg), formats=["JPEG"]) for jpeg in turn.pictures)
            parts = [{"type": "image", "image": image.convert("RGB")} for image in images]
            return [*parts, {"type": "text", "text": turn.text}]
        if turn.pictures:
            raise CopilotError(f"{self.name} cannot see pictures; turn send_images off")
        return turn.text

    def _map_first_tokens(self, prompt: Prompt) -> dict[int, str]:
        """Maps each choice's first non-blank token to it, after a space or at the reply's start."""
        first = {}
        for choice in prompt.choices:
            for text in (f" {choice}",) if prompt.opening else (choice, f" {choice}"):
                tokens = self._tokenizer.encode(text, add_special_tokens=False)
                first[next(t for t in tokens if self._tokenizer.decode([t]).strip())] = choice
        return first


def _choose_dtype(device: str) -> torch.dtype:
    """Avoids bfloat16 on a CPU without its instructions, where float32 is several times faster."""
    if device == "cuda":
        return torch.float16
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return torch.bfloat16 if native else torch.float32
