"""Pretraining on a scan's whole graph: single actions, masked words and masked regions."""

import random

import networkx as nx
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.learning import losses
from vln_copilot_ros.learning.batches import padded
from vln_copilot_ros.learning.corpus import Corpus
from vln_copilot_ros.learning.lessons import Lesson
from vln_copilot_ros.learning.losses import Losses, added
from vln_copilot_ros.learning.recipe import Recipe
from vln_copilot_ros.learning.rollout import Look, Rollout, Walker
from vln_copilot_ros.perception import sentences
from vln_copilot_ros.policy.inputs import BOX, panorama_inputs
from vln_copilot_ros.policy.layers import CrossModalLayer, padding_bias
from vln_copilot_ros.policy.network import Network

_MASKED_SHARE = 0.15
_TASKS = ("actions", "masked_words", "masked_regions")


class Pretrainer(nn.Module):
    """Holds the heads that navigation has no use for."""

    def __init__(self, corpus: Corpus, recipe: Recipe) -> None:
        super().__init__()
        self._reader, self._recipe = corpus.reader, recipe
        config, views = corpus.config, corpus.senses.view_features
        self._view_width = config.view_width
        self.to_scene = CrossModalLayer(config)
        self.words = nn.Linear(
            config.hidden, config.hidden if views else 1 + len(config.vocabulary)
        )
        classes = views.width - config.view_width if views else len(config.vocabulary)
        self.regions = nn.Linear(config.hidden, max(classes, 1))

    def losses(self, network: Network, lesson: Lesson, rng: random.Random) -> Losses:
        """Of one task, for one episode on average."""
        (task,) = rng.choices(_TASKS, [getattr(self._recipe.pretraining, name) for name in _TASKS])
        total = getattr(self, f"_{task}")(network, lesson, rng)
        return added({}, total, 1 / len(lesson.episodes))

    def _actions(self, network: Network, lesson: Lesson, rng: random.Random) -> Losses:
        rollout = Rollout(network, self._reader, self._recipe, [lesson])
        look = rollout.look([_advanced(walker, rng) for walker in rollout.walkers])
        right = losses.teachers_answers(rollout.walkers)
        decided = losses.decision_losses(rollout, rollout.walkers, look, right)
        return decided | losses.concept_losses(rollout)

    def _masked_words(self, network: Network, lesson: Lesson, rng: random.Random) -> Losses:
        """The words attend to the map and to the panorama at the goal."""
        said = [episode.instruction for episode in lesson.episodes]
        hidden = [_some_inner(len(self._reader.text(text).words), rng) for text in said]
        texts, answers = zip(*map(self._reader.masked_text, said, hidden), strict=True)
        rollout = Rollout(network, self._reader, self._recipe, [lesson], texts)
        look = rollout.look(
            [_advanced(walker, rng, all_the_way=True) for walker in rollout.walkers]
        )
        scene = torch.cat([look.plan.coarse[:, 1:], look.plan.fine[:, 1:]], dim=1)
        scene_bias = padding_bias(torch.cat([look.place_valid, look.token_valid], dim=1))
        read = self.to_scene(rollout.text, padding_bias(rollout.text_valid), scene, scene_bias)
        logits = self.words(torch.cat([row[at] for row, at in zip(read, hidden, strict=True)]))
        if isinstance(network.text.tokens, nn.Embedding):  # Tied to the word table, as in BERT.
            logits = logits @ network.text.tokens.weight.T
        loss = cross_entropy(logits.float(), torch.as_tensor(np.concatenate(answers)))
        return {"masked words": len(said) * loss}

    def _masked_regions(self, network: Network, lesson: Lesson, rng: random.Random) -> Losses:
        rollout = Rollout(network, self._reader, self._recipe, [lesson])
        walkers = [_advanced(walker, rng, all_the_way=True) for walker in rollout.walkers]
        look = rollout.look(walkers, _MASKED_SHARE)
        truths = [self._classes(walker.world.observation()) for walker in walkers]
        return {"masked regions": len(walkers) * self._region_loss(look, padded(truths))}

    def _classes(self, seen: Observation) -> Array:
        """What each token shows: its published class scores, or its captions' words."""
        if seen.features is None:
            words = self._reader.panorama(seen).features[:, sentences.WIDTH :]
            return np.asarray(words / np.maximum(words.sum(axis=1, keepdims=True), 1e-6))
        scores = torch.from_numpy(seen.features.views[:, self._view_width :]).softmax(1).numpy()
        return panorama_inputs(seen, scores, np.empty((0, 0))).features

    def _region_loss(self, look: Look, truths: Tensor) -> Tensor:
        asked = (look.hidden & (look.kinds != BOX))[:, : truths.shape[1]]
        logits = self.regions(look.plan.fine[:, 1 : 1 + truths.shape[1]][asked]).float()
        return cross_entropy(logits, truths[asked], reduction="sum") / asked.sum().clamp(min=1)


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


def _some_inner(length: int, rng: random.Random) -> list[int]:
    """Positions between [CLS] and [SEP]."""
    inner = range(1, max(length - 1, 2))
    return sorted(rng.sample(inner, max(round(_MASKED_SHARE * len(inner)), 1)))
