"""Data-parallel training across the processes (ranks) that torchrun started, or in just one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed, nn

from vln_copilot_ros.core.errors import InputError, MissingDependencyError
from vln_copilot_ros.core.files import validate
from vln_copilot_ros.core.settings import Provider

T = TypeVar("T")

_DEADLINE = timedelta(hours=1)  # One rank may still be reading scans, or validating.


@dataclass(frozen=True)
class Ranks:
    """This process's rank (`own`), the number of ranks, and this process's device."""

    own: int
    count: int
    device: torch.device

    def average_gradients(self, parameters: Sequence[nn.Parameter]) -> None:
        """Replace each gradient by its mean over the ranks.

        DistributedDataParallel cannot do this, since a rollout calls the network many times. A
        parameter that no rank used keeps no gradient, so that it is not decayed either.
        """
        if self.count == 1:
            return
        parts = [(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters]
        used = torch.tensor([float(p.grad is not None) for p in parameters], device=self.device)
        total = torch.cat([*parts, used])
        distributed.all_reduce(total)
        *means, used = (total / self.count).split([*map(len, parts), len(used)])
        for parameter, mean, used_fraction in zip(parameters, means, used.tolist(), strict=True):
            parameter.grad = mean.view_as(parameter) if used_fraction else None

    def gather(self, value: T) -> list[T]:
        """Return every rank's value, on every rank."""
        values: list[Any] = [value] * self.count
        if self.count > 1:
            distributed.all_gather_object(values, value)
        return values


@contextmanager
def join_ranks(provider: Provider) -> Iterator[Ranks]:
    """Choose this process's device, and join torchrun's process group if there is one."""
    if provider == "cuda" and not torch.cuda.is_available():
        raise MissingDependencyError("the provider cuda was asked for, but PyTorch finds no GPU")
    device = torch.device("cpu")
    if provider != "cpu" and torch.cuda.is_available():
        device = torch.device("cuda", _read_count("LOCAL_RANK", 0))
        torch.cuda.set_device(device)
    if _read_count("WORLD_SIZE", 1) == 1:
        yield Ranks(0, 1, device)
        return
    try:
        distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo", timeout=_DEADLINE
        )
    except ValueError as error:
        raise InputError(f"$WORLD_SIZE is set, but not as torchrun sets it: {error}") from error
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()


def _read_count(variable: str, default: int) -> int:
    return validate(os.environ.get(variable, default), int, f"${variable}")
