"""Image features for published checkpoints: CLIP's projected embedding, or a ViT's class token."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.inference.torch_models import pretrained, pretrained_network, torch_device
from vln_copilot_ros.perception.captioners.base import RecentViews

_BATCH = 12


class ImageEncoder:
    def __init__(self, model: str, provider: Provider) -> None:
        self.name, self._device = model, torch_device(provider)
        family = pretrained(transformers.AutoConfig, model).model_type
        if family not in ("clip", "vit"):
            raise InputError(f"features come from a CLIP or a ViT model, and {model} is a {family}")
        self._clip = family == "clip"
        kind = transformers.CLIPModel if self._clip else transformers.ViTModel
        processor = (
            transformers.CLIPImageProcessor if self._clip else transformers.ViTImageProcessor
        )
        self._processor = pretrained(processor, model)
        self._network = pretrained_network(kind, model, self._device)
        self._recent = RecentViews(self._encode, _BATCH)

    def encode(self, pictures: Sequence[Array]) -> Array:
        return np.array(self._recent(pictures))

    @torch.inference_mode()
    def _encode(self, pictures: Sequence[Array]) -> Array:
        pixels = self._processor(images=list(pictures), return_tensors="pt")["pixel_values"]
        return self._rows(pixels.to(self._device)).cpu().numpy()

    def _rows(self, pixels: torch.Tensor) -> torch.Tensor:
        if self._clip:
            return self._network.visual_projection(self._network.vision_model(pixels).pooler_output)
        return self._network(pixels).last_hidden_state[:, 0]
