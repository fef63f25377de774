"""DUET's dual-scale graph transformer (Chen et al., 2022), in three stages.

    TextEncoder       once for each instruction
    PanoramaEncoder   once for each observation
    Planner           once for each decision

GR-DUET (Hong et al., 2025) is the same network, on a map that is kept between episodes.

In shapes, B is the batch, T the text tokens, L the panorama tokens and N the places. The inputs are
those of `policy.model.inputs`, with the batch axis in front. A `*_valid` mask is true where there
is no padding; a batch of one needs none. LN is layer normalisation.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vln_copilot_ros.core.limits import MAX_STEPS
from vln_copilot_ros.language import sentence_encoder
from vln_copilot_ros.policy.model import context
from vln_copilot_ros.policy.model._planner_output import PlannerOutput as PlannerOutput
from vln_copilot_ros.policy.model._route_planner import RoutePlanner
from vln_copilot_ros.policy.model._word_encoder import WordEncoder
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

_BERT_WORDS = 30522
_BERT_POSITIONS = 512


class TextEncoder(nn.Module):
    """Encodes the instruction with BERT's embeddings and layers.

        x_t = LN(token_t + position_t + modality_text)

    A network that reads captions projects the frozen sentence encoder's vectors, in place of
    looking tokens up in a table.
    """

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
        """Map word-piece ids (B, T), or frozen vectors (B, T, 384), to (B, T, hidden)."""
        positions = self.positions.weight[: tokens.shape[1]]
        text = self.norm(self.tokens(tokens) + positions + self.modalities.weight[0])
        bias = None if valid is None else padding_bias(valid)
        for layer in self.layers:
            text = layer(text, bias)
        return text


class PanoramaEncoder(nn.Module):
    """Encodes the views and boxes of one panorama as tokens.

        x_i = LN(LN(W_f feature_i) + LN(W_l location_i) + kind_i + modality_vision)

    Pre-norm transformer layers and a last LN follow. `guesses` is the `SceneSemanticsHead`.
    """

    def __init__(self, config: NetworkConfig, modalities: nn.Embedding) -> None:
        super().__init__()
        self.config = config
        self.modalities = modalities  # Shared with the text encoder.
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
        """Encode a batch of panoramas.

        Args:
            features: Image or caption features, (B, L, feature width).
            locations: Each token's direction and size, (B, L, 7).
            kinds: VIEW, WAYPOINT or BOX, (B, L).
            valid: False for padding, (B, L).

        Returns:
            The tokens (B, L, token width), and the place's embedding (B, token width). That is the
                mean of the tokens, boxes included, or for captions the one token that pools all
                views.
        """
        config = self.config
        tokens = self.embed(features, locations, kinds, valid)
        attended = _mask_keys(config, kinds, valid)
        if config.vocabulary:
            tokens = torch.cat([tokens, features[..., sentence_encoder.WIDTH :]], dim=-1)
        if self.guesses is not None:
            tokens = torch.cat([tokens, self.guesses(tokens)], dim=-1)
        counted = attended * (kinds == VIEW) if config.reads == "captions" else attended
        counted = counted.to(tokens.dtype)
        return tokens, (counted[:, None] @ tokens)[:, 0] / counted.sum(1, keepdim=True)

    def embed(
        self, features: Tensor, locations: Tensor, kinds: Tensor, valid: Tensor | None = None
    ) -> Tensor:
        """Return the first `hidden` columns of the tokens that `forward` returns."""
        config = self.config
        visual = self.views(features[..., : config.view_width])
        if self.boxes is not None:
            boxes = self.boxes(features[..., : config.box_width])
            visual = torch.where((kinds == BOX)[..., None], boxes, visual)
        if config.routes:  # A route's geometry holds the directions, whichever way the agent faced.
            locations = locations * (kinds == BOX)[..., None]
        tokens = visual + self.locations(locations) + self.kinds(kinds) + self.modalities.weight[1]
        tokens = self.input_norm(tokens)
        attended = _mask_keys(config, kinds, valid)
        for layer in self.layers:
            tokens = layer(tokens, padding_bias(attended))
        return self.output_norm(tokens)


class WordMatch(nn.Module):
    """Gives a token the encodings of the instruction's words that occur in its captions.

        match_i = sum over t of weight_i[word_t] * W text_t

    This is an addition to DUET. A small network cannot learn from 10,000 instructions that each of
    hundreds of words matches itself. `meanings` is W.
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.meanings = nn.Linear(hidden, hidden)

    def forward(self, shares: Tensor, text: Tensor, words: Tensor) -> Tensor:
        """Return the term to add to each of n tokens, (B, n, hidden).

        Args:
            shares: How much each token's captions use each vocabulary word, (B, n, vocabulary).
            text: The encoded instruction, (B, T, hidden).
            words: Each text token's number in the vocabulary, from 1, or else 0, (B, T).
        """
        shares = _prepend_zeros(shares.detach(), dim=2)
        found = shares.gather(2, words[:, None].expand(-1, shares.shape[1], -1))  # (B, n, T)
        return found @ self.meanings(text)


class Branch(nn.Module):
    """One of DUET's two cross-modal encoders: over the map, or over the current panorama.

    Token 0 stands for stop. `head` turns each output token into a score.
    """

    def __init__(self, config: NetworkConfig, position_width: int, layers: int) -> None:
        super().__init__()
        self.hidden = config.hidden
        self.words = len(config.vocabulary)
        self.positions = projection(position_width, config.hidden)
        self.word_match = WordMatch(config.hidden) if config.vocabulary else None
        self.layers = nn.ModuleList(CrossModalLayer(config) for _ in range(layers))
        self.head = scoring_head(config.hidden, config.hidden)

    def embed(self, embeddings: Tensor, positions: Tensor, text: Tensor, words: Tensor) -> Tensor:
        """Return the input tokens (B, 1 + n, hidden): each embedding plus LN(W position).

        `embeddings` is (B, n, token width), and stop's is zero. `positions` includes stop's row.
        """
        tokens = embeddings[..., : self.hidden]
        if self.word_match is not None:
            word_weights = embeddings[..., self.hidden : self.hidden + self.words]
            tokens = tokens + self.word_match(word_weights, text, words)
        return _prepend_zeros(tokens, dim=1) + self.positions(positions)

    def forward(
        self,
        tokens: Tensor,
        bias: Tensor | None,
        texts: Sequence[Context],
        text_valid: Tensor | None,
    ) -> Tensor:
        """Run the cross-modal layers. `texts` has the instruction for each layer."""
        text_bias = None if text_valid is None else padding_bias(text_valid)
        for layer, text in zip(self.layers, texts, strict=True):
            tokens = layer(tokens, bias, text, text_bias)
        return tokens


class Planner(nn.Module):
    """Scores stopping and every place on the map, by fusing DUET's two scales.

    The coarse-scale (global) branch has a token for each place, and its self-attention knows the
    matrix E of path lengths between places:

        x_i = embedding_i + step_i + LN(W position_i)
        attention = softmax(Q K' / sqrt(64) + w_e E + b_e) V

    The fine-scale (local) branch has the tokens of the current panorama. The 0/1 matrix F
    (`MapInputs.fusion`) carries its scores over to the map's places:

        w = sigmoid(fusion_head([coarse stop token; fine stop token]))
        logits = w * coarse scores + (1 - w) * F fine scores

    The goal head's logits, an addition to DUET, are added to those. `wishes` is the
    `GoalSemanticsHead`. The caller masks the places that cannot be chosen.
    """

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
        """Append each cross-modal layer's keys and values to the encoded text.

        They are then computed once for each instruction, and not at every step. The result is (B,
        T, hidden * (1 + 2 * layers)).
        """
        layers = [m for m in self.modules() if isinstance(m, CrossModalLayer)]
        return torch.cat([text, *(x for m in layers for x in m.to_text.keys_and_values(text))], -1)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """Return the three kinds of logits of `plan`, which are the exported graph's outputs."""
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
        """Score one step.

        Args:
            text: The encoded instruction (B, T, hidden), or the result of `with_keys`.
            words: Each text token's number in the vocabulary, (B, T).
            places: The places' embeddings, (B, N, token width).
            tokens: The current panorama's tokens, (B, L, token width).
            kinds: VIEW, WAYPOINT or BOX, (B, L).
            place_steps: The step of each place's last visit in this episode, or 0, (B, 1 + N).
            place_positions: Relative to the agent, (B, 1 + N, 7), or wider with context.
            pair_lengths: The path lengths E in metres, (B, 1 + N, 1 + N).
            token_positions: The start's position and each waypoint's, (B, 1 + L, 14).
            fusion: The matrix F, (B, 1 + N, 1 + L).
            text_valid: False for padding, (B, T).
            place_valid: False for padding, (B, N).
            token_valid: False for padding, (B, L).
        """
        first_fine = self.config.global_layers
        hidden = self.config.hidden
        texts: Sequence[Context] = [text] * (first_fine + self.config.local_layers)
        if text.shape[-1] > hidden:
            text, *rest = torch.split(text, [hidden] * (1 + 2 * len(texts)), dim=-1)
            texts = list(zip(rest[::2], rest[1::2], strict=True))

        # The coarse scale: graph-aware self-attention over the map.
        bias = pair_lengths * self.distance_bias.weight[0] + self.distance_bias.bias
        if place_valid is not None:
            bias = bias + _make_bias_with_stop(place_valid.float())
        coarse = self.coarse.embed(places, place_positions, text, words) + self.steps(place_steps)
        if self.wishes is not None:
            semantics = places[..., -self.config.rooms - self.config.objects :].detach()
            fit = self.wishes(semantics, place_positions[:, 1:, -FLOORS:], text, text_valid)
            coarse = coarse + _prepend_zeros(fit, dim=1)
        coarse = self.coarse(coarse, bias, texts[:first_fine], text_valid)

        # The fine scale: the current panorama.
        bias = _make_bias_with_stop(_mask_keys(self.config, kinds, token_valid))
        fine = self.fine.embed(tokens, token_positions, text, words)
        fine = self.fine(fine, bias, texts[first_fine:], text_valid)

        # Dynamic fusion.
        weight: Tensor | float = 0.5
        if self.fusion_head is not None:
            weight = self.fusion_head(torch.cat([coarse[:, 0], fine[:, 0]], dim=1)).sigmoid()
        global_logits = self.coarse.head(coarse)[..., 0]
        local_logits = (fusion @ self.fine.head(fine))[..., 0]
        logits = weight * global_logits + (1 - weight) * local_logits

        # Stop takes the goal logit of the current place, which has the highest step number.
        goal_logits = _apply_head(self.goal_head, coarse)
        here = goal_logits.gather(1, place_steps.float().argmax(1, keepdim=True))
        goal_logits = torch.cat([here, goal_logits[:, 1:]], dim=1)
        token_logits = _apply_head(self.grounding_head, fine[:, 1:])
        return PlannerOutput(
            logits=logits + goal_logits,
            token_logits=token_logits,
            goal_logits=goal_logits,
            coarse=coarse,
            fine=fine,
        )


class TextStage(nn.Module):
    """A text encoder followed by `Planner.with_keys`, as it is run and exported."""

    def __init__(self, encoder: nn.Module, planner: Planner | RoutePlanner) -> None:
        super().__init__()
        self.encoder = encoder
        self.planner = planner

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        return (self.planner.with_keys(self.encoder(tokens)),)


class Network(nn.Module):
    """The whole DUET network. It has no `forward`, since its stages run at different times."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        text_encoder = WordEncoder if config.routes else TextEncoder
        self.text: TextEncoder | WordEncoder = text_encoder(config)
        self.panorama = PanoramaEncoder(config, self.text.modalities)
        self.planner = RoutePlanner(config) if config.routes else Planner(config)
        # Encodes an instruction that has guidance appended. It can be trained while all else is
        # frozen, so that the policy without a copilot stays exactly as it was.
        self.guided_text = text_encoder(config) if config.guided_text else None

    def stage(self, name: str) -> nn.Module:
        """Return a stage as it is run and exported. `stages.signature` lists its arguments."""
        module = self.get_submodule(name)
        return TextStage(module, self.planner) if name.endswith("text") else module


def _apply_head(head: nn.Module | None, tokens: Tensor) -> Tensor:
    return torch.zeros_like(tokens[..., 0]) if head is None else head(tokens)[..., 0]


def _mask_keys(config: NetworkConfig, kinds: Tensor, valid: Tensor | None) -> Tensor:
    """Return 1 for each panorama token that the others may attend to, and 0 for the rest."""
    attended = (kinds < BOX if config.reads == "captions" else kinds <= BOX).float()
    return attended if valid is None else attended * valid


def _make_bias_with_stop(valid: Tensor) -> Tensor:
    return padding_bias(torch.cat([torch.ones_like(valid[:, :1]), valid], dim=1))


def _prepend_zeros(x: Tensor, dim: int) -> Tensor:
    return torch.cat([torch.zeros_like(x.narrow(dim, 0, 1)), x], dim)
