"""Exports SigLIP's plain image encoder, and embeds phrases, in PyTorch."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, SiglipTextModel, SiglipVisionModel

from vln_copilot_ros.core.files import replacing
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.inference.export import quantise, write_graph
from vln_copilot_ros.inference.torch_models import pretrained, pretrained_network


class _ImageTower(nn.Module):
    def __init__(self, model: str) -> None:
        super().__init__()
        self.network = pretrained_network(SiglipVisionModel, model, "cpu")
        self.network.config._attn_implementation = "eager"

    def forward(self, pixels: Tensor) -> Tensor:
        """Embeds RGB images (B, height, width, 3), whose values are from 0 to 255."""
        scaled = pixels.permute(0, 3, 1, 2) / 127.5 - 1
        return self.network(scaled, interpolate_pos_encoding=True).pooler_output


def export_encoder(model: str, size_px: tuple[int, int], int8: bool, path: Path) -> None:
    """Writes the image encoder to an ONNX file, for images of `size_px` (width, height)."""
    example = {"pixels": torch.zeros(2, *size_px[::-1], 3)}
    varying = {0: "B"}
    with replacing(path) as draft:
        axes = {"pixels": varying, "embedding": varying}
        write_graph(_ImageTower(model), example, ["embedding"], axes, draft)
        if int8:
            quantise(draft, _survives_int8)


def _survives_int8(node: str) -> bool:
    """Spares each block's last layer, where a few huge activations would take int8's range."""
    return "/layers." in node and "fc2" not in node


@torch.inference_mode()
def embed_phrases(model: str, phrases: list[str]) -> Array:
    """Returns SigLIP's text embeddings, (phrases, width). They are not normalised."""
    tokenizer = pretrained(AutoTokenizer, model)
    tokens = tokenizer(phrases, padding="max_length", max_length=64, return_tensors="pt")
    return pretrained_network(SiglipTextModel, model, "cpu")(
        tokens["input_ids"]
    ).pooler_output.numpy()
