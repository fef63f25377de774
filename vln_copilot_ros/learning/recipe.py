"""A training recipe, as the YAML files in config/ give it."""

from typing import Annotated

from pydantic import Field

from vln_copilot_ros.core.limits import MAX_STEPS
from vln_copilot_ros.core.settings import Settings
from vln_copilot_ros.perception import sentences
from vln_copilot_ros.policy.config import HEAD_WIDTH, Layers, NetworkConfig, Width

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]


class Shape(Settings):
    hidden: Annotated[Width, Field(multiple_of=HEAD_WIDTH)] = 64
    feedforward: Width = 128
    text_layers: Layers = 1
    panorama_layers: Layers = 0
    local_layers: Layers = 1
    global_layers: Layers = 2
    words: Annotated[int, Field(ge=0, le=4096)] = 384
    goal_head: bool = True

    def network_config(self, vocabulary: tuple[str, ...]) -> NetworkConfig:
        return NetworkConfig(
            reads="captions",
            view_width=sentences.WIDTH + len(vocabulary),
            grounding_head=True,
            vocabulary=vocabulary,
            **self.model_dump(exclude={"words"}),
        )


class Recipe(Settings):
    """config/train_default.yaml says what each setting does."""

    network: Shape = Shape()
    seed: Annotated[int, Field(ge=0)] = 0
    updates: Count = 1400
    fresh_episodes: Count = 6
    retained_episodes: Count = 32
    learning_rate: Annotated[float, Field(gt=0)] = 4e-3
    warmup_share: Share = 0.03
    weight_decay: Annotated[float, Field(ge=0)] = 0.1
    gradient_norm: Annotated[float, Field(gt=0)] = 5.0
    text_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    caption_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    max_steps: Annotated[int, Field(ge=1, le=MAX_STEPS)] = 15
    teacher_share: Share = 0.3
    retained_go_on_share: Share = 0.35
    random_start_share: Share = 0.2
    named_boxes_share: Share = 0.3
    checkpoint_every: Count = 100
