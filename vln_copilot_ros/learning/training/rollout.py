"""Runs a batch of training episodes step by step, with gradients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn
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
from vln_copilot_ros.policy.model._step_inputs import step_inputs
from vln_copilot_ros.policy.model.duet import Network, PlannerOutput
from vln_copilot_ros.policy.model.featurizers import Featurizer
from vln_copilot_ros.policy.model.inputs import TextInputs
from vln_copilot_ros.policy.model.padding import padded, padded_fields, valid_mask
from vln_copilot_ros.worlds.matterport.world import MatterportWorld


@dataclass
class _TrainingMap:
    """A map, and for each place the rows of `Rollout.table` whose mean is its embedding.

    It follows the rule of `PlaceEmbeddings`, in a form that lets gradients reach every observation.
    """

    scan: TrainingScan
    topo_map: TopoMap = field(default_factory=TopoMap)
    rows: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def add(self, observation: Observation, row: int) -> None:
        """Add an observation whose place is embedded at `row`, and its waypoints after that."""
        self.topo_map.add(observation)
        self.rows[observation.place] = (row,)
        for view_row, waypoint in enumerate(observation.waypoints, row + 1):
            if not self.topo_map.stood_on[self.topo_map.index[waypoint.place]]:
                self.rows[waypoint.place] = (*self.rows.get(waypoint.place, ()), view_row)


@dataclass
class Walker:
    """One episode's state in a rollout. `number` is its row, and `recollection` its map."""

    number: int
    episode: Episode
    scan: TrainingScan
    world: MatterportWorld
    recollection: _TrainingMap
    start_yaw: float
    visits: list[str] = field(default_factory=list)


# Takes an episode and its confusion in bits, and returns guidance, or "" for none.
Advise = Callable[[Walker, float], str]
_Text = tuple[Tensor, Tensor, Tensor]  # Encoded tokens, vocabulary numbers, and the padding mask.


class Rollout:
    """The differentiable state of a batch of episodes: their texts, maps and embeddings.

    As in GR-DUET, remembered places are encoded again with the current weights.

    Args:
        network: The network in training.
        reader: Its featurizer.
        recipe: Gives the dropout rates.
        lessons: The episodes, by building.
        texts: Inputs to use in place of the episodes' instructions, such as masked ones.

    Attributes:
        walkers: The state of each episode.
        table: An embedding for each place and waypoint view observed, (rows, token width).
        shown: For each observation, its scan and the places that its rows of `table` show.
        readings: Each batch of encoded text, with or without guidance, as its episodes, its
            encoding and its padding mask.
    """

    def __init__(
        self,
        network: Network,
        reader: Featurizer,
        recipe: Recipe,
        lessons: list[EpisodeBatch],
        texts: Sequence[TextInputs] = (),
    ) -> None:
        self.network = network
        self._featurizer = reader
        self._recipe = recipe
        self.table = torch.empty(0, network.config.token_width)
        self.shown: list[tuple[TrainingScan, list[str]]] = []
        self.walkers: list[Walker] = []
        for batch in lessons:
            known = self._build_remembered_map(batch)
            for episode in batch.episodes:
                world = MatterportWorld(batch.scenery, episode.path[0], episode.heading)
                own = _TrainingMap(batch.scan, known.topo_map.copy(), dict(known.rows))
                number = len(self.walkers)
                yaw = world.observation().yaw
                walker = Walker(
                    number=number,
                    episode=episode,
                    scan=batch.scan,
                    world=world,
                    recollection=own,
                    start_yaw=yaw,
                )
                self.walkers.append(walker)
        texts = texts or [reader.text(walker.episode.instruction) for walker in self.walkers]
        self.text, self._words, self.text_valid = self._encode(network.text, texts)
        self.readings = [(self.walkers, self.text, self.text_valid)]

    def look(
        self, walkers: list[Walker], hidden_share: float | None = None, advise: Advise | None = None
    ) -> BatchOutput:
        """Observe where each of these episodes stands, and score its next step.

        Args:
            walkers: The episodes that are still running.
            hidden_share: The fraction of panorama tokens to mask. None takes the recipe's
                `caption_dropout`.
            advise: The copilot. As in VLN-Copilot, an episode that gets guidance is scored again,
                with the guidance appended to its instruction.
        """
        observations = [walker.world.observation() for walker in walkers]
        training_maps = [walker.recollection for walker in walkers]
        tokens, kinds, valid, hidden = self._observe(observations, training_maps, hidden_share)
        maps = []
        allowed = []
        for walker, observation, count in zip(
            walkers, observations, valid.sum(1).tolist(), strict=True
        ):
            walker.visits.append(observation.place)
            topo_map = walker.recollection.topo_map
            state = topo_map, observation, walker.visits, count, walker.start_yaw
            maps.append(step_inputs(self.network.config, *state))
            allowed.append(np.append(True, topo_map.choosable(walker.visits)))
        places, place_valid = self._embed_places(training_maps)
        numbers = [walker.number for walker in walkers]
        inputs = dict(zip(maps[0]._fields, padded_fields(maps), strict=True))
        inputs |= {"place_valid": place_valid, "token_valid": valid}

        def run_planner(text: Tensor, words: Tensor, text_valid: Tensor) -> PlannerOutput:
            plan = self.network.planner.plan(
                text, words, places, tokens, kinds, **inputs, text_valid=text_valid
            )
            return plan._replace(
                logits=plan.logits.float().masked_fill(~padded(allowed), -torch.inf)
            )

        own = self.text[numbers], self._words[numbers], self.text_valid[numbers]
        if advise:
            with torch.no_grad():
                unaided = run_planner(*own).logits.tolist()
            own = self._apply_guidance(
                own, walkers, [*map(advise, walkers, map(confusion, unaided))]
            )
        return BatchOutput(
            plan=run_planner(*own),
            kinds=kinds,
            place_valid=place_valid,
            token_valid=valid,
            hidden=hidden,
            text=own[0],
            text_valid=own[2],
        )

    def _encode(self, encoder: nn.Module, texts: Sequence[TextInputs]) -> _Text:
        tokens, words = padded_fields(texts)
        valid = valid_mask([len(text.words) for text in texts])
        if tokens.is_floating_point():
            tokens = torch.dropout(tokens, self._recipe.text_dropout, self.network.training)
        return encoder(tokens, valid), words, valid

    def _apply_guidance(self, own: _Text, walkers: list[Walker], guidance: list[str]) -> _Text:
        """Return the texts `own`, with those that have guidance encoded again."""
        rows = [row for row, text in enumerate(guidance) if text]
        if not rows:
            return own
        guided = (with_guidance(walkers[row].episode.instruction, guidance[row]) for row in rows)
        encoder = self.network.guided_text or self.network.text
        new = self._encode(encoder, [*map(self._featurizer.text, guided)])
        self.readings.append(([walkers[row] for row in rows], new[0], new[2]))
        text, words, valid = (
            pad_sequence([b[rows.index(i)] if i in rows else x for i, x in enumerate(a)], True)
            for a, b in zip(own, new, strict=True)
        )
        return text, words, valid

    def _build_remembered_map(self, batch: EpisodeBatch) -> _TrainingMap:
        known = _TrainingMap(batch.scan)
        remembered = batch.remembered
        if self.network.config.reads == "captions":  # Its place embeddings ignore boxes.
            remembered = tuple(replace(observation, boxes=()) for observation in remembered)
        if remembered:
            self._observe(remembered, [known] * len(remembered))
        return known

    def _observe(
        self,
        observations: Sequence[Observation],
        training_maps: Sequence[_TrainingMap],
        masked_fraction: float | None = None,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        panoramas = [self._featurizer.panorama(observation) for observation in observations]
        features, locations, kinds = padded_fields(panoramas)
        valid = valid_mask([len(panorama.kinds) for panorama in panoramas])
        training = self.network.training
        recipe = self._recipe
        fraction = recipe.caption_dropout * training if masked_fraction is None else masked_fraction
        hidden = valid & (torch.rand(kinds.shape) < fraction)
        features = torch.dropout(features * ~hidden[..., None], recipe.feature_dropout, training)
        tokens, place_embeddings = self.network.panorama(features, locations, kinds, valid)

        counts = [1 + len(observation.waypoints) for observation in observations]
        rows = accumulate(counts, initial=len(self.table))
        for training_map, observation, row in zip(training_maps, observations, rows, strict=False):
            training_map.add(observation, row)
            places = [observation.place, *(waypoint.place for waypoint in observation.waypoints)]
            self.shown.append((training_map.scan, places))
        new_rows = torch.cat([place_embeddings[:, None], tokens[:, : max(counts) - 1]], 1)[
            valid_mask(counts)
        ]
        self.table = torch.cat([self.table, new_rows])
        return tokens, kinds, valid, hidden

    def _embed_places(self, training_maps: list[_TrainingMap]) -> tuple[Tensor, Tensor]:
        """Return each map's place embeddings (B, N, token width), and the padding mask (B, N)."""
        valid = valid_mask([len(known.topo_map.places) for known in training_maps])
        bags: list[tuple[int, ...]] = []
        for known in training_maps:
            bags += [known.rows[place] for place in known.topo_map.places]
            bags += [()] * (valid.shape[1] - len(known.rows))
        rows = torch.tensor([row for bag in bags for row in bag])
        offsets = torch.tensor(list(accumulate(map(len, bags[:-1]), initial=0)))
        hidden = self.network.config.hidden
        parts = self.table[:, :hidden], self.table[:, hidden:].detach()  # Only embeddings learn.
        means = [
            torch.nn.functional.embedding_bag(rows, part, offsets, mode="mean")
            for part in parts
            if part.shape[1]
        ]
        means[0] = torch.dropout(means[0], self._recipe.place_dropout, self.network.training)
        return torch.cat(means, dim=1).view(*valid.shape, -1), valid
