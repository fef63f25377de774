"""Writes the scoring half of a speaker as an ONNX model."""

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from vln_copilot_ros.core.files import replacing
from vln_copilot_ros.inference.export import write_graph
from vln_copilot_ros.policy.speaker._scorer import CONFIG_KEY
from vln_copilot_ros.policy.speaker.network import SpeakerNetwork


class _Scoring(nn.Module):
    def __init__(self, network: SpeakerNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, sentences: Tensor, sights: Tensor, motions: Tensor, valid: Tensor) -> Tensor:
        return self.network.log_chances(sentences, *self.network.encode(sights, motions, valid))


def export_scorer(network: SpeakerNetwork, path: Path) -> None:
    """Write a model that gives log p(sentence | route), with the speaker's shape as metadata."""
    example = {
        "sentences": torch.ones(2, 7, dtype=torch.int64),
        "sights": torch.zeros(2, 5, network.sights.in_features),
        "motions": torch.zeros(2, 5, network.motions.in_features),
        "valid": torch.ones(2, 5, dtype=torch.bool),
    }
    varying = {name: {0: "routes", 1: "tokens"} for name in example}
    varying |= {"sentences": {0: "routes", 1: "words"}, "fits": {0: "routes"}}
    with replacing(path) as draft:
        write_graph(_Scoring(network), example, ["fits"], varying, draft)
        model = onnx.load(draft, format="protobuf")
        onnx.helper.set_model_props(model, {CONFIG_KEY: network.config.model_dump_json()})
        draft.write_bytes(model.SerializeToString())
