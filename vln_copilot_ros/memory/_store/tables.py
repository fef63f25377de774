"""What every part of a map's store does with the database: query it, and commit to it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.memory import _present, map_file


class Tables:
    """An open map's database. Its errors become a MapError that gives the map's `name`."""

    def __init__(self, database: sqlite3.Connection, name: object) -> None:
        self._database = database
        self._name = name

    def observation_count(self) -> int:
        """The number of stored observations, which is also the number that the next one gets."""
        return int(self._rows("SELECT coalesce(max(number) + 1, 0) FROM observations")[0][0])

    def _has_table(self, name: str) -> bool:
        with map_file.as_map_error(self._name):
            return _present.has_table(self._database, name)

    def _check_begun(self, episode: str) -> None:
        if not self._rows("SELECT 1 FROM episodes WHERE id = ?", episode):
            raise MapError(f"the episode {episode} was not begun on the map {self._name}")

    def _rows(self, query: str, *values: object) -> list[Any]:
        with map_file.as_map_error(self._name):
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _commit(self) -> Iterator[sqlite3.Connection]:
        with map_file.as_map_error(self._name), self._database:
            yield self._database
