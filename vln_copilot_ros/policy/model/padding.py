"""Stacks arrays of unequal sizes into one padded batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vln_copilot_ros.core.records import Array


def padded(arrays: Sequence[Array]) -> Tensor:
    """Stack the arrays along a new first axis, with zeros where one is smaller."""
    shape = np.max([array.shape for array in arrays], axis=0)
    batch = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for row, array in zip(batch, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return torch.as_tensor(batch)


def padded_fields(records: Sequence[Sequence[Array]]) -> list[Tensor]:
    """Return one padded batch for each field of the records."""
    return [padded(field) for field in zip(*records, strict=True)]


def valid_mask(lengths: Sequence[int]) -> Tensor:
    """Return a mask (len(lengths), max(lengths)) that is false for padding."""
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
