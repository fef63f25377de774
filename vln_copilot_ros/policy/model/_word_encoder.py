"""Encodes an instruction from the frozen vectors of its single words."""

import torch
from torch import Tensor, nn

from vln_copilot_ros.language import sentence_encoder
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.model.layers import TextLayer, layer_norm, padding_bias, projection


class WordEncoder(nn.Module):
    """The route planner's text encoder: a bidirectional LSTM, then BERT layers if any.

        x_t = LN(W word_t)
        text_t = LN(x_t + [forward LSTM(x)_t; backward LSTM(x)_t])

    An LSTM learns the order of a route's steps from fewer instructions than attention does. Its two
    directions are separate modules, since PyTorch's fast kernel for CPUs takes no padding.
    """

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        hidden = config.hidden
        self.tokens = projection(sentence_encoder.WIDTH, hidden)
        self.modalities = nn.Embedding(2, hidden)  # As in `TextEncoder`.
        self.forwards = nn.LSTM(hidden, hidden // 2, batch_first=True)
        self.backwards = nn.LSTM(hidden, hidden // 2, batch_first=True)
        self.context_norm = layer_norm(hidden)
        self.norm = layer_norm(hidden)
        self.layers = nn.ModuleList(TextLayer(config) for _ in range(config.text_layers))

    def forward(self, tokens: Tensor, valid: Tensor | None = None) -> Tensor:
        """Map the words' vectors (B, T, 384) to (B, T, hidden). `valid` is false for padding."""
        words = self.tokens(tokens)
        backwards = _reverse(self.backwards(_reverse(words, valid))[0], valid)
        context = self.context_norm(torch.cat([self.forwards(words)[0], backwards], dim=-1))
        text = self.norm(words + context + self.modalities.weight[0])
        for layer in self.layers:
            text = layer(text, None if valid is None else padding_bias(valid))
        return text


def _reverse(text: Tensor, valid: Tensor | None) -> Tensor:
    """Reverse each row's words, and leave its padding at the end."""
    if valid is None:
        return text.flip(1)
    order = (valid.sum(1, keepdim=True) - 1 - torch.arange(text.shape[1])) % text.shape[1]
    return text.gather(1, order[..., None].expand_as(text))
