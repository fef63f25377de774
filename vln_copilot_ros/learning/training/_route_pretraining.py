"""Pretrains a route planner. One pass over an episode's tree of routes trains all of its steps.

A map is a cut through the tree: its mapped places, and their unmapped children as frontiers. The
scores do not depend on the cut, so a whole search can be played on them without the network.
"""

import random
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.learning.data._rewording import mirrored, with_stand_in_guidance
from vln_copilot_ros.learning.data.corpus import Corpus
from vln_copilot_ros.learning.training import losses
from vln_copilot_ros.learning.training._caption_tables import CaptionTable
from vln_copilot_ros.learning.training._route_trees import BuildingRoutes, PrunedTrees
from vln_copilot_ros.learning.training.losses import Losses, sum_losses
from vln_copilot_ros.learning.training.recipe import Recipe
from vln_copilot_ros.learning.training.sampler import EpisodeBatch
from vln_copilot_ros.policy.model._route_planner import RoutePlanner, Sight, Words
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer
from vln_copilot_ros.policy.model.inputs import BOX, VIEW, WAYPOINT
from vln_copilot_ros.policy.model.padding import padded, padded_fields, valid_mask
from vln_copilot_ros.worlds.matterport.regions import room_kinds

_SEARCH_STEPS = 12
_STEPS_PAST_GOAL = 2  # A search goes on this long after its first goal, to learn to come back.
_SEARCH_WEIGHT = 0.4  # Of each step of a search, against the choice on the whole map.
_GOAL_WEIGHT = 0.35
_GROUNDED_EPISODES = 6  # In each building. Boxes cost much, and are learnt quickly.


class _Sights(NamedTuple):
    """For each place of the trees: its panorama, its surroundings, and its parent's view of it."""

    seen: Sight
    around: Sight
    glimpses: Sight


class RoutePretrainer(nn.Module):
    """Computes the losses of a network with `routes`. It has no weights of its own."""

    def __init__(self, corpus: Corpus, recipe: Recipe) -> None:
        super().__init__()
        assert isinstance(corpus.reader, CaptionFeaturizer)
        self._reader = corpus.reader
        self._folder = corpus.folder
        self._recipe = recipe
        buildings = [scan.building for scan in corpus.scans]
        self._routes = {building.scan: BuildingRoutes(building) for building in buildings}
        self._rooms = {b.scan: room_kinds(corpus.folder, b.scan) for b in buildings}
        self._tables = {
            id(scenery): CaptionTable(scenery, corpus.reader)
            for scan in corpus.scans
            for scenery, _ in scan.sceneries
        }

    def losses(self, network: Network, batches: list[EpisodeBatch], rng: random.Random) -> Losses:
        """Return the mean losses of one update's episodes."""
        total: Losses = {}
        for batch in batches:
            total = sum_losses(total, self._sum_losses(network, batch, rng))
        return sum_losses({}, total, 1 / sum(len(batch.episodes) for batch in batches))

    def _sum_losses(self, network: Network, batch: EpisodeBatch, rng: random.Random) -> Losses:
        planner, labels, settings = network.planner, batch.scan.labels, self._recipe.routes
        assert isinstance(planner, RoutePlanner) and labels
        draws = np.random.default_rng(rng.getrandbits(63))
        mirror = rng.random() < settings.mirrored_share
        trees = self._routes[batch.scan.building.scan].draw(batch.episodes, mirror, settings, draws)
        words = self._read(network, self._reword(batch, mirror, rng))
        sights, scene_loss = self._look(network, batch, trees, words, draws)
        geometry, gaps, parents = map(torch.as_tensor, (trees.geometry, trees.gaps, trees.parents))
        routes = planner.follow(sights.seen, sights.around, geometry, gaps, words)
        onward = planner.look_ahead(routes, parents, sights.glimpses, geometry, words)
        wishes = planner.wishes.logits(words.text, words.valid)
        return _tree_losses(routes.stops.float(), onward.float(), trees, draws) | {
            "grounding": self._ground(network, batch, words, rng),
            "guesses": len(batch.episodes) * scene_loss,
            "wishes": losses.wish_loss(wishes, [labels.of_episode(e) for e in batch.episodes]),
        }

    def _reword(self, batch: EpisodeBatch, mirror: bool, rng: random.Random) -> list[str]:
        settings = self._recipe.routes
        texts = [episode.instruction for episode in batch.episodes]
        if rng.random() < settings.guided_share:
            scan = batch.scan.building.scan
            truth = batch.scenery, self._rooms[scan], self._folder.objects(scan)
            errors = settings.guidance_errors
            texts = [with_stand_in_guidance(e, *truth, errors, rng) for e in batch.episodes]
        return [*map(mirrored, texts)] if mirror else texts

    def _read(self, network: Network, instructions: list[str]) -> Words:
        texts = [self._reader.text(instruction) for instruction in instructions]
        vectors, numbers = padded_fields(texts)
        valid = valid_mask([len(text.words) for text in texts])
        # A short instruction has no word to spare.
        rates = self._recipe.routes.word_dropout * (valid.sum(1, keepdim=True) > 10)
        kept = torch.rand(valid.shape) >= rates * network.training
        vectors = torch.dropout(vectors, self._recipe.text_dropout, network.training)
        return Words(network.text(vectors * kept[..., None], valid), numbers * kept, valid)

    def _look(
        self,
        network: Network,
        batch: EpisodeBatch,
        trees: PrunedTrees,
        words: Words,
        rng: np.random.Generator,
    ) -> tuple[_Sights, Tensor]:
        """Encode every panorama and each edge of the trees once. Also return the scene loss."""
        config, labels, places = network.config, batch.scan.labels, list(batch.scenery)
        assert network.panorama.guesses and labels
        count = len(places)
        edges = np.take_along_axis(trees.rows, trees.parents, 1) * count + trees.rows
        edges, edge_rows = np.unique(edges, return_inverse=True)
        sources, targets = (np.append(np.arange(count), ends) for ends in np.divmod(edges, count))
        features = torch.as_tensor(
            self._tables[id(batch.scenery)].pool(sources, targets, self._recipe.routes, rng)
        )
        kinds = torch.as_tensor(np.where(sources == targets, VIEW, WAYPOINT))
        shares = features[:, -len(config.vocabulary) :]
        features = torch.dropout(features, self._recipe.feature_dropout, network.training)
        embeddings = network.panorama.embed(features[None], torch.zeros(7), kinds[None])[0]
        tokens = torch.cat([embeddings, features[:, -shares.shape[1] :]], dim=1)
        logits = network.panorama.guesses.head(tokens)
        guesses = network.panorama.guesses.probabilities(logits)
        truths = map(torch.as_tensor, labels.of_places([places[row] for row in targets]))
        embeddings = torch.dropout(embeddings, self._recipe.place_dropout, network.training)
        found = torch.cat([torch.zeros_like(shares[:, :1]), shares], dim=1).T.contiguous()
        found = found[words.numbers].transpose(1, 2)  # (B, rows, T)

        def pick(rows: Array) -> Sight:
            index = torch.as_tensor(rows)
            own = found.gather(1, index[..., None].expand(-1, -1, found.shape[2]))
            return Sight(nn.functional.embedding(index, embeddings), own, guesses[index])

        everywhere = Sight(embeddings[:count], found[:, :count], guesses[:count])
        around = everywhere.mixed(torch.as_tensor(trees.surroundings))
        glimpses = pick(count + edge_rows.reshape(trees.rows.shape))
        return _Sights(pick(trees.rows), around, glimpses), losses.scene_loss(logits, *truths)

    def _ground(
        self, network: Network, batch: EpisodeBatch, words: Words, rng: random.Random
    ) -> Tensor:
        """Return the summed loss of naming the target, at a place from which it is visible."""
        planner = network.planner
        assert isinstance(planner, RoutePlanner)
        rows = [row for row, e in enumerate(batch.episodes) if e.target and e.goals]
        rows = rows[:_GROUNDED_EPISODES]
        if not rows:
            return torch.zeros(())
        panoramas, answers = [], []
        for episode in (batch.episodes[row] for row in rows):
            seen = replace(batch.scenery[rng.choice(episode.goals or ())], waypoints=())
            panoramas.append(self._reader.panorama(seen))
            targets = [False, *(box.id == episode.target for box in seen.boxes)]
            answers.append(np.array(targets[: len(panoramas[-1].kinds)]))
        features, locations, kinds = padded_fields(panoramas)
        valid = valid_mask([len(answer) for answer in answers])
        own = Words(*(part[rows] for part in words if part is not None))
        tokens = network.panorama(features, locations, kinds, valid)[0]
        boxes = planner.read_boxes(planner.sight(tokens, own), kinds, valid, own)
        logits = planner.grounding_head(boxes)[..., 0].float().masked_fill(kinds != BOX, -torch.inf)
        return losses.multi_target_loss(logits, padded(answers))


def _tree_losses(
    stops: Tensor, onward: Tensor, trees: PrunedTrees, rng: np.random.Generator
) -> Losses:
    """Return the summed losses of the choices on the whole map and in a search, and of success.

    A choice's loss is -log(sum of probability * worth). Each place counts for the pruned ones that
    it stands for.
    """
    weights = torch.as_tensor(trees.weights, dtype=torch.float32)
    mapped, frontiers, counts = _search(onward.detach().cpu().numpy(), trees, rng)
    whole = np.concatenate([trees.weights > 0, np.zeros_like(trees.mapped)], axis=1)
    offered = np.concatenate([whole[:, None], np.concatenate([mapped, frontiers], 2)], axis=1)
    worths = np.concatenate([trees.stop_worths, trees.onward_worths], axis=1)[:, None] * offered
    logits = torch.cat([stops, onward], dim=1) + weights.clamp(min=1).log().repeat(1, 2)
    chances = logits[:, None].masked_fill(torch.as_tensor(~offered), -torch.inf).softmax(-1)
    choices = -((chances * torch.as_tensor(worths, dtype=torch.float32)).sum(-1) + 1e-9).log()
    choices = choices * torch.as_tensor(worths.any(axis=-1))

    successes = torch.as_tensor(trees.successes, dtype=torch.float32)
    goal = binary_cross_entropy_with_logits(stops, successes, weights, reduction="none").sum(1)
    # An instruction for a room has many goals, and would otherwise outweigh the rest.
    goal = goal * (4 / (successes * weights).sum(1).clamp(min=4)).sqrt()
    return {
        "end": choices[:, 0].sum(),
        "action": _SEARCH_WEIGHT * (choices[:, 1:] * torch.as_tensor(counts)).sum(),
        "goal": _GOAL_WEIGHT * goal.sum(),
    }


def _search(onward: Array, trees: PrunedTrees, rng: np.random.Generator) -> tuple[Array, ...]:
    """Explore each tree by sampling frontiers from the network's own logits, as DAgger does.

    Returns:
        Each step's mapped places and frontiers (B, steps, N), and whether it counts (B, steps).
    """
    episodes = np.arange(len(onward))
    priorities = onward + rng.gumbel(size=onward.shape) + (trees.onward_worths > 0)
    mapped = trees.mapped & (trees.weights > 0)
    since_goal = _STEPS_PAST_GOAL * (mapped & (trees.stop_worths > 0.5)).any(axis=1)
    steps = []
    for _ in range(_SEARCH_STEPS):
        frontiers = np.take_along_axis(mapped, trees.parents, 1) & ~mapped & (trees.weights > 0)
        steps.append((mapped.copy(), frontiers, since_goal <= _STEPS_PAST_GOAL))
        since_goal = since_goal + (mapped & (trees.stop_worths > 0.5)).any(axis=1)
        mapped[episodes, np.where(frontiers, priorities, -np.inf).argmax(axis=1)] = True
    return tuple(np.stack(field, axis=1) for field in zip(*steps, strict=True))
