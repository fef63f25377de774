"""Reads PyTorch checkpoints, published or ours. A network loads whole or not at all."""

import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from vln_copilot_ros.core.errors import InputError, PolicyError, VlnError
from vln_copilot_ros.core.files import validate
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.runtime.bundle import WEIGHTS, read_manifest
from vln_copilot_ros.policy.runtime.published import (
    implied_config,
    navigation_tensors,
    published_name,
)

FORMAT_VERSION = 1
_VERSION_KEY = "vln_copilot_checkpoint"
_MAX_BYTES = 16 * 2**30


def checkpoint_content(network: Network) -> dict[str, Any]:
    """Return what `torch.save` must write for `load_network` to rebuild this network."""
    return {
        _VERSION_KEY: FORMAT_VERSION,
        "network": network.config.model_dump(),
        "weights": network.state_dict(),
    }


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Read a checkpoint's tensors and plain values. Nothing in the file is executed."""
    if torch.__version__ < "2.6":
        raise PolicyError(
            f"PyTorch {torch.__version__} can be made to run code by a crafted checkpoint. "
            "Upgrade to 2.6 or later, or export the checkpoint elsewhere and use the bundle"
        )
    if not path.is_file():
        raise PolicyError(f"the checkpoint {path} does not exist or is not a file")
    if path.stat().st_size > _MAX_BYTES:
        raise PolicyError(f"{path} is larger than the limit of {_MAX_BYTES // 2**30} GiB")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise PolicyError(
            f"{path} is not a checkpoint of tensors and plain values alone, so it was not loaded"
        ) from error
    except Exception as error:  # A damaged archive raises almost anything.
        raise PolicyError(f"{path} is truncated, unreadable or not a PyTorch checkpoint") from error
    if not isinstance(content, dict):
        raise PolicyError(f"{path} holds a {type(content).__name__}, not named tensors")
    if content.get(_VERSION_KEY, FORMAT_VERSION) != FORMAT_VERSION:
        raise PolicyError(
            f"{path} has checkpoint format {content[_VERSION_KEY]}, and this release reads "
            f"{FORMAT_VERSION}; upgrade vln_copilot_ros"
        )
    return content


def load_network(path: Path) -> Network:
    """Load the network of a checkpoint file: ours, DUET's or GR-DUET's."""
    return build_network(read_checkpoint(path), path)


def build_network(content: Mapping[str, Any], path: Path) -> Network:
    """Build the network that `read_checkpoint` returned. `path` is for error messages."""
    try:
        if _VERSION_KEY in content:
            config = validate(content.get("network"), NetworkConfig, "its network")
            return filled_network(config, content.get("weights", {}))
        tensors = navigation_tensors(content)
        return filled_network(implied_config(tensors), tensors, published_name)
    except VlnError as error:
        raise PolicyError(f"{path} cannot be loaded: {error}") from error


def bundled_network(folder: Path) -> Network:
    """Load the PyTorch network of a bundle that was exported with `--trainable`."""
    manifest = read_manifest(folder)
    if WEIGHTS not in manifest.files:
        raise InputError(f"{folder} lacks the weights by name: it was exported without --trainable")
    return filled_network(manifest.network, load_file(folder / WEIGHTS))


def filled_network(
    config: NetworkConfig, tensors: Mapping[str, Tensor], stored_name: Callable[[str], str] = str
) -> Network:
    """Build a network from exactly these tensors, in evaluation mode.

    `stored_name` maps a parameter's name to its key in `tensors`.

    Raises:
        PolicyError: A tensor is missing, unexpected, misshapen or not finite.
    """
    with torch.device("meta"):
        network = Network(config)
    shapes = {stored_name(name): value.shape for name, value in network.state_dict().items()}
    faults = [f"{name} is missing" for name in shapes if name not in tensors]
    for name, value in tensors.items():
        if name not in shapes:
            faults.append(f"{name} is not part of the network")
        elif value.shape != shapes[name]:
            faults.append(f"{name} has shape {tuple(value.shape)}, not {tuple(shapes[name])}")
        elif not value.isfinite().all():
            faults.append(f"{name} is not finite")
    if faults:
        more = f"; and {len(faults) - 5} more" if len(faults) > 5 else ""
        raise PolicyError("; ".join(faults[:5]) + more)
    weights = {name: tensors[stored_name(name)].float() for name in network.state_dict()}
    network.load_state_dict(weights, assign=True)
    return network.eval()
