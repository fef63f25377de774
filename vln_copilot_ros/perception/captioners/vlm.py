"""A small vision-language model, asked for one sentence about each view."""

from collections.abc import Sequence

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.captioners.base import Captions, consensus, tidied
from vln_copilot_ros.perception.torch_models import pretrained, pretrained_network

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
_QUESTION = "What is shown in this photo? Answer in one sentence."
_BATCH = 6


class Vlm:
    def __init__(self, model: str, device: str) -> None:
        self.name, self._device = model or MODEL, device
        self._processor = pretrained(AutoProcessor, self.name, do_image_splitting=False)
        self._network = pretrained_network(AutoModelForImageTextToText, self.name, device)
        content = [{"type": "image"}, {"type": "text", "text": _QUESTION}]
        self._prompt = self._processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )

    @torch.inference_mode()
    def caption(self, pictures: Sequence[Array]) -> Captions:
        texts: list[str] = []
        for first in range(0, len(pictures), _BATCH):
            images = [[Image.fromarray(pixels)] for pixels in pictures[first : first + _BATCH]]
            inputs = self._processor(
                text=[self._prompt] * len(images), images=images, return_tensors="pt"
            ).to(self._device)
            tokens = self._network.generate(**inputs, max_new_tokens=28, do_sample=False)
            answers = tokens[:, inputs["input_ids"].shape[1] :]
            texts += map(tidied, self._processor.batch_decode(answers, skip_special_tokens=True))
        return Captions(texts, consensus(texts))
