"""Reads a bag as one stream of messages, however it was split, compressed or truncated."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from pydantic import BaseModel

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_yaml
from vln_copilot_ros.messages.cdr import decode
from vln_copilot_ros.worlds.bags.entries import Entry
from vln_copilot_ros.worlds.bags.part import Part

_STORAGE = re.compile(r"[^.].*\.(mcap|db3|bag)(\.zstd)?", re.IGNORECASE)


class Topic(NamedTuple):
    """A topic of a bag: its name, its message type and its number of messages."""

    name: str
    type: str
    messages: int


class _Information(BaseModel):
    relative_file_paths: list[str]


class _Metadata(BaseModel):
    rosbag2_bagfile_information: _Information


class Bag:
    """A rosbag2 that is open for reading. Use `open_bag` to get one.

    Everything is read from the storage files. metadata.yaml serves only to notice a missing one.

    Attributes:
        topics: Its topics, sorted by name.
        seconds: The time from its first message to its last.
    """

    def __init__(self, path: Path, scratch: Path) -> None:
        if not path.exists():
            raise InputError(f"there is no bag {path}")
        self.path = path = path.parent if path.name.lower() == "metadata.yaml" else path
        files = _storage_files(path) if path.is_dir() else [path]
        self._notes = _compare_metadata(path, files) if path.is_dir() else []
        self._unreadable: dict[str, None] = {}
        self._parts: list[Part] = []
        for number, file in enumerate(files):
            try:
                self._parts.append(Part(file, scratch / str(number)))
            except InputError as error:
                self._notes.append(str(error))
        counts: Counter[tuple[str, str]] = Counter()
        for part in self._parts:
            counts.update(part.counts)
        if not counts:
            raise InputError("; ".join(self.losses) or f"{path} holds no topics")
        self.topics = sorted(Topic(*key, count) for key, count in counts.items())
        times = [time for part in self._parts for time in part.span] or [0]
        self.seconds = (max(times) - min(times)) / 1e9

    @property
    def losses(self) -> list[str]:
        """A sentence on each damaged or missing file, and unreadable topic, found so far."""
        skipped = [f"unreadable messages on {topic} were passed over" for topic in self._unreadable]
        return self._notes + [part.damage for part in self._parts if part.damage] + skipped

    def named(self, *types: str) -> list[str]:
        """The names of the topics of these types that have messages, the fullest first."""
        found = [topic for topic in self.topics if topic.type in types and topic.messages]
        return [topic.name for topic in sorted(found, key=lambda topic: -topic.messages)]

    def entries(self, topics: Container[str]) -> Iterator[Entry]:
        """Yield the serialised messages on these topics, file by file."""
        for part in self._parts:
            yield from part.entries(topics)

    def decoded(self, entry: Entry) -> Any:
        """Deserialise a message. If that fails, add its topic to `losses` and return None."""
        try:
            return decode(entry.type, entry.data)
        except InputError:
            self.pass_over(entry.topic)
            return None

    def pass_over(self, topic: str) -> None:
        """Note in `losses` that a message on this topic was unreadable, and was skipped."""
        self._unreadable[topic] = None

    def first(self, topic: str) -> Any:
        """The first readable message on a topic, or None."""
        return next(filter(None, map(self.decoded, self.entries({topic}))), None)


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Open a bag for the length of a `with` block.

    Args:
        path: The bag's folder, its metadata.yaml, or one storage file to be read alone.

    Raises:
        InputError: There is no bag, or nothing in it can be read.
    """
    with TemporaryDirectory(prefix="vln-copilot-") as scratch:
        yield Bag(path, Path(scratch))


def _storage_files(folder: Path) -> list[Path]:
    """List a bag's storage files in numerical order.

    A compressed file beside its plain original is left out, since it may be half written.
    """
    names = {file.name for file in folder.iterdir() if file.is_file()}
    names = {name for name in names if _STORAGE.fullmatch(name)}
    names -= {f"{name}.zstd" for name in names}
    if not names:
        inner = sorted(file.parent.name for file in folder.glob("*/metadata.yaml"))
        hint = f". Its folder {inner[0]} is a bag" if inner else ""
        raise InputError(f"{folder} holds no .mcap or .db3 file{hint}")
    ordered = sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    return [folder / name for name in ordered]


def _compare_metadata(folder: Path, files: list[Path]) -> list[str]:
    if not (folder / "metadata.yaml").exists():
        return ["there is no metadata.yaml: the recorder may not have finished its last messages"]
    try:
        metadata = read_yaml(folder / "metadata.yaml", _Metadata)
    except InputError as error:
        return [f"metadata.yaml was not used: {error}"]
    listed = (Path(name).name for name in metadata.rosbag2_bagfile_information.relative_file_paths)
    found = {file.name.removesuffix(".zstd") for file in files}
    return [f"{name} is missing" for name in listed if name.removesuffix(".zstd") not in found]
