"""What a rollout is scored by. Each loss is a sum over its episodes."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from vln_copilot_ros.learning.training.batches import BatchOutput
from vln_copilot_ros.learning.training.rollout import Rollout, Walker
from vln_copilot_ros.learning.training.teacher import are_goals, right_actions
from vln_copilot_ros.policy.model.inputs import BOX
from vln_copilot_ros.policy.model.padding import padded, padded_fields

Losses = dict[str, Tensor]

_GOAL_WEIGHT = 0.3
_WISH_WEIGHT = 0.3
_OBJECT_WEIGHT = 0.2


def sum_losses(total: Losses, more: Losses, weight: float = 1.0) -> Losses:
    return total | {name: total.get(name, 0) + weight * loss for name, loss in more.items()}


def teacher_targets(walkers: list[Walker]) -> Tensor:
    return padded(
        [
            right_actions(w.scan.building, w.episode.goals or (), w.recollection.topo_map, w.visits)
            for w in walkers
        ]
    )


def decision_losses(
    rollout: Rollout, walkers: list[Walker], look: BatchOutput, right: Tensor
) -> Losses:
    config, losses = rollout.network.config, {"action": multi_target_loss(look.plan.logits, right)}
    if config.goal_head:
        losses["goal"] = _GOAL_WEIGHT * _goal(walkers, look)
    if config.grounding_head:
        losses["grounding"] = _grounding(walkers, look)
    return losses


def semantic_losses(rollout: Rollout) -> Losses:
    """The rooms and objects of all that was observed, and those that each instruction asks for."""
    network, config = rollout.network, rollout.network.config
    if network.panorama.guesses is None or network.planner.wishes is None:
        return {}
    labels = [scan.labels.of_places(places) for scan, places in rollout.shown if scan.labels]
    rooms, objects = (torch.as_tensor(np.vstack(rows)) for rows in zip(*labels, strict=True))
    seen = rollout.table[:, : config.hidden + len(config.vocabulary)]
    logits = network.panorama.guesses.head(seen).float()
    visible = binary_cross_entropy_with_logits(logits[:, config.rooms :], objects) * config.objects
    guesses = cross_entropy(logits[:, : config.rooms], rooms) + _OBJECT_WEIGHT * visible

    missed = []
    for walkers, text, valid in rollout.readings:
        wished = [w.scan.labels.of_episode(w.episode) for w in walkers if w.scan.labels]
        pairs = zip(network.planner.wishes.logits(text, valid), padded_fields(wished), strict=True)
        missed += [cross_entropy(a.float(), b, reduction="sum") for a, b in pairs]
    wishes = _WISH_WEIGHT * torch.stack(missed).sum()
    return {"guesses": len(rollout.walkers) * guesses, "wishes": wishes}


def multi_target_loss(logits: Tensor, right: Tensor) -> Tensor:
    """-log of the probability of choosing any right action, summed over rows that have one."""
    taught = right.any(1)
    logits, right = logits[taught], right[taught]
    return (logits.logsumexp(1) - logits.masked_fill(~right, -torch.inf).logsumexp(1)).sum()


def _goal(walkers: list[Walker], look: BatchOutput) -> Tensor:
    """Binary cross-entropy on whether each place that may be chosen is a goal."""
    truths, weights = [], []
    for walker in walkers:
        goals = walker.episode.goals or ()
        marks = are_goals(goals, walker.recollection.topo_map)
        truths.append(np.append(walker.visits[-1] in goals, marks).astype(np.float32))
        weights.append(
            min(4 / len(goals), 1) ** 0.5
        )  # Else requests for rooms would drown the rest.
    each = binary_cross_entropy_with_logits(
        look.plan.goal_logits.float(), padded(truths), reduction="none"
    )
    return ((each * look.plan.logits.isfinite()).sum(1) * torch.tensor(weights)).sum()


def _grounding(walkers: list[Walker], look: BatchOutput) -> Tensor:
    boxes = look.kinds == BOX
    right = np.zeros(boxes.shape, bool)
    for row, walker, columns in zip(right, walkers, boxes.cpu().numpy(), strict=True):
        shown = walker.world.scenery[walker.visits[-1]].boxes[: columns.sum()]
        row[columns] = [box.id == walker.episode.target for box in shown]
    logits = look.plan.token_logits.float().masked_fill(~boxes, -torch.inf)
    return multi_target_loss(logits, torch.as_tensor(right))
