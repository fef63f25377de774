"""The options of a replay. What is not given is as it was recorded, or is found in the bag."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from vln_copilot_ros.core.limits import MAX_STEPS
from vln_copilot_ros.core.settings import (
    AnyCase,
    AskingSettings,
    CaptionSettings,
    CopilotSettings,
    OptionalPath,
    Provider,
    Settings,
    Window,
)


class ReplaySettings(Settings):
    instruction: str = Field(default="", description="find a route for this on the bag's map")
    goals: OptionalPath = Field(default=None, description="score a table of instruction, x and y")
    policy: str = Field(
        default="", description="the policy; by default the recorded one, if there is one"
    )
    provider: Annotated[Provider, AnyCase] = Field(
        default="auto", description="where the models run; auto prefers CUDA"
    )
    window: Window = Field(
        default=None,
        description="the most places that the policy sees, 0 for all; by default as recorded",
    )
    max_steps: int | None = Field(
        default=None,
        ge=1,
        le=MAX_STEPS,
        description="the most decisions; by default as recorded, or else 40",
    )
    min_confidence: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="a stop with less confidence is not found; by default as recorded, or else 0.1",
    )
    perception: Annotated[Literal["recorded", "rerun"], AnyCase] = Field(
        default="recorded", description="rerun captions the recorded panoramas anew"
    )
    namespace: str = Field(default="", description="which robot, if the bag holds several")
    out: OptionalPath = Field(
        default=None, description="the folder for the report (default: a new one in runs/)"
    )


class DriveSettings(Settings):
    """How an ordinary bag is read."""

    camera_topic: str = Field(default="", description="colour images")
    camera_info_topic: str = Field(default="", description="their CameraInfo")
    laser_topic: str = Field(default="", description="a laser; none leaves it out")
    depth_topic: str = Field(default="", description="depth images, used if there is no laser")
    depth_info_topic: str = Field(default="", description="their CameraInfo")
    odom_topic: str = Field(default="", description="odometry, used if the transforms lack it")
    tf_topic: str = Field(default="", description="transforms; static ones are on <this>_static")
    map_frame: str = Field(default="", description="the frame of the map, and of goals")
    base_frame: str = Field(default="", description="the frame of the robot's base")
    assume_mounts: bool = Field(
        default=False, description="take a sensor with no transform to face straight ahead"
    )
    spacing_m: float = Field(default=2.0, ge=0.8, le=2.5, description="the distance between places")


@dataclass(frozen=True)
class Models:
    """The settings of a replay's captioner and copilot, and of when the copilot is asked.

    With `copilot` None, the recorded guidance is repeated.
    """

    captions: CaptionSettings
    copilot: CopilotSettings | None
    asking: AskingSettings
