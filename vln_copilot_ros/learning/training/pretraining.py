"""Pretraining on a scan's whole graph: single actions, masked words and masked regions."""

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
    def __init__(self, corpus: Corpus, recipe: Recipe) -> None:
        views = corpus.senses.view_features
        super().__init__(corpus.config, corpus.reader, views.width if views else 0)
        self._recipe = recipe

    def losses(self, network: Network, lesson: EpisodeBatch, rng: random.Random) -> Losses:
        """Of one task, for one episode on average."""
        (task,) = rng.choices(_TASKS, [getattr(self._recipe.pretraining, name) for name in _TASKS])
        total = getattr(self, f"_{task}")(network, lesson, rng)
        return sum_losses({}, total, 1 / len(lesson.episodes))

    def _actions(self, network: Network, lesson: EpisodeBatch, rng: random.Random) -> Losses:
        rollout = Rollout(network, self._reader, self._recipe, [lesson])
        look = rollout.look([_advanced(walker, rng) for walker in rollout.walkers])
        right = losses.teacher_targets(rollout.walkers)
        decided = losses.decision_losses(rollout, rollout.walkers, look, right)
        return decided | losses.semantic_losses(rollout)

    def _masked_words(self, network: Network, lesson: EpisodeBatch, rng: random.Random) -> Losses:
        said = [episode.instruction for episode in lesson.episodes]
        hidden = [choose_masked_pieces(len(self._reader.text(text).words), rng) for text in said]
        texts, answers = zip(*map(self._reader.masked_text, said, hidden), strict=True)
        rollout = Rollout(network, self._reader, self._recipe, [lesson], texts)
        look = rollout.look(
            [_advanced(walker, rng, all_the_way=True) for walker in rollout.walkers]
        )
        return {"masked words": len(said) * self.word_loss(network, look, hidden, answers)}

    def _masked_regions(self, network: Network, lesson: EpisodeBatch, rng: random.Random) -> Losses:
        rollout = Rollout(network, self._reader, self._recipe, [lesson])
        walkers = [_advanced(walker, rng, all_the_way=True) for walker in rollout.walkers]
        look = rollout.look(walkers, MASKED_FRACTION)
        seen = [walker.world.observation() for walker in walkers]
        return {"masked regions": len(walkers) * self.region_loss(look, seen)}


def _advanced(walker: Walker, rng: random.Random, all_the_way: bool = False) -> Walker:
    """Left at its start, or else led part or all of the way to the nearest goal."""
    building, start = walker.scan.building, walker.episode.path[0]
    draw = 1 if all_the_way else rng.random()
    if draw > 0.6:
        away = building.distances_to((start,))
        goal = min(walker.episode.goals or (), key=lambda place: away.get(place, np.inf))
        route = nx.shortest_path(building.graph, start, goal)[1:]
        if route:
            walker.visits.append(start)
            walker.world.walk(route if draw > 0.8 else route[: rng.randint(1, len(route))])
    return walker
