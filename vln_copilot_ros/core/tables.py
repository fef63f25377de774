"""Tables as people save them: CSV from any spreadsheet, or a list in JSON or YAML."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_bytes, read_json, read_yaml, validate

MAX_TABLE_BYTES = 16 * 2**20
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
_Cells = Iterator[tuple[str, dict[str, Any]]]


class Row(BaseModel):
    """Its fields are a table's columns."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


R = TypeVar("R", bound=Row)


def read_table(path: Path, kind: type[R]) -> list[R]:
    """Names of columns may be in any case. An empty cell takes its column's default."""
    content = read_bytes(path, MAX_TABLE_BYTES)
    listed = path.suffix.lower() in (".json", ".yaml", ".yml")
    rows, columns = [], set[str]()
    types = {name: field.annotation for name, field in kind.model_fields.items()}
    numbers = {name for name, held in types.items() if float in (held, *get_args(held))}
    for where, cells in _entries(path) if listed else _lines(path, _text(path, content)):
        named = {_column(name): cell for name, cell in cells.items() if cell not in ("", None)}
        for name in numbers & named.keys():
            if _DECIMAL_COMMA.fullmatch(str(named[name])):
                named[name] = named[name].replace(",", ".")
        columns |= {_column(name) for name in cells}
        for name, field in kind.model_fields.items():
            if field.is_required() and name not in columns:
                raise InputError(f"{path} has no column {name!r}, only {_listed(columns)}")
        rows.append(validate(named, kind, f"{path}, {where}"))
    if not rows:
        raise InputError(f"{path} holds no rows")
    if unused := columns - kind.model_fields.keys() - {""}:
        logging.getLogger(__name__).warning("%s: not used: %s", path, _listed(unused))
    return rows


def _column(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _listed(columns: set[str]) -> str:
    return ", ".join(map(repr, sorted(columns)))[:200]


def _entries(path: Path) -> _Cells:
    read = read_json if path.suffix.lower() == ".json" else read_yaml
    for number, entry in enumerate(read(path, list[dict[str, Any]]), 1):
        yield f"entry {number}", entry


def _text(path: Path, content: bytes) -> str:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = content.decode("cp1252", "replace")  # What Excel's plain "CSV" is.
    if "\0" in text:
        raise InputError(f"{path} is not text: save it as CSV")
    return text


def _lines(path: Path, text: str) -> _Cells:
    first = re.split(r"[\r\n]", text.lstrip(), maxsplit=1)[0]
    delimiter, header = max(",;\t", key=first.count), list[str]()
    stream = io.StringIO(text, newline=None)
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for line in reader:
            cells = [cell.strip() for cell in line]
            if not any(cells) or (not header and cells[0].lower() == "sep="):
                continue
            if not header:
                header = _header(path, cells)
            elif any(cells[len(header) :]):
                raise csv.Error(f"it has more cells than columns; quote any {delimiter!r} in one")
            else:
                cells += [""] * (len(header) - len(cells))
                yield f"line {reader.line_num}", dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error


def _header(path: Path, cells: list[str]) -> list[str]:
    names = [_column(cell) for cell in cells]
    if len(set(named := [name for name in names if name])) < len(named):
        raise InputError(f"{path}: the first line must name each column once")
    return names
