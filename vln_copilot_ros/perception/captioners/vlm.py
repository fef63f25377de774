"""Captions images by asking a small vision-language model for one sentence about each."""

from collections.abc import Iterable, Sequence

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.inference.torch_models import pretrained, pretrained_network, torch_device
from vln_copilot_ros.perception.captioners.base import (
    Captions,
    RecentViews,
    clean_caption,
    consensus,
)

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
_QUESTION = "What is shown in this photo? Answer in one sentence."
_BATCH_SIZE = 6


class Vlm:
    """A Captioner that runs a vision-language chat model in PyTorch.

    `model` is a name on Hugging Face or a folder, or "" for MODEL.
    """

    def __init__(self, model: str, provider: Provider) -> None:
        self.name = model or MODEL
        self.device = torch_device(provider)
        self._processor = pretrained(AutoProcessor, self.name, do_image_splitting=False)
        self._network = pretrained_network(AutoModelForImageTextToText, self.name, self.device)
        content = [{"type": "image"}, {"type": "text", "text": _QUESTION}]
        self._prompt = self._processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        self._describe = RecentViews(self._generate, _BATCH_SIZE)

    def caption(self, pictures: Sequence[Array]) -> Captions:
        texts = self._describe(pictures)
        return Captions(texts, consensus(texts))

    @torch.inference_mode()
    def _generate(self, images: Sequence[Array]) -> Iterable[str]:
        per_prompt = [[Image.fromarray(pixels)] for pixels in images]
        inputs = self._processor(
            text=[self._prompt] * len(images), images=per_prompt, return_tensors="pt"
        ).to(self.device)
        tokens = self._network.generate(**inputs, max_new_tokens=28, do_sample=False)
        answers = tokens[:, inputs["input_ids"].shape[1] :]
        return map(clean_caption, self._processor.batch_decode(answers, skip_special_tokens=True))
