"""A key-value cache in one SQLite file, which all of a user's processes share.

The diskcache library is not used, since it unpickles any row that is marked as a pickle, and
cannot read the files that users already have.
"""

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
_SELECT = "SELECT value FROM entries WHERE key = ?"
_INSERT = "INSERT OR IGNORE INTO entries VALUES (?, ?)"


class DiskCache:
    """Keeps bytes that were slow to compute, under text keys. Threads may share it.

    If the file cannot be read or written, the cache warns once and turns itself off, so that the
    failure costs only time.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = Lock()  # Threads share the connection.
        self._database: sqlite3.Connection | None = None
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=10, check_same_thread=False)
            self._database.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            self._turn_off(error)

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Returns the entries of those keys that the cache holds."""
        found: dict[str, bytes] = {}
        with self._lock:
            if self._database is None:
                return found
            try:
                for key in keys:
                    if row := self._database.execute(_SELECT, (key,)).fetchone():
                        found[key] = row[0]
            except sqlite3.Error as error:
                self._turn_off(error)
        return found

    def put(self, entries: Mapping[str, bytes]) -> None:
        """Stores the entries in one transaction. A key that is there already keeps its value."""
        with self._lock:
            if self._database is None:
                return
            try:
                with self._database:
                    self._database.executemany(_INSERT, entries.items())
            except sqlite3.Error as error:
                self._turn_off(error)

    def _turn_off(self, error: Exception) -> None:
        logging.getLogger(__name__).warning("going on without the cache %s: %s", self._path, error)
        self._database = None
