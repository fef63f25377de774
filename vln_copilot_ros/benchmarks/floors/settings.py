"""The settings that choose between a building's graph and its floor plans."""

from typing import Annotated, Literal

from pydantic import Field

from vln_copilot_ros.core.settings import AnyCase, Settings

MAX_STEPS_ON_FLOORS = 40  # As on a robot.


class WorldSettings(Settings):
    """Where an evaluation's agent moves."""

    world: Annotated[Literal["graph", "floors"], AnyCase] = Field(
        default="graph",
        description="graph hops between viewpoints; floors drives a robot with a laser through "
        f"the plans in floors/, with up to {MAX_STEPS_ON_FLOORS} steps by default",
    )
    drivable: bool = Field(
        default=False,
        description="keep only the episodes that a robot can drive on one floor, in either world",
    )
    explorations: int = Field(
        default=0,
        ge=0,
        le=100,
        description="on floors, run no episodes, but explore each floor of their buildings from "
        "this many starts, and count the rooms that get a place",
    )
