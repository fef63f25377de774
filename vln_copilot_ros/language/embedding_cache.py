"""Caches the embeddings of texts on disk."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from vln_copilot_ros.core.disk_cache import DiskCache
from vln_copilot_ros.core.records import Array


class EmbeddingCache:
    """Keeps a float32 vector for each text. Each encoder needs a file of its own."""

    def __init__(self, path: Path) -> None:
        self._disk = DiskCache(path)

    def get(self, sentences: Iterable[str]) -> dict[str, Array]:
        """Returns the embeddings, read-only, of those sentences that the cache holds."""
        return {text: np.frombuffer(row, "<f4") for text, row in self._disk.get(sentences).items()}

    def put(self, embeddings: Mapping[str, Array]) -> None:
        self._disk.put({text: row.astype("<f4").tobytes() for text, row in embeddings.items()})
