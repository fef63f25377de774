"""Heads that predict rooms and objects from captions, and the goal's from the instruction.

They are additions to DUET. Both are supervised by the training scans' annotations, which say far
more about each place than the few instructions that lead there.
"""

import torch
from torch import Tensor, nn

from vln_copilot_ros.policy.model.config import FLOORS, NetworkConfig
from vln_copilot_ros.policy.model.layers import padding_bias


class SceneSemanticsHead(nn.Module):
    """Predicts the room that a panorama token looks into, and the objects visible there."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.rooms = config.rooms
        self.head = nn.Sequential(
            nn.Linear(config.hidden + len(config.vocabulary), 2 * config.hidden),
            nn.GELU(),
            nn.Linear(2 * config.hidden, config.rooms + config.objects),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """Return room and object probabilities, (..., rooms + objects).

        They are detached, so the navigation loss does not train this head.
        """
        return self.probabilities(self.head(tokens))

    def probabilities(self, logits: Tensor) -> Tensor:
        """Turn the output of `head` into that of `forward`."""
        logits = logits.detach()
        rooms = logits[..., : self.rooms]
        objects = logits[..., self.rooms :]
        return torch.cat([rooms.softmax(-1), objects.sigmoid()], dim=-1)


class GoalSemanticsHead(nn.Module):
    """Predicts the goal's room, object and floor, and tells each place how well it matches."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.sizes = config.rooms, config.objects, FLOORS
        self.attention = nn.Linear(config.hidden, len(self.sizes))
        self.heads = nn.ModuleList(nn.Linear(config.hidden, size) for size in self.sizes)
        self.embedding = nn.Linear(2 * len(self.sizes), config.hidden)

    def logits(self, text: Tensor, valid: Tensor | None) -> list[Tensor]:
        """Return the logits (B, classes) of the room, of the object and of the floor.

        Each pools the encoded instruction (B, T, hidden) with an attention of its own.
        """
        scores = self.attention(text).transpose(1, 2)
        if valid is not None:
            scores = scores + padding_bias(valid)
        pooled = scores.softmax(-1) @ text  # (B, 3, hidden)
        return [head(pooled[:, i]) for i, head in enumerate(self.heads)]

    def forward(
        self, guesses: Tensor, storeys: Tensor, text: Tensor, valid: Tensor | None
    ) -> Tensor:
        """Embed the probabilities that each place has the goal's room, object and floor.

            match = sum over classes c of p(c | place) * p(c | instruction)

        Args:
            guesses: The `SceneSemanticsHead`'s probabilities, (B, N, rooms + objects).
            storeys: Each place's `floor_fractions`, (B, N, FLOORS).
            text: The encoded instruction, (B, T, hidden).
            valid: False for the text's padding, (B, T).

        Returns:
            The term to add to each place's token, (B, N, hidden).
        """
        return self.embedding(self.matches(guesses, storeys, text, valid))

    def matches(
        self, guesses: Tensor, storeys: Tensor, text: Tensor, valid: Tensor | None
    ) -> Tensor:
        """Return the three matches that `forward` embeds, then their logarithms, (B, N, 6)."""
        of_places = *torch.split(guesses, list(self.sizes[:2]), dim=-1), storeys
        of_goal = (logits.softmax(-1)[..., None] for logits in self.logits(text, valid))
        matches = torch.cat(
            [place @ goal for place, goal in zip(of_places, of_goal, strict=True)], dim=-1
        )
        return torch.cat([2 * matches, (matches + 0.01).log() / 2 + 1], dim=-1)
