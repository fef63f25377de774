"""An encoder and a decoder, which can also point at the words of the captions on the route."""

import math
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from vln_copilot_ros.core.settings import Settings
from vln_copilot_ros.language.sentence_encoder import WIDTH
from vln_copilot_ros.policy.model.config import HEAD_WIDTH, NetworkConfig
from vln_copilot_ros.policy.model.featurizers import stem
from vln_copilot_ros.policy.model.layers import CrossModalLayer, TextLayer, layer_norm, padding_bias
from vln_copilot_ros.policy.speaker.routes import MAX_EDGES, MOTION_WIDTH

MAX_WORDS = 64
# The first words of every vocabulary. A sentence opens with its kind.
END, UNKNOWN, DIRECTIONS, GOAL_ORIENTED = range(4)
MARKS = ("<end>", "<unknown>", "<directions>", "<errand>")


class SpeakerConfig(Settings):
    """It says `words`, and is told which of the `caption_words` each caption holds."""

    words: Annotated[tuple[str, ...], Field(min_length=len(MARKS), max_length=50_000)]
    caption_words: Annotated[tuple[str, ...], Field(max_length=4096)]
    hidden: Annotated[int, Field(gt=0, le=1024, multiple_of=HEAD_WIDTH)] = 128
    layers: Annotated[int, Field(ge=1, le=12)] = 2


class SpeakerNetwork(nn.Module):
    def __init__(self, config: SpeakerConfig) -> None:
        super().__init__()
        self.config, hidden = config, config.hidden
        shape = NetworkConfig(hidden=hidden, feedforward=2 * hidden)
        self.sights = nn.Linear(WIDTH + len(config.caption_words), hidden)
        self.motions = nn.Linear(MOTION_WIDTH, hidden)
        self.from_start, self.from_end = (_table(2 * MAX_EDGES + 1, hidden) for _ in range(2))
        self.route_norm, self.word_norm = layer_norm(hidden), layer_norm(hidden)
        self.encoder = nn.ModuleList(TextLayer(shape) for _ in range(config.layers))
        self.words, self.positions = _table(len(config.words), hidden), _table(MAX_WORDS, hidden)
        self.decoder = nn.ModuleList(CrossModalLayer(shape) for _ in range(config.layers))
        self.pointer, self.gate = nn.Linear(hidden, hidden), nn.Linear(hidden, 1)
        self.frequencies = nn.Parameter(torch.zeros(len(config.words)))
        self.dropout = nn.Dropout(0.0)
        columns = {word: column for column, word in enumerate(config.caption_words, 1)}
        self._columns = [columns.get(stem(word), 0) for word in config.words]

    def encode(self, sights: Tensor, motions: Tensor, valid: Tensor) -> tuple[Tensor, ...]:
        """The route (B, n, hidden), each token's share of each word (B, n, words), and a bias."""
        order = torch.arange(valid.shape[1])
        left = (valid.sum(1, keepdim=True) - 1 - order).clamp(min=0)
        route = self.sights(sights) + self.motions(motions)
        route = self.route_norm(route + self.from_start(order) + self.from_end(left))
        bias = padding_bias(valid)
        for layer in self.encoder:
            route = layer(route, bias)
        return route, nn.functional.pad(sights[..., WIDTH:], (1, 0))[..., self._columns], bias

    def forward(
        self, said: Tensor, route: Tensor, shares: Tensor, bias: Tensor, first: int = 0
    ) -> Tensor:
        """The logits (B, T, words) of what follows each word `said`, from the `first` on."""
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
        """log p(sentence | route) for each row. A sentence is padded with END."""
        logits, wanted = self(sentences[:, :-1], *encoded), sentences[:, 1:]
        each = logits.log_softmax(-1).gather(2, wanted[..., None])[..., 0]
        return torch.sum(each * (sentences[:, :-1] != END), dim=1)


def _table(rows: int, hidden: int) -> nn.Embedding:
    table = nn.Embedding(rows, hidden)
    nn.init.normal_(table.weight, std=hidden**-0.5)
    return table
