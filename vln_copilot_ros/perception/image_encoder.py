"""Computes the image features that published checkpoints take in place of captions."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.inference.torch_models import pretrained, pretrained_network, torch_device
from vln_copilot_ros.perception.captioners.base import RecentViews

_BATCH_SIZE = 12


class ImageEncoder:
    """Encodes images as CLIP's projected embedding, or as a ViT's class token.

    Args:
        model: A CLIP or ViT model's name on Hugging Face, or its folder.
        provider: Where it runs.
    """

    def __init__(self, model: str, provider: Provider) -> None:
        self.name = model
        self._device = torch_device(provider)
        family = pretrained(transformers.AutoConfig, model).model_type
        if family not in ("clip", "vit"):
            raise InputError(f"features come from a CLIP or a ViT model, and {model} is a {family}")
        self._is_clip = family == "clip"
        kind = transformers.CLIPModel if self._is_clip else transformers.ViTModel
        processor = (
            transformers.CLIPImageProcessor if self._is_clip else transformers.ViTImageProcessor
        )
        self._processor = pretrained(processor, model)
        self._network = pretrained_network(kind, model, self._device)
        self._recent = RecentViews(self._encode, _BATCH_SIZE)

    def encode(self, pictures: Sequence[Array]) -> Array:
        """Returns features (images, channels) for RGB images, each (height, width, 3) in uint8."""
        return np.array(self._recent(pictures))

    @torch.inference_mode()
    def _encode(self, images: Sequence[Array]) -> Array:
        pixels = self._processor(images=list(images), return_tensors="pt")["pixel_values"]
        return self._run_network(pixels.to(self._device)).cpu().numpy()

    def _run_network(self, pixels: torch.Tensor) -> torch.Tensor:
        if self._is_clip:
            return self._network.visual_projection(self._network.vision_model(pixels).pooler_output)
        return self._network(pixels).last_hidden_state[:, 0]
