"""Runs a checkpoint in PyTorch."""

import torch
from torch import nn

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.policy.network import Network
from vln_copilot_ros.policy.transformer import Runtime, Stage


def torch_runtime(network: Network, provider: Provider) -> Runtime:
    if provider == "cuda" and not torch.cuda.is_available():
        raise PolicyError("the provider cuda was asked for, but PyTorch finds no CUDA device")
    device = "cuda" if provider != "cpu" and torch.cuda.is_available() else "cpu"
    network.to(device).eval()
    stages = (_stage(getattr(network, name), device) for name in network.config.stages)
    return Runtime(f"PyTorch {device}", *stages)


def _stage(module: nn.Module, device: str) -> Stage:
    @torch.inference_mode()
    def run(**arrays: Array) -> list[Array]:
        outputs = module(**{k: torch.tensor(v[None], device=device) for k, v in arrays.items()})
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        return [output[0].cpu().numpy() for output in outputs]

    return run
