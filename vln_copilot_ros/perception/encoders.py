"""Image features for published checkpoints: CLIP's projected embedding, or a ViT's class token."""

from collections.abc import Sequence

import torch
import transformers

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.torch_models import pretrained, pretrained_network

_BATCH = 12


class ImageEncoder:
    def __init__(self, model: str, device: str) -> None:
        self.name, self._device = model, device
        family = pretrained(transformers.AutoConfig, model).model_type
        if family not in ("clip", "vit"):
            raise InputError(f"features come from a CLIP or a ViT model, and {model} is a {family}")
        self._clip = family == "clip"
        kind = transformers.CLIPModel if self._clip else transformers.ViTModel
        processor = (
            transformers.CLIPImageProcessor if self._clip else transformers.ViTImageProcessor
        )
        self._processor = pretrained(processor, model)
        self._network = pretrained_network(kind, model, device)

    @torch.inference_mode()
    def encode(self, pictures: Sequence[Array]) -> Array:
        pixels = self._processor(images=list(pictures), return_tensors="pt")["pixel_values"]
        rows = [self._rows(batch.to(self._device)) for batch in pixels.split(_BATCH)]
        return torch.cat(rows).cpu().numpy()

    def _rows(self, pixels: torch.Tensor) -> torch.Tensor:
        if self._clip:
            return self._network.visual_projection(self._network.vision_model(pixels).pooler_output)
        return self._network(pixels).last_hidden_state[:, 0]
