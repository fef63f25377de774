"""The settings of the speaker, of adaptation and of writing instructions."""

from typing import Annotated, Literal

from pydantic import Field

from vln_copilot_ros.core.settings import AnyCase, DataSettings, OptionalPath, Seconds, Settings

Adaptation = Literal[
    "none", "auto", "tent", "sar", "back-translation", "mlm", "mrc", "tour", "keywords"
]


class SpeakerChoice(Settings):
    speaker: OptionalPath = Field(
        default=None, description="what `speaker` wrote (default: the shipped one)"
    )


class AdaptSettings(SpeakerChoice):
    adapt: Annotated[Adaptation, AnyCase] = Field(
        default="none", description="how to learn from the memory bank; auto retains the map too"
    )


class OfflineSettings(SpeakerChoice):
    policy: str = Field(default="default", description="default, or a trainable bundle")
    routes: int = Field(default=2000, ge=1, le=10**6, description="how many to learn from")
    held_back: int = Field(default=300, ge=1, le=10**5, description="how many to be judged on")
    seed: int = Field(default=0, ge=0, description="of every draw")


class WritingSettings(SpeakerChoice):
    map: OptionalPath = Field(default=None, description="a saved map, in place of scans")
    paths: int = Field(default=600, ge=1, le=10**5, description="the most for each building")
    policy: str = Field(default="default", description="the navigator that tries each draft")
    styles: str = Field(
        default="scene,child,sailor,professor", description="scene and profiles, parted by commas"
    )
    profiles: OptionalPath = Field(default=None, description="a YAML file of your own speakers")
    building_type: str = Field(default="", description="such as hotel (default: the model's guess)")
    send_images: bool = Field(default=False, description="show a path's pictures to the model")
    images: OptionalPath = Field(default=None, description="the scans' panoramas or skyboxes")
    copilot_timeout_s: Seconds = Field(default=300, description="the wait for an answer")


class SpeakerSettings(DataSettings):
    epochs: int = Field(default=8, ge=1, le=1000, description="passes over the instructions")
    rivals: int = Field(
        default=2, ge=0, le=16, description="wrong routes to tell from each, in the second half"
    )
    seed: int = Field(default=0, ge=0, description="of the first weights, and of every draw")
