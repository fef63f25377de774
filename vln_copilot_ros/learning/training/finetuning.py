"""Fine-tuning on whole episodes, whose moves are the teacher's or the network's (DAgger)."""

import random

import torch
from torch import Tensor

from vln_copilot_ros.learning.data.corpus import Corpus
from vln_copilot_ros.learning.training import losses
from vln_copilot_ros.learning.training.losses import Losses, sum_losses
from vln_copilot_ros.learning.training.recipe import Recipe
from vln_copilot_ros.learning.training.rollout import Advise, Rollout, Walker
from vln_copilot_ros.learning.training.sampler import EpisodeSampler
from vln_copilot_ros.policy.model.duet import Network


def finetuning_losses(
    network: Network, corpus: Corpus, recipe: Recipe, syllabus: EpisodeSampler, rng: random.Random
) -> Losses:
    """Draw one update's episodes from the sampler `syllabus`, and return their mean losses.

        loss = teacher_weight * loss(teacher-forced rollout) + loss(sampled rollout)

    DUET's `teacher_weight` is 0.2. The teacher labels every step of both rollouts. Fresh and
    retained maps differ so much in size that they are batched separately.
    """
    batches = [(syllabus.fresh(rng), False)] if recipe.fresh_episodes else []
    batches += [([syllabus.retained(rng)], True)] if recipe.retained_episodes else []
    advise = _make_cached_copilot(corpus, recipe.copilot.threshold, rng)
    total: Losses = {}
    for batch, retained in batches:
        # On a large map each step is costly, and the first teaches the most.
        continue_fraction = recipe.retained_go_on_share if retained else 1
        for weight, teacher_fraction in ((recipe.teacher_weight, 1), (1, recipe.teacher_share)):
            if weight:
                rollout = Rollout(network, corpus.reader, recipe, batch)
                rollout_losses = _roll_out(
                    rollout, recipe.max_steps, teacher_fraction, continue_fraction, advise, rng
                )
                total = sum_losses(total, rollout_losses, weight)
        for walker in rollout.walkers if retained else ():
            syllabus.remember(walker.episode.scan, walker.visits)
    return sum_losses({}, total, 1 / (recipe.fresh_episodes + recipe.retained_episodes))


def _make_cached_copilot(corpus: Corpus, threshold: float, rng: random.Random) -> Advise | None:
    guidance = corpus.guidance
    if guidance is None:
        return None

    def advise(walker: Walker, confusion: float) -> str:
        observations = [walker.world.scenery[place] for place in walker.visits]
        return guidance.advise(walker.episode, observations, rng) if confusion >= threshold else ""

    return advise


def _roll_out(
    rollout: Rollout,
    steps: int,
    teacher_fraction: float,
    continue_fraction: float,
    advise: Advise | None,
    rng: random.Random,
) -> Losses:
    """Run the episodes until the teacher would stop, and sum the losses of their steps."""
    total: Losses = {}
    walkers = rollout.walkers
    for _ in range(steps):
        output = rollout.look(walkers, advise=advise)
        targets = losses.teacher_targets(walkers)
        total = sum_losses(total, losses.decision_losses(rollout, walkers, output, targets))
        rows = zip(walkers, output.plan.logits.detach().cpu(), targets.cpu(), strict=True)
        walkers = []
        for walker, logits, answers in rows:
            if not answers[0] and answers.any() and rng.random() < continue_fraction:
                if rng.random() < teacher_fraction:
                    logits = logits.masked_fill(~answers, -torch.inf)
                _move(walker, logits, rng)
                walkers.append(walker)
        if not walkers:
            break
    return total | losses.semantic_losses(rollout)


def _move(walker: Walker, logits: Tensor, rng: random.Random) -> None:
    """Walk to a place sampled from the softmax of the logits, stop excluded."""
    topo_map = walker.recollection.topo_map
    probabilities = logits[1 : 1 + len(topo_map.places)].softmax(0).tolist()
    walker.world.walk(
        topo_map.route(walker.visits[-1], *rng.choices(topo_map.places, probabilities))
    )
