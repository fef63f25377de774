"""Builds DUET at its published size, with random weights, which do not affect its speed."""

from pathlib import Path

import torch

from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.runtime.checkpoints import checkpoint_content
from vln_copilot_ros.policy.runtime.export import export_bundle


def full_size_policy(name: str, scratch: Path, provider: Provider) -> Policy:
    """Returns duet-torch, duet-onnx, duet-fp16 or duet-int8, with its files in `scratch`."""
    if not (checkpoint := scratch / "duet.pt").exists():
        torch.manual_seed(0)
        network = Network(NetworkConfig())
        torch.nn.init.constant_(network.planner.get_parameter("distance_bias.weight"), -0.3)
        torch.save(checkpoint_content(network), checkpoint)
        del network
    if name == "duet-torch":
        return load_policy(str(checkpoint), "cuda" if provider == "tensorrt" else provider)
    if name == "duet-int8":
        export_bundle(checkpoint, scratch / name, precision="int8")
        return load_policy(str(scratch / name), "cpu")
    export_bundle(checkpoint, scratch / name, precision="fp16" if name == "duet-fp16" else "fp32")
    return load_policy(str(scratch / name), provider)
