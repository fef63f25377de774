"""A planner that scores each place by how well the route from the start to it fits the words.

It is a graph transformer like DUET's coarse scale, but a place attends only to the places on its
own route. Its score therefore holds from step to step, and one pass over a building trains every
step of an episode. Shapes are named as in `duet`.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from vln_copilot_ros.policy.model._planner_output import PlannerOutput
from vln_copilot_ros.policy.model._route_inputs import EXIT_COLUMNS, GEOMETRY_WIDTH
from vln_copilot_ros.policy.model.config import FLOORS, NetworkConfig
from vln_copilot_ros.policy.model.inputs import WAYPOINT
from vln_copilot_ros.policy.model.layers import (
    MASKED_SCORE,
    Attention,
    CrossModalLayer,
    FeedForward,
    layer_norm,
    padding_bias,
    scoring_head,
)
from vln_copilot_ros.policy.model.semantic_heads import GoalSemanticsHead

_STEEPEST_SLOPE = 0.5  # Per metre: how fast one head's attention fades back along the route.
_MATCH_BIAS = 2.0  # What a word gains in attention by being in all of a place's captions.
_CREDIT_FADES_M = 25.0  # Keeps the sum of a long route's credits bounded.


class Words(NamedTuple):
    """An encoded instruction."""

    text: Tensor  # (B, T, hidden)
    numbers: Tensor  # (B, T) in the vocabulary, from 1, or else 0
    valid: Tensor | None  # (B, T)

    @property
    def bias(self) -> Tensor | float:
        return 0.0 if self.valid is None else padding_bias(self.valid)


class Sight(NamedTuple):
    """What n panorama tokens show, in the light of one instruction."""

    embeddings: Tensor  # (B, n, hidden)
    found: Tensor  # (B, n, T) how much the captions use each of the instruction's words
    guesses: Tensor  # (B, n, rooms + objects) from the `SceneSemanticsHead`

    def mixed(self, weights: Tensor) -> "Sight":
        """Return the means that `weights` (B, m, n) describes."""
        return Sight(*(weights @ part for part in self))


class Routes(NamedTuple):
    """The planner's reading of N mapped places."""

    tokens: Tensor  # (B, N, hidden)
    credits: Tensor  # (B, N) how well the route fits so far
    stops: Tensor  # (B, N) the logit that the instruction ends there


class RoutePlanner(nn.Module):
    """Scores each mapped place as the route's end, and each frontier as a way towards it.

        stop(v) = sum of credit(u) over the places u on the route to v + end(v)
        frontier(f) = that sum at f's parent + onward(f)

    A softmax over a map's mapped places and frontiers says where the goal is, or lies beyond. The
    sigmoid of stop(v) is the chance that stopping at v is a success.
    """

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        hidden = config.hidden
        self.wishes = GoalSemanticsHead(config)
        self.surrounding_fit = nn.Linear(self.wishes.embedding.in_features, hidden)
        self.surroundings = nn.Linear(hidden, hidden, bias=False)
        self.meanings = nn.Linear(hidden, hidden)
        self.surrounding_meanings = nn.Linear(hidden, hidden)
        self.geometry = nn.Linear(GEOMETRY_WIDTH, hidden)
        self.norm = layer_norm(hidden)
        self.layers = nn.ModuleList(CrossModalLayer(config) for _ in range(config.global_layers))
        self.credit = nn.Linear(hidden, 1)
        self.goal_head = scoring_head(hidden, hidden)

        self.behind = nn.Linear(hidden, hidden, bias=False)
        self.edge = nn.Linear(GEOMETRY_WIDTH - EXIT_COLUMNS, hidden)
        self.frontier_norm = layer_norm(hidden)
        self.frontier_attention = Attention(hidden, config.head_width)
        self.frontier_feedforward = FeedForward(config)
        self.frontier_head = scoring_head(hidden, hidden)

        self.box_layer = CrossModalLayer(config)
        self.grounding_head = scoring_head(hidden, hidden)

    def with_keys(self, text: Tensor) -> Tensor:
        """Return the text as it is. Few layers read it, so their keys are not worth keeping."""
        return text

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
        geometry: Tensor,
        gaps: Tensor,
        parents: Tensor,
        surroundings: Tensor,
        states: Tensor,
        text_valid: Tensor | None = None,
        place_valid: Tensor | None = None,
        token_valid: Tensor | None = None,
    ) -> PlannerOutput:
        """Score one step. The arguments are those of `Planner.plan`, with `RouteInputs`."""
        instruction = Words(text, words, text_valid)
        if place_valid is not None:
            gaps = gaps.masked_fill(~place_valid[:, None], -1)
        seen = self.sight(places, instruction)
        routes = self.follow(seen, seen.mixed(surroundings), geometry, gaps, instruction)
        onward = self.look_ahead(routes, parents, seen, geometry, instruction)
        here = states.float().argmax(1, keepdim=True)
        logits = torch.where(states > 0, routes.stops, onward)
        logits = torch.cat([logits.gather(1, here), logits], dim=1)
        fine = self.read_boxes(self.sight(tokens, instruction), kinds, token_valid, instruction)
        return PlannerOutput(
            logits=logits,
            token_logits=self.grounding_head(fine)[..., 0],
            goal_logits=logits,
            coarse=torch.cat([routes.tokens[:, :1], routes.tokens], dim=1),
            fine=torch.cat([fine[:, :1], fine], dim=1),
        )

    def sight(self, tokens: Tensor, words: Words) -> Sight:
        """Split panorama tokens (B, n, token width) into their parts."""
        config = self.config
        sizes = [config.hidden, len(config.vocabulary), config.rooms + config.objects]
        embeddings, shares, guesses = torch.split(tokens, sizes, dim=-1)
        columns = (words.numbers - 1).clamp(min=0)[:, None].expand(-1, tokens.shape[1], -1)
        found = shares.detach().gather(2, columns) * (words.numbers > 0)[:, None]
        return Sight(embeddings, found, guesses.detach())

    def follow(
        self, seen: Sight, around: Sight, geometry: Tensor, gaps: Tensor, words: Words
    ) -> Routes:
        """Read the route to each mapped place, from what is `seen` at it and `around` it."""
        matches = self.wishes.matches(
            around.guesses, geometry[..., -FLOORS:], words.text, words.valid
        )
        tokens = self.norm(
            self._embed(seen, geometry, words)
            + self.surroundings(around.embeddings)
            + around.found @ self.surrounding_meanings(words.text)
            + self.surrounding_fit(matches)
            + self.geometry(geometry)
        )
        on_route = (gaps >= 0).to(gaps.dtype)
        heads = self.config.hidden // self.config.head_width
        slopes = _STEEPEST_SLOPE * torch.linspace(0, 1, heads).to(gaps)[:, None, None] ** 2
        bias = ((1 - on_route) * MASKED_SCORE)[:, None] - slopes * gaps[:, None]
        text_bias = _MATCH_BIAS * seen.found + words.bias
        for layer in self.layers:
            tokens = layer(tokens, bias, words.text, text_bias)
        fading = torch.exp(gaps.amax(dim=2, keepdim=True).clamp(min=0) / -_CREDIT_FADES_M)
        credits = (on_route @ (fading * self.credit(tokens)))[..., 0]
        return Routes(tokens, credits, credits + self.goal_head(tokens)[..., 0])

    def look_ahead(
        self, routes: Routes, parents: Tensor, glimpses: Sight, geometry: Tensor, words: Words
    ) -> Tensor:
        """Return the logit (B, N) that the goal is at or beyond each place, as a frontier."""
        behind = routes.tokens.gather(1, parents[..., None].expand(-1, -1, self.config.hidden))
        tokens = self.frontier_norm(
            self._embed(glimpses, geometry, words)
            + self.behind(behind)
            + self.edge(geometry[..., EXIT_COLUMNS:])
        )
        text_bias = _MATCH_BIAS * glimpses.found + words.bias
        tokens = self.frontier_feedforward(self.frontier_attention(tokens, words.text, text_bias))
        return routes.credits.gather(1, parents) + self.frontier_head(tokens)[..., 0]

    def read_boxes(self, seen: Sight, kinds: Tensor, valid: Tensor | None, words: Words) -> Tensor:
        """Encode one panorama's tokens for the grounding head. They do not affect the route."""
        attended = kinds != WAYPOINT if valid is None else (kinds != WAYPOINT) & valid
        tokens = seen.embeddings + seen.found @ self.meanings(words.text)
        text_bias = _MATCH_BIAS * seen.found + words.bias
        return self.box_layer(tokens, padding_bias(attended), words.text, text_bias)

    def _embed(self, seen: Sight, geometry: Tensor, words: Words) -> Tensor:
        fit = self.wishes(seen.guesses, geometry[..., -FLOORS:], words.text, words.valid)
        return seen.embeddings + seen.found @ self.meanings(words.text) + fit
