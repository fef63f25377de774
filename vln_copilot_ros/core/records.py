"""The records that pass between worlds, the map and policies. Metres and radians throughout."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from vln_copilot_ros.core.geometry import Position

Array = NDArray[Any]
Edge = tuple[str, str]
Status = Literal["arrived", "not_found", "answered", "asked", "declined", "stopped", "failed"]
DEPTH_GRID = (12, 16)  # Rows and columns.


@dataclass(frozen=True)
class ViewGeometry:
    """What turns a point of an upright image into a position: the camera's, and the depths.

    Attributes:
        offset: The camera's position less the observation's, in metres along the map's axes.
        width_rad: The horizontal field of view.
        height_rad: The vertical field of view.
        depths: A grid of `DEPTH_GRID` cells over the image, row by row from the top left. Each is
            the metres along the optical axis to what the cell shows, or 0 if that is unknown. It
            is empty without a depth camera.
    """

    offset: Position
    width_rad: float
    height_rad: float
    depths: tuple[float, ...] = ()


@dataclass(frozen=True)
class View:
    """One image of a panorama.

    Attributes:
        yaw: The direction of its centre, in radians counter-clockwise from the map's +x.
        elevation: In radians above the horizon.
        caption: One sentence on what it shows. Empty where only image features are known.
        thumbnail: A small JPEG of it, if there is one.
        geometry: Where it was taken from and what it covers, if a robot took it.
        taken_at: Its Unix time, if it was taken later than the rest of its panorama. Else 0.
    """

    yaw: float
    elevation: float
    caption: str
    thumbnail: bytes = b""
    geometry: ViewGeometry | None = None
    taken_at: float = 0.0


@dataclass(frozen=True)
class Waypoint:
    """A place that can be reached directly from the observed one: the papers' candidate.

    Attributes:
        place: Its id.
        position: Its x, y and z, in metres in the map's frame.
        view: The index of the observation's view that shows it.
    """

    place: str
    position: Position
    view: int


@dataclass(frozen=True)
class Box:
    """An object that the agent may name. Its width and height are fractions of a view's."""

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


@dataclass(frozen=True, eq=False)
class ViewEmbeddings:
    """The views' image embeddings, against which any words can be matched.

    Attributes:
        encoder: Names the image-text model. Embeddings of two encoders cannot be compared.
        vectors: (views, regions, width) in int8. Only a vector's direction counts. Region 0 is the
            whole view, and the encoder defines the others.
    """

    encoder: str
    vectors: Array

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ViewEmbeddings)
            and self.encoder == other.encoder
            and np.array_equal(self.vectors, other.vectors)
        )


@dataclass(frozen=True)
class Observation:
    """What the agent perceives from one place. Positions and directions are in the map's frame.

    Attributes:
        place: The id of the place, which is the same at each visit.
        position: Its x, y and z, in metres.
        yaw: The way that the agent faces, in radians counter-clockwise from +x.
        elevation: The tilt of its gaze, in radians above the horizon.
        views: From 1 to 72 captioned images, usually 12 around or 36 on three levels.
        waypoints: Up to 64 places that can be reached directly.
        boxes: The objects that could be named here.
        features: Image features, for a policy that reads them.
        caption: One sentence on the whole place, if a robot made one.
        ranges: A robot's metres to the nearest obstacle on each degree of yaw; 0 where unknown.
        taken_at: The Unix time at which a robot took the panorama.
        embeddings: Those of the views, where there were images to embed.
        warning: What was wrong with a sensor at this look, for the reply. A map does not keep it.
        in_reach: The ids of the known places to which a robot sees a clear way at this look. It
            lifts the blocks on the edges to them. A map does not keep it.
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
    embeddings: ViewEmbeddings | None = None
    warning: str = field(default="", compare=False)
    in_reach: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Step:
    """One look and one decision.

    Attributes:
        episode: The id of its episode.
        number: Counts from 1 within the episode.
    """

    episode: str
    number: int


@dataclass(frozen=True)
class Scores:
    """What a policy thinks of each choice at one step. The highest logit is taken.

    Attributes:
        stop: The logit of stopping.
        places: The logit of each place that may be chosen, by its id.
        confidence: From 0 to 1, how good an ending the present place would be.
        box: The id of the object that the policy would name here, if any.
    """

    stop: float
    places: Mapping[str, float]
    confidence: float
    box: str | None = None


@dataclass(frozen=True)
class Candidate:
    """A waypoint as the copilot is told of it: the caption of its view, and perhaps its JPEG."""

    caption: str
    picture: bytes = b""


@dataclass(frozen=True)
class Situation:
    """What the copilot is told of a step.

    Attributes:
        instruction: The text that the agent follows.
        place: The caption of where it stands.
        candidates: The ways on from there.
        trajectory: The captions of the places that it passed, the oldest first.
    """

    instruction: str
    place: str = ""
    candidates: tuple[Candidate, ...] = ()
    trajectory: tuple[str, ...] = ()


@dataclass(frozen=True)
class Guidance:
    """The copilot's answer to one question.

    Attributes:
        kind: "translation", or one of VLN-Copilot's kinds of guidance.
        text: The answer. It is empty if there is nothing to add, or after a failure.
        model: The name of the language model.
        seconds: How long the answer took.
        cached: Whether it was a stored answer.
        failure: Why there is no answer, if there is none.
    """

    kind: str
    text: str = ""
    model: str = ""
    seconds: float = 0.0
    cached: bool = False
    failure: str = ""


@dataclass(frozen=True)
class Contact:
    """An obstacle that only the bumper or the cliff sensors felt, such as glass or a step.

    Attributes:
        position: The robot's centre at that moment, in metres in the map's frame.
        yaw: The way that it faced, in radians counter-clockwise from +x.
        felt_at: The Unix time, which identifies the contact.
        count: How often the obstacle was felt.
    """

    position: Position
    yaw: float
    felt_at: float
    count: int = 1


@dataclass(frozen=True)
class Decision:
    """The route that the agent chose at one step, for the world to follow.

    Attributes:
        step: The step at which it was made.
        place: Where the agent stands.
        route: The places to move through, in order and without `place`. It may be empty.
        stop: Whether the walk ends at the route's end.
        scores: The policy's, after any guidance.
        positions: Those of `place` and of the route, in metres in the map's frame.
        facing: The yaw, in radians, of an object that was asked for. A robot turns to it and
            draws near.
        confusion: The entropy of the unaided policy's choice, in bits.
        guidance: The copilot's answer at this step, if it was asked.
        object_position: The x, y and z of an object that was asked for, in metres in the map's
            frame. After the route, a robot drives to a clear spot near it, and faces it.
        contacts: The obstacles that a robot must avoid, though its range sensors do not show them.
        probes: Those that may have gone, through which it creeps since there is no other way.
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
    object_position: Position | None = None
    contacts: tuple[Contact, ...] = ()
    probes: tuple[Contact, ...] = ()

    @property
    def target(self) -> str:
        """The place at the route's end."""
        return self.route[-1] if self.route else self.place


@dataclass(frozen=True)
class RobotPose:
    """Where the robot is, in the map's frame.

    Attributes:
        position: Its x, y and z, in metres.
        yaw: The way that it faces, in radians counter-clockwise from +x.
        place: The id of the place, in a world that has nothing but places. Else empty.
    """

    position: Position
    yaw: float
    place: str = ""


@dataclass(frozen=True)
class Sighting:
    """A stored view that a reply points to: where a thing was seen, or a place to choose.

    Attributes:
        place: The id of the place that it was seen from.
        position: That place's x, y and z, in metres in the map's frame.
        room: What to call the room there, such as "the kitchen".
        caption: The view's.
        taken_at: The Unix time at which it was taken; 0 if unknown.
        thumbnail: A small JPEG of it, if there is one.
        object_position: The x, y and z of the thing itself, if its range is known.
    """

    place: str
    position: Position
    room: str
    caption: str
    taken_at: float = 0.0
    thumbnail: bytes = field(default=b"", repr=False)
    object_position: Position | None = None


@dataclass(frozen=True)
class Outcome:
    """What came of an instruction.

    Attributes:
        path: The ids of the places passed, from the start to the end.
        box: The id of the object named at the end, if any.
        confidence: From 0 to 1, how likely the stop is to be right. It is calibrated where
            pictures show the goal, and is else the policy's own.
        guidance: Each answer of the copilot.
        status: How it ended.

            - "arrived": It is at the goal, and believes so.
            - "not_found": It looked, or knows the building, and nothing fits.
            - "answered": It answered a question, or took in a rule or a name.
            - "asked": It needs the person to choose.
            - "declined": It cannot do that, or could not read the words.
            - "stopped": It was told to stop, or was cancelled or replaced.
            - "failed": A fault, which the reply names.
        reply: One sentence for the person.
        room: What to call the room that it ended in, such as "the kitchen"; empty if unknown.
        pose: Where it ended, if that is known.
        sightings: What an answer points to, or the places that a question offers, in order.
    """

    path: tuple[str, ...] = ()
    box: str | None = None
    confidence: float = 0.0
    guidance: tuple[Guidance, ...] = ()
    # Two outcomes are equal if they walked alike, however that was worded.
    status: Status = field(default="arrived", compare=False)
    reply: str = field(default="", compare=False)
    room: str = field(default="", compare=False)
    pose: RobotPose | None = field(default=None, compare=False)
    sightings: tuple[Sighting, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class KeepOutRule:
    """A room that the owner has told the robot never to enter.

    Attributes:
        words: What the owner calls it, such as "the nursery". No two rules have the same words.
            The rule covers the room of a place that has this name.
        kind: A kind of room, if the rule covers every room of that kind, even one not yet seen.
        places: Places whose rooms it covers.
    """

    words: str
    kind: str = ""
    places: tuple[str, ...] = ()


@dataclass(frozen=True)
class MapSnapshot:
    """What the map holds when an episode begins.

    Attributes:
        map_id: Identifies the map. It changes when stored observations are erased.
        first: The number of the first stored observation that the episode may use.
        end: One more than the number of the last.
        names: The name that the owner gave to each of some places, by the place's id.
        blocked: The edges that were lately found blocked, the latest first.
        taught: The id of the place that each taught request leads to, the oldest first.
        recent: The instructions of the last hour, the latest first. None if the memory keeps none.
        rules: The rooms to keep out of, the oldest first.
        home: The id of the robot's home, if the owner has set one.
        contacts: The obstacles that were only felt, the oldest first.
    """

    map_id: str
    first: int
    end: int
    names: Mapping[str, str] = field(default_factory=dict)
    blocked: tuple[Edge, ...] = ()
    taught: Mapping[str, str] = field(default_factory=dict)
    recent: tuple[str, ...] | None = None
    rules: tuple[KeepOutRule, ...] = ()
    home: str = ""
    contacts: tuple[Contact, ...] = ()
