"""Exports SigLIP's image tower to ONNX, with PyTorch. Only a first run needs it."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import SiglipVisionModel

from vln_copilot_ros.core.files import replacing
from vln_copilot_ros.inference.export import quantise, write_graph
from vln_copilot_ros.inference.torch_models import pretrained_network
from vln_copilot_ros.perception._image_text.regions import patch_masks

_ONE_IN = 32  # Of a layer's inputs is treated as an outlier.


class _RegionTower(nn.Module):
    """SigLIP pools its patches with one attention head. This runs that head once for each region.

    Each time the head sees only the region's patches. That finds small things better than crops
    do, and costs a hundredth of what they cost.
    """

    def __init__(self, model: str) -> None:
        super().__init__()
        self.network = pretrained_network(SiglipVisionModel, model, "cpu")
        config = self.network.config
        config._attn_implementation = "eager"
        self.side_px = config.image_size
        patches = config.image_size // config.patch_size
        self.hidden = torch.from_numpy(~patch_masks(patches, patches)) * -1e4

    def forward(self, pixels: Tensor) -> Tensor:
        """Embeds RGB images (B, side, side, 3), from 0 to 255, as (B, regions, width)."""
        tower = getattr(self.network, "vision_model", self.network)  # It is nested before v5.
        patches = tower.embeddings(pixels.permute(0, 3, 1, 2) / 127.5 - 1)
        patches = tower.post_layernorm(tower.encoder(patches).last_hidden_state)
        head = tower.head
        attention = head.attention
        weights = attention.in_proj_weight.chunk(3)
        query, key, value = (
            nn.functional.linear(rows, weight, bias)
            .reshape(-1, rows.shape[1], attention.num_heads, attention.head_dim)
            .transpose(1, 2)  # (B, heads, rows, head width)
            for rows, weight, bias in zip(
                (head.probe, patches, patches),
                weights,
                attention.in_proj_bias.chunk(3),
                strict=True,
            )
        )
        logits = query @ key.transpose(2, 3) / attention.head_dim**0.5 + self.hidden
        pooled = attention.out_proj((logits.softmax(-1) @ value).transpose(1, 2).flatten(2))
        return pooled + head.mlp(head.layernorm(pooled))


class _SplitLinear(nn.Module):
    """A linear layer whose `outliers`, a few of its inputs, can stay in floating point.

    A block's last layer has a few inputs that are a thousand times the rest, and would take all of
    int8's range (Dettmers et al., "LLM.int8()", 2022).
    """

    def __init__(self, linear: nn.Linear, outliers: Tensor) -> None:
        super().__init__()
        self.ordinary = linear
        self.outliers = outliers
        self.outlier_weight = linear.weight.detach()[:, outliers].T
        self.is_ordinary = torch.ones(linear.in_features).index_fill(0, outliers, 0)

    def forward(self, rows: Tensor) -> Tensor:
        exact = rows.index_select(-1, self.outliers) @ self.outlier_weight
        return self.ordinary(rows * self.is_ordinary) + exact


def export_tower(model: str, int8: bool, path: Path) -> None:
    """Writes the graph from `pixels` to `embeddings`, for images of the model's own size."""
    tower = _RegionTower(model)
    pixels = _make_test_images(tower.side_px)
    if int8:
        _split_outliers(tower, pixels)
    with replacing(path) as draft:
        axes = {"pixels": {0: "B"}, "embeddings": {0: "B"}}
        write_graph(tower, {"pixels": pixels[:2]}, ["embeddings"], axes, draft)
        if int8:
            quantise(draft, lambda node: "/layers." in node and "fc2/MatMul" not in node)


def _make_test_images(side_px: int) -> Tensor:
    """Blotches of four sizes. The outliers are the same inputs whatever an image shows."""
    random = torch.Generator().manual_seed(0)
    blotches = (255 * torch.rand(1, 3, n, n, generator=random) for n in (2, 5, 16, 64))
    images = [nn.functional.interpolate(blotch, side_px, mode="bilinear") for blotch in blotches]
    return torch.cat(images).permute(0, 2, 3, 1)


@torch.no_grad()
def _split_outliers(tower: _RegionTower, pixels: Tensor) -> None:
    blocks = [m for name, m in tower.named_modules() if "layers." in name and name.endswith("mlp")]
    peaks: list[Tensor] = []
    hooks = [
        block.fc2.register_forward_pre_hook(lambda _, rows: peaks.append(rows[0].amax((0, 1))))
        for block in blocks
    ]
    tower(pixels)
    for block, hook, peak in zip(blocks, hooks, peaks, strict=True):
        hook.remove()
        block.fc2 = _SplitLinear(block.fc2, peak.argsort(descending=True)[: len(peak) // _ONE_IN])
