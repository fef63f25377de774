"""Sentence embeddings on disk, shared by every process of the user."""

import logging
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from vln_copilot_ros.core.records import Array

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS embeddings (sentence TEXT PRIMARY KEY, vector BLOB NOT NULL);
"""


class EmbeddingCache:
    """A cache that fails costs time, never the run: it warns once and turns itself off."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._database: sqlite3.Connection | None = None
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=10, check_same_thread=False)
            self._database.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            self._turn_off(error)

    def get(self, sentences: Iterable[str]) -> dict[str, Array]:
        found: dict[str, Array] = {}
        if self._database is None:
            return found
        try:
            for sentence in sentences:
                query = "SELECT vector FROM embeddings WHERE sentence = ?"
                if row := self._database.execute(query, (sentence,)).fetchone():
                    found[sentence] = np.frombuffer(row[0], "<f4")
        except sqlite3.Error as error:
            self._turn_off(error)
        return found

    def put(self, embeddings: Mapping[str, Array]) -> None:
        if self._database is None:
            return
        rows = [(text, vector.astype("<f4").tobytes()) for text, vector in embeddings.items()]
        try:
            with self._database:
                self._database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", rows)
        except sqlite3.Error as error:
            self._turn_off(error)

    def _turn_off(self, error: Exception) -> None:
        logging.getLogger(__name__).warning("going on without the cache %s: %s", self._path, error)
        self._database = None
