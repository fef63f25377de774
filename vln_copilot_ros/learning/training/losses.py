"""The training losses of a rollout. Each is a sum over its episodes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.learning.training.batches import BatchOutput
from vln_copilot_ros.learning.training.rollout import Rollout, Walker
from vln_copilot_ros.learning.training.teacher import are_goals, right_actions
from vln_copilot_ros.policy.model.inputs import BOX
from vln_copilot_ros.policy.model.padding import padded, padded_fields

Losses = dict[str, Tensor]

_GOAL_WEIGHT = 0.3  # Of the goal head's loss, against the action loss.
_GOAL_SEMANTICS_WEIGHT = 0.3  # Of the GoalSemanticsHead's loss, likewise.
_OBJECT_WEIGHT = 0.2  # Of objects against rooms, in the SceneSemanticsHead's loss.


def sum_losses(total: Losses, more: Losses, weight: float = 1.0) -> Losses:
    """Return total + weight * more, name by name."""
    return total | {name: total.get(name, 0) + weight * loss for name, loss in more.items()}


def teacher_targets(walkers: list[Walker]) -> Tensor:
    """Mark the right actions of each episode's current step, (B, 1 + N)."""
    return padded(
        [
            right_actions(w.scan.building, w.episode.goals or (), w.recollection.topo_map, w.visits)
            for w in walkers
        ]
    )


def decision_losses(
    rollout: Rollout, walkers: list[Walker], look: BatchOutput, right: Tensor
) -> Losses:
    """Return one step's losses: the action's, and those of the goal and grounding heads.

    `look` is the network's output for `walkers`, and `right` is their `teacher_targets`.
    """
    config = rollout.network.config
    losses = {"action": multi_target_loss(look.plan.logits, right)}
    if config.goal_head:
        losses["goal"] = _GOAL_WEIGHT * _compute_goal_loss(walkers, look)
    if config.grounding_head:
        losses["grounding"] = _compute_grounding_loss(walkers, look)
    return losses


def semantic_losses(rollout: Rollout) -> Losses:
    """Return the cross-entropies of the two semantic heads, if the network has them.

    "guesses" is for the rooms and objects of all that was observed. "wishes" is for the room,
    object and floor that each instruction asks for.
    """
    network = rollout.network
    config = rollout.network.config
    if network.panorama.guesses is None or network.planner.wishes is None:
        return {}
    labels = [scan.labels.of_places(places) for scan, places in rollout.shown if scan.labels]
    rooms, objects = (torch.as_tensor(np.vstack(rows)) for rows in zip(*labels, strict=True))
    tokens = rollout.table[:, : config.hidden + len(config.vocabulary)]
    guesses = scene_loss(network.panorama.guesses.head(tokens), rooms, objects)
    wishes = [
        wish_loss(
            network.planner.wishes.logits(text, valid),
            [w.scan.labels.of_episode(w.episode) for w in walkers if w.scan.labels],
        )
        for walkers, text, valid in rollout.readings
    ]
    return {"guesses": len(rollout.walkers) * guesses, "wishes": torch.stack(wishes).sum()}


def scene_loss(logits: Tensor, rooms: Tensor, objects: Tensor) -> Tensor:
    """Return the mean loss of the `SceneSemanticsHead`'s logits, given `Labels.of_places`."""
    of_rooms, of_objects = logits.float().split([rooms.shape[1], objects.shape[1]], dim=1)
    object_loss = binary_cross_entropy_with_logits(of_objects, objects) * objects.shape[1]
    return cross_entropy(of_rooms, rooms) + _OBJECT_WEIGHT * object_loss


def wish_loss(logits: list[Tensor], labels: Sequence[Sequence[Array]]) -> Tensor:
    """Return the summed loss of the `GoalSemanticsHead`'s logits, given `Labels.of_episode`."""
    pairs = zip(logits, padded_fields(labels), strict=True)
    terms = [cross_entropy(guess.float(), truth, reduction="sum") for guess, truth in pairs]
    return _GOAL_SEMANTICS_WEIGHT * torch.stack(terms).sum()


def multi_target_loss(logits: Tensor, right: Tensor) -> Tensor:
    """Return -log(sum of the right actions' probabilities), summed over the rows that have any.

    Both arguments are (B, choices). With one right action, this is DUET's cross-entropy.
    """
    has_target = right.any(1)
    logits = logits[has_target]
    right = right[has_target]
    return (logits.logsumexp(1) - logits.masked_fill(~right, -torch.inf).logsumexp(1)).sum()


def _compute_goal_loss(walkers: list[Walker], output: BatchOutput) -> Tensor:
    """Return the binary cross-entropy of whether each place that may be chosen is a goal."""
    truths = []
    weights = []
    for walker in walkers:
        goals = walker.episode.goals or ()
        marks = are_goals(goals, walker.recollection.topo_map)
        truths.append(np.append(walker.visits[-1] in goals, marks).astype(np.float32))
        # An instruction for a room has many goals, and would otherwise outweigh the rest.
        weights.append(min(4 / len(goals), 1) ** 0.5)
    per_place = binary_cross_entropy_with_logits(
        output.plan.goal_logits.float(), padded(truths), reduction="none"
    )
    return ((per_place * output.plan.logits.isfinite()).sum(1) * torch.tensor(weights)).sum()


def _compute_grounding_loss(walkers: list[Walker], output: BatchOutput) -> Tensor:
    """Return REVERIE's cross-entropy over boxes, for the steps that see the target."""
    boxes = output.kinds == BOX
    targets = np.zeros(boxes.shape, bool)
    for row, walker, columns in zip(targets, walkers, boxes.cpu().numpy(), strict=True):
        shown = walker.world.scenery[walker.visits[-1]].boxes[: columns.sum()]
        row[columns] = [box.id == walker.episode.target for box in shown]
    logits = output.plan.token_logits.float().masked_fill(~boxes, -torch.inf)
    return multi_target_loss(logits, torch.as_tensor(targets))
