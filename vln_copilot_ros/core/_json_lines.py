"""Reads JSON Lines, plain or gzipped."""

import gzip
import json
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import validate
from vln_copilot_ros.core.user_input import check_nested_text, check_path

T = TypeVar("T")

_MAX_LINE_BYTES = 4 * 2**20
_MAX_BYTES = 2 * 2**30  # Unpacked. RxR's training split has about 1 GB.


def is_json_lines(path: Path) -> bool:
    return path.name.lower().endswith((".jsonl", ".jsonl.gz"))


def read_json_lines(path: Path, kind: type[T]) -> Iterator[T]:
    """Yields each line that is not blank as a `kind`. An InputError names the faulty line."""
    check_path(path)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            for number, line in enumerate(iter(partial(file.readline, _MAX_LINE_BYTES), b""), 1):
                if len(line) == _MAX_LINE_BYTES or file.tell() > _MAX_BYTES:
                    raise InputError(f"{path} is over the limit of 4 MiB a line, or 2 GiB in all")
                if line.strip():
                    yield _read_line(line, kind, f"{path}, line {number}")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from error


def _read_line(line: bytes, kind: type[T], source: str) -> T:
    try:
        content = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}") from error
    if b"\\ud" in line.lower() or b"\xed" in line:  # Only these can give half of a character.
        check_nested_text(content, f"a text in {source}")
    return validate(content, kind, source)
