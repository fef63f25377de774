"""The two proxy tasks: masked words (MLM) and masked regions (MRC)."""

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

MASKED_FRACTION = 0.15


class MaskHeads(nn.Module):
    """The heads that navigation has no use for. `feature_width` is a feature file's, or 0."""

    def __init__(self, config: NetworkConfig, reader: Featurizer, feature_width: int) -> None:
        super().__init__()
        self._reader, self._view_width = reader, config.view_width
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
        """The words attend to the map and to the panorama."""
        scene = torch.cat([look.plan.coarse[:, 1:], look.plan.fine[:, 1:]], dim=1)
        scene_bias = padding_bias(torch.cat([look.place_valid, look.token_valid], dim=1))
        read = self.to_scene(look.text, padding_bias(look.text_valid), scene, scene_bias)
        logits = self.words(torch.cat([row[at] for row, at in zip(read, hidden, strict=True)]))
        if isinstance(network.text.tokens, nn.Embedding):  # Tied to the word table, as in BERT.
            logits = logits @ network.text.tokens.weight.T
        return cross_entropy(logits.float(), torch.as_tensor(np.concatenate(answers)))

    def region_loss(self, look: BatchOutput, observations: Sequence[Observation]) -> Tensor:
        truths = padded([self.classes(seen) for seen in observations])
        asked = (look.hidden & (look.kinds != BOX))[:, : truths.shape[1]]
        logits = self.regions(look.plan.fine[:, 1 : 1 + truths.shape[1]][asked]).float()
        return cross_entropy(logits, truths[asked], reduction="sum") / asked.sum().clamp(min=1)

    def classes(self, seen: Observation) -> Array:
        """What each token shows: its published class scores, or its captions' words."""
        if seen.features is None:
            words = self._reader.panorama(seen).features[:, sentence_encoder.WIDTH :]
            return np.asarray(words / np.maximum(words.sum(axis=1, keepdims=True), 1e-6))
        scores = torch.tensor(seen.features.views[:, self._view_width :]).softmax(1).numpy()
        return panorama_inputs(seen, scores, np.empty((0, 0))).features


def choose_masked_pieces(length: int, rng: random.Random) -> list[int]:
    """Positions between [CLS] and [SEP]."""
    inner = range(1, max(length - 1, 2))
    return sorted(rng.sample(inner, max(round(MASKED_FRACTION * len(inner)), 1)))
