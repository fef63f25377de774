"""The processes of a run that torchrun started, or the only one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed, nn

from vln_copilot_ros.core.errors import MissingDependencyError
from vln_copilot_ros.core.settings import Provider

T = TypeVar("T")

_DEADLINE = timedelta(hours=1)  # One rank may still be reading scans, or validating.


@dataclass(frozen=True)
class Ranks:
    own: int
    count: int
    device: torch.device

    def average_gradients(self, parameters: Sequence[nn.Parameter]) -> None:
        """A rollout calls the network many times, which DistributedDataParallel does not allow.

        A parameter that no rank used keeps no gradient, so that it is not decayed either.
        """
        if self.count == 1:
            return
        parts = [(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters]
        used = torch.tensor([float(p.grad is not None) for p in parameters], device=self.device)
        total = torch.cat([*parts, used])
        distributed.all_reduce(total)
        *means, used = (total / self.count).split([*map(len, parts), len(used)])
        for parameter, mean, share in zip(parameters, means, used.tolist(), strict=True):
            parameter.grad = mean.view_as(parameter) if share else None

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        values: list[Any] = [value] * self.count
        if self.count > 1:
            distributed.all_gather_object(values, value)
        return values


@contextmanager
def join_ranks(provider: Provider) -> Iterator[Ranks]:
    if provider == "cuda" and not torch.cuda.is_available():
        raise MissingDependencyError("the provider cuda was asked for, but PyTorch finds no GPU")
    device = torch.device("cpu")
    if provider != "cpu" and torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Ranks(0, 1, device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_DEADLINE)
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()
