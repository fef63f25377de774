"""A training recipe. config/train_small_duet.yaml says what each setting does."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from vln_copilot_ros.core.limits import MAX_STEPS
from vln_copilot_ros.core.settings import (
    AnyCase,
    DataSettings,
    OptionalPath,
    Provider,
    Seed,
    Settings,
    Task,
)
from vln_copilot_ros.language import sentence_encoder
from vln_copilot_ros.policy.model.config import HEAD_WIDTH, Layers, NetworkConfig, Width
from vln_copilot_ros.worlds.matterport.regions import ROOM_KINDS

Fraction = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Weight = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]


class NetworkShape(Settings):
    """The recipe's `network` section. `words` is the size of the vocabulary."""

    reads: Annotated[Literal["captions", "features"], AnyCase] = "captions"
    hidden: Width = 64
    feedforward: Width = 128
    text_layers: Layers = 1
    panorama_layers: Layers = 0
    local_layers: Layers = 1
    global_layers: Layers = 2
    view_width: Width = 512
    box_width: Width | None = None
    grounding_head: bool = True
    goal_head: bool = True
    context: bool = True
    words: Annotated[int, Field(ge=0, le=4096)] = 384
    objects: Annotated[int, Field(ge=0, le=4096)] = 128
    guided_text: bool = False
    head_width: Width = HEAD_WIDTH
    routes: bool = False

    @model_validator(mode="after")
    def _check_additions(self) -> "NetworkShape":
        if self.reads == "features" and (self.words or self.objects):
            raise ValueError("words and objects must be 0 for a network that reads features")
        if self.objects and not self.context:
            raise ValueError("objects must be 0 without context")
        self.network_config(("word",) if self.words else ())
        return self

    def network_config(self, vocabulary: tuple[str, ...]) -> NetworkConfig:
        """Complete the shape with the vocabulary, which only the training data can give."""
        values = self.model_dump(exclude={"words"})
        if self.reads == "captions":
            values |= {"view_width": sentence_encoder.WIDTH + len(vocabulary), "box_width": None}
        rooms = len(ROOM_KINDS) if self.objects else 0
        return NetworkConfig(**values, vocabulary=vocabulary, rooms=rooms)


class Sources(Settings):
    """The relative weights with which episodes are drawn from each source."""

    reverie: Weight = 0.6
    r2r: Weight = 0.07
    augmented: Weight = 0
    objects: Weight = 0.18
    rooms: Weight = 0.12
    turns: Weight = 0.03
    directions: Weight = 0
    errands: Weight = 0


class Pretraining(Settings):
    """The length of pretraining, and the relative weights of its three tasks."""

    updates: Count = 1800
    episodes: Positive = 48
    learning_rate: Annotated[float, Field(gt=0)] = 4e-3
    actions: Weight = 1
    masked_words: Weight = 0
    masked_regions: Weight = 0


class RouteTraining(Settings):
    """The recipe's `routes` section: how a route planner is pretrained."""

    buildings: Positive = 3
    places: Annotated[int, Field(ge=8)] = 36
    fresh_share: Fraction = 0.5
    mirrored_share: Fraction = 0.5
    detour_share: Fraction = 0.3
    sparse_views_share: Fraction = 0.25
    guided_share: Fraction = 0.08
    guidance_errors: Fraction = 0.35
    position_noise_m: Weight = 0.1
    view_dropout: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    word_dropout: Rate = 0.1


class Validation(Settings):
    """How often the network is evaluated during training, and on what."""

    every: Count = 0
    task: Annotated[Task, AnyCase] = "reverie"
    split: str = "val_unseen"
    episodes: Count = 1000
    memory: Annotated[Literal["fresh", "retained"], AnyCase] = "retained"


class GuidanceTraining(Settings):
    """The recipe's `copilot` section: fine-tuning with cached guidance in the loop."""

    threshold: Weight = 1.0
    cached_share: Fraction = 0.5
    freeze: bool = False


class Recipe(Settings):
    """Every setting that shapes a training run. The defaults train a small DUET on captions."""

    network: NetworkShape = NetworkShape()
    sources: Sources = Sources()
    pretraining: Pretraining = Pretraining()
    routes: RouteTraining = RouteTraining()
    held_out: tuple[str, ...] = ()
    validation: Validation = Validation()
    copilot: GuidanceTraining = GuidanceTraining()
    seed: Seed = 0
    updates: Count = 1000
    fresh_episodes: Count = 6
    retained_episodes: Count = 32
    checkpoint_every: Positive = 100

    maps: Annotated[Literal["proportion", "buffer"], AnyCase] = "proportion"
    least_proportion: Fraction = 0.1
    most_proportion: Fraction = 1.0
    buffer_episodes: Positive = 50

    optimizer: Annotated[Literal["muon", "adamw"], AnyCase] = "muon"
    learning_rate: Annotated[float, Field(gt=0)] = 2e-3
    cosine_decay: bool = True
    warmup_share: Fraction = 0.03
    weight_decay: Weight = 0.2
    gradient_norm: Annotated[float, Field(gt=0)] = 5.0
    mixed_precision: bool = True
    layer_dropout: Rate = 0
    feature_dropout: Rate = 0
    text_dropout: Rate = 0.3
    caption_dropout: Rate = 0.1
    place_dropout: Rate = 0.6

    max_steps: Annotated[int, Field(ge=1, le=MAX_STEPS)] = 15
    teacher_weight: Weight = 0
    teacher_share: Fraction = 0.3
    retained_go_on_share: Fraction = 0.35
    anywhere_share: Fraction = 0.25
    near_share: Fraction = 0.2
    moved_share: Fraction = 0
    at_goal_share: Fraction = 0.6
    named_boxes_share: Fraction = 0.2
    level_views_share: Fraction = 0.2
    terse_share: Fraction = 0.12
    second_captions_share: Fraction = 0

    @model_validator(mode="after")
    def _check_work(self) -> "Recipe":
        pretraining = self.pretraining
        tasks = pretraining.actions + pretraining.masked_words + pretraining.masked_regions
        variants = self.named_boxes_share + self.level_views_share + self.terse_share
        variants += self.second_captions_share
        captions = self.network.reads == "captions"
        for holds, rule in (
            (self.updates + pretraining.updates, "there must be an update, or one of pretraining"),
            (self.fresh_episodes + self.retained_episodes, "an update needs an episode"),
            (any(self.sources.model_dump().values()), "one of the sources needs a weight"),
            (tasks, "one of pretraining's tasks needs a weight"),
            (not self.network.routes or tasks == pretraining.actions, _ROUTES),
            (
                variants <= 1,
                "the shares of named boxes, level views and other captions sum to over 1",
            ),
            (
                self.least_proportion <= self.most_proportion,
                "least_proportion exceeds most_proportion",
            ),
            (captions or variants == self.level_views_share, _CAPTIONS_ONLY),
            (
                not self.copilot.freeze or (self.network.guided_text and not pretraining.updates),
                _FREEZE,
            ),
            (not captions or self.network.words or tasks == pretraining.actions, _MASKING),
        ):
            if not holds:
                raise ValueError(rule)
        return self


_CAPTIONS_ONLY = "the shares of named boxes and other captions must be 0 with image features"
_ROUTES = "a network with routes is pretrained on actions alone"
_FREEZE = "copilot.freeze needs network.guided_text, and no pretraining"
_MASKING = "masked words and regions need network.words above 0, or network.reads: features"


class Inputs(DataSettings):
    """The files that a run reads, and where it computes."""

    view_features: OptionalPath = Field(default=None, description="an HDF5 file of view features")
    object_features: OptionalPath = Field(
        default=None, description="an HDF5 file of object features"
    )
    augmented: OptionalPath = Field(
        default=None, description="a file of more training episodes, in PREVALENT's format"
    )
    second_captions: OptionalPath = Field(
        default=None, description="a folder of NavGPT's captions, which add a second wording"
    )
    guidance: OptionalPath = Field(
        default=None,
        description="a file from `vln-copilot guidance`, to train with the copilot in the loop",
    )
    init: str = Field(
        default="",
        description="the weights to start from: default, a checkpoint, a trainable bundle, or bert",
    )
    provider: Annotated[Provider, AnyCase] = Field(
        default="auto", description="where training runs; auto prefers CUDA"
    )
