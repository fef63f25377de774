"""Captions images with BLIP, on whose captions the shipped policy was trained."""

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
_BATCH_SIZE = 12


class Blip:
    """A Captioner that runs BLIP in PyTorch.

    `model` is a name on Hugging Face or a folder, or "" for MODEL.
    """

    def __init__(self, model: str, provider: Provider) -> None:
        self.name = model or MODEL
        self.device = torch_device(provider)
        self._processor = pretrained(BlipProcessor, self.name)
        self._network = pretrained_network(BlipForConditionalGeneration, self.name, self.device)
        self._describe = RecentViews(self._generate, _BATCH_SIZE)

    def caption(self, pictures: Sequence[Array]) -> Captions:
        texts = self._describe(pictures)
        return Captions(texts, consensus(texts))

    @torch.inference_mode()
    def _generate(self, images: Sequence[Array]) -> Iterable[str]:
        inputs = self._processor(images=list(images), return_tensors="pt")
        tokens = self._network.generate(
            **inputs.to(self.device), max_new_tokens=24, no_repeat_ngram_size=3
        )
        return map(clean_caption, self._processor.batch_decode(tokens, skip_special_tokens=True))
