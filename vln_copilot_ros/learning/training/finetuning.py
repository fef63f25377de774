"""Fine-tuning: whole episodes, led by the teacher or by the network (DAgger)."""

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
    """For one episode, on average. Fresh and retained maps differ so in size that they go apart."""
    batches = [(syllabus.fresh(rng), False)] if recipe.fresh_episodes else []
    batches += [([syllabus.retained(rng)], True)] if recipe.retained_episodes else []
    advise = _cached_copilot(corpus, recipe.copilot.threshold, rng)
    total: Losses = {}
    for lessons, retained in batches:
        # On a large map each step is costly, and the first teaches the most.
        go_on = recipe.retained_go_on_share if retained else 1
        for weight, led in ((recipe.teacher_weight, 1), (1, recipe.teacher_share)):
            if weight:
                rollout = Rollout(network, corpus.reader, recipe, lessons)
                walked = _walked(rollout, recipe.max_steps, led, go_on, advise, rng)
                total = sum_losses(total, walked, weight)
        for walker in rollout.walkers if retained else ():
            syllabus.remember(walker.episode.scan, walker.visits)
    return sum_losses({}, total, 1 / (recipe.fresh_episodes + recipe.retained_episodes))


def _cached_copilot(corpus: Corpus, threshold: float, rng: random.Random) -> Advise | None:
    guidance = corpus.guidance
    if guidance is None:
        return None

    def advise(walker: Walker, confusion: float) -> str:
        seen = [walker.world.scenery[place] for place in walker.visits]
        return guidance.advise(walker.episode, seen, rng) if confusion >= threshold else ""

    return advise


def _walked(
    rollout: Rollout,
    steps: int,
    teacher_share: float,
    go_on_share: float,
    advise: Advise | None,
    rng: random.Random,
) -> Losses:
    total: Losses = {}
    walkers = rollout.walkers
    for _ in range(steps):
        look, right = rollout.look(walkers, advise=advise), losses.teacher_targets(walkers)
        total = sum_losses(total, losses.decision_losses(rollout, walkers, look, right))
        rows = zip(walkers, look.plan.logits.detach().cpu(), right.cpu(), strict=True)
        walkers = []
        for walker, logits, answers in rows:
            if not answers[0] and answers.any() and rng.random() < go_on_share:
                led = rng.random() < teacher_share
                _move(walker, logits.masked_fill(~answers, -torch.inf) if led else logits, rng)
                walkers.append(walker)
        if not walkers:
            break
    return total | losses.semantic_losses(rollout)


def _move(walker: Walker, logits: Tensor, rng: random.Random) -> None:
    topo_map = walker.recollection.topo_map
    chances = logits[1 : 1 + len(topo_map.places)].softmax(0).tolist()
    walker.world.walk(topo_map.route(walker.visits[-1], *rng.choices(topo_map.places, chances)))
