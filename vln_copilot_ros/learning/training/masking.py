"""DUET's proxy tasks: masked language modelling (MLM) and masked region classification (MRC)."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.language import sentence_encoder
from vln_copilot_ros.learning.training.batches import BatchOutput
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.model.featurizers import Featurizer
from vln_copilot_ros.policy.model.inputs import BOX, panorama_inputs
from vln_copilot_ros.policy.model.layers import CrossModalLayer, padding_bias
from vln_copilot_ros.policy.model.padding import padded

MASKED_FRACTION = 0.15  # Of words or of regions, as in DUET.


class MaskHeads(nn.Module):
    """The prediction heads of MLM and MRC, which navigation does not use.

    `feature_width` is the width of the view features with their class scores, or 0 for captions.
    """

    def __init__(self, config: NetworkConfig, reader: Featurizer, feature_width: int) -> None:
        super().__init__()
        self._featurizer = reader
        self._view_width = config.view_width
        self.to_scene = CrossModalLayer(config)
        words = len(config.vocabulary)
        self.words = nn.Linear(config.hidden, config.hidden if feature_width else 1 + words)
        classes = feature_width - config.view_width if feature_width else words
        self.regions = nn.Linear(config.hidden, max(classes, 1))

    def word_loss(
        self,
        network: Network,
        look: BatchOutput,
        hidden: Sequence[list[int]],
        answers: Sequence[Array],
    ) -> Tensor:
        """Return the mean cross-entropy of the masked words, which attend to map and panorama.

        For each row of the batch `look`, `hidden` has the masked positions and `answers` their ids.
        """
        scene = torch.cat([look.plan.coarse[:, 1:], look.plan.fine[:, 1:]], dim=1)
        scene_bias = padding_bias(torch.cat([look.place_valid, look.token_valid], dim=1))
        attended = self.to_scene(look.text, padding_bias(look.text_valid), scene, scene_bias)
        logits = self.words(torch.cat([row[at] for row, at in zip(attended, hidden, strict=True)]))
        if isinstance(network.text.tokens, nn.Embedding):  # Tied to the word table, as in BERT.
            logits = logits @ network.text.tokens.weight.T
        return cross_entropy(logits.float(), torch.as_tensor(np.concatenate(answers)))

    def region_loss(self, look: BatchOutput, observations: Sequence[Observation]) -> Tensor:
        """Return the mean cross-entropy between each masked view's prediction and its `classes`."""
        truths = padded([self.classes(seen) for seen in observations])
        masked = (look.hidden & (look.kinds != BOX))[:, : truths.shape[1]]
        logits = self.regions(look.plan.fine[:, 1 : 1 + truths.shape[1]][masked]).float()
        return cross_entropy(logits, truths[masked], reduction="sum") / masked.sum().clamp(min=1)

    def classes(self, seen: Observation) -> Array:
        """Return each token's target distribution: over published classes, or caption words."""
        if seen.features is None:
            words = self._featurizer.panorama(seen).features[:, sentence_encoder.WIDTH :]
            return np.asarray(words / np.maximum(words.sum(axis=1, keepdims=True), 1e-6))
        scores = torch.tensor(seen.features.views[:, self._view_width :]).softmax(1).numpy()
        return panorama_inputs(seen, scores, np.empty((0, 0))).features


def choose_masked_pieces(length: int, rng: random.Random) -> list[int]:
    """Draw the positions to mask, at least one, from between [CLS] and [SEP]."""
    inner = range(1, max(length - 1, 2))
    return sorted(rng.sample(inner, max(round(MASKED_FRACTION * len(inner)), 1)))
