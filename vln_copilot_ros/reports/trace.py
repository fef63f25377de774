"""A run's trace: JSON, one record a line, so that a run which was cut short can still be shown."""

import json
import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Edge, Guidance

FORMAT_VERSION = 1
TRACE, RECORDED_TRACE = "trace.jsonl", "recorded.jsonl"
_MAX_LINE_BYTES = 64 * 2**20
Point = tuple[float, float]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Title(Record):
    """The first line."""

    kind: Literal["title"] = "title"
    format_version: int = FORMAT_VERSION
    text: str


class Note(Record):
    kind: Literal["note"] = "note"
    text: str


class Summary(Record):
    kind: Literal["summary"] = "summary"
    figures: dict[str, float]
    produced_by: dict[str, Any]


class FloorShape(Record):
    """Part of a floor plan."""

    kind: Literal["floor", "item", "wall"]
    corners: list[Point] = Field(min_length=3)
    label: str = ""


class MapUpdate(Record):
    """What is new of a building."""

    kind: Literal["building"] = "building"
    building: str
    places: dict[str, Position] = {}
    edges: list[Edge] = []
    shapes: list[FloorShape] = []


class SeenView(Record):
    yaw: float
    elevation: float
    caption: str
    jpeg: str  # In base64.


class PanoramaRecord(Record):
    """A panorama. `ways` gives the index of the view that shows each waypoint."""

    kind: Literal["sight"] = "sight"
    key: str
    caption: str
    views: list[SeenView]
    ways: dict[str, int]


class StepRecord(Record):
    """One step. `chances` are those of the likeliest places, and under "" that of stopping."""

    place: str
    sight: str
    yaw: float
    action: Literal["goes", "stops", "gives up", "undecided"]
    route: tuple[str, ...] = ()
    chances: list[tuple[str, float]] = []
    confidence: float | None = None
    confusion: float | None = None
    guidance: Guidance | None = None


class EpisodeRecord(Record):
    """One episode. `track` is the true motion, `reference` an annotated path, and `goals` and
    `areas` are where stopping is right. A replay says how many decisions are `differing`."""

    kind: Literal["episode"] = "episode"
    id: str
    building: str
    instruction: str
    success: bool | None = None
    verdict: str = ""
    figures: dict[str, float] = {}
    differing: int = 0
    translation: Guidance | None = None
    path: tuple[str, ...] = ()
    moves: list[StepRecord] = []
    track: list[Point] = []
    reference: tuple[str, ...] = ()
    goals: tuple[str, ...] = ()
    areas: list[list[Point]] = []


Line = Title | Note | Summary | MapUpdate | PanoramaRecord | EpisodeRecord
_LINE: TypeAdapter[Line] = TypeAdapter(Annotated[Line, Field(discriminator="kind")])


def find_trace(run: Path) -> Path:
    """`run` is a trace, or the folder of one."""
    path = run / TRACE if run.is_dir() else run
    if not path.is_file():
        raise InputError(f"there is no {path}: give the --out folder of an eval, demo or replay")
    return path


def read_trace(path: Path) -> Iterator[Line]:
    with path.open("rb") as file:
        lines = iter(partial(file.readline, _MAX_LINE_BYTES), b"")
        yield _title(path, next(lines, b""))
        for number, line in enumerate(lines, 2):
            try:
                if line.strip():
                    yield _LINE.validate_json(line)
            except ValidationError as error:
                if line.endswith(b"\n") or file.read(1):
                    reason = error.errors()[0]["msg"]
                    raise InputError(f"{path} is damaged at line {number}: {reason}") from error
                logging.getLogger(__name__).warning("%s is cut short at line %d", path, number)


def _title(path: Path, line: bytes) -> Title:
    try:
        title = Title.model_validate(json.loads(line))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not the trace of an eval, demo or replay") from error
    if title.format_version != FORMAT_VERSION:
        raise InputError(
            f"{path} has trace format {title.format_version}, and this release reads "
            f"{FORMAT_VERSION}; a newer format needs a newer vln_copilot_ros"
        )
    return title
