"""DUET's dual-scale graph transformer (Chen et al., 2022), in three stages.

`text` runs once for each instruction, `panorama` once for each observation and `planner` once
for each decision. Shapes are those of `policy.inputs` behind a batch axis B. The `*_valid`
masks mark what is not padding; a batch of one needs none.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vln_copilot_ros.core.limits import MAX_STEPS
from vln_copilot_ros.language import sentence_encoder
from vln_copilot_ros.policy.model import context
from vln_copilot_ros.policy.model.config import FLOORS, NetworkConfig
from vln_copilot_ros.policy.model.inputs import BOX, VIEW
from vln_copilot_ros.policy.model.layers import (
    Context,
    CrossModalLayer,
    PanoramaLayer,
    TextLayer,
    layer_norm,
    padding_bias,
    projection,
    scoring_head,
)
from vln_copilot_ros.policy.model.semantic_heads import GoalSemanticsHead, SceneSemanticsHead

_BERT_WORDS, _BERT_POSITIONS = 30522, 512


class TextEncoder(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.tokens: nn.Module
        if config.reads == "captions":
            self.tokens = nn.Linear(sentence_encoder.WIDTH, config.hidden)
        else:
            self.tokens = nn.Embedding(_BERT_WORDS, config.hidden)
        self.positions = nn.Embedding(_BERT_POSITIONS, config.hidden)
        self.modalities = nn.Embedding(2, config.hidden)  # Text, then vision.
        self.norm = layer_norm(config.hidden)
        self.layers = nn.ModuleList(TextLayer(config) for _ in range(config.text_layers))

    def forward(self, tokens: Tensor, valid: Tensor | None = None) -> Tensor:
        positions = self.positions.weight[: tokens.shape[1]]
        text = self.norm(self.tokens(tokens) + positions + self.modalities.weight[0])
        bias = None if valid is None else padding_bias(valid)
        for layer in self.layers:
            text = layer(text, bias)
        return text


class PanoramaEncoder(nn.Module):
    def __init__(self, config: NetworkConfig, modalities: nn.Embedding) -> None:
        super().__init__()
        self.config = config
        self.modalities = modalities
        self.views = projection(config.view_width, config.hidden)
        self.boxes = projection(config.box_width, config.hidden) if config.box_width else None
        self.locations = projection(7, config.hidden)
        self.kinds = nn.Embedding(3, config.hidden)
        self.input_norm = layer_norm(config.hidden)
        self.layers = nn.ModuleList(PanoramaLayer(config) for _ in range(config.panorama_layers))
        self.output_norm = layer_norm(config.hidden) if config.panorama_layers else nn.Identity()
        self.guesses = SceneSemanticsHead(config) if config.rooms else None

    def forward(
        self, features: Tensor, locations: Tensor, kinds: Tensor, valid: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The tokens (B, L, token width), and the place's embedding: their mean, or for
        captions the one token that holds all views."""
        config = self.config
        seen = self.views(features[..., : config.view_width])
        if self.boxes is not None:
            boxes = self.boxes(features[..., : config.box_width])
            seen = torch.where((kinds == BOX)[..., None], boxes, seen)
        tokens = seen + self.locations(locations) + self.kinds(kinds) + self.modalities.weight[1]
        tokens = self.input_norm(tokens)
        attended = _attended(config, kinds, valid)
        for layer in self.layers:
            tokens = layer(tokens, padding_bias(attended))
        tokens = self.output_norm(tokens)
        if config.vocabulary:
            tokens = torch.cat([tokens, features[..., sentence_encoder.WIDTH :]], dim=-1)
        if self.guesses is not None:
            tokens = torch.cat([tokens, self.guesses(tokens)], dim=-1)
        counted = attended * (kinds == VIEW) if config.reads == "captions" else attended
        counted = counted.to(tokens.dtype)
        return tokens, (counted[:, None] @ tokens)[:, 0] / counted.sum(1, keepdim=True)


class WordMatch(nn.Module):
    """Adds to a token the instruction's words that its captions hold, each in its context.

    DUET has nothing like it. A network this small cannot learn from 10,000 instructions
    that each of hundreds of words matches itself.
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.meanings = nn.Linear(hidden, hidden)

    def forward(self, shares: Tensor, text: Tensor, words: Tensor) -> Tensor:
        """`shares` (B, n, words) says how much a token's captions use each word."""
        shares = _with_zero_first(shares.detach(), dim=2)
        found = shares.gather(2, words[:, None].expand(-1, shares.shape[1], -1))  # (B, n, T)
        return found @ self.meanings(text)


class Branch(nn.Module):
    """One scale: the whole map, or the current panorama. Token 0 is stop."""

    def __init__(self, config: NetworkConfig, position_width: int, layers: int) -> None:
        super().__init__()
        self.hidden, self.words = config.hidden, len(config.vocabulary)
        self.positions = projection(position_width, config.hidden)
        self.word_match = WordMatch(config.hidden) if config.vocabulary else None
        self.layers = nn.ModuleList(CrossModalLayer(config) for _ in range(layers))
        self.head = scoring_head(config.hidden, config.hidden)

    def embed(self, embeddings: Tensor, positions: Tensor, text: Tensor, words: Tensor) -> Tensor:
        tokens = embeddings[..., : self.hidden]
        if self.word_match is not None:
            shares = embeddings[..., self.hidden : self.hidden + self.words]
            tokens = tokens + self.word_match(shares, text, words)
        return _with_zero_first(tokens, dim=1) + self.positions(positions)

    def forward(
        self,
        tokens: Tensor,
        bias: Tensor | None,
        texts: Sequence[Context],
        text_valid: Tensor | None,
    ) -> Tensor:
        """`texts` has the instruction for each layer."""
        text_bias = None if text_valid is None else padding_bias(text_valid)
        for layer, text in zip(self.layers, texts, strict=True):
            tokens = layer(tokens, bias, text, text_bias)
        return tokens


class PlannerOutput(NamedTuple):
    """An absent head gives zeros."""

    logits: Tensor  # (B, 1 + N): choosing stop or a place
    token_logits: Tensor  # (B, L): naming each token
    goal_logits: Tensor  # (B, 1 + N): stopping being success, here and at each place
    coarse: Tensor  # (B, 1 + N, hidden)
    fine: Tensor  # (B, 1 + L, hidden)


class Planner(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        hidden = config.hidden
        self.steps = nn.Embedding(MAX_STEPS + 1, hidden)
        self.distance_bias = nn.Linear(1, 1)
        self.coarse = Branch(config, 7 + config.context * context.WIDTH, config.global_layers)
        self.fine = Branch(config, 14, config.local_layers)
        self.fusion_head = scoring_head(2 * hidden, hidden) if config.fusion_head else None
        self.grounding_head = scoring_head(hidden, hidden) if config.grounding_head else None
        self.goal_head = scoring_head(hidden, hidden) if config.goal_head else None
        self.wishes = GoalSemanticsHead(config) if config.rooms else None

    def with_keys(self, text: Tensor) -> Tensor:
        """The text, and beside it each layer's keys and values, which no step then repeats."""
        layers = [m for m in self.modules() if isinstance(m, CrossModalLayer)]
        return torch.cat([text, *(x for m in layers for x in m.to_text.keys_and_values(text))], -1)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """The three kinds of logits of `plan`."""
        return self.plan(*inputs)[:3]

    def plan(
        self,
        text: Tensor,
        words: Tensor,
        places: Tensor,
        tokens: Tensor,
        kinds: Tensor,
        place_steps: Tensor,
        place_positions: Tensor,
        pair_lengths: Tensor,
        token_positions: Tensor,
        fusion: Tensor,
        text_valid: Tensor | None = None,
        place_valid: Tensor | None = None,
        token_valid: Tensor | None = None,
    ) -> PlannerOutput:
        """`text` may have come `with_keys`."""
        first_fine, hidden = self.config.global_layers, self.config.hidden
        texts: Sequence[Context] = [text] * (first_fine + self.config.local_layers)
        if text.shape[-1] > hidden:
            text, *rest = torch.split(text, [hidden] * (1 + 2 * len(texts)), dim=-1)
            texts = list(zip(rest[::2], rest[1::2], strict=True))
        bias = pair_lengths * self.distance_bias.weight[0] + self.distance_bias.bias
        if place_valid is not None:
            bias = bias + _bias_with_stop(place_valid.float())
        coarse = self.coarse.embed(places, place_positions, text, words) + self.steps(place_steps)
        if self.wishes is not None:
            guesses = places[..., -self.config.rooms - self.config.objects :].detach()
            fit = self.wishes(guesses, place_positions[:, 1:, -FLOORS:], text, text_valid)
            coarse = coarse + _with_zero_first(fit, dim=1)
        coarse = self.coarse(coarse, bias, texts[:first_fine], text_valid)

        bias = _bias_with_stop(_attended(self.config, kinds, token_valid))
        fine = self.fine.embed(tokens, token_positions, text, words)
        fine = self.fine(fine, bias, texts[first_fine:], text_valid)

        weight: Tensor | float = 0.5
        if self.fusion_head is not None:
            weight = self.fusion_head(torch.cat([coarse[:, 0], fine[:, 0]], dim=1)).sigmoid()
        global_logits = self.coarse.head(coarse)[..., 0]
        local_logits = (fusion @ self.fine.head(fine))[..., 0]
        logits = weight * global_logits + (1 - weight) * local_logits

        goal_logits = _scores(self.goal_head, coarse)
        here = goal_logits.gather(1, place_steps.float().argmax(1, keepdim=True))
        goal_logits = torch.cat([here, goal_logits[:, 1:]], dim=1)
        token_logits = _scores(self.grounding_head, fine[:, 1:])
        return PlannerOutput(logits + goal_logits, token_logits, goal_logits, coarse, fine)


class TextStage(nn.Module):
    def __init__(self, encoder: nn.Module, planner: Planner) -> None:
        super().__init__()
        self.encoder, self.planner = encoder, planner

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        return (self.planner.with_keys(self.encoder(tokens)),)


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.text = TextEncoder(config)
        self.panorama = PanoramaEncoder(config, self.text.modalities)
        self.planner = Planner(config)
        # Reads an instruction that has guidance appended. It can learn that while all else is
        # frozen, so that the unaided policy stays exactly as it was.
        self.guided_text = TextEncoder(config) if config.guided_text else None

    def stage(self, name: str) -> nn.Module:
        """As it is run, and exported. Its arguments are those of `stages.signature`."""
        module = self.get_submodule(name)
        return TextStage(module, self.planner) if name.endswith("text") else module


def _scores(head: nn.Module | None, tokens: Tensor) -> Tensor:
    return torch.zeros_like(tokens[..., 0]) if head is None else head(tokens)[..., 0]


def _attended(config: NetworkConfig, kinds: Tensor, valid: Tensor | None) -> Tensor:
    """1 for each token that others may attend to."""
    attended = (kinds < BOX if config.reads == "captions" else kinds <= BOX).float()
    return attended if valid is None else attended * valid


def _bias_with_stop(valid: Tensor) -> Tensor:
    return padding_bias(torch.cat([torch.ones_like(valid[:, :1]), valid], dim=1))


def _with_zero_first(x: Tensor, dim: int) -> Tensor:
    return torch.cat([torch.zeros_like(x.narrow(dim, 0, 1)), x], dim)
