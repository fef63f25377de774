"""The format of a run's trace, and its reader.

A trace is JSON with one record a line, so that a run which was cut short can still be shown.
Positions are in metres and angles in radians, in the map's frame.
"""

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
TRACE = "trace.jsonl"
RECORDED_TRACE = "recorded.jsonl"
_MAX_LINE_BYTES = 64 * 2**20
Point = tuple[float, float]


class Record(BaseModel):
    """The base of a trace's records, which are frozen and hold only finite numbers."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Title(Record):
    """A trace's first line, with the run's title and the format's version."""

    kind: Literal["title"] = "title"
    format_version: int = FORMAT_VERSION
    text: str


class Note(Record):
    """A sentence for the report's reader."""

    kind: Literal["note"] = "note"
    text: str


class Summary(Record):
    """The run's figures and their provenance, as in metrics.json."""

    kind: Literal["summary"] = "summary"
    figures: dict[str, float]
    produced_by: dict[str, Any]


class FloorShape(Record):
    """A polygon of a floor plan: a room's floor, a piece of furniture or a wall."""

    kind: Literal["floor", "item", "wall"]
    corners: list[Point] = Field(min_length=3)
    label: str = ""


class MapUpdate(Record):
    """The places, edges and shapes of a building that the trace has not held before."""

    kind: Literal["building"] = "building"
    building: str
    places: dict[str, Position] = {}
    edges: list[Edge] = []
    shapes: list[FloorShape] = []


class SeenView(Record):
    """One view of a panorama, with its caption and its thumbnail."""

    yaw: float
    elevation: float
    caption: str
    jpeg: str  # In base64.


class PanoramaRecord(Record):
    """A panorama, written once however often it is seen.

    Attributes:
        key: The name by which a `StepRecord` refers to it.
        ways: The index of the view that shows each waypoint, by the waypoint's id.
    """

    kind: Literal["sight"] = "sight"
    key: str
    caption: str
    views: list[SeenView]
    ways: dict[str, int]


class StepRecord(Record):
    """One step of an episode.

    Attributes:
        place: Where the agent stood.
        sight: The key of the `PanoramaRecord` that it saw.
        yaw: The way that it faced.
        action: What it did. "undecided" if the episode ended before a decision.
        route: The places that it chose to move through.
        chances: The probabilities of the likeliest places, by id, and under "" that of stopping.
        confidence: From 0 to 1, how good an ending `place` would have been.
        confusion: The entropy of the unaided policy's choice, in bits.
        guidance: The copilot's answer, if it was asked.
    """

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
    """One episode.

    Attributes:
        success: None if it cannot be judged.
        verdict: A phrase on how it ended.
        status: The agent's own word for its ending. Empty if the trace does not say.
        reply: What the agent said at its end.
        figures: Its metrics, as the page shows them.
        differing: In a replay, the number of decisions that differ from the recorded ones.
        translation: The copilot's plain command for a vague instruction.
        path: The places passed.
        moves: Its steps.
        track: The robot's true x and y over time, if they are known.
        reference: The benchmark's annotated path.
        goals: The places at which stopping is right.
        areas: The polygons in which stopping is right.
    """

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
    status: str = ""
    reply: str = ""


Line = Title | Note | Summary | MapUpdate | PanoramaRecord | EpisodeRecord
_LINE: TypeAdapter[Line] = TypeAdapter(Annotated[Line, Field(discriminator="kind")])


def find_trace(run: Path) -> Path:
    """The path of a run's trace, given the trace or its folder. Raises InputError with none."""
    path = run / TRACE if run.is_dir() else run
    if not path.is_file():
        raise InputError(f"there is no {path}: give the --out folder of an eval, demo or replay")
    return path


def read_trace(path: Path) -> Iterator[Line]:
    """Yield a trace's records, its `Title` first. A truncated last line only gives a warning.

    Raises:
        InputError: The file is no trace, has another format, or is damaged before its end.
    """
    with path.open("rb") as file:
        lines = iter(partial(file.readline, _MAX_LINE_BYTES), b"")
        yield _read_title(path, next(lines, b""))
        for number, line in enumerate(lines, 2):
            try:
                if line.strip():
                    yield _LINE.validate_json(line)
            except ValidationError as error:
                if line.endswith(b"\n") or file.read(1):
                    reason = error.errors()[0]["msg"]
                    raise InputError(f"{path} is damaged at line {number}: {reason}") from error
                logging.getLogger(__name__).warning("%s is cut short at line %d", path, number)


def _read_title(path: Path, line: bytes) -> Title:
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
