"""The weights that training starts from."""

import re
from pathlib import Path

import torch
from pydantic import JsonValue
from safetensors.torch import load_file
from torch import nn

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.inference.hub import model_file
from vln_copilot_ros.policy.loading import DEFAULT_BUNDLE
from vln_copilot_ros.policy.model.config import BERT, NetworkConfig
from vln_copilot_ros.policy.model.duet import Network, Planner
from vln_copilot_ros.policy.runtime.bundle import read_manifest
from vln_copilot_ros.policy.runtime.checkpoints import bundled_network, load_network
from vln_copilot_ros.policy.runtime.published import published_name


def initial_network(config: NetworkConfig, init: str) -> Network:
    """Build the network that training starts from.

    `init` is "" for random weights, "bert" for BERT's text encoder and the rest random, or else
    "default", a checkpoint or a trainable bundle of the same shape.
    """
    network = random_network(config)
    if init.lower() == "bert":
        _take_bert(network)
    elif init:
        _take_weights(network, _resolve_init(init))
    return network


def origin_of(init: str) -> JsonValue:
    """Describe the initial weights, for a checkpoint to record."""
    if init and init.lower() != "bert" and _resolve_init(init).is_dir():
        return read_manifest(_resolve_init(init)).source
    return Path(init).name or None


def initial_vocabulary(init: str) -> tuple[str, ...]:
    """Return the vocabulary of the initial weights, which is empty if training chooses it."""
    if not init or init.lower() == "bert":
        return ()
    path = _resolve_init(init)
    return (read_manifest(path).network if path.is_dir() else load_network(path).config).vocabulary


def _resolve_init(init: str) -> Path:
    return DEFAULT_BUNDLE if init.lower() == "default" else user_path(init)


def random_network(config: NetworkConfig) -> Network:
    network = Network(config)
    for module in network.modules():
        if isinstance(module, nn.Embedding):
            nn.init.normal_(module.weight, std=0.02)
    if isinstance(network.planner, Planner):
        # Attention starts out local. A positive slope would give it all to unreachable places.
        nn.init.constant_(network.planner.distance_bias.weight, -0.3)
    else:  # Credits add up along a route, and would start as a random walk.
        for parameter in network.planner.credit.parameters():
            nn.init.zeros_(parameter)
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


def _take_weights(network: Network, path: Path) -> None:
    """Copy a trained network's weights. A head that it lacks stays random.

    That lets weights from R2R, which has no grounding head, go on to REVERIE.
    """
    other = bundled_network(path) if path.is_dir() else load_network(path)
    for name, value in network.config.model_dump().items():
        if not name.endswith(("_head", "guided_text")) and value != getattr(other.config, name):
            raise InputError(f"{path} and the recipe's network differ in {name}")
    network.load_state_dict(other.state_dict(), strict=False)
    if network.guided_text is not None:  # It starts as a copy, whatever an earlier one had learnt.
        network.guided_text.load_state_dict(network.text.state_dict())
