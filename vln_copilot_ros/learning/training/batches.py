"""What the network computes for one padded batch."""

from dataclasses import dataclass

from torch import Tensor

from vln_copilot_ros.policy.model.duet import PlannerOutput


@dataclass(frozen=True)
class BatchOutput:
    """The plan's logits are -inf where barred. `hidden` marks the tokens that were blanked."""

    plan: PlannerOutput
    kinds: Tensor
    place_valid: Tensor
    token_valid: Tensor
    hidden: Tensor
    text: Tensor
    text_valid: Tensor
