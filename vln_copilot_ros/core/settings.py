"""The settings that the command line and the nodes share, with their defaults and checks."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import cache_folder
from vln_copilot_ros.core.limits import MAX_PLACES, MAX_STEPS, SEARCH_BUDGET_S
from vln_copilot_ros.core.sources import checked_source
from vln_copilot_ros.core.user_input import check_text, user_path


def _validate_path(path: Path) -> Path:
    try:
        return user_path(path)
    except InputError as error:  # As a ValueError, it is reported under the setting's name.
        raise ValueError(error) from error


def _check_json_object(text: str) -> str:
    with suppress(ValueError, RecursionError):
        if not text or isinstance(json.loads(text), dict):
            return text
    raise ValueError(
        f'give a JSON object, such as {{"reasoning_effort": "none"}}, not {text[:80]!r}'
    )


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_AS_NUMBER = BeforeValidator(lambda value: int(value) if str(value).isdecimal() else value)
UserPath = Annotated[Path, AfterValidator(_validate_path)]
# A ROS parameter cannot be null, so an empty string stands for "none".
OptionalPath = Annotated[UserPath | None, BeforeValidator(lambda value: value or None)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]  # PyTorch takes no more than 64 bits.
Seconds = Annotated[float, Field(gt=0, le=86400)]

Window = Annotated[
    Annotated[int, Field(ge=0, le=MAX_PLACES)] | None,
    BeforeValidator(lambda value: None if value == "" else value),
]

Task = Literal["r2r", "reverie", "cvdn-target", "gsa-r2r"]
Retention = Literal["fresh", "retained", "explored"]
Start = Literal["benchmark", "anywhere", "near"]
Order = Literal["file", "shuffled"]
Provider = Literal["auto", "cpu", "cuda", "tensorrt"]
Selection = Literal[
    "room",
    "none",
    "choice",
    "all",
    "random",
    "location",
    "prioritization",
    "destination",
    "observations",
]
CopilotSource = Annotated[str, BeforeValidator(checked_source)]


class Settings(BaseModel):
    """The base class of settings. They are frozen, and an unknown name is refused."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if name not in cls.model_fields:
                known = ", ".join(cls.model_fields)
                raise ValueError(f"unknown setting {name!r}; the settings are {known}")
        return values

    @field_validator("*")
    @classmethod
    def _refuse_unusable_text(cls, value: Any) -> Any:
        if isinstance(value, str):
            check_text(value, "the text", ValueError)
            if "\0" in value:
                raise ValueError(f"{value[:80]!r} holds a NUL character")
        return value


def default_data_folder() -> Path:
    """Returns $VLN_COPILOT_DATA, or else mp3d/ in the cache folder."""
    return user_path(os.environ.get("VLN_COPILOT_DATA") or cache_folder() / "mp3d")


class DataSettings(Settings):
    """Where the Matterport3D data is."""

    data: Annotated[UserPath, BeforeValidator(lambda value: value or default_data_folder())] = (
        Field(
            default_factory=default_data_folder,
            description="the folder of Matterport3D data (default: $VLN_COPILOT_DATA, or one in "
            "~/.cache)",
        )
    )


class EpisodeSettings(DataSettings):
    """Which episodes of which benchmark to use."""

    task: Annotated[Task, AnyCase] = Field(default="reverie", description="the benchmark")
    split: str = Field(default="val_unseen", description="the benchmark's split")
    episodes: OptionalPath = Field(
        default=None,
        description="a file of episodes to use instead of a split: the task's JSON, or a .csv",
    )
    start: Annotated[Start, AnyCase] = Field(
        default="benchmark",
        description="where episodes start: as annotated, or at random within 25 m (anywhere) or "
        "3 m (near) of the goal",
    )
    seed: Seed = Field(default=0, description="the seed of random starts and shuffled orders")


class RunSettings(EpisodeSettings):
    """An evaluation: its episodes, what the agent observes, and where the results go."""

    view_features: OptionalPath = Field(
        default=None, description="an HDF5 file of view features, for policies that read them"
    )
    object_features: OptionalPath = Field(
        default=None, description="an HDF5 file of object features, for REVERIE checkpoints"
    )
    images: OptionalPath = Field(
        default=None,
        description="a folder of panoramas or skyboxes, for the captioner node to caption",
    )
    box_names: bool = Field(
        default=False,
        description="show a caption policy the annotated names of REVERIE's boxes (ground truth)",
    )
    order: Annotated[Order, AnyCase] = Field(
        default="file", description="the order in which episodes run"
    )
    orders: int = Field(
        default=1,
        ge=1,
        le=100,
        description="if above 1, run this many shuffled orders and average them",
    )
    views: Annotated[Literal[12, 36], _AS_NUMBER] = Field(
        default=36,
        description="the number of views in a panorama; 12 keeps only the level ones, as on a "
        "TurtleBot2",
    )
    shard: str = Field(
        default="1/1",
        pattern=r"^[1-9]\d{0,3}/[1-9]\d{0,3}$",
        description="split the buildings into N parts and run the Kth; `score` joins the results",
    )
    limit: int = Field(default=0, ge=0, description="run only this many episodes; 0 runs all")
    out: OptionalPath = Field(
        default=None,
        description="the folder for results.json and metrics.json (default: a new one in runs/)",
    )


class PolicySettings(Settings):
    """Which policy decides, where it runs, and its limits."""

    policy: str = Field(
        default="default",
        min_length=1,
        description="the policy: default, match, or the path of an ONNX bundle or a PyTorch "
        "checkpoint",
    )
    provider: Annotated[Provider, AnyCase] = Field(
        default="auto", description="where the network runs; auto prefers TensorRT, then CUDA"
    )
    window: Window = Field(
        default=None,
        description="the maximum number of places that the policy sees at once; 0 for all "
        "(default: the policy's own)",
    )
    max_steps: int = Field(
        default=15, ge=1, le=MAX_STEPS, description="the maximum number of decisions for one goal"
    )
    search_budget_s: float = Field(
        default=SEARCH_BUDGET_S,
        gt=0,
        description="how long a search may go on, before it says where it has not looked",
    )


class CopilotSettings(Settings):
    """Which language model acts as the copilot."""

    copilot: CopilotSource = Field(
        default="off",
        description="the language model: off, default, builtin, a transformers model or folder, or "
        "an OpenAI-compatible URL",
    )
    served_model: str = Field(
        default="", description="the model to ask for, if the server has several"
    )
    request_fields: Annotated[str, AfterValidator(_check_json_object)] = Field(
        default="",
        max_length=10_000,
        description="a JSON object of further fields for each request to a server; null leaves "
        "a field out",
    )
    prompt_format: Annotated[Literal["chat", "vicuna"], AnyCase] = Field(
        default="chat",
        description="how prompts are laid out; chat uses the model's own template, or vicuna if "
        "it has none",
    )
    cache: bool = Field(default=True, description="keep the model's replies in ~/.cache")
    provider: Annotated[Provider, AnyCase] = Field(
        default="auto", description="where a local model runs; auto prefers CUDA"
    )


class AskingSettings(Settings):
    """When the policy asks the copilot, and for what."""

    translate: bool = Field(
        default=True,
        description="have the copilot rewrite a vague or unreadable instruction in plain English",
    )
    guidance: Annotated[Selection, AnyCase] = Field(
        default="room",
        description="the guidance that a confused policy asks for: the room to look in, or the "
        "paper's kinds, among which choice lets the model pick",
    )
    threshold: float = Field(
        default=1.0,
        ge=0,
        description="the confusion, in bits, at which the policy asks for guidance",
    )
    max_questions: int = Field(
        default=MAX_STEPS,
        ge=0,
        description="the maximum number of questions for guidance in an episode",
    )
    send_images: bool = Field(
        default=False, description="show the waypoints' images to a vision-language model"
    )
    copilot_timeout_s: Seconds = Field(
        default=30, description="how long to wait for the copilot's answer"
    )


class MapSettings(Settings):
    """What the map keeps between episodes and between runs."""

    memory: Annotated[Retention, AnyCase] = Field(
        default="fresh",
        description="the map that an episode starts with: empty (fresh), what earlier episodes "
        "saw (retained), or the whole building (explored)",
    )
    maps: OptionalPath = Field(
        default=None,
        description="a folder that keeps each building's map between runs (default: none is kept)",
    )


class HouseSettings(Settings):
    """A simulated house, and the instructions that the robot is given in it."""

    instruction: str = Field(
        default="", description="your own instruction, instead of random ones; - reads the terminal"
    )
    instructions: str = Field(
        default="", description="further instructions of your own, one on each line"
    )
    house: int = Field(default=1, ge=0, description="the seed from which the house is generated")
    episodes: int = Field(
        default=3, ge=1, le=1000, description="how many random instructions to follow"
    )
    requests: Annotated[Literal["usual", "colours", "small", "absent", "things"], AnyCase] = Field(
        default="usual",
        description="usual draws rooms and furniture. The others ask, however many that makes, for "
        "each seat by its colour, each small thing, some absent things, or all of these",
    )
    start: int = Field(
        default=0, ge=0, description="the seed of the robot's starting pose; 0 is in the hallway"
    )
    sensors: Annotated[Literal["laser", "depth"], AnyCase] = Field(
        default="laser",
        description="laser adds a scanner to the depth camera; depth is a stock TurtleBot2",
    )
    robot: Annotated[Literal["turtlebot2", "locobot"], AnyCase] = Field(
        default="turtlebot2", description="a locobot is wider and taller, and tilts its camera"
    )
    layout: Annotated[Literal["hallway", "varied"], AnyCase] = Field(
        default="hallway",
        description="hallway puts every room on one; varied has loops, rooms behind rooms, two "
        "rooms of a kind and doors of 0.7 m",
    )
    doors: int = Field(
        default=0, ge=0, le=20, description="how many doorways have a door that shuts now and then"
    )
    people: int = Field(default=0, ge=0, le=6, description="how many people walk about")
    day: int = Field(
        default=0, ge=0, le=366, description="how many days of moving the furniture have passed"
    )
    localisation: Annotated[Literal["amcl", "slam", "new-slam"], AnyCase] = Field(
        default="amcl",
        description="amcl keeps the house's frame; slam drifts from it, and jumps at loop "
        "closures; new-slam also begins a new frame where the robot starts",
    )
    brief: bool = Field(default=False, description="print the replies, and not each step")
    out: OptionalPath = Field(
        default=None, description="the folder for the report (default: a new one in runs/)"
    )

    @model_validator(mode="after")
    def _check_one_source(self) -> "HouseSettings":
        if self.requests != "usual" and (self.instruction or self.own_instructions):
            raise ValueError("give requests or instructions of your own, not both")
        return self

    @property
    def reads_terminal(self) -> bool:
        """Whether instructions are read from standard input, after any `instructions`."""
        return self.instruction == "-"

    @property
    def own_instructions(self) -> list[str]:
        """The instructions that the settings themselves hold, in order."""
        first = [self.instruction] if self.instruction and not self.reads_terminal else []
        return first + [line for line in self.instructions.split("\n") if line.strip()]


class WorldSettings(Settings):
    """How a building is made from the user's own panoramas."""

    poses: OptionalPath = Field(
        default=None,
        description="a table of camera poses, or a *_connectivity.json (default: the one in "
        "FOLDER)",
    )
    name: str = Field(default="", description="the building's name (default: the folder's)")
    reach_m: float = Field(
        default=4, gt=0, description="the longest edge in metres, if the table lists no neighbours"
    )
    floor_plan: OptionalPath = Field(
        default=None,
        description="a Nav2 map.yaml in the poses' frame, from which the edges are taken",
    )
    out: UserPath = Field(
        default=Path("world"), description="the data folder to write (default: world)"
    )


class CaptionSettings(Settings):
    """Which models turn images into captions and features."""

    captioner: Annotated[Literal["auto", "blip", "vlm", "siglip"], AnyCase] = Field(
        default="auto", description="the captioner; auto is blip on a GPU, and siglip otherwise"
    )
    caption_model: str = Field(
        default="", description="a model or folder to use instead of the captioner's default"
    )
    embedding_model: str = Field(
        default="auto",
        min_length=1,
        description="the SigLIP model or folder whose embeddings the map keeps, to find any words "
        "in: auto is the captioner's own if that is siglip, and else SigLIP 2; off keeps none",
    )
    feature_model: str = Field(default="", description="a CLIP or ViT model, for image features")
    provider: Annotated[Provider, AnyCase] = Field(
        default="auto", description="where the models run; auto prefers CUDA"
    )
