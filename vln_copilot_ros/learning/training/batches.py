"""What the network computes for one padded batch."""

from dataclasses import dataclass

from torch import Tensor

from vln_copilot_ros.policy.model.duet import PlannerOutput


@dataclass(frozen=True)
class BatchOutput:
    """The planner's output for B steps, with the inputs that the losses need.

    Attributes:
        plan: The planner's output. Its logits are -inf for what cannot be chosen.
        kinds: The kind of each panorama token, (B, L).
        place_valid: False for padding, (B, N).
        token_valid: False for padding, (B, L).
        hidden: True for the panorama tokens whose features were masked, (B, L).
        text: The encoded instruction, (B, T, hidden).
        text_valid: False for padding, (B, T).
    """

    plan: PlannerOutput
    kinds: Tensor
    place_valid: Tensor
    token_valid: Tensor
    hidden: Tensor
    text: Tensor
    text_valid: Tensor
