"""One storage file of a bag, whole or damaged. The file itself is never changed."""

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
_MOST_GROWTH = 1000  # Of a compressed file. Pictures of a blank wall come nowhere near it.


class Part:
    """`counts` is by topic and type, and `span` is the first and the last nanosecond.

    `scratch` is a name under which copies may be made. `damage` says what is wrong, if anything.
    """

    def __init__(self, path: Path, scratch: Path) -> None:
        self.name, self.damage = path.name, ""
        self.counts: Counter[tuple[str, str]] = Counter()
        self.span: tuple[int, ...] = ()
        plain = _unpacked(path, scratch) if _head(path).startswith(_ZSTD) else path
        # rosbags goes by the suffix, and takes a "?" or "#" in a path for the end of it.
        self._path = scratch.with_suffix(_suffix(plain, path))
        if (journal := Path(f"{path}-wal")).is_file() and journal.stat().st_size:
            _copy_with_journal(plain, journal, self._path)
        else:
            self._path.symlink_to(plain.resolve())
        try:
            self._count_by_index()
        except Exception:  # rosbags passes on the errors of struct, SQLite and zstd.
            self._count_what_is_left()

    def entries(self, topics: Container[str]) -> Iterator[Entry]:
        for entry in self._stored(topics):
            if entry.data.startswith(_ZSTD):  # Serialised data starts with a zero.
                with suppress(zstd.ZstdError):
                    data = zstd.ZstdDecompressor().decompress(entry.data, MAX_MESSAGE_BYTES)
                    entry = entry._replace(data=data)
            yield entry

    def _stored(self, topics: Container[str]) -> Iterator[Entry]:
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
        yield from (e for e in self._salvaged() if e.topic in topics and e.nanoseconds > last)

    def _count_by_index(self) -> None:
        with Reader(self._path) as reader:
            for connection in reader.connections:
                self.counts[connection.topic, connection.msgtype] += connection.msgcount
            if reader.message_count:
                self.span = reader.start_time, reader.end_time

    def _count_what_is_left(self) -> None:
        self.counts.clear()
        for topic, kind, nanoseconds, _ in self._salvaged():
            self.counts[topic, kind] += 1
            times = *self.span, nanoseconds
            self.span = min(times), max(times)
        seconds = (self.span[1] - self.span[0]) / 1e9 if self.span else 0
        self.damage = f"{self.name} is cut short or damaged: " + (
            f"{self.counts.total():,} messages, over {seconds:.1f} s, were saved; the rest is lost"
            if self.counts
            else "no whole message is left in it"
        )

    def _salvaged(self) -> Iterator[Entry]:
        return (salvage_mcap if self._path.suffix == ".mcap" else salvage_sqlite)(self._path)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def _suffix(plain: Path, shown: Path) -> str:
    head = _head(plain)
    if head.startswith(b"#ROSBAG"):
        raise InputError(f"{shown} is a ROS 1 bag: convert it with `rosbags-convert`")
    for magic, suffix in _SUFFIXES.items():
        if head.startswith(magic):
            return suffix
    raise InputError(f"{shown} is neither MCAP nor SQLite" if head else f"{shown} is empty")


def _unpacked(path: Path, copy: Path) -> Path:
    """As much of it as there is. SQLite cannot read a stream."""
    limit = _MOST_GROWTH * path.stat().st_size + MAX_MESSAGE_BYTES
    with zstd.open(path) as packed, copy.open("wb") as file, suppress(EOFError, zstd.ZstdError):
        while block := packed.read1(2**20):
            file.write(block)
            if file.tell() > limit:
                raise InputError(f"{path} unpacks to over {_MOST_GROWTH} times its size")
    return copy


def _copy_with_journal(path: Path, journal: Path, copy: Path) -> None:
    """A recorder that lost its power leaves its last messages in the write-ahead log."""
    shutil.copyfile(path, copy)
    shutil.copyfile(journal, f"{copy}-wal")
    with suppress(sqlite3.Error), closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = DELETE")
