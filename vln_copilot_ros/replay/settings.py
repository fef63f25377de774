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
from vln_copilot_ros.perception._camera_geometry import CameraAxes


class ReplaySettings(Settings):
    """What a replay decides again, with which policy, and where its report goes."""

    instruction: str = Field(
        default="", description="an instruction to find a route for, on the bag's map"
    )
    goals: OptionalPath = Field(
        default=None, description="a table of instructions to score, each with its goal's x and y"
    )
    policy: str = Field(
        default="",
        description="the policy that decides (default: the recorded one, if there is one)",
    )
    provider: Annotated[Provider, AnyCase] = Field(
        default="auto", description="where the models run; auto prefers CUDA"
    )
    window: Window = Field(
        default=None,
        description="the maximum number of places that the policy sees at once; 0 for all "
        "(default: as recorded)",
    )
    max_steps: int | None = Field(
        default=None,
        ge=1,
        le=MAX_STEPS,
        description="the maximum number of decisions for one goal (default: as recorded, or 40)",
    )
    min_confidence: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="stopping with less confidence than this is reported as not found "
        "(default: as recorded, or 0.1)",
    )
    perception: Annotated[Literal["recorded", "rerun"], AnyCase] = Field(
        default="recorded",
        description="use the recorded captions, or rerun the captioner on the recorded panoramas",
    )
    namespace: str = Field(
        default="", description="the namespace of the robot to replay, if the bag holds several"
    )
    out: OptionalPath = Field(
        default=None, description="the folder for the report (default: a new one in runs/)"
    )


class DriveSettings(Settings):
    """How an ordinary bag is read."""

    camera_topic: str = Field(default="", description="the topic of colour images")
    camera_info_topic: str = Field(
        default="", description="the topic of the colour camera's calibration"
    )
    laser_topic: str = Field(
        default="",
        description="the topic of laser scans or of a 3D lidar's clouds; none ignores the laser",
    )
    depth_topic: str = Field(default="", description="the topic of depth images; none ignores them")
    depth_info_topic: str = Field(
        default="", description="the topic of the depth camera's calibration"
    )
    odom_topic: str = Field(
        default="", description="the topic of odometry, used if the transforms lack it"
    )
    tf_topic: str = Field(
        default="", description="the topic of transforms; static ones are on <this>_static"
    )
    map_frame: str = Field(default="", description="the frame of the map, and of goals")
    base_frame: str = Field(default="", description="the frame of the robot's base")
    camera_axes: Annotated[CameraAxes, AnyCase] = Field(
        default="auto", description="of the images' frames: optical has z forward, and body x"
    )
    clock: Annotated[Literal["auto", "stamps", "recorded"], AnyCase] = Field(
        default="auto",
        description="when a sensor's readings were taken: at their stamps, or as they were "
        "recorded; auto takes the latter if the stamps cannot be on the odometry's clock",
    )
    assume_mounts: bool = Field(
        default=False, description="assume that a sensor with no transform faces straight ahead"
    )
    spacing_m: float = Field(
        default=2.0, ge=0.8, le=2.5, description="the distance between places, in metres"
    )


@dataclass(frozen=True)
class Models:
    """The settings of a replay's captioner and copilot, and of when the copilot is asked.

    With `copilot` None, the recorded guidance is repeated.
    """

    captions: CaptionSettings
    copilot: CopilotSettings | None
    asking: AskingSettings
