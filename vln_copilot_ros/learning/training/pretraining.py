"""Pretraining on DUET's three tasks, with the scan's whole graph known, as in GR-DUET."""

import random

import networkx as nx
import numpy as np

from vln_copilot_ros.learning.data.corpus import Corpus
from vln_copilot_ros.learning.training import losses
from vln_copilot_ros.learning.training.losses import Losses, sum_losses
from vln_copilot_ros.learning.training.masking import (
    MASKED_FRACTION,
    MaskHeads,
    choose_masked_pieces,
)
from vln_copilot_ros.learning.training.recipe import Recipe
from vln_copilot_ros.learning.training.rollout import Rollout, Walker
from vln_copilot_ros.learning.training.sampler import EpisodeBatch
from vln_copilot_ros.policy.model.duet import Network

_TASKS = ("actions", "masked_words", "masked_regions")


class Pretrainer(MaskHeads):
    """Computes the losses of single-step action prediction, masked words and masked regions."""

    def __init__(self, corpus: Corpus, recipe: Recipe) -> None:
        views = corpus.senses.view_features
        super().__init__(corpus.config, corpus.reader, views.width if views else 0)
        self._recipe = recipe

    def losses(self, network: Network, lesson: EpisodeBatch, rng: random.Random) -> Losses:
        """Draw one task by the recipe's weights, and return its mean losses over the batch."""
        (task,) = rng.choices(_TASKS, [getattr(self._recipe.pretraining, name) for name in _TASKS])
        total = getattr(self, f"_{task}")(network, lesson, rng)
        return sum_losses({}, total, 1 / len(lesson.episodes))

    def _actions(self, network: Network, batch: EpisodeBatch, rng: random.Random) -> Losses:
        rollout = Rollout(network, self._featurizer, self._recipe, [batch])
        output = rollout.look([_advance(walker, rng) for walker in rollout.walkers])
        targets = losses.teacher_targets(rollout.walkers)
        decided = losses.decision_losses(rollout, rollout.walkers, output, targets)
        return decided | losses.semantic_losses(rollout)

    def _masked_words(self, network: Network, batch: EpisodeBatch, rng: random.Random) -> Losses:
        instructions = [episode.instruction for episode in batch.episodes]
        hidden = [
            choose_masked_pieces(len(self._featurizer.text(text).words), rng)
            for text in instructions
        ]
        texts, answers = zip(*map(self._featurizer.masked_text, instructions, hidden), strict=True)
        rollout = Rollout(network, self._featurizer, self._recipe, [batch], texts)
        output = rollout.look(
            [_advance(walker, rng, all_the_way=True) for walker in rollout.walkers]
        )
        return {
            "masked words": len(instructions) * self.word_loss(network, output, hidden, answers)
        }

    def _masked_regions(self, network: Network, batch: EpisodeBatch, rng: random.Random) -> Losses:
        rollout = Rollout(network, self._featurizer, self._recipe, [batch])
        walkers = [_advance(walker, rng, all_the_way=True) for walker in rollout.walkers]
        output = rollout.look(walkers, MASKED_FRACTION)
        observations = [walker.world.observation() for walker in walkers]
        return {"masked regions": len(walkers) * self.region_loss(output, observations)}


def _advance(walker: Walker, rng: random.Random, all_the_way: bool = False) -> Walker:
    """Move an episode towards its nearest goal: not at all (60%), part or all of the way."""
    building = walker.scan.building
    start = walker.episode.path[0]
    draw = 1 if all_the_way else rng.random()
    if draw > 0.6:
        away = building.distances_to((start,))
        goal = min(walker.episode.goals or (), key=lambda place: away.get(place, np.inf))
        route = nx.shortest_path(building.graph, start, goal)[1:]
        if route:
            walker.visits.append(start)
            walker.world.walk(route if draw > 0.8 else route[: rng.randint(1, len(route))])
    return walker
