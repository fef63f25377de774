"""Runs a checkpoint in PyTorch."""

import torch
from torch import nn

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.runtime.stages import Runtime, Stage, signature


def torch_runtime(network: Network, provider: Provider) -> Runtime:
    """Return the network's stages, after moving it to the device and to evaluation mode."""
    if provider == "tensorrt":
        raise PolicyError("TensorRT runs bundles, not checkpoints: `vln-copilot export` makes one")
    if provider == "cuda" and not torch.cuda.is_available():
        raise PolicyError("the provider cuda was asked for, but PyTorch finds no CUDA device")
    device = "cuda" if provider != "cpu" and torch.cuda.is_available() else "cpu"
    network.to(device).eval()
    config = network.config
    stages = (
        _wrap_module(network.stage(s), [*signature(config, s)], device) for s in config.stages
    )
    return Runtime(f"PyTorch {device}", *stages)


def _wrap_module(module: nn.Module, names: list[str], device: str) -> Stage:
    @torch.inference_mode()
    def run(**arrays: Array) -> list[Array]:
        outputs = module(*(torch.tensor(arrays[name][None], device=device) for name in names))
        return [output[0].cpu().numpy() for output in outputs]

    return run
