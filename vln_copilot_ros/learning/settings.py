"""The settings of the speaker, of adaptation and of writing instructions."""

from typing import Annotated, Literal

from pydantic import Field

from vln_copilot_ros.core.settings import (
    AnyCase,
    DataSettings,
    OptionalPath,
    Seconds,
    Seed,
    Settings,
)

Adaptation = Literal[
    "none", "auto", "tent", "sar", "back-translation", "mlm", "mrc", "tour", "keywords"
]


class SpeakerChoice(Settings):
    """Which trained speaker to use."""

    speaker: OptionalPath = Field(
        default=None, description="a file from `vln-copilot speaker` (default: the shipped one)"
    )


class AdaptSettings(SpeakerChoice):
    """The options of `eval --adapt`, which adapts after each episode."""

    adapt: Annotated[Adaptation, AnyCase] = Field(
        default="none",
        description="how the policy adapts to a building from its past episodes; auto also "
        "retains the map",
    )


class OfflineSettings(SpeakerChoice):
    """The options of `vln-copilot adapt`, which adapts a policy to a saved map."""

    policy: str = Field(
        default="default", description="the policy to adapt: default, or a trainable bundle"
    )
    routes: int = Field(default=2000, ge=1, le=10**6, description="how many routes to train on")
    held_back: int = Field(
        default=300, ge=1, le=10**5, description="how many other routes to evaluate on"
    )
    seed: Seed = Field(default=0, description="the seed of every random draw")


class WritingSettings(SpeakerChoice):
    """The options of `vln-copilot instructions`, which generates instructions for routes."""

    map: OptionalPath = Field(
        default=None, description="a robot's map to write instructions for, instead of scans"
    )
    paths: int = Field(
        default=600, ge=1, le=10**5, description="the maximum number of paths in each building"
    )
    policy: str = Field(default="default", description="the policy that tries to follow each draft")
    styles: str = Field(
        default="scene,child,sailor,professor",
        description="the speaking styles, separated by commas: scene, or the names of profiles",
    )
    profiles: OptionalPath = Field(
        default=None, description="a YAML file of your own speaking profiles"
    )
    building_type: str = Field(
        default="",
        description="the type of building, such as hotel (default: the language model's guess)",
    )
    send_images: bool = Field(
        default=False, description="show each path's images to a vision-language model"
    )
    images: OptionalPath = Field(
        default=None, description="a folder of the scans' panoramas or skyboxes"
    )
    copilot_timeout_s: Seconds = Field(
        default=300, description="how long to wait for the language model's answer"
    )


class SpeakerSettings(DataSettings):
    """The options of `vln-copilot speaker`, which trains a speaker."""

    epochs: int = Field(
        default=8, ge=1, le=1000, description="how many passes to make over the instructions"
    )
    rivals: int = Field(
        default=3,
        ge=0,
        le=16,
        description="how many wrong routes to contrast with each right one, in the later half of "
        "the epochs",
    )
    seed: Seed = Field(default=0, description="the seed of the initial weights and of every draw")
