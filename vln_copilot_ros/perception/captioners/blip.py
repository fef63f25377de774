"""BLIP, whose captions the shipped policy was trained on."""

from collections.abc import Iterable, Sequence

import torch
from transformers import BlipForConditionalGeneration, BlipProcessor

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.inference.torch_models import pretrained, pretrained_network, torch_device
from vln_copilot_ros.perception.captioners.base import (
    Captions,
    RecentViews,
    clean_caption,
    consensus,
)

MODEL = "Salesforce/blip-image-captioning-base"
_BATCH = 12


class Blip:
    def __init__(self, model: str, provider: Provider) -> None:
        self.name, self.device = model or MODEL, torch_device(provider)
        self._processor = pretrained(BlipProcessor, self.name)
        self._network = pretrained_network(BlipForConditionalGeneration, self.name, self.device)
        self._describe = RecentViews(self._generate, _BATCH)

    def caption(self, pictures: Sequence[Array]) -> Captions:
        texts = self._describe(pictures)
        return Captions(texts, consensus(texts))

    @torch.inference_mode()
    def _generate(self, pictures: Sequence[Array]) -> Iterable[str]:
        inputs = self._processor(images=list(pictures), return_tensors="pt")
        tokens = self._network.generate(
            **inputs.to(self.device), max_new_tokens=24, no_repeat_ngram_size=3
        )
        return map(clean_caption, self._processor.batch_decode(tokens, skip_special_tokens=True))
