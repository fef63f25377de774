"""A month's settings, and what is kept of each of its days."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from vln_copilot_ros.core.settings import AnyCase, OptionalPath, Settings

WEEK = 7
Point = tuple[float, float]
PhantomKind = Literal["in a wall", "outside", "misplaced", "duplicate"]


class Routine(Settings):
    """What every day of a month has in common. A month is resumed only with the same."""

    requests_a_day: int = Field(default=6, ge=1, le=100, description="they repeat each week")
    layout: Annotated[Literal["hallway", "varied"], AnyCase] = Field(
        default="varied", description="of the houses, as for `demo`"
    )
    doors: int = Field(default=2, ge=0, le=20, description="how many shut now and then")
    people: int = Field(default=2, ge=0, le=6, description="how many walk about")
    slam: bool = Field(
        default=True, description="on four days a week, the localiser drifts and closes loops"
    )
    robot: Annotated[Literal["turtlebot2", "locobot"], AnyCase] = Field(
        default="turtlebot2", description="as for `demo`"
    )
    sensors: Annotated[Literal["laser", "depth"], AnyCase] = Field(
        default="laser", description="as for `demo`"
    )


class MonthSettings(Routine):
    """How long a month is, and where it is kept."""

    days: int = Field(default=4 * WEEK, ge=1, le=366, description="how many days to simulate")
    out: OptionalPath = Field(
        default=None,
        description="the folder for the results; give it again to resume (default: a new one in "
        "runs/)",
    )


class Request(BaseModel):
    """One request of a day. `sr` and `spl` are None if a shut door barred its goal."""

    instruction: str
    status: str
    reply: str
    sr: float | None
    spl: float | None
    seconds: float


class Phantom(BaseModel):
    """A place on the map that the house does not have. `position` is in the house's frame."""

    place: str
    kind: PhantomKind
    is_frontier: bool
    position: Point


class Day(BaseModel):
    """The content of day.json, which is written last, and so marks a day as done.

    Attributes:
        house: Its seed.
        number: The first day is 1.
        routine: The settings that it ran with.
        requests: All but the first morning's "explore".
        collisions: Those that the robot caused.
        bumps: How often a person walked into the robot.
        loop_closures: How often the localiser jumped.
        panoramas: How many were taken.
        places: How many the map had in the evening, with its frontiers.
        phantoms: Those of them that are wrong. None on a day of a drifting localiser.
        taken_from: For each mapped place, where in the house its latest panorama was taken.
    """

    house: int
    number: int
    routine: Routine
    requests: list[Request]
    collisions: int
    bumps: int
    loop_closures: int
    panoramas: int
    places: int
    phantoms: list[Phantom] | None
    taken_from: dict[str, Point]

    @property
    def refusals(self) -> int:
        """How many requests that could be met ended in a fault, or were declined."""
        judged = (request for request in self.requests if request.sr is not None)
        return sum(request.status not in ("arrived", "not_found") for request in judged)
