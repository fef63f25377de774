"""Past instructions, with the places to which each seemed to lead, as the map stores them."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Protocol, runtime_checkable

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.sentence_encoder import WIDTH

_LEARNER = "history prior 1"  # A new encoding takes a new name.
_MAX_INSTRUCTIONS = 1000  # The oldest are dropped.
_INT8_SCALE = 400  # No component of a sentence's unit vector comes near 127 / 400.


@runtime_checkable
class LearntStore(Protocol):
    """A memory that keeps what a reranker has learnt of the building."""

    def learnt(self, learner: str) -> bytes:
        """What was stored under this name. Empty if nothing was."""

    def set_learnt(self, learner: str, content: bytes) -> None:
        """Replace it."""


class _Entry(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    embedding: bytes
    belief: dict[str, float]


_ENTRIES = TypeAdapter(list[_Entry])


class History:
    """Each instruction's embedding, and its belief: a probability for each of a few places."""

    def __init__(self, store: LearntStore | None) -> None:
        self._store = store
        content = store.learnt(_LEARNER) if store else b""
        try:
            entries = _ENTRIES.validate_json(content or b"[]")
        except ValidationError:
            logging.getLogger(__name__).warning("the map's past beliefs are damaged: starting anew")
            entries = []
        self._entries = [entry for entry in entries if len(entry.embedding) == WIDTH]

    def __len__(self) -> int:
        return len(self._entries)

    def pool(self, embedding: Array, temperature: float) -> dict[str, float]:
        """Sum the beliefs, each weighted by exp((its instruction's cosine - 1) / temperature)."""
        stored = np.frombuffer(b"".join(entry.embedding for entry in self._entries), np.int8)
        cosines = np.einsum("ij,j->i", stored.reshape(-1, WIDTH), embedding) / _INT8_SCALE
        weights = np.exp((cosines - 1) / temperature).tolist()
        pooled: dict[str, float] = defaultdict(float)
        for weight, entry in zip(weights, self._entries, strict=True):
            for place, probability in entry.belief.items():
                pooled[place] += weight * probability
        return pooled

    def add(self, embedding: Array, belief: Mapping[str, float]) -> None:
        rounded = (embedding * _INT8_SCALE).round().clip(-127, 127).astype(np.int8)
        entry = _Entry(embedding=rounded.tobytes(), belief=dict(belief))
        self._entries = [*self._entries, entry][-_MAX_INSTRUCTIONS:]
        if self._store:
            self._store.set_learnt(_LEARNER, _ENTRIES.dump_json(self._entries))
