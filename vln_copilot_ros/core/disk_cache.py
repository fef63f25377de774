"""What was slow to compute, on disk, shared by every process of the user."""

import logging
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path
from threading import Lock

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL);
"""


class DiskCache:
    """A cache that fails costs time, never the run: it warns once and turns itself off."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, Lock()  # Threads share the connection.
        self._database: sqlite3.Connection | None = None
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=10, check_same_thread=False)
            self._database.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            self._turn_off(error)

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        with self._lock:
            return self._get(keys)

    def put(self, entries: Mapping[str, bytes]) -> None:
        with self._lock:
            self._put(entries)

    def _get(self, keys: Iterable[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        if self._database is None:
            return found
        try:
            for key in keys:
                query = "SELECT value FROM entries WHERE key = ?"
                if row := self._database.execute(query, (key,)).fetchone():
                    found[key] = row[0]
        except sqlite3.Error as error:
            self._turn_off(error)
        return found

    def _put(self, entries: Mapping[str, bytes]) -> None:
        if self._database is None:
            return
        rows = entries.items()
        try:
            with self._database:
                self._database.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", rows)
        except sqlite3.Error as error:
            self._turn_off(error)

    def _turn_off(self, error: Exception) -> None:
        logging.getLogger(__name__).warning("going on without the cache %s: %s", self._path, error)
        self._database = None
