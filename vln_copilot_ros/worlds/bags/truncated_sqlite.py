"""Reads the rows of a damaged SQLite bag from its leaf pages.

SQLite refuses a file that is cut short, and the pages that lead to the first rows are often among
the last written. The layout is that of https://www.sqlite.org/fileformat2.html.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from vln_copilot_ros.worlds.bags.entries import MAX_MESSAGE_BYTES, Entry

_TABLE_LEAF = b"\x0d"
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_DAMAGE = (EOFError, IndexError, ValueError, struct.error)


def salvage_sqlite(path: Path) -> Iterator[Entry]:
    """Yield every whole message that is left in the file, in the order of its rows.

    A leaf page does not name its table, so a row is recognised by the types of its columns.
    """
    with path.open("rb") as file:
        pages = _Pages(file, path.stat().st_size)
        topics = {}
        leaves = {}
        for number in pages.numbers:
            for key, row in pages.rows(number):
                match row:
                    case [None, int(), int(), bytes()]:
                        leaves[key] = number
                        break
                    case [None, str(name), str(kind), "cdr", *_]:
                        topics[key] = name, kind
        for key in sorted(leaves):
            for _, row in pages.rows(leaves[key]):
                match row:
                    case [None, int(topic), int(nanoseconds), bytes(data)] if topic in topics:
                        yield Entry(*topics[topic], nanoseconds, data)


class _Pages:
    def __init__(self, file: BinaryIO, file_bytes: int) -> None:
        size, reserved = struct.unpack(">16xH2xB", file.read(21).ljust(21, b"\0"))
        self._file = file
        self._size = 2**16 if size == 1 else max(size, 512)
        self._usable = self._size - reserved
        self._largest = min(file_bytes, MAX_MESSAGE_BYTES)
        self.numbers = range(2, file_bytes // self._size + 1)  # The first holds the schema.

    def rows(self, number: int) -> Iterator[tuple[int, list[Any]]]:
        """The id and the columns of each whole row, if the page is a table's leaf."""
        page = self._read(number)
        if not page.startswith(_TABLE_LEAF):
            return
        with suppress(*_DAMAGE):
            (count,) = struct.unpack_from(">H", page, 3)
            for start in struct.unpack_from(f">{count}H", page, 8):
                size, start = _read_varint(page, start)
                key, start = _read_varint(page, start)
                yield key, _parse_columns(self._read_payload(page, start, size))

    def _read_payload(self, page: bytes, start: int, size: int) -> bytes:
        """Read a row's bytes. What does not fit in its leaf continues in overflow pages."""
        max_local = self._usable - 35
        min_local = (self._usable - 12) * 32 // 255 - 23
        if size <= max_local:
            return page[start : start + size]
        if size > self._largest:
            raise ValueError("a row is too large")
        local = min_local + (size - min_local) % (self._usable - 4)
        end = start + (local if local <= max_local else min_local)
        payload = bytearray(page[start:end])
        link = page[end : end + 4]
        while len(payload) < size:
            page = self._read(int.from_bytes(link, "big"))
            payload += page[4 : self._usable]
            link = page[:4]
        return bytes(payload[:size])

    def _read(self, number: int) -> bytes:
        if number not in self.numbers:
            raise EOFError
        self._file.seek((number - 1) * self._size)
        return self._file.read(self._size)


def _parse_columns(payload: bytes) -> list[Any]:
    header_end, at = _read_varint(payload, 0)
    start = header_end
    columns = list[Any]()
    while at < header_end:
        code, at = _read_varint(payload, at)
        size = (code - 12) // 2 if code >= 12 else _INTEGER_BYTES.get(code, 0)
        value = payload[start : start + size]
        start = start + size
        if code >= 12:
            columns.append(value.decode() if code % 2 else value)
        else:
            columns.append(int.from_bytes(value, "big") if size else {8: 0, 9: 1}.get(code))
    if start != len(payload):
        raise ValueError("a row's columns do not fill it")
    return columns


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Read a variable-length integer, and return it with the offset of its end.

    None that is read here needs the ninth byte.
    """
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError("a number is too long")
