"""Reads one storage file of a bag, whole or damaged. The file itself is never changed."""

import shutil
import sqlite3
import sys
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import closing, suppress
from pathlib import Path

from rosbags.rosbag2 import Reader

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.worlds.bags.entries import MAX_MESSAGE_BYTES, Entry
from vln_copilot_ros.worlds.bags.truncated_mcap import salvage_mcap
from vln_copilot_ros.worlds.bags.truncated_sqlite import salvage_sqlite

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD = b"\x28\xb5\x2f\xfd"
_SUFFIXES = {b"\x89MCAP": ".mcap", b"SQLite format 3\0": ".db3"}
_MAX_COMPRESSION_RATIO = 1000  # Even images of a blank wall come nowhere near it.


class Part:
    """One MCAP or SQLite file of a bag, which may be compressed with zstd.

    Args:
        path: The file.
        scratch: A path, without a suffix, at which temporary copies may be made.

    Attributes:
        counts: The number of messages, by topic and type.
        span: The times of the first and the last message, in nanoseconds. Empty with none.
        damage: What is wrong with the file, or an empty string.

    Raises:
        InputError: The file is empty, is of another format, or unpacks to too much.
    """

    def __init__(self, path: Path, scratch: Path) -> None:
        self.name = path.name
        self.damage = ""
        self.counts: Counter[tuple[str, str]] = Counter()
        self.span: tuple[int, ...] = ()
        plain = _decompress(path, scratch) if _read_head(path).startswith(_ZSTD) else path
        # rosbags goes by the suffix, and takes a "?" or "#" in a path for the end of it.
        self._path = scratch.with_suffix(_detect_suffix(plain, path))
        if (journal := Path(f"{path}-wal")).is_file() and journal.stat().st_size:
            _copy_with_journal(plain, journal, self._path)
        else:
            self._path.symlink_to(plain.resolve())
        try:
            self._count_by_index()
        except Exception:  # rosbags passes on the errors of struct, SQLite and zstd.
            self._count_what_is_left()

    def entries(self, topics: Container[str]) -> Iterator[Entry]:
        """Yield the messages on these topics, decompressed, as far as they can be read."""
        for entry in self._read_stored(topics):
            if entry.data.startswith(_ZSTD):  # Serialised data starts with a zero.
                with suppress(zstd.ZstdError):
                    data = zstd.ZstdDecompressor().decompress(entry.data, MAX_MESSAGE_BYTES)
                    entry = entry._replace(data=data)
            yield entry

    def _read_stored(self, topics: Container[str]) -> Iterator[Entry]:
        if not any(count for (topic, _), count in self.counts.items() if topic in topics):
            return
        last = -1
        if not self.damage:
            try:
                with Reader(self._path) as reader:
                    wanted = [c for c in reader.connections if c.topic in topics]
                    for connection, last, data in reader.messages(wanted):
                        yield Entry(connection.topic, connection.msgtype, last, bytes(data))
                if last >= 0:  # rosbags finds nothing in chunks that have no message index.
                    return
            except Exception:
                self.damage = f"{self.name} is damaged within: what follows the damage may be lost"
        yield from (e for e in self._salvage() if e.topic in topics and e.nanoseconds > last)

    def _count_by_index(self) -> None:
        with Reader(self._path) as reader:
            for connection in reader.connections:
                self.counts[connection.topic, connection.msgtype] += connection.msgcount
            if reader.message_count:
                self.span = reader.start_time, reader.end_time

    def _count_what_is_left(self) -> None:
        self.counts.clear()
        for topic, kind, nanoseconds, _ in self._salvage():
            self.counts[topic, kind] += 1
            times = *self.span, nanoseconds
            self.span = min(times), max(times)
        seconds = (self.span[1] - self.span[0]) / 1e9 if self.span else 0
        self.damage = f"{self.name} is cut short or damaged: " + (
            f"{self.counts.total():,} messages, over {seconds:.1f} s, were saved; the rest is lost"
            if self.counts
            else "no whole message is left in it"
        )

    def _salvage(self) -> Iterator[Entry]:
        return (salvage_mcap if self._path.suffix == ".mcap" else salvage_sqlite)(self._path)


def _read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def _detect_suffix(plain: Path, shown: Path) -> str:
    head = _read_head(plain)
    if head.startswith(b"#ROSBAG"):
        raise InputError(f"{shown} is a ROS 1 bag: convert it with `rosbags-convert`")
    for magic, suffix in _SUFFIXES.items():
        if head.startswith(magic):
            return suffix
    raise InputError(f"{shown} is neither MCAP nor SQLite" if head else f"{shown} is empty")


def _decompress(path: Path, copy: Path) -> Path:
    """Decompress as much of the file as is left to `copy`, since SQLite cannot read a stream."""
    limit = _MAX_COMPRESSION_RATIO * path.stat().st_size + MAX_MESSAGE_BYTES
    with zstd.open(path) as packed, copy.open("wb") as file, suppress(EOFError, zstd.ZstdError):
        while block := packed.read1(2**20):
            file.write(block)
            if file.tell() > limit:
                raise InputError(f"{path} unpacks to over {_MAX_COMPRESSION_RATIO} times its size")
    return copy


def _copy_with_journal(path: Path, journal: Path, copy: Path) -> None:
    """Copy a database with its write-ahead log, where a power cut leaves the last messages."""
    shutil.copyfile(path, copy)
    shutil.copyfile(journal, f"{copy}-wal")
    with suppress(sqlite3.Error), closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = DELETE")
