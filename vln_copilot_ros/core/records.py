"""The records that pass between worlds, the map and policies. Metres and radians throughout."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vln_copilot_ros.core.geometry import Position

Array = NDArray[Any]
Edge = tuple[str, str]


@dataclass(frozen=True)
class View:
    """One picture of a panorama. The caption is empty where only features are known."""

    yaw: float
    elevation: float
    caption: str
    thumbnail: bytes = b""  # JPEG


@dataclass(frozen=True)
class Waypoint:
    """A place that can be reached directly, and the index of the view that shows it."""

    place: str
    position: Position
    view: int


@dataclass(frozen=True)
class Box:
    """An object that the agent may name. Its width and height are shares of a view's."""

    id: str
    yaw: float
    elevation: float
    width: float
    height: float
    caption: str


@dataclass(frozen=True, eq=False)
class Features:
    """Image features, a float32 row for each view and each box, tagged by their encoder."""

    encoder: str
    views: Array
    boxes: Array

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Features)
            and self.encoder == other.encoder
            and np.array_equal(self.views, other.views)
            and np.array_equal(self.boxes, other.boxes)
        )


@dataclass(frozen=True)
class Observation:
    """What the agent perceives from one place. All directions are in the map's frame.

    A robot adds a `caption` of the whole place, the `ranges` to the nearest obstacle on each
    degree of yaw (0 where unknown), and the Unix time at which the panorama was taken.
    """

    place: str
    position: Position
    yaw: float
    elevation: float
    views: tuple[View, ...]
    waypoints: tuple[Waypoint, ...]
    boxes: tuple[Box, ...] = ()
    features: Features | None = None
    caption: str = ""
    ranges: tuple[float, ...] = ()
    taken_at: float = 0.0


@dataclass(frozen=True)
class Step:
    """One decision of one episode, numbered from 1."""

    episode: str
    number: int


@dataclass(frozen=True)
class Scores:
    """A policy's logits for stopping and for each place that may be chosen.

    `confidence`, from 0 to 1, says how good an ending the current place would be,
    and `box` is the object that the policy would name there.
    """

    stop: float
    places: Mapping[str, float]
    confidence: float
    box: str | None = None


@dataclass(frozen=True)
class Candidate:
    """A way on from here, as the copilot is told of it."""

    caption: str
    picture: bytes = b""  # JPEG


@dataclass(frozen=True)
class Situation:
    """The scene in words. `place` and `trajectory` hold captions, the latter oldest first."""

    instruction: str
    place: str = ""
    candidates: tuple[Candidate, ...] = ()
    trajectory: tuple[str, ...] = ()


@dataclass(frozen=True)
class Guidance:
    """The copilot's answer, or the `failure` that left it without one."""

    kind: str
    text: str = ""
    model: str = ""
    seconds: float = 0.0
    cached: bool = False
    failure: str = ""


@dataclass(frozen=True)
class Decision:
    """Walk `route`, which leaves out the current place. With `stop`, the episode then ends.

    `positions` are those of `place` and of the route. `facing` is the yaw of the object
    that was asked for, which a robot turns to and draws near. `confusion`, in bits, is
    the unaided policy's; `scores` are those after any `guidance`.
    """

    step: Step
    place: str
    route: tuple[str, ...]
    stop: bool
    scores: Scores
    positions: tuple[Position, ...] = ()
    facing: float | None = None
    confusion: float = 0.0
    guidance: Guidance | None = None

    @property
    def target(self) -> str:
        return self.route[-1] if self.route else self.place


@dataclass(frozen=True)
class Outcome:
    """The places passed, the object named, the confidence in the stop and the copilot's words."""

    path: tuple[str, ...] = ()
    box: str | None = None
    confidence: float = 0.0
    guidance: tuple[Guidance, ...] = ()
