"""A batch of episodes, walked in step with gradients (DAgger)."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from vln_copilot_ros.benchmarks.episodes import Episode
from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.learning.batches import padded, padded_fields, valid_mask
from vln_copilot_ros.learning.lessons import Lesson
from vln_copilot_ros.learning.recipe import Recipe
from vln_copilot_ros.learning.teacher import right_actions
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.inputs import BOX, map_inputs
from vln_copilot_ros.policy.network import Network
from vln_copilot_ros.policy.readers import CaptionReader
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

_GOAL_WEIGHT = 0.3


@dataclass
class _Recollection:
    """A map, and the rows of the rollout's table whose mean embeds each of its places.

    It is `PlaceEmbeddings` in the form that lets gradients reach every observation.
    """

    topo_map: TopoMap = field(default_factory=TopoMap)
    rows: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def add(self, observation: Observation, row: int) -> None:
        """`row` embeds the whole place, and the rows after it the waypoints."""
        self.topo_map.add(observation)
        self.rows[observation.place] = (row,)
        for glimpse, waypoint in enumerate(observation.waypoints, row + 1):
            if not self.topo_map.stood_on[self.topo_map.index[waypoint.place]]:
                self.rows[waypoint.place] = (*self.rows.get(waypoint.place, ()), glimpse)


@dataclass
class Walker:
    number: int
    episode: Episode
    building: Building
    world: MatterportWorld
    recollection: _Recollection
    go_on_share: float
    visits: list[str] = field(default_factory=list)


class Rollout:
    def __init__(
        self, network: Network, reader: CaptionReader, recipe: Recipe, lessons: list[Lesson]
    ) -> None:
        self._network, self._reader, self._recipe = network, reader, recipe
        self._table = torch.empty(0, network.config.hidden + len(network.config.vocabulary))
        self.walkers: list[Walker] = []
        for lesson in lessons:
            remembered = _Recollection()
            if lesson.remembered:
                self._observe(lesson.remembered, [remembered] * len(lesson.remembered))
            for episode in lesson.episodes:
                world = MatterportWorld(lesson.scenery, episode.path[0], episode.heading)
                own = _Recollection(remembered.topo_map.copy(), dict(remembered.rows))
                # On a large map each step is costly, and the first teaches the most.
                go_on = recipe.retained_go_on_share if lesson.remembered else 1
                number = len(self.walkers)
                self.walkers.append(Walker(number, episode, lesson.building, world, own, go_on))
        texts = [reader.text(walker.episode.instruction) for walker in self.walkers]
        tokens, self._words = padded_fields(texts)
        self._text_valid = valid_mask([len(text.words) for text in texts])
        tokens = torch.dropout(tokens, recipe.text_dropout, network.training)
        self._text = network.text(tokens, self._text_valid)

    def loss(self, rng: random.Random) -> Tensor:
        """Walk every episode to its goal: the sum of the decisions' losses."""
        total, walkers = torch.zeros(()), self.walkers
        for _ in range(self._recipe.max_steps):
            logits, box_logits, goal_logits = self.decide(walkers)
            right = padded([self._right_actions(walker) for walker in walkers])
            total = total + _any_right_loss(logits, right) + _grounding_loss(walkers, box_logits)
            if self._network.config.goal_head:
                total = total + _goal_loss(walkers, goal_logits, logits.isfinite())
            walkers = [
                walker
                for walker, scores, answers in zip(walkers, logits.detach(), right, strict=True)
                if self._move(walker, scores, answers, rng)
            ]
            if not walkers:
                break
        return total

    def decide(self, walkers: list[Walker]) -> tuple[Tensor, list[Tensor], Tensor]:
        """Look around. The planner's logits, with -inf where barred and for the boxes alone."""
        observations = [walker.world.observation() for walker in walkers]
        tokens, kinds, valid = self._observe(observations, [w.recollection for w in walkers])
        maps, allowed = [], []
        for walker, observation, count in zip(walkers, observations, valid.sum(1), strict=True):
            walker.visits.append(observation.place)
            topo_map = walker.recollection.topo_map
            maps.append(map_inputs(topo_map, observation, walker.visits, int(count)))
            allowed.append(np.append(True, topo_map.choosable(walker.visits)))
        places, place_valid = self._places([walker.recollection for walker in walkers])
        numbers = [walker.number for walker in walkers]
        logits, token_logits, goal_logits = self._network.planner(
            self._text[numbers],
            self._words[numbers],
            places,
            tokens,
            kinds,
            *padded_fields(maps),
            text_valid=self._text_valid[numbers],
            place_valid=place_valid,
            token_valid=valid,
        )
        box_logits = [row[kind == BOX] for row, kind in zip(token_logits, kinds, strict=True)]
        return logits.masked_fill(~padded(allowed), -torch.inf), box_logits, goal_logits

    def _observe(
        self, observations: Sequence[Observation], recollections: Sequence[_Recollection]
    ) -> tuple[Tensor, Tensor, Tensor]:
        panoramas = [self._reader.panorama(observation) for observation in observations]
        features, locations, kinds = padded_fields(panoramas)
        valid = valid_mask([len(panorama.kinds) for panorama in panoramas])
        if self._network.training:
            features *= torch.rand(*kinds.shape, 1) >= self._recipe.caption_dropout
        tokens, wholes = self._network.panorama(features, locations, kinds, valid)
        counts = [1 + len(observation.waypoints) for observation in observations]
        rows = accumulate(counts, initial=len(self._table))
        for recollection, observation, row in zip(recollections, observations, rows, strict=False):
            recollection.add(observation, row)
        new_rows = torch.cat([wholes[:, None], tokens[:, : max(counts) - 1]], 1)[valid_mask(counts)]
        self._table = torch.cat([self._table, new_rows])
        return tokens, kinds, valid

    def _places(self, recollections: list[_Recollection]) -> tuple[Tensor, Tensor]:
        valid = valid_mask([len(known.topo_map.places) for known in recollections])
        bags: list[tuple[int, ...]] = []
        for known in recollections:
            bags += [known.rows[place] for place in known.topo_map.places]
            bags += [()] * (valid.shape[1] - len(known.rows))
        rows = torch.tensor([row for bag in bags for row in bag])
        offsets = torch.tensor(list(accumulate(map(len, bags[:-1]), initial=0)))
        means = torch.nn.functional.embedding_bag(rows, self._table, offsets, mode="mean")
        return means.view(*valid.shape, -1), valid

    def _right_actions(self, walker: Walker) -> np.ndarray:
        goals, topo_map = walker.episode.goals or (), walker.recollection.topo_map
        return right_actions(walker.building, goals, topo_map, walker.visits)

    def _move(self, walker: Walker, logits: Tensor, right: Tensor, rng: random.Random) -> bool:
        """Go where the teacher or the network draws, unless the episode is over."""
        if right[0] or not right.any() or rng.random() >= walker.go_on_share:
            return False
        if rng.random() < self._recipe.teacher_share:
            logits = logits.masked_fill(~right, -torch.inf)
        topo_map = walker.recollection.topo_map
        chances = logits[1 : 1 + len(topo_map.places)].softmax(0).tolist()
        walker.world.walk(topo_map.route(walker.visits[-1], *rng.choices(topo_map.places, chances)))
        return True


def _any_right_loss(logits: Tensor, right: Tensor) -> Tensor:
    """-log of the probability of choosing any right action, summed over rows that have one."""
    taught = right.any(1)
    logits, right = logits[taught], right[taught]
    return (logits.logsumexp(1) - logits.masked_fill(~right, -torch.inf).logsumexp(1)).sum()


def _goal_loss(walkers: list[Walker], goal_logits: Tensor, allowed: Tensor) -> Tensor:
    """Binary cross-entropy on whether each place that may be chosen is a goal."""
    truths = []
    for walker in walkers:
        places = [walker.visits[-1], *walker.recollection.topo_map.places]
        truths.append(np.array([place in (walker.episode.goals or ()) for place in places], "f"))
    return _GOAL_WEIGHT * torch.nn.functional.binary_cross_entropy_with_logits(
        goal_logits[allowed], padded(truths)[allowed], reduction="sum"
    )


def _grounding_loss(walkers: list[Walker], box_logits: list[Tensor]) -> Tensor:
    total = torch.zeros(())
    for walker, logits in zip(walkers, box_logits, strict=True):
        boxes = walker.world.scenery[walker.visits[-1]].boxes[: len(logits)]
        ids = [box.id for box in boxes]
        if walker.episode.target in ids:
            total = total - logits.log_softmax(0)[ids.index(walker.episode.target)]
    return total
