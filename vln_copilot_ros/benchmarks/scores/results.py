"""Reads result files in the forms that people publish, and writes rows of the official form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from vln_copilot_ros.benchmarks.datasets.episodes import Id
from vln_copilot_ros.core._json_lines import is_json_lines, read_json_lines
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_json, validate
from vln_copilot_ros.core.records import Outcome
from vln_copilot_ros.core.settings import Task
from vln_copilot_ros.worlds.matterport.world import Stance

MAX_TRAJECTORY = 10_000  # Viewpoints in one result.
_ID_KEYS = ("instr_id", "inst_idx", "instruction_id")
_PATH_KEYS = ("trajectory", "pred_path", "path")


@dataclass(frozen=True)
class Result:
    """What an agent did in one episode: the viewpoints that it passed, and the object it named."""

    episode: str
    places: tuple[str, ...]
    box: str | None = None


def _flatten_viewpoints(trajectory: object) -> object:
    """Flattens `id`, `[id, heading, elevation]` and DUET's `[id, id, ...]` alike."""
    if not isinstance(trajectory, list):
        return trajectory
    places = []
    for entry in trajectory:
        parts = entry if isinstance(entry, list) else [entry]
        posed = len(parts) == 3 and all(isinstance(part, int | float) for part in parts[1:])
        places += parts[:1] if posed else parts
    return places


class _Row(BaseModel):
    episode: Id = Field(validation_alias=AliasChoices(*_ID_KEYS))
    places: Annotated[list[str], BeforeValidator(_flatten_viewpoints)] = Field(
        validation_alias=AliasChoices(*_PATH_KEYS), min_length=1, max_length=MAX_TRAJECTORY
    )
    box: Id | None = Field(default=None, validation_alias=AliasChoices("predObjId", "pred_objid"))


def read_results(path: Path) -> list[Result]:
    """Reads results in JSON or JSON Lines, or raises an InputError that names the faulty row."""
    results = []
    if is_json_lines(path):
        rows = list(read_json_lines(path, dict[str, Any]))
    else:
        rows = read_json(path, list[dict[str, Any]])
    for number, content in enumerate(rows):
        if number == 0 and not content.keys() & {*_ID_KEYS, *_PATH_KEYS}:
            continue  # A summary of the rows, which is not to be trusted.
        name = next((f"episode {content[k]}" for k in _ID_KEYS if k in content), f"row {number}")
        row = validate(content, _Row, f"{path}: {name}")
        results.append(Result(row.episode, tuple(row.places), row.box))
    if not results:
        raise InputError(f"{path} holds no results")
    return results


def submission_row(
    task: Task, episode: str, trajectory: Sequence[Stance], box: str | None
) -> dict[str, object]:
    """Builds one episode's row for the benchmark's server, with every viewpoint that was passed."""
    # Matterport3D's 36 views are 12 headings at each of 3 elevations, all 30 degrees apart.
    poses = [
        [place, math.radians(30 * (view % 12)), math.radians(30 * (view // 12 - 1))]
        for place, view in trajectory
    ]
    if task == "cvdn-target":
        return {"inst_idx": _parse_if_integer(episode), "trajectory": poses}
    row: dict[str, object] = {"instr_id": episode, "trajectory": poses}
    if task == "reverie":
        row["predObjId"] = box and _parse_if_integer(box)
    return row


def outcome_row(episode: str, outcome: Outcome) -> dict[str, object]:
    """Builds one episode's row of outcomes.json: the agent's own account of how it ended."""
    return {
        "instr_id": episode,
        "status": outcome.status,
        "reply": outcome.reply,
        "confidence": outcome.confidence,
    }


def _parse_if_integer(text: str) -> int | str:
    return int(text) if text.isdecimal() and str(int(text)) == text else text
