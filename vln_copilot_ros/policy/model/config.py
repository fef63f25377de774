"""The shape of a network. The defaults are DUET's published size."""

from typing import Annotated, Literal

from pydantic import Field

from vln_copilot_ros.core.limits import MAX_FEATURE_WIDTH
from vln_copilot_ros.core.settings import Settings

HEAD_WIDTH = 64
MAX_TEXT_TOKENS = 200
MAX_BOX_TOKENS = 20
FLOORS = 4
BERT = "google-bert/bert-base-uncased"

Layers = Annotated[int, Field(ge=0, le=48)]
Width = Annotated[int, Field(gt=0, le=MAX_FEATURE_WIDTH)]


class NetworkConfig(Settings):
    """A network that reads `captions` starts from the frozen sentence encoder's vectors, not
    from a word table, and nothing attends to its boxes, so annotations cannot steer it.

    The fields from `goal_head` on are additions to DUET, which docs/concepts/network.md explains.
    """

    reads: Literal["features", "captions"] = "features"
    hidden: Annotated[Width, Field(multiple_of=HEAD_WIDTH)] = 768
    feedforward: Annotated[int, Field(gt=0, le=4 * MAX_FEATURE_WIDTH)] = 3072
    text_layers: Layers = 9
    panorama_layers: Layers = 2
    local_layers: Layers = 4
    global_layers: Layers = 4
    view_width: Width = 512
    box_width: Width | None = None  # None: boxes go through the views' projection.
    fusion_head: bool = True
    grounding_head: bool = False
    goal_head: bool = False
    vocabulary: tuple[str, ...] = ()
    context: bool = False
    rooms: Annotated[int, Field(ge=0, le=256)] = 0
    objects: Annotated[int, Field(ge=0, le=4096)] = 0
    guided_text: bool = False

    @property
    def stages(self) -> tuple[str, ...]:
        return ("text", "panorama", "planner") + ("guided_text",) * self.guided_text

    @property
    def token_width(self) -> int:
        """A token holds its embedding, its captions' words, and its guesses."""
        return self.hidden + len(self.vocabulary) + self.rooms + self.objects

    @property
    def feature_width(self) -> int:
        return max(self.view_width, self.box_width or 0)
