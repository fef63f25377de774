"""Reads users' files with clear errors, and writes files whole or not at all."""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.limits import MAX_FILE_BYTES
from vln_copilot_ros.core.user_input import check_nested_text, check_path, parse_yaml, user_path

T = TypeVar("T")


def cache_folder() -> Path:
    """Returns the folder that keeps downloads and caption embeddings."""
    return user_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "vln_copilot_ros"


def run_folder(kind: str) -> Path:
    """Returns runs/<kind>-<date>-<time>, where results go if the user names no folder."""
    return Path("runs", time.strftime(f"{kind}-%Y%m%d-%H%M%S"))


def read_json(path: Path, kind: type[T]) -> T:
    """Reads a JSON file as a `kind`, which is any type that pydantic can validate."""
    raw = read_bytes(path)
    try:
        content = json.loads(raw)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    # Walking a large file is slow. Only an escape, UTF-8's 0xED or UTF-16 can give a surrogate.
    if any(sign in raw for sign in (b"\\ud", b"\\uD", b"\xed", b"\0")):
        check_nested_text(content, f"a text in {path}")
    return validate(content, kind, str(path))


def read_yaml(path: Path, kind: type[T]) -> T:
    """Reads a YAML file as a `kind`, which is any type that pydantic can validate."""
    content = parse_yaml(read_bytes(path), path)
    if content is None:
        raise InputError(f"{path} is empty")
    return validate(content, kind, str(path))


def validate(content: object, kind: type[T], source: str) -> T:
    """Returns `content` as a `kind`. An InputError says which value of `source` is wrong."""
    try:
        return _adapter(kind).validate_python(content)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"])
        reason = first["msg"].removeprefix("Value error, ")
        if first["type"] not in ("missing", "value_error"):
            reason += f", got {_abridge(first['input'])}"
        raise InputError(": ".join(filter(None, (source, where.lstrip("."), reason)))) from error
    except ValueError as error:  # Python refuses to turn a number of thousands of digits into text.
        raise InputError(": ".join(filter(None, (source, str(error))))) from error


def write_json(path: Path, content: object, indent: int | None = 2) -> None:
    """Writes JSON, whole or not at all. NaN and infinity are refused."""
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=indent, allow_nan=False) + "\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields the path of a draft, which replaces `path` only if the block raises nothing."""
    if not path.name or path.is_dir():
        raise InputError(f"cannot write the file {path}, which is a folder")
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        draft.unlink(missing_ok=True)
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def make_folder(path: Path) -> None:
    """Creates a folder for output, so that a bad one is found before the work and not after."""
    check_path(path)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create the folder {path}: {error.strerror}") from error
    if not os.access(path, os.W_OK):
        raise InputError(f"cannot write in the folder {path}")


def sha256(paths: Iterable[Path]) -> str:
    """Returns the hexadecimal digest of the files' contents, one after the other."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """Reads a file. An InputError says why it cannot be read, or that it has over `limit` bytes."""
    too_large = InputError(f"{path} is larger than the limit of {limit // 2**20} MiB")
    check_path(path)
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as file:
            content = file.read(limit + 1)  # A pipe has no size to look at.
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > limit:
        raise too_large
    return content


@cache
def _adapter(kind: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _abridge(value: object) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    if isinstance(value, int) and value.bit_length() > 256:  # Python may refuse to print it.
        return "a huge number"
    return repr(value)[:80]
