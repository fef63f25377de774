"""The transformer layers of DUET and of the speaker.

Tokens are (B, length, hidden). A `bias` is added to the attention scores, and is (B, queries or 1,
keys), or has an axis of heads after B. LN is layer normalisation.
"""

import math

import torch
from torch import Tensor, nn

from vln_copilot_ros.policy.model.config import HEAD_WIDTH, NetworkConfig

Context = Tensor | tuple[Tensor, Tensor]  # What is attended to, or its keys and values.
MASKED_SCORE = -10000.0  # Finite, so that it survives fp16.


def padding_bias(valid: Tensor) -> Tensor:
    """Return the bias (B, 1, keys) that masks each key that is not `valid` (B, keys)."""
    return (1 - valid[:, None].float()) * MASKED_SCORE


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, heads: int) -> Tensor:
    """Compute softmax(Q K' / sqrt(width) + bias) V in each head, and concatenate the heads."""
    width = int(query.shape[-1]) // heads
    query, key, value = (  # (B, length, hidden) -> (B, heads, length, width)
        x.reshape(x.shape[0], -1, heads, width).transpose(1, 2) for x in (query, key, value)
    )
    scores = (query / math.sqrt(width)) @ key.transpose(2, 3)
    if bias is not None:
        scores = scores + (bias if bias.ndim == 4 else bias[:, None]).to(scores.dtype)
    mixed = (scores.softmax(-1) @ value).transpose(1, 2)
    return mixed.reshape(mixed.shape[0], -1, heads * width)


def layer_norm(width: int) -> nn.LayerNorm:
    """Make a layer norm with BERT's epsilon."""
    return nn.LayerNorm(width, eps=1e-12)


def projection(width: int, hidden: int) -> nn.Sequential:
    """Make LN(W x), with which DUET embeds features and positions."""
    return nn.Sequential(nn.Linear(width, hidden), layer_norm(hidden))


def scoring_head(width: int, hidden: int) -> nn.Sequential:
    """Make DUET's prediction head, which maps a token to one logit."""
    return nn.Sequential(
        nn.Linear(width, hidden), nn.ReLU(), layer_norm(hidden), nn.Linear(hidden, 1)
    )


class Attention(nn.Module):
    """BERT's attention block: LN(x + W attend(x, context))."""

    def __init__(self, hidden: int, head_width: int = HEAD_WIDTH) -> None:
        super().__init__()
        self.heads = hidden // head_width
        self.query = nn.Linear(hidden, hidden)
        self.key = nn.Linear(hidden, hidden)
        self.value = nn.Linear(hidden, hidden)
        self.output = nn.Linear(hidden, hidden)
        self.norm = layer_norm(hidden)
        self.dropout = nn.Dropout(0.0)  # Training sets its rate.

    def keys_and_values(self, context: Tensor) -> tuple[Tensor, Tensor]:
        return self.key(context), self.value(context)

    def forward(self, tokens: Tensor, context: Context, bias: Tensor | None) -> Tensor:
        key, value = context if isinstance(context, tuple) else self.keys_and_values(context)
        mixed = attend(self.query(tokens), key, value, bias, self.heads)
        return self.norm(tokens + self.dropout(self.output(mixed)))


class FeedForward(nn.Module):
    """BERT's feed-forward block: LN(x + W_2 GELU(W_1 x))."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.expand = nn.Linear(config.hidden, config.feedforward)
        self.contract = nn.Linear(config.feedforward, config.hidden)
        self.norm = layer_norm(config.hidden)
        self.dropout = nn.Dropout(0.0)

    def forward(self, tokens: Tensor) -> Tensor:
        change = self.contract(nn.functional.gelu(self.expand(tokens)))
        return self.norm(tokens + self.dropout(change))


class TextLayer(nn.Module):
    """A BERT layer: self-attention, then a feed-forward block."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.attention = Attention(config.hidden, config.head_width)
        self.feedforward = FeedForward(config)

    def forward(self, text: Tensor, bias: Tensor | None) -> Tensor:
        return self.feedforward(self.attention(text, text, bias))


class CrossModalLayer(nn.Module):
    """DUET's cross-modal layer: attention to the text, self-attention, then feed-forward."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.to_text = Attention(config.hidden, config.head_width)
        self.to_self = Attention(config.hidden, config.head_width)
        self.feedforward = FeedForward(config)

    def forward(
        self, tokens: Tensor, bias: Tensor | None, text: Context, text_bias: Tensor | None
    ) -> Tensor:
        tokens = self.to_text(tokens, text, text_bias)
        return self.feedforward(self.to_self(tokens, tokens, bias))


class PanoramaLayer(nn.Module):
    """A pre-norm layer: x + W attend(LN(x)), then x + W_2 GELU(W_1 LN(x)).

    As in DUET, its norms keep PyTorch's default epsilon, unlike those of the other layers.
    """

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.heads = config.hidden // config.head_width
        self.attention_norm = nn.LayerNorm(config.hidden)
        self.query_key_value = nn.Linear(config.hidden, 3 * config.hidden)
        self.output = nn.Linear(config.hidden, config.hidden)
        self.feedforward_norm = nn.LayerNorm(config.hidden)
        self.expand = nn.Linear(config.hidden, config.feedforward)
        self.contract = nn.Linear(config.feedforward, config.hidden)

    def forward(self, tokens: Tensor, bias: Tensor | None) -> Tensor:
        packed = self.query_key_value(self.attention_norm(tokens))
        query, key, value = torch.split(packed, self.output.in_features, dim=-1)
        tokens = tokens + self.output(attend(query, key, value, bias, self.heads))
        expanded = nn.functional.gelu(self.expand(self.feedforward_norm(tokens)))
        return tokens + self.contract(expanded)
