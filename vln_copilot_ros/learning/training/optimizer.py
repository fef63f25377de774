"""Muon (Jordan et al., 2024) for the layers' matrices, and AdamW for the rest.

PyTorch's own Muon needs version 2.9, and works in bfloat16, which is slow on most CPUs.
"""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9


class Muon(torch.optim.Optimizer):
    """Steps along the momentum with its singular values set to 1, scaled to AdamW's step size."""

    def __init__(self, matrices: list[nn.Parameter], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in (p for p in group["params"] if p.grad is not None):
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                direction = orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(direction, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Bring all but the smallest singular values near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x


def make_optimizers(
    network: nn.Module, kind: str, weight_decay: float
) -> list[torch.optim.Optimizer]:
    """Make the optimizers of a `kind`, "adamw" or "muon". The caller sets the learning rate."""
    if kind == "adamw":
        return [torch.optim.AdamW(network.parameters(), weight_decay=weight_decay)]
    layers = (module for module in network.modules() if isinstance(module, nn.Linear))
    matrices = [layer.get_parameter("weight") for layer in layers if min(layer.weight.shape) > 1]
    recurrent = (module for module in network.modules() if isinstance(module, nn.LSTM))
    matrices += [p for layer in recurrent for p in layer.parameters() if p.ndim == 2]
    others = [p for p in network.parameters() if not any(p is matrix for matrix in matrices)]
    return [Muon(matrices, weight_decay), torch.optim.AdamW(others, weight_decay=0.0)]
