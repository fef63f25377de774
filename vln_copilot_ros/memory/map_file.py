"""Defines a map's SQLite file, and opens or upgrades one without ever harming it."""

import os
import sqlite3
import struct
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from vln_copilot_ros.core.errors import InputError, MapError
from vln_copilot_ros.core.files import replacing
from vln_copilot_ros.core.user_input import check_path
from vln_copilot_ros.memory._present import has_table, update_index
from vln_copilot_ros.memory._store.lock import take_lock

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"VLNM", "big")
_SQLITE_HEADER = struct.Struct(">16s44xI4xI")  # magic, user_version, application_id
_BUSY_TIMEOUT_S = 5
_WHOLE_CHECK_BYTES = 32 * 2**20  # A larger file's history is checked only as it is read.

CREATE_TAUGHT_TABLE = (
    "CREATE TABLE IF NOT EXISTS meanings (request TEXT PRIMARY KEY, place TEXT NOT NULL)"
)
# Creates what a map lacks. Format 1 had the tables down to `blocks`, and perhaps the next three.
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE IF NOT EXISTS map (id TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS episodes (
    id TEXT PRIMARY KEY,
    label TEXT NOT NULL,
    instruction TEXT NOT NULL,
    started REAL NOT NULL,
    first_observation INTEGER NOT NULL,
    ending TEXT,
    outcome TEXT
);
CREATE TABLE IF NOT EXISTS panoramas (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    content TEXT NOT NULL,
    encoder TEXT,
    view_features BLOB,
    box_features BLOB
);
CREATE TABLE IF NOT EXISTS observations (
    number INTEGER PRIMARY KEY,
    episode TEXT REFERENCES episodes,
    step INTEGER,
    yaw REAL NOT NULL,
    elevation REAL NOT NULL,
    panorama INTEGER NOT NULL REFERENCES panoramas,
    UNIQUE (episode, step)
);
CREATE TABLE IF NOT EXISTS decisions (
    episode TEXT NOT NULL REFERENCES episodes,
    step INTEGER NOT NULL,
    place TEXT NOT NULL,
    route TEXT NOT NULL,
    stop INTEGER NOT NULL,
    confidence REAL NOT NULL,
    PRIMARY KEY (episode, step)
);
CREATE TABLE IF NOT EXISTS names (place TEXT PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS blocks (
    a TEXT NOT NULL, b TEXT NOT NULL, time REAL NOT NULL, PRIMARY KEY (a, b)
);
{CREATE_TAUGHT_TABLE};
CREATE TABLE IF NOT EXISTS rules (words TEXT PRIMARY KEY, kind TEXT NOT NULL, places TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS home (place TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS embeddings (
    panorama INTEGER PRIMARY KEY REFERENCES panoramas, encoder TEXT NOT NULL, vectors BLOB NOT NULL
);
CREATE TABLE places (
    id TEXT PRIMARY KEY,
    x REAL NOT NULL,
    y REAL NOT NULL,
    z REAL NOT NULL,
    yaw REAL NOT NULL DEFAULT 0,
    moved_after INTEGER,
    first_observation INTEGER,
    latest_observation INTEGER
);
CREATE INDEX places_by_latest ON places (latest_observation);
CREATE INDEX moved_places ON places (moved_after) WHERE moved_after IS NOT NULL;
CREATE TABLE edges (
    a TEXT NOT NULL REFERENCES places,
    b TEXT NOT NULL REFERENCES places,
    first_observation INTEGER NOT NULL,
    PRIMARY KEY (a, b)
) WITHOUT ROWID;
CREATE TABLE panorama_poses (
    panorama INTEGER PRIMARY KEY REFERENCES panoramas,
    place TEXT NOT NULL REFERENCES places,
    x REAL NOT NULL,
    y REAL NOT NULL,
    z REAL NOT NULL,
    yaw REAL NOT NULL
);
CREATE INDEX panoramas_by_place ON panorama_poses (place);
CREATE TABLE blocked_since (
    a TEXT NOT NULL, b TEXT NOT NULL, since REAL NOT NULL, PRIMARY KEY (a, b)
);
CREATE TABLE contacts (
    felt_at REAL PRIMARY KEY,
    place TEXT NOT NULL,
    x REAL NOT NULL,
    y REAL NOT NULL,
    yaw REAL NOT NULL,
    count INTEGER NOT NULL
);
CREATE TABLE learnt (learner TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE checkpoint (first_observation INTEGER NOT NULL);
INSERT INTO checkpoint VALUES (0);
"""
# Format 1 required an episode and a step of each observation, which only a new table can undo.
_FROM_FORMAT_1 = f"""
ALTER TABLE observations RENAME TO format_1_observations;
{_SCHEMA}
INSERT INTO observations SELECT * FROM format_1_observations;
DROP TABLE format_1_observations;
"""
_PRESENT_STATE = ("map", "places", "edges", "names", "blocks", "meanings", "rules", "home")


@contextmanager
def as_map_error(name: object) -> Iterator[None]:
    """Turns the errors of SQLite, of the file system and of damaged rows into a MapError."""
    try:
        yield
    except (sqlite3.Error, OSError, UnicodeEncodeError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        if "full" in reason or "disk I/O" in reason or "No space" in reason:
            raise MapError(
                f"cannot write the map {name}: {reason}. Check the free space; "
                "the map keeps all that was committed before"
            ) from error
        raise MapError(f"cannot use the map {name}: {reason}") from error
    except (ValidationError, EOFError) as error:
        raise MapError(f"the map {name} holds a damaged observation") from error


def open_in_memory() -> sqlite3.Connection:
    """Returns an empty map that lasts until it is closed."""
    database = sqlite3.connect(":memory:", check_same_thread=False)
    _initialise(database)
    return database


def open_to_read(path: Path) -> sqlite3.Connection:
    """Opens an existing map for queries only, even while it has a writer. It is not upgraded."""
    with as_map_error(path):
        _check_is_file(path)
        _check_header(path)
        database = _connect(path)
        database.execute("PRAGMA query_only = ON")
    return database


def open_to_write(path: Path) -> tuple[sqlite3.Connection, IO[bytes]]:
    """Opens a map for writing, and creates or upgrades it if need be.

    Returns:
        The database, and the lock file, which keeps other writers out until it is closed.

    Raises:
        MapError: The file is no map, is damaged or has a writer, or it or its folder is read-only.
    """
    with as_map_error(path):
        _check_is_file(path)
        if _has_content(path):
            _check_header(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        _check_writable(path)
        lock = take_lock(path)
        try:
            if not _has_content(path):
                with replacing(path.resolve()) as draft, closing(sqlite3.connect(draft)) as new:
                    _initialise(new)
            return _brought_up_to_date(_connect(path), path), lock
        except BaseException:
            lock.close()
            raise


def _check_is_file(path: Path) -> None:
    """Refuses a folder, a device or a pipe. A path at which there is nothing yet passes."""
    try:
        check_path(path)
    except InputError as error:
        raise MapError(f"cannot use the map: {error}") from error
    if path.exists() and not path.is_file():
        found = "a folder" if path.is_dir() else "not a regular file"
        raise MapError(f"cannot use the map {path}: it is {found}; give a map's .sqlite file")


def _check_writable(path: Path) -> None:
    """Refuses a read-only map, which SQLite would open and fail on at the first commit."""
    real = path.resolve()
    if real.exists() and not os.access(real, os.W_OK, effective_ids=True):
        raise MapError(f"the map {path} is read-only; make it writable, or use a copy")
    if real.parent.exists() and not os.access(real.parent, os.W_OK, effective_ids=True):
        raise MapError(
            f"cannot write the map {path}: its folder {real.parent} is read-only, "
            "and the journal and the lock file are kept there"
        )


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _initialise(database: sqlite3.Connection) -> None:
    database.executescript(f"BEGIN; {_SCHEMA}")
    database.execute("INSERT INTO map VALUES (?)", (uuid.uuid4().hex,))
    database.commit()


def _brought_up_to_date(database: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    """Upgrades a map of format 1 in one transaction, so that a kill leaves it as it was.

    A copy that replaced the file would be worse: readers would keep the old one open, and take the
    new one's journal for theirs.
    """
    try:
        with database:
            # The file's header may be that of a commit which SQLite has just undone.
            if database.execute("PRAGMA user_version").fetchall() == [(1,)]:
                _check_intact(database, path, ())
                database.executescript(f"BEGIN IMMEDIATE; {_FROM_FORMAT_1}")
            update_index(database)
    except BaseException:
        database.close()
        raise
    return database


def _check_intact(database: sqlite3.Connection, path: Path, tables: tuple[str, ...]) -> None:
    """Checks those of these tables that the map has, or with none given the whole file."""
    parts = [table for table in tables if has_table(database, table)] or ["1"]
    for part in parts:
        verdict = database.execute(f"PRAGMA quick_check({part})").fetchall()[0][0]
        if verdict != "ok":
            raise MapError(f"the map {path} is damaged: {verdict.splitlines()[-1]}")


def _check_header(path: Path) -> None:
    """Refuses a file that is no map, without SQLite, which may write to a file that it opens."""
    with path.open("rb") as file:
        header = file.read(_SQLITE_HEADER.size).ljust(_SQLITE_HEADER.size)
    magic, version, application = _SQLITE_HEADER.unpack(header)
    if magic != b"SQLite format 3\0" or application != _APPLICATION_ID:
        raise MapError(f"{path} is not a vln_copilot_ros map, and was left as it is")
    if not 1 <= version <= FORMAT_VERSION:
        raise MapError(
            f"{path} has map format {version}, and this release reads 1 to {FORMAT_VERSION}; "
            "a newer format needs a newer vln_copilot_ros"
        )


def _connect(path: Path) -> sqlite3.Connection:
    # The rollback journal keeps all that is committed in the one file, which is then safe
    # to copy. Readers open it writable too, to undo a commit that a crash cut short.
    database = sqlite3.connect(
        f"{path.resolve().as_uri()}?mode=rw",
        timeout=_BUSY_TIMEOUT_S,
        check_same_thread=False,
        uri=True,
    )
    try:
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("PRAGMA secure_delete = ON")  # A forgotten place leaves no image.
        is_large = path.stat().st_size > _WHOLE_CHECK_BYTES
        _check_intact(database, path, _PRESENT_STATE if is_large else ())
    except BaseException:
        database.close()
        raise
    return database
