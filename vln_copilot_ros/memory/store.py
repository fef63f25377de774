"""The memory bank of GSA-VLN: every instruction, observation, action and path, in order."""

import os
import sqlite3
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import validate
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.limits import MAX_LEARNT_BYTES
from vln_copilot_ros.core.records import Contact, Edge
from vln_copilot_ros.core.settings import UserPath
from vln_copilot_ros.memory import _blocks, _place_poses, map_file
from vln_copilot_ros.memory._forgetting import erase_place
from vln_copilot_ros.memory._moving import make_moved_id
from vln_copilot_ros.memory._store.episodes import Action, EpisodeTables, StoredEpisode
from vln_copilot_ros.memory._store.observations import ObservationTables
from vln_copilot_ros.memory._store.teachings import TeachingTables

__all__ = ["Action", "MapStore", "StoredEpisode"]


class MapStore(ObservationTables, EpisodeTables, TeachingTables):
    """A map's SQLite file: every episode, observation and decision, with names and blocked edges.

    Each call that writes is one commit, and repeating it changes nothing. A call raises MapError if
    the file cannot be read or written. Observations are numbered from 0, across episodes. A `with`
    block closes the file.

    Args:
        path: The file, which a writer creates, or upgrades from format 1, if need be. With None the
            map lasts until `close`.
        read_only: Open it for reading alone. A file has one writer at a time, and any number of
            readers.

    Attributes:
        id: Identifies the map. It changes when a place is forgotten or moved.

    Raises:
        MapError: The file is no map, is damaged or has a newer format; or, for a writer, it cannot
            be written or has another writer.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, read_only: bool = False
    ) -> None:
        self.path = path = None if path is None else validate(Path(path), UserPath, "map")
        self._lock = None
        if path is None:
            database = map_file.open_in_memory()
        elif read_only:
            database = map_file.open_to_read(path)
        else:
            database, self._lock = map_file.open_to_write(path)
        super().__init__(database, path or "in memory")
        self.id: str = self._rows("SELECT id FROM map")[0][0]

    def close(self) -> None:
        """Close the file, so that another writer can open it."""
        self._database.close()
        if self._lock is not None:
            self._lock.close()

    def __enter__(self) -> "MapStore":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def block(self, edge: Edge) -> None:
        """Note that an obstacle now separates the edge's two places."""
        with self._commit() as database:
            _blocks.add_block(database, edge, time.time())

    def blocks(self, since: float) -> list[Edge]:
        """The edges that were found blocked after the Unix time `since`, the latest first."""
        return self._rows("SELECT a, b FROM blocks WHERE time > ? ORDER BY time DESC", since)

    def contacts(self) -> list[Contact]:
        """The obstacles that were only felt within the last 90 days, the oldest first."""
        if not self._has_table("contacts"):
            return []
        with map_file.as_map_error(self._name):
            return _blocks.read_contacts(self._database, time.time())

    def set_contact(self, contact: Contact, remove: bool = False) -> None:
        """Store an obstacle that was only felt, or `remove` one that has gone."""
        with self._commit() as database:
            _blocks.set_contact(database, contact, remove)

    def learnt(self, learner: str) -> bytes:
        """What a reranker of this name has stored of the building. Empty if nothing."""
        query = "SELECT content FROM learnt WHERE learner = ?"
        rows = self._rows(query, learner) if self._has_table("learnt") else []
        return bytes(rows[0][0]) if rows else b""

    def set_learnt(self, learner: str, content: bytes) -> None:
        """Store what a reranker has learnt, in its own encoding. Forgetting a place erases it.

        Raises:
            InputError: It exceeds 64 MiB.
        """
        if len(content) > MAX_LEARNT_BYTES:
            raise InputError(
                f"{learner} has learnt {len(content):,} bytes; the limit is {MAX_LEARNT_BYTES:,}"
            )
        with self._commit() as database:
            database.execute("INSERT OR REPLACE INTO learnt VALUES (?,?)", (learner, content))

    def move_places(self, moves: Mapping[str, tuple[Position, float]]) -> None:
        """Move places, as after a loop closure, with all that was ever seen from them.

        A frontier that is not given moves with a neighbour that is. The map gets a new `id`, so
        that whoever holds its observations reads them again.

        Args:
            moves: By a place's id, its new position, and the radians by which it turns to the left.

        Raises:
            MapError: A place is unknown, or a number is not finite. Nothing has moved.
        """
        with self._commit_under_new_id(make_moved_id(self.id)) as database:
            _place_poses.move_places(database, moves)

    def forget(self, place: str) -> None:
        """Erase the place with this id: its observations, edges, name and taught requests.

        The other observations are numbered anew. The map gets a new `id`, so that whoever holds its
        observations reads them again.
        """
        with self._commit_under_new_id(uuid.uuid4().hex) as database:
            erase_place(database, place)

    def _held_blocks(self) -> list[Edge]:
        with map_file.as_map_error(self._name):
            return _blocks.held_blocks(self._database, time.time())

    @contextmanager
    def _commit_under_new_id(self, new_id: str) -> Iterator[sqlite3.Connection]:
        with self._commit() as database:
            database.execute("UPDATE map SET id = ?", (new_id,))
            yield database
        self.id = new_id
