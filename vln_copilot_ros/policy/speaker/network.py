"""The speaker's network: a transformer that encodes a route and decodes an instruction."""

import math

import torch
from torch import Tensor, nn

from vln_copilot_ros.language.sentence_encoder import WIDTH
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.model.featurizers import stem
from vln_copilot_ros.policy.model.layers import CrossModalLayer, TextLayer, layer_norm, padding_bias
from vln_copilot_ros.policy.speaker._sentences import (
    DIRECTIONS,
    END,
    GOAL_ORIENTED,
    MARKS,
    MAX_WORDS,
    UNKNOWN,
    SpeakerConfig,
)
from vln_copilot_ros.policy.speaker.routes import MAX_EDGES, MOTION_WIDTH

__all__ = [
    "DIRECTIONS",
    "END",
    "GOAL_ORIENTED",
    "MARKS",
    "MAX_WORDS",
    "UNKNOWN",
    "SpeakerConfig",
    "SpeakerNetwork",
]


class SpeakerNetwork(nn.Module):
    """An encoder and a decoder, with a pointer that favours the words of the route's captions.

    In shapes, B is the batch, n the route's tokens and T the sentence's words.
    """

    def __init__(self, config: SpeakerConfig) -> None:
        super().__init__()
        self.config = config
        hidden = config.hidden
        shape = NetworkConfig(hidden=hidden, feedforward=2 * hidden)
        self.sights = nn.Linear(WIDTH + len(config.caption_words), hidden)
        self.motions = nn.Linear(MOTION_WIDTH, hidden)
        self.from_start, self.from_end = (
            _make_embedding(2 * MAX_EDGES + 1, hidden) for _ in range(2)
        )
        self.route_norm = layer_norm(hidden)
        self.word_norm = layer_norm(hidden)
        self.encoder = nn.ModuleList(TextLayer(shape) for _ in range(config.layers))
        self.words = _make_embedding(len(config.words), hidden)
        self.positions = _make_embedding(MAX_WORDS, hidden)
        self.decoder = nn.ModuleList(CrossModalLayer(shape) for _ in range(config.layers))
        self.pointer = nn.Linear(hidden, hidden)
        self.gate = nn.Linear(hidden, 1)
        self.frequencies = nn.Parameter(torch.zeros(len(config.words)))
        self.dropout = nn.Dropout(0.0)
        columns = {word: column for column, word in enumerate(config.caption_words, 1)}
        self._columns = [columns.get(stem(word), 0) for word in config.words]

    def encode(self, sights: Tensor, motions: Tensor, valid: Tensor) -> tuple[Tensor, ...]:
        """Encode a padded batch of `RouteInputs`.

        Returns:
            The route's tokens (B, n, hidden), how much each token's captions use each output word
                (B, n, words), and the padding bias (B, 1, n).
        """
        order = torch.arange(valid.shape[1])
        remaining = (valid.sum(1, keepdim=True) - 1 - order).clamp(min=0)
        route = self.sights(sights) + self.motions(motions)
        route = self.route_norm(route + self.from_start(order) + self.from_end(remaining))
        bias = padding_bias(valid)
        for layer in self.encoder:
            route = layer(route, bias)
        shares = torch.cat([torch.zeros_like(sights[..., :1]), sights[..., WIDTH:]], dim=-1)
        return route, shares[..., self._columns], bias

    def forward(
        self, said: Tensor, route: Tensor, shares: Tensor, bias: Tensor, first: int = 0
    ) -> Tensor:
        """Return the logits (B, T - first, words) of the word after each one in `said` (B, T).

        `route`, `shares` and `bias` are what `encode` returned. Positions before `first` are
        skipped.
        """
        length = said.shape[1]
        text = self.dropout(self.word_norm(self.words(said) + self.positions.weight[:length]))
        causal = torch.full((1, length, length), -10000.0).triu(1)
        for layer in self.decoder:
            text = layer(text, causal, route, bias)
        text = text[:, first:]
        scores = self.pointer(text) @ route.transpose(1, 2) / math.sqrt(route.shape[2]) + bias
        pointed = (scores.softmax(-1) * (3 + self.gate(text))) @ shares
        return nn.functional.linear(text, self.words.weight, self.frequencies) + pointed

    def log_chances(self, sentences: Tensor, *encoded: Tensor) -> Tensor:
        """Return log p(sentence | route), (B,). Sentences are padded with END."""
        logits = self(sentences[:, :-1], *encoded)
        targets = sentences[:, 1:]
        per_word = logits.log_softmax(-1).gather(2, targets[..., None])[..., 0]
        return torch.sum(per_word * (sentences[:, :-1] != END), dim=1)


def _make_embedding(rows: int, hidden: int) -> nn.Embedding:
    table = nn.Embedding(rows, hidden)
    nn.init.normal_(table.weight, std=hidden**-0.5)
    return table
