"""Saves a generated instruction set in GSA-R2R's layout, with a summary."""

from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from vln_copilot_ros import __version__
from vln_copilot_ros.core.files import make_folder, write_json
from vln_copilot_ros.language.words import words_of

FORMAT_VERSION = 1
SUMMARY = "instructions.json"
InstructionRow = dict[str, Any]


def save_set(
    files: Mapping[str, list[InstructionRow]], about: InstructionRow, out: Path
) -> InstructionRow:
    """Write each file's rows under `out`, and return the summary, which includes `about`."""
    summary = {
        "format_version": FORMAT_VERSION,
        "written_by": f"vln_copilot_ros {__version__}: model-written, and checked by nobody",
        **about,
        "files": {name: _summarise(rows) for name, rows in files.items()},
    }
    write_json(out / SUMMARY, summary)  # First, since it marks the folder as ours.
    for name, rows in files.items():
        make_folder((path := out / "gsa-r2r/Validation" / name).parent)
        write_json(path, rows, indent=1)
    return summary


def _summarise(rows: list[InstructionRow]) -> dict[str, float]:
    """Return a file's number of instructions, and its rates in percent."""

    def percent(holds: Callable[[InstructionRow], bool]) -> float:
        return round(100 * fmean(map(holds, rows)), 1) if rows else 0.0

    if rows and "basic" not in rows[0]:
        return {
            "instructions": len(rows),
            "drafts_followed": percent(lambda row: row["draft_followed"]),
            "corrected": percent(lambda row: row["instructions"] != [row["draft"]]),
        }
    return {
        "instructions": len(rows),
        "keep_sides": percent(lambda row: row["keeps_sides"]),
        "keep_sides_at_once": percent(lambda row: row["keeps_sides"] and row["attempt"] == 1),
        "unchanged": percent(
            lambda row: words_of(row["instructions"][0]) == words_of(row["basic"])
        ),
    }
