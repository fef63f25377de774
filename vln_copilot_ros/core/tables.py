"""Reads tables as people save them: CSV from any spreadsheet, or a list in JSON or YAML."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_bytes, read_json, read_yaml, validate

MAX_TABLE_BYTES = 16 * 2**20
_MAX_TITLE_LINES = 100

# On a short table, these cannot be told from Windows-1252, which Excel's plain "CSV" is in the
# West, or from Windows-1251. Leaving them out lets those two win.
_UNLIKELY_ENCODINGS = [
    *(f"iso-8859-{part}" for part in (1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 13, 15, 16)),
    *("windows-1250", "windows-1257", "windows-1258", "maccentraleurope", "maccyrillic"),
    *("ibm852", "ibm855", "ibm862", "ibm865", "ibm866", "cp737", "koi8-r", "tis-620", "johab"),
]
# The minus sign, its small and full-width forms, and the typographer's hyphens and dashes.
_MINUS_SIGNS = str.maketrans(dict.fromkeys("\u2212\ufe63\uff0d\u2010\u2011\u2012\u2013\u2014", "-"))
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
# A whole cell such as "Total", "Grand total:", "Sum (m)", "Total: 3 goals" or "Floor 2 Total".
_SUMMARY_LABEL = re.compile(
    r"""\W*
    ( ((grand|overall|column)\s+)?
      ( (sub[-\s]?)?totals? | sums? | averages? | avg | mean | median | count | overall | summary
      | min(imum)? | max(imum)? | std\.?\s?dev | Σ
      | gesamt(summe|ergebnis)? | (zwischen)?summe | ergebnis | mittelwert | durchschnitt
      | (sous-)?total(\s+g[eé]n[eé]ral)? | somme | moyenne | suma | promedio | totale | totaal
      | totalt | summa | razem | итого? | всего | сумма | среднее | 合计 | 总计 | 合計 )
      (\s+(of\s+)?(all|rows|goals|poses|episodes|instructions|images|distance|count|sum|[xyz]))*
    | (\w+\s+)?(?!(the|a|to)\s)\w+\s+(sub)?total )
    \s*([:=].* | \(.*\) | \d[\d.,]*(\s+(m|rows|goals|poses|episodes))?)?
    \W*""",
    re.IGNORECASE | re.VERBOSE,
)
_log = logging.getLogger(__name__)

_Cells = dict[str, Any]  # A row's cells, by the name of their column.
_Rows = Iterator[tuple[str, _Cells]]  # Each row, after where it stands, such as "line 3".


class Row(BaseModel):
    """The base class of a table's rows. A subclass's fields are the table's columns."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


R = TypeVar("R", bound=Row)


def read_table(path: Path, kind: type[R]) -> list[R]:
    """Reads and validates the rows of a table.

    Columns may come in any order and case, and an empty cell takes its column's default.
    A title above the header, a row of totals and an unknown column are each left out with a
    warning.

    Args:
        path: A .json, .yaml or .yml file with a list of mappings. Any other is read as CSV,
            separated by commas, semicolons or tabs.
        kind: The class of a row. Its first field says what a row is about.

    Raises:
        InputError: The file cannot be read, lacks a column, or has no rows or a wrong one.
    """
    content = read_bytes(path, MAX_TABLE_BYTES)
    is_list = path.suffix.lower() in (".json", ".yaml", ".yml")
    source = _read_entries(path) if is_list else _read_csv(path, _decode(path, content), kind)
    required = _required_columns(kind)
    types = {name: field.annotation for name, field in kind.model_fields.items()}
    numeric = {name for name, held in types.items() if float in (held, *get_args(held))}
    rows = []
    columns = set[str]()
    for where, cells in source:
        columns |= {_column_name(name) for name in cells}
        if absent := [name for name in required if name not in columns]:
            raise InputError(f"{path} has no column {absent[0]!r}, only {_join_names(columns)}")
        filled = {_column_name(key): cell for key, cell in cells.items() if cell not in ("", None)}
        if label := _find_summary_label(filled, kind):
            _log.warning("%s, %s: left out as a row of totals: %r", path, where, label[:80])
            continue
        filled |= {name: _normalise_number(filled[name]) for name in numeric & filled.keys()}
        rows.append(validate(filled, kind, f"{path}, {where}"))
    if not rows:
        raise InputError(f"{path} holds no rows")
    if unused := columns - kind.model_fields.keys() - {""}:
        _log.warning("%s: not used: %s", path, _join_names(unused))
    return rows


def _required_columns(kind: type[Row]) -> list[str]:
    return [name for name, field in kind.model_fields.items() if field.is_required()]


def _column_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def _join_names(columns: set[str]) -> str:
    return ", ".join(map(repr, sorted(columns)))[:200]


def _normalise_number(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    number = cell.translate(_MINUS_SIGNS)
    return number.replace(",", ".") if _DECIMAL_COMMA.fullmatch(number) else number


def _find_summary_label(filled: _Cells, kind: type[Row]) -> str | None:
    """Returns the "Total" or the like that marks a row as a summary of the others.

    It stands where the instruction or the image would, or else it leads a row that has no words
    there. So a note that says "average" beside a real instruction marks nothing.
    """
    subject = str(filled.get(next(iter(kind.model_fields), ""), ""))
    if not any(map(str.isalpha, subject)):
        subject = str(next(iter(filled.values()), ""))
    return subject if len(subject) < 100 and _SUMMARY_LABEL.fullmatch(subject) else None


def _read_entries(path: Path) -> _Rows:
    read = read_json if path.suffix.lower() == ".json" else read_yaml
    for number, entry in enumerate(read(path, list[dict[str, Any]]), 1):
        yield f"entry {number}", entry


def _decode(path: Path, content: bytes) -> str:
    from bs4 import UnicodeDammit

    if not content:
        return ""

    # It takes Unicode if that fits, then the code page that cchardet finds, then Windows-1252.
    decoded = UnicodeDammit(
        content,
        user_encodings=[json.detect_encoding(content)],
        exclude_encodings=_UNLIKELY_ENCODINGS,
    )
    text = decoded.unicode_markup or ""
    if decoded.contains_replacement_characters or "\0" in text:
        raise InputError(f"{path} is not text in an encoding that is known: save it as CSV UTF-8")
    if not str(decoded.original_encoding).startswith("utf"):
        example = next((line for line in text.splitlines() if not line.isascii()), "")
        _log.warning(
            "%s was read as %s. If %r looks wrong, save it as CSV UTF-8",
            path,
            decoded.original_encoding,
            example[:80],
        )
    return text


def _read_csv(path: Path, text: str, kind: type[Row]) -> _Rows:
    lines = io.StringIO(text, newline=None).readlines()
    start = _find_header(lines, kind)
    for number, line in enumerate(lines[:start], 1):
        if _has_content(line):
            _log.warning("%s, line %d: left out as a title: %r", path, number, line.strip()[:80])
    reader = _reader_from(lines, start)
    try:
        header = [_column_name(cell) for cell in next(reader, [])]
        if len(set(named := [name for name in header if name])) < len(named):
            raise csv.Error("the header must name each column once")
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                delimiter = reader.dialect.delimiter
                raise csv.Error(f"it has more cells than columns; quote any {delimiter!r} in one")
            if any(cells):
                cells += [""] * (len(header) - len(cells))
                yield f"line {start + reader.line_num}", dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}") from error


def _find_header(lines: list[str], kind: type[Row]) -> int:
    """Returns the index of the first line that names every required column.

    If none does, it is the line that names the most columns, so that the error can say what lacks.
    """
    counts = {}
    candidates = (index for index, line in enumerate(lines) if _has_content(line))
    for index in islice(candidates, _MAX_TITLE_LINES + 1):
        try:
            names = {_column_name(cell) for cell in next(_reader_from(lines, index))}
        except csv.Error:  # A title may hold a stray quote.
            names = set()
        counts[index] = len(names & kind.model_fields.keys())
        if counts[index] and names.issuperset(_required_columns(kind)):
            return index
    return max(counts, key=counts.__getitem__, default=len(lines))


def _has_content(line: str) -> bool:
    """Empty cells do not count, nor does the "sep=;" with which Excel names its delimiter."""
    return line.strip().strip(',;\t" ').lower() not in ("", "sep=")


def _reader_from(lines: list[str], start: int) -> Any:
    """Returns a CSV reader of `lines[start:]`, with the delimiter that the first uses most."""
    delimiter = max(",;\t", key="".join(lines[start : start + 1]).count)
    rest = islice(lines, start, None)
    return csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
