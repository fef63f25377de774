"""The shape of a network. The defaults are DUET's published size."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from vln_copilot_ros.core.limits import MAX_FEATURE_WIDTH
from vln_copilot_ros.core.settings import Settings

HEAD_WIDTH = 64  # Of one attention head, in DUET.
MAX_TEXT_TOKENS = 200  # As in DUET, with [CLS] and [SEP].
MAX_BOX_TOKENS = 20  # As in DUET. A panorama's further boxes are ignored.
FLOORS = 4  # The floors that the network tells apart. Higher ones count as the fourth.
BERT = "google-bert/bert-base-uncased"

Layers = Annotated[int, Field(ge=0, le=48)]
Width = Annotated[int, Field(gt=0, le=MAX_FEATURE_WIDTH)]


class NetworkConfig(Settings):
    """The sizes and the optional heads of a `Network`.

    The fields from `goal_head` on are additions to DUET, which docs/concepts/network.md explains.

    Attributes:
        reads: "features" takes image features and BERT's word pieces, as DUET does. "captions"
            takes the frozen sentence encoder's vectors for both. Nothing then attends to boxes, so
            annotated boxes cannot steer the route.
        local_layers: Cross-modal layers of the fine-scale branch, over the panorama.
        global_layers: Cross-modal layers of the coarse-scale branch, over the map.
        view_width: Columns of a view's features.
        box_width: Columns of a box's features. None sends boxes through the views' projection.
        fusion_head: Predict the weight between the two branches, which is otherwise 0.5.
        grounding_head: Score each box as the instruction's target, as REVERIE needs.
        goal_head: Predict for each place whether stopping there is a success.
        vocabulary: The word stems that `WordMatch` compares between instruction and captions.
        context: Append the columns of `place_context` to each place's position.
        rooms: Room classes of the semantic heads. 0 leaves those heads out.
        objects: Object classes of the semantic heads.
        guided_text: Encode an instruction that has guidance appended with a second text encoder.
        head_width: Columns of one attention head, of which `hidden` is a multiple.
        routes: Plan with a `RoutePlanner` of `global_layers` layers, in place of DUET's two scales,
            and read the instruction word by word with an LSTM.
    """

    reads: Literal["features", "captions"] = "features"
    hidden: Width = 768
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
    head_width: Width = HEAD_WIDTH
    routes: bool = False

    @model_validator(mode="after")
    def _check_shape(self) -> "NetworkConfig":
        if self.hidden % self.head_width:
            raise ValueError(f"hidden must be a multiple of head_width, which is {self.head_width}")
        parts = self.vocabulary, self.rooms, self.context, self.goal_head, self.grounding_head
        if self.routes and not (self.reads == "captions" and all(parts)):
            raise ValueError("routes needs captions, words, objects, context and both heads")
        return self

    @property
    def stages(self) -> tuple[str, ...]:
        """The parts that run separately, each of which is one ONNX graph in a bundle."""
        stages = ("text", "panorama", "planner")
        return (*stages, "guided_text") if self.guided_text else stages

    @property
    def token_width(self) -> int:
        """The columns of a panorama token: embedding, caption words, rooms and objects."""
        return self.hidden + len(self.vocabulary) + self.rooms + self.objects

    @property
    def feature_width(self) -> int:
        """The columns of the array that holds both views' and boxes' features."""
        return max(self.view_width, self.box_width or 0)
