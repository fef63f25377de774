"""Settings. The command line and the nodes' parameters share these names, defaults and checks."""

import os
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
from vln_copilot_ros.core.limits import MAX_PLACES, MAX_STEPS
from vln_copilot_ros.core.sources import checked_source
from vln_copilot_ros.core.user_input import check_text, user_path


def _validate_path(path: Path) -> Path:
    try:
        return user_path(path)
    except InputError as error:  # As a ValueError, it is reported under the setting's name.
        raise ValueError(error) from error


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_AS_NUMBER = BeforeValidator(lambda value: int(value) if str(value).isdecimal() else value)
UserPath = Annotated[Path, AfterValidator(_validate_path)]
# A ROS parameter cannot be null, so an empty string stands for "none".
OptionalPath = Annotated[UserPath | None, BeforeValidator(lambda value: value or None)]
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
    "none", "choice", "all", "random", "location", "prioritization", "destination", "observations"
]
CopilotSource = Annotated[str, BeforeValidator(checked_source)]


class Settings(BaseModel):
    """Frozen values that refuse unknown names."""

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
    return user_path(os.environ.get("VLN_COPILOT_DATA") or cache_folder() / "mp3d")


class DataSettings(Settings):
    data: Annotated[UserPath, BeforeValidator(lambda value: value or default_data_folder())] = (
        Field(
            default_factory=default_data_folder,
            description="the Matterport3D folder (default: $VLN_COPILOT_DATA, else in ~/.cache)",
        )
    )


class EpisodeSettings(DataSettings):
    """Which episodes are meant."""

    task: Annotated[Task, AnyCase] = Field(default="reverie", description="the benchmark")
    split: str = Field(default="val_unseen", description="the benchmark's split")
    episodes: OptionalPath = Field(
        default=None, description="in place of a split: a file in the task's form, or a .csv"
    )
    start: Annotated[Start, AnyCase] = Field(
        default="benchmark", description="the annotated start, or a random one within 25 or 3 m"
    )
    seed: int = Field(default=0, ge=0, description="the seed of random starts and shuffled orders")


class RunSettings(EpisodeSettings):
    """An evaluation: its episodes, what the world shows, and where the results go."""

    view_features: OptionalPath = Field(
        default=None, description="an HDF5 file of view features, for policies that read them"
    )
    object_features: OptionalPath = Field(
        default=None, description="an HDF5 file of object features, for REVERIE checkpoints"
    )
    images: OptionalPath = Field(
        default=None, description="panoramas or skyboxes, for the captioner node to caption"
    )
    box_names: bool = Field(
        default=False,
        description="show a caption policy the annotated names of REVERIE's boxes (ground truth)",
    )
    order: Annotated[Order, AnyCase] = Field(default="file", description="the episodes' order")
    orders: int = Field(
        default=1, ge=1, le=100, description="above 1, average over this many shuffled orders"
    )
    views: Annotated[Literal[12, 36], _AS_NUMBER] = Field(
        default=36, description="12 shows only the level views, as a TurtleBot2 has them"
    )
    shard: str = Field(
        default="1/1",
        pattern=r"^[1-9]\d{0,3}/[1-9]\d{0,3}$",
        description="run the Kth of N shares of the scans; `score` joins their results",
    )
    limit: int = Field(default=0, ge=0, description="run only the first episodes; 0 runs all")
    out: OptionalPath = Field(
        default=None,
        description="the folder for results.json and metrics.json (default: a new one in runs/)",
    )


class PolicySettings(Settings):
    policy: str = Field(
        default="default",
        min_length=1,
        description="default, match, or the path of an ONNX bundle or a PyTorch checkpoint",
    )
    provider: Annotated[Provider, AnyCase] = Field(
        default="auto", description="where the network runs; auto prefers TensorRT, then CUDA"
    )
    window: Window = Field(
        default=None, description="the most places that it sees; 0 for all (default: the policy's)"
    )
    max_steps: int = Field(
        default=15, ge=1, le=MAX_STEPS, description="the most decisions in an episode"
    )


class CopilotSettings(Settings):
    """Which language model answers."""

    copilot: CopilotSource = Field(
        default="off",
        description="off, default, a transformers model or folder, or an OpenAI-compatible URL",
    )
    served_model: str = Field(default="", description="which one, if the server has several")
    prompt_format: Annotated[Literal["chat", "vicuna"], AnyCase] = Field(
        default="chat", description="chat is the model's own; one that has none gets vicuna"
    )
    cache: bool = Field(default=True, description="keep the model's replies in ~/.cache")
    provider: Annotated[Provider, AnyCase] = Field(
        default="auto", description="where a local model runs; auto prefers CUDA"
    )


class AskingSettings(Settings):
    """When a copilot is asked, and for what."""

    translate: bool = Field(default=True, description="have vague or chatty requests made plain")
    guidance: Annotated[Selection, AnyCase] = Field(
        default="none", description="the kind asked for when confused; choice is the model's"
    )
    threshold: float = Field(default=1.0, ge=0, description="the confusion, in bits, that asks")
    max_questions: int = Field(default=MAX_STEPS, ge=0, description="for guidance, in an episode")
    send_images: bool = Field(
        default=False, description="show the candidates' pictures to a vision-language model"
    )
    copilot_timeout_s: Seconds = Field(default=30, description="the wait for an answer")


class MapSettings(Settings):
    memory: Annotated[Retention, AnyCase] = Field(
        default="fresh",
        description="an episode starts from nothing, from what earlier ones saw, or from all",
    )
    maps: OptionalPath = Field(
        default=None,
        description="a folder that keeps each building's map between runs (default: none is kept)",
    )


class HouseSettings(Settings):
    """A simulated house, and what the robot is asked in it."""

    instruction: str = Field(default="", description="your own words, in place of drawn requests")
    house: int = Field(default=1, ge=0, description="the seed of the house")
    episodes: int = Field(default=3, ge=1, le=1000, description="how many requests to draw")
    start: int = Field(default=0, ge=0, description="the seed of the start; 0 is in the hallway")
    sensors: Annotated[Literal["laser", "depth"], AnyCase] = Field(
        default="laser",
        description="a laser beside the depth camera, or a stock TurtleBot2's alone",
    )
    out: OptionalPath = Field(
        default=None, description="the folder for the report (default: a new one in runs/)"
    )


class WorldSettings(Settings):
    """A world of one's own pictures."""

    poses: OptionalPath = Field(
        default=None, description="a table, or a *_connectivity.json (default: the folder's own)"
    )
    name: str = Field(default="", description="the building's (default: the folder's)")
    reach_m: float = Field(default=4, gt=0, description="the longest edge, if none are given")
    out: UserPath = Field(default=Path("world"), description="the data folder (default: world)")


class CaptionSettings(Settings):
    captioner: Annotated[Literal["auto", "blip", "vlm", "siglip"], AnyCase] = Field(
        default="auto", description="auto is blip on a GPU, and else siglip"
    )
    caption_model: str = Field(default="", description="another model or folder for the captioner")
    feature_model: str = Field(default="", description="a CLIP or ViT model, for image features")
    provider: Annotated[Provider, AnyCase] = Field(
        default="auto", description="where the models run; auto prefers CUDA"
    )
