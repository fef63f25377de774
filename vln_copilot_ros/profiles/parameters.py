"""The nodes' parameters. The files in config/ say what each one does."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from vln_copilot_ros.core.files import validate
from vln_copilot_ros.core.settings import (
    AnyCase,
    AskingSettings,
    CaptionSettings,
    CopilotSettings,
    CopilotSource,
    HouseSettings,
    MapSettings,
    OptionalPath,
    PolicySettings,
    RunSettings,
    Seconds,
    Settings,
)
from vln_copilot_ros.robot.settings import BodySettings, LookSettings, MotionSettings, Name

S = TypeVar("S", bound=Settings)

ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class PolicyParameters(AskingSettings, PolicySettings):
    ask_copilot: bool = Field(default=False, description="whether a copilot node is there to ask")
    min_confidence: float = Field(default=0, ge=0, le=1, description="a lesser stop is not found")
    look_timeout_s: Seconds = Field(default=30, description="the wait for an observation")
    move_timeout_s: Seconds = Field(default=120, description="the wait for an arrival")
    map_timeout_s: Seconds = Field(default=15, description="the wait for the map's answer")


class CopilotParameters(CopilotSettings):
    copilot: CopilotSource = Field(default="default", description="a model, a folder or a URL")


class TopoMapParameters(MapSettings):
    building: str = Field(default="", description="the map to open at start-up; empty for none")
    map: OptionalPath = Field(default=None, description="a map file to open, in place of that")


class ClientParameters(Settings):
    startup_timeout_s: Seconds = Field(default=180, description="the wait for the other nodes")
    episode_timeout_s: Seconds = Field(default=300, description="the wait for an episode's end")
    await_recorder: bool = Field(default=False, description="begin only once a recorder runs")


class SimBridgeParameters(ClientParameters, RunSettings):
    scan: str = Field(default="", description="stand in this scan for anyone's instructions")
    viewpoint: str = Field(default="", description="the viewpoint to stand on in `scan`")


class HouseSimParameters(ClientParameters, HouseSettings):
    episodes: int = Field(default=0, ge=0, le=1000, description="requests to make; 0 makes none")
    localiser: bool = Field(default=True, description="publish a noisy map frame, as AMCL would")
    lockstep: bool = Field(default=False, description="step at each velocity, not in real time")


class SensorParameters(BodySettings):
    tf_topic: Name = Field(default="/tf", description="static transforms are on <this>_static")


class BaseParameters(Settings):
    velocity_topic: Name = Field(default="commands/velocity", description="the base's input")
    velocity_type: Annotated[Literal["twist", "twist_stamped"], AnyCase] = Field(
        default="twist", description="the message that the base takes"
    )
    nav2_action: Name = Field(default="navigate_to_pose", description="Nav2's action")


class MotionParameters(BaseParameters, SensorParameters, MotionSettings):
    driver: Annotated[Literal["auto", "nav2", "builtin"], AnyCase] = Field(
        default="auto", description="auto uses Nav2 whenever it runs"
    )
    nav2_timeout_s: Seconds = Field(default=10, description="the wait for Nav2 to take a goal")
    hazards: Annotated[Literal["kobuki", "create3", "none"], AnyCase] = Field(
        default="kobuki", description="whose bump, cliff and wheel-drop messages the base sends"
    )
    hazard_topic: Name = Field(default="events", description="for a Kobuki, its topics' prefix")


class PanoramaParameters(SensorParameters, LookSettings):
    head_topic: Name = Field(default="commands/joint_group", description="of a tilting camera")


class RecorderParameters(SensorParameters):
    bag: OptionalPath = Field(default=None, description="a new folder; empty for one in runs/")
    sensors: bool = Field(default=True, description="also record the robot's own readings")
    pictures_hz: float = Field(default=2, ge=0, description="the most colour and depth pictures")
    camera_topic: str = Field(default="", description="empty for the panorama node's")
    camera_info_topic: str = Field(default="", description="empty for the panorama node's")
    odom_topic: str = Field(default="odom", description="the base's odometry")
    keep_namespace: bool = Field(default=True, description="false leaves it out of topics' names")


class BagBridgeParameters(ClientParameters):
    source: Name = Field(default="/", description="the namespace in which the bag is played")
    panoramas: bool = Field(default=False, description="pass pictures to a captioner node")
    guidance_from_bag: bool = Field(default=True, description="answer in the copilot's place")
    out: OptionalPath = Field(default=None, description="the report's folder; empty: one in runs/")


# One `/**` section gives these to every node, so a node that has no use for one accepts it.
SHARED = frozenset({*SensorParameters.model_fields, *BaseParameters.model_fields})
KINDS: dict[str, type[Settings]] = {
    "bag_bridge": BagBridgeParameters,
    "captioner": CaptionSettings,
    "copilot": CopilotParameters,
    "house_sim": HouseSimParameters,
    "motion": MotionParameters,
    "panorama": PanoramaParameters,
    "policy": PolicyParameters,
    "recorder": RecorderParameters,
    "sim_bridge": SimBridgeParameters,
    "topo_map": TopoMapParameters,
    "watchdog": BaseParameters,
}


def check_parameters(values: Mapping[str, object], kind: type[S], source: str = "parameters") -> S:
    others = SHARED - kind.model_fields.keys()
    own = {
        name: value
        for name, value in values.items()
        if name not in others and not str(name).startswith(ROS_PARAMETERS)
    }
    return validate(own, kind, source)


def check_all(parameters: Mapping[str, Mapping[str, object]]) -> None:
    for node, values in parameters.items():
        check_parameters(values, KINDS[node], node)
