"""What either planner computes. Shapes are named as in `duet`."""

from typing import NamedTuple

from torch import Tensor


class PlannerOutput(NamedTuple):
    """The planner's scores for one step. A head that the network lacks gives zeros."""

    logits: Tensor  # (B, 1 + N): of choosing stop, or each place
    token_logits: Tensor  # (B, L): of each token being the target object
    goal_logits: Tensor  # (B, 1 + N): of a stop being a success, here and at each place
    coarse: Tensor  # (B, 1 + N, hidden): the coarse-scale branch's last layer
    fine: Tensor  # (B, 1 + L, hidden): the fine-scale branch's last layer
