"""BLIP, whose captions the shipped policy was trained on."""

from collections.abc import Sequence

import torch
from transformers import BlipForConditionalGeneration, BlipProcessor

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.captioners.base import Captions, consensus, tidied
from vln_copilot_ros.perception.torch_models import pretrained, pretrained_network

MODEL = "Salesforce/blip-image-captioning-base"
_BATCH = 12


class Blip:
    def __init__(self, model: str, device: str) -> None:
        self.name, self._device = model or MODEL, device
        self._processor = pretrained(BlipProcessor, self.name)
        self._network = pretrained_network(BlipForConditionalGeneration, self.name, device)

    @torch.inference_mode()
    def caption(self, pictures: Sequence[Array]) -> Captions:
        texts: list[str] = []
        for first in range(0, len(pictures), _BATCH):
            inputs = self._processor(images=pictures[first : first + _BATCH], return_tensors="pt")
            tokens = self._network.generate(
                **inputs.to(self._device), max_new_tokens=24, no_repeat_ngram_size=3
            )
            texts += map(tidied, self._processor.batch_decode(tokens, skip_special_tokens=True))
        return Captions(texts, consensus(texts))
