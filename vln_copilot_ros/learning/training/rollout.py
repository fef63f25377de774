"""A batch of episodes that look and plan in step, with gradients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.copilot.confusion import confusion
from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.learning.data.corpus import TrainingScan
from vln_copilot_ros.learning.training.batches import BatchOutput
from vln_copilot_ros.learning.training.recipe import Recipe
from vln_copilot_ros.learning.training.sampler import EpisodeBatch
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import with_guidance
from vln_copilot_ros.policy.model.duet import Network, PlannerOutput, TextEncoder
from vln_copilot_ros.policy.model.featurizers import Featurizer
from vln_copilot_ros.policy.model.inputs import MapInputs, TextInputs, map_inputs
from vln_copilot_ros.policy.model.padding import padded, padded_fields, valid_mask
from vln_copilot_ros.worlds.matterport.world import MatterportWorld


@dataclass
class _Recollection:
    """A map, and the rows of the rollout's table whose mean embeds each of its places.

    It is `PlaceEmbeddings` in the form that lets gradients reach every observation.
    """

    scan: TrainingScan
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
    scan: TrainingScan
    world: MatterportWorld
    recollection: _Recollection
    start_yaw: float
    visits: list[str] = field(default_factory=list)


Advise = Callable[[Walker, float], str]
_Text = tuple[Tensor, Tensor, Tensor]  # Its vectors, its words, and what is not padding.


class Rollout:
    """`table` has a row for each place and glimpse observed, and `shown` says what it shows.

    `readings` has every text that was encoded, with or without guidance: whose, its vectors, and
    what is not padding.
    """

    def __init__(
        self,
        network: Network,
        reader: Featurizer,
        recipe: Recipe,
        lessons: list[EpisodeBatch],
        texts: Sequence[TextInputs] = (),
    ) -> None:
        self.network, self._reader, self._recipe = network, reader, recipe
        self.table = torch.empty(0, network.config.token_width)
        self.shown: list[tuple[TrainingScan, list[str]]] = []
        self.walkers: list[Walker] = []
        for lesson in lessons:
            known = self._recall(lesson)
            for episode in lesson.episodes:
                world = MatterportWorld(lesson.scenery, episode.path[0], episode.heading)
                own = _Recollection(lesson.scan, known.topo_map.copy(), dict(known.rows))
                number, yaw = len(self.walkers), world.observation().yaw
                self.walkers.append(Walker(number, episode, lesson.scan, world, own, yaw))
        texts = texts or [reader.text(walker.episode.instruction) for walker in self.walkers]
        self.text, self._words, self.text_valid = self._encode(network.text, texts)
        self.readings = [(self.walkers, self.text, self.text_valid)]

    def look(
        self, walkers: list[Walker], hidden_share: float | None = None, advise: Advise | None = None
    ) -> BatchOutput:
        """`advise` gives each confused walker's guidance, with which it then plans again."""
        observations = [walker.world.observation() for walker in walkers]
        recollections = [walker.recollection for walker in walkers]
        tokens, kinds, valid, hidden = self._observe(observations, recollections, hidden_share)
        maps, allowed = [], []
        for walker, seen, count in zip(walkers, observations, valid.sum(1).tolist(), strict=True):
            walker.visits.append(seen.place)
            topo_map = walker.recollection.topo_map
            yaw = walker.start_yaw if self.network.config.context else None
            maps.append(map_inputs(topo_map, seen, walker.visits, count, yaw))
            allowed.append(np.append(True, topo_map.choosable(walker.visits)))
        places, place_valid = self._places(recollections)
        numbers = [walker.number for walker in walkers]
        inputs = dict(zip(MapInputs._fields, padded_fields(maps), strict=True))
        inputs |= {"place_valid": place_valid, "token_valid": valid}

        def planned(text: Tensor, words: Tensor, text_valid: Tensor) -> PlannerOutput:
            plan = self.network.planner.plan(
                text, words, places, tokens, kinds, **inputs, text_valid=text_valid
            )
            return plan._replace(
                logits=plan.logits.float().masked_fill(~padded(allowed), -torch.inf)
            )

        own = self.text[numbers], self._words[numbers], self.text_valid[numbers]
        if advise:
            with torch.no_grad():
                unaided = planned(*own).logits.tolist()
            own = self._guided(own, walkers, [*map(advise, walkers, map(confusion, unaided))])
        return BatchOutput(planned(*own), kinds, place_valid, valid, hidden, own[0], own[2])

    def _encode(self, encoder: TextEncoder, texts: Sequence[TextInputs]) -> _Text:
        tokens, words = padded_fields(texts)
        valid = valid_mask([len(text.words) for text in texts])
        if tokens.is_floating_point():
            tokens = torch.dropout(tokens, self._recipe.text_dropout, self.network.training)
        return encoder(tokens, valid), words, valid

    def _guided(self, own: _Text, walkers: list[Walker], guidance: list[str]) -> _Text:
        """`own`, with the rows of those who have guidance read anew."""
        rows = [row for row, text in enumerate(guidance) if text]
        if not rows:
            return own
        said = (with_guidance(walkers[row].episode.instruction, guidance[row]) for row in rows)
        encoder = self.network.guided_text or self.network.text
        new = self._encode(encoder, [*map(self._reader.text, said)])
        self.readings.append(([walkers[row] for row in rows], new[0], new[2]))
        text, words, valid = (
            pad_sequence([b[rows.index(i)] if i in rows else x for i, x in enumerate(a)], True)
            for a, b in zip(own, new, strict=True)
        )
        return text, words, valid

    def _recall(self, lesson: EpisodeBatch) -> _Recollection:
        known, remembered = _Recollection(lesson.scan), lesson.remembered
        if self.network.config.reads == "captions":  # Its places owe nothing to boxes.
            remembered = tuple(replace(observation, boxes=()) for observation in remembered)
        if remembered:
            self._observe(remembered, [known] * len(remembered))
        return known

    def _observe(
        self,
        observations: Sequence[Observation],
        recollections: Sequence[_Recollection],
        hidden_share: float | None = None,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        panoramas = [self._reader.panorama(observation) for observation in observations]
        features, locations, kinds = padded_fields(panoramas)
        valid = valid_mask([len(panorama.kinds) for panorama in panoramas])
        training, recipe = self.network.training, self._recipe
        share = recipe.caption_dropout * training if hidden_share is None else hidden_share
        hidden = valid & (torch.rand(kinds.shape) < share)
        features = torch.dropout(features * ~hidden[..., None], recipe.feature_dropout, training)
        tokens, wholes = self.network.panorama(features, locations, kinds, valid)

        counts = [1 + len(observation.waypoints) for observation in observations]
        rows = accumulate(counts, initial=len(self.table))
        for recollection, seen, row in zip(recollections, observations, rows, strict=False):
            recollection.add(seen, row)
            places = [seen.place, *(waypoint.place for waypoint in seen.waypoints)]
            self.shown.append((recollection.scan, places))
        new_rows = torch.cat([wholes[:, None], tokens[:, : max(counts) - 1]], 1)[valid_mask(counts)]
        self.table = torch.cat([self.table, new_rows])
        return tokens, kinds, valid, hidden

    def _places(self, recollections: list[_Recollection]) -> tuple[Tensor, Tensor]:
        valid = valid_mask([len(known.topo_map.places) for known in recollections])
        bags: list[tuple[int, ...]] = []
        for known in recollections:
            bags += [known.rows[place] for place in known.topo_map.places]
            bags += [()] * (valid.shape[1] - len(known.rows))
        rows = torch.tensor([row for bag in bags for row in bag])
        offsets = torch.tensor(list(accumulate(map(len, bags[:-1]), initial=0)))
        hidden = self.network.config.hidden
        parts = self.table[:, :hidden], self.table[:, hidden:].detach()  # The rest learns nothing.
        means = [
            torch.nn.functional.embedding_bag(rows, part, offsets, mode="mean")
            for part in parts
            if part.shape[1]
        ]
        means[0] = torch.dropout(means[0], self._recipe.place_dropout, self.network.training)
        return torch.cat(means, dim=1).view(*valid.shape, -1), valid
