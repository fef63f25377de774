"""Each node's parameters, with their defaults and checks. The files in config/ set them."""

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
from vln_copilot_ros.robot.settings import (
    BodySettings,
    LookSettings,
    MotionSettings,
    Name,
    OptionalName,
)

S = TypeVar("S", bound=Settings)

ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class PolicyParameters(AskingSettings, PolicySettings):
    """The parameters of the `policy` node."""

    adapt: Annotated[Literal["none", "auto"], AnyCase] = Field(
        default="none",
        description="auto reranks the mapped places by what was learnt of the building, which the "
        "map keeps",
    )
    ask_copilot: bool = Field(
        default=False, description="whether a copilot node is running, and is to be asked"
    )
    min_confidence: float = Field(
        default=0,
        ge=0,
        le=1,
        description="stopping with less confidence than this is reported as not found",
    )
    battery_topic: OptionalName = Field(
        default="", description="the base's BatteryState; none reads none"
    )
    min_battery: float = Field(
        default=0.15, ge=0, le=0.9, description="below this charge it ends its task and goes home"
    )
    await_nodes: str = Field(
        default="",
        description="the nodes for which the first instruction waits, separated by commas; launch "
        "files set it",
    )
    startup_timeout_s: Seconds = Field(default=900, description="how long it waits for them")
    look_timeout_s: Seconds = Field(default=30, description="how long to wait for an observation")
    move_timeout_s: Seconds = Field(
        default=120, description="how long to wait for the robot to arrive"
    )
    map_timeout_s: Seconds = Field(
        default=15, description="how long to wait for the map node's answer"
    )


class CopilotParameters(CopilotSettings):
    """The parameters of the `copilot` node."""

    copilot: CopilotSource = Field(
        default="default",
        description="the language model: default, a transformers model or folder, or a URL",
    )


class TopoMapParameters(MapSettings):
    """The parameters of the `topo_map` node."""

    building: str = Field(
        default="", description="the building whose map is opened at start-up; empty for none"
    )
    map: OptionalPath = Field(
        default=None, description="a map file to open instead of `building`'s"
    )


class ClientParameters(Settings):
    """What the nodes that send instructions to the `policy` node share."""

    startup_timeout_s: Seconds = Field(
        default=180, description="how long to wait for the other nodes to start"
    )
    episode_timeout_s: Seconds = Field(
        default=300, description="how long to wait for an episode to end"
    )
    await_recorder: bool = Field(
        default=False, description="begin only once the recorder node is running"
    )


class SimBridgeParameters(ClientParameters, RunSettings):
    """The parameters of the `sim_bridge` node."""

    scan: str = Field(
        default="",
        description="instead of running a benchmark, wait in this building for instructions",
    )
    viewpoint: str = Field(default="", description="the viewpoint of `scan` to start at")


class HouseSimParameters(ClientParameters, HouseSettings):
    """The parameters of the `house_sim` node."""

    episodes: int = Field(
        default=0, ge=0, le=1000, description="how many random instructions to send; 0 sends none"
    )
    localiser: bool = Field(default=True, description="publish a noisy map frame, as AMCL would")
    lockstep: bool = Field(
        default=False,
        description="advance the simulation at each velocity command, instead of in real time",
    )
    speed_m_s: float = Field(
        default=0.3, gt=0, description="the `motion` node's, for the time of the shortest drive"
    )
    turn_rad_s: float = Field(default=1.5, gt=0, description="likewise")


class SensorParameters(BodySettings):
    """What the nodes that read the robot's sensors share."""

    tf_topic: Name = Field(
        default="/tf", description="the topic of transforms; static ones are on <this>_static"
    )


class BaseParameters(Settings):
    """How the base is commanded. These are also the `watchdog` node's parameters."""

    velocity_topic: Name = Field(
        default="commands/velocity",
        description="the topic on which the base takes velocity commands",
    )
    velocity_type: Annotated[Literal["twist", "twist_stamped"], AnyCase] = Field(
        default="twist", description="the type of the base's velocity commands"
    )
    nav2_action: Name = Field(
        default="navigate_to_pose", description="the name of Nav2's NavigateToPose action"
    )


class MotionParameters(BaseParameters, SensorParameters, MotionSettings):
    """The parameters of the `motion` node."""

    driver: Annotated[Literal["auto", "nav2", "builtin"], AnyCase] = Field(
        default="auto", description="what drives the base; auto uses Nav2 whenever it is running"
    )
    nav2_timeout_s: Seconds = Field(
        default=10, description="how long to wait for Nav2 to accept a goal"
    )
    hazards: Annotated[Literal["kobuki", "create3", "none"], AnyCase] = Field(
        default="kobuki",
        description="the kind of bump, cliff and wheel-drop messages that the base sends",
    )
    hazard_topic: Name = Field(
        default="events", description="the topic of hazards; for a Kobuki, the prefix of its topics"
    )
    dock: Annotated[Literal["none", "create3", "nav2"], AnyCase] = Field(
        default="none", description="whose actions drive onto the charger, once the robot is home"
    )
    dock_namespace: str = Field(default="", description="the namespace of those actions")
    dock_id: str = Field(default="home_dock", description="the charger's name in Nav2's database")


class PanoramaParameters(SensorParameters, LookSettings):
    """The parameters of the `panorama` node."""

    head_topic: Name = Field(
        default="commands/joint_group",
        description="the topic that commands a tilting camera's joints",
    )


class RecorderParameters(SensorParameters):
    """The parameters of the `recorder` node."""

    bag: OptionalPath = Field(
        default=None, description="a new folder for the bag; empty for one in runs/"
    )
    sensors: bool = Field(default=True, description="also record the robot's sensors")
    pictures_hz: float = Field(
        default=2,
        ge=0,
        description="the maximum rate at which colour and depth images are recorded",
    )
    camera_topic: str = Field(
        default="", description="the topic of colour images; empty for the panorama node's"
    )
    camera_info_topic: str = Field(
        default="",
        description="the topic of the camera's calibration; empty for the panorama node's",
    )
    odom_topic: str = Field(default="odom", description="the topic of the base's odometry")
    keep_namespace: bool = Field(
        default=True, description="keep the namespace in the names of recorded topics"
    )


class ConsoleParameters(Settings):
    """The parameters of the `console` node."""

    console_host: str = Field(
        default="127.0.0.1",
        min_length=1,
        description="the address to listen on; 0.0.0.0 lets in a phone on your network",
    )
    console_port: int = Field(
        default=8765, ge=0, le=65535, description="its port; 0 takes a free one"
    )
    voice: str = Field(
        default="off",
        min_length=1,
        description="the Whisper model that transcribes speech: off, default, a name or a folder",
    )
    camera_topic: str = Field(
        default="", description="the topic of colour images; empty for the panorama node's"
    )


class BagBridgeParameters(ClientParameters):
    """The parameters of the `bag_bridge` node."""

    source: Name = Field(default="/", description="the namespace in which the bag is played")
    panoramas: bool = Field(
        default=False, description="pass the recorded panoramas to a captioner node"
    )
    guidance_from_bag: bool = Field(
        default=True,
        description="answer the policy with the recorded guidance, instead of a copilot",
    )
    out: OptionalPath = Field(
        default=None, description="the folder for the report; empty for one in runs/"
    )


# One `/**` section gives these to every node, so a node that has no use for one accepts it.
SHARED = frozenset({*SensorParameters.model_fields, *BaseParameters.model_fields})
KINDS: dict[str, type[Settings]] = {
    "bag_bridge": BagBridgeParameters,
    "captioner": CaptionSettings,
    "console": ConsoleParameters,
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
    """Validates one node's parameters as a `kind`. An InputError starts with `source`.

    ROS's own parameters are ignored, and so are shared ones that this node has no use for.
    """
    others = SHARED - kind.model_fields.keys()
    own = {
        name: value
        for name, value in values.items()
        if name not in others and not str(name).startswith(ROS_PARAMETERS)
    }
    return validate(own, kind, source)


def check_all(parameters: Mapping[str, Mapping[str, object]]) -> None:
    """Validates the parameters of every node, so that a mistake is found before any starts."""
    for node, values in parameters.items():
        check_parameters(values, KINDS[node], node)
