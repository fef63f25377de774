"""Rooms, objects and storeys: guessed from captions and from the instruction, then compared.

DUET has nothing like it. Training teaches both guesses from the training scans' annotations,
which say far more about each place than the few instructions that lead there.
"""

import torch
from torch import Tensor, nn

from vln_copilot_ros.policy.model.config import FLOORS, NetworkConfig
from vln_copilot_ros.policy.model.layers import padding_bias


class SceneSemanticsHead(nn.Module):
    """The room that a token looks into, and the objects that are visible there."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.rooms = config.rooms
        self.head = nn.Sequential(
            nn.Linear(config.hidden + len(config.vocabulary), 2 * config.hidden),
            nn.GELU(),
            nn.Linear(2 * config.hidden, config.rooms + config.objects),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """Chances. Navigation's loss does not reach them, so it cannot bend them to its targets."""
        logits = self.head(tokens).detach()
        rooms, objects = logits[..., : self.rooms], logits[..., self.rooms :]
        return torch.cat([rooms.softmax(-1), objects.sigmoid()], dim=-1)


class GoalSemanticsHead(nn.Module):
    """The room, object and storey that the instruction asks for."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.sizes = config.rooms, config.objects, FLOORS
        self.attention = nn.Linear(config.hidden, len(self.sizes))
        self.heads = nn.ModuleList(nn.Linear(config.hidden, size) for size in self.sizes)
        self.embedding = nn.Linear(2 * len(self.sizes), config.hidden)

    def logits(self, text: Tensor, valid: Tensor | None) -> list[Tensor]:
        scores = self.attention(text).transpose(1, 2)
        if valid is not None:
            scores = scores + padding_bias(valid)
        pooled = scores.softmax(-1) @ text  # (B, 3, hidden)
        return [head(pooled[:, i]) for i, head in enumerate(self.heads)]

    def forward(
        self, guesses: Tensor, storeys: Tensor, text: Tensor, valid: Tensor | None
    ) -> Tensor:
        """For each place (B, N, hidden): the chance that it fulfils each wish, embedded."""
        offers = *torch.split(guesses, list(self.sizes[:2]), dim=-1), storeys
        wishes = (logits.softmax(-1)[..., None] for logits in self.logits(text, valid))
        chances = torch.cat([o @ w for o, w in zip(offers, wishes, strict=True)], dim=-1)
        return self.embedding(torch.cat([2 * chances, (chances + 0.01).log() / 2 + 1], dim=-1))
