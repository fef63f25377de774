"""The weights that training starts from."""

import re
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.perception.hub import model_file
from vln_copilot_ros.policy.checkpoints import load_network
from vln_copilot_ros.policy.config import BERT, NetworkConfig
from vln_copilot_ros.policy.network import Network
from vln_copilot_ros.policy.published import published_name


def initial_network(config: NetworkConfig, init: str) -> Network:
    """Random, or with the text encoder of `bert`, or from a checkpoint of the same shape."""
    network = _random(config)
    if init.lower() == "bert":
        _take_bert(network)
    elif init:
        _take_checkpoint(network, Path(init).expanduser())
    return network


def _random(config: NetworkConfig) -> Network:
    network = Network(config)
    for module in network.modules():
        if isinstance(module, nn.Embedding):
            nn.init.normal_(module.weight, std=0.02)
    # Attention starts out local. A positive slope would give it all to unreachable places.
    nn.init.constant_(network.planner.distance_bias.weight, -0.3)
    if network.planner.goal_head is not None:  # Few places are goals.
        nn.init.constant_(network.planner.goal_head.get_parameter("3.bias"), -3)
    if network.panorama.guesses is not None:  # And each object is seen from few.
        nn.init.constant_(network.panorama.guesses.head.get_parameter("2.bias"), -3)
    return network


@torch.no_grad()
def _take_bert(network: Network) -> None:
    tensors = {
        re.sub(r"^bert\.", "", name).replace(".gamma", ".weight").replace(".beta", ".bias"): value
        for name, value in load_file(model_file(BERT, "model.safetensors")).items()
    }
    for name, parameter in network.text.named_parameters("text"):
        theirs = published_name(name).replace("lang_encoder", "encoder")
        if theirs not in tensors or tensors[theirs].shape != parameter.shape:
            raise InputError(f"the recipe's text encoder is not BERT's: {theirs} does not fit")
        parameter.copy_(tensors[theirs])


def _take_checkpoint(network: Network, path: Path) -> None:
    """A head that the checkpoint lacks stays random, as when R2R's weights go on to REVERIE."""
    other = load_network(path)
    for name, value in network.config.model_dump().items():
        if not name.endswith("_head") and value != getattr(other.config, name):
            raise InputError(f"{path} and the recipe's network differ in {name}")
    network.load_state_dict(other.state_dict(), strict=False)
