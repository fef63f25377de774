"""Trains a speaker on the training scans' instructions, and can resume after any epoch."""

import logging
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import torch
from torch import Tensor, nn

from vln_copilot_ros.benchmarks.scores.metrics import RADIUS_M
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, replacing
from vln_copilot_ros.core.geometry import yaw_from_heading
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.learning.data.corpus import Corpus, TrainingScan
from vln_copilot_ros.learning.settings import SpeakerSettings
from vln_copilot_ros.learning.training.optimizer import make_optimizers
from vln_copilot_ros.learning.training.recipe import Inputs, Recipe
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer
from vln_copilot_ros.policy.model.padding import padded, padded_fields, valid_mask
from vln_copilot_ros.policy.runtime.checkpoints import read_checkpoint
from vln_copilot_ros.policy.speaker.network import (
    DIRECTIONS,
    GOAL_ORIENTED,
    MARKS,
    SpeakerConfig,
    SpeakerNetwork,
)
from vln_copilot_ros.policy.speaker.routes import SIDEWAYS, Route, RouteFeaturizer, RouteInputs
from vln_copilot_ros.policy.speaker.speaker import Speaker, spoken_words, write_speaker

SPEAKER, _STATE = "speaker.safetensors", "state.pt"
_BATCH, _RATE, _DROPOUT, _SIGHT_DROPOUT = 64, 3e-3, 0.1, 0.3
_LEAST_COUNT = 8
_RIVAL_WEIGHT, _RIVAL_EDGES = 4.0, 8
_MIRRORED = {"left": "right", "right": "left"}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Example:
    scan: TrainingScan
    atlases: list[RouteFeaturizer]  # One for each of the scan's sceneries.
    route: Route
    words: list[str]
    kind: int


def train_speaker(settings: SpeakerSettings, out: Path) -> None:
    make_folder(out)
    plan = settings.model_dump(exclude={"data"})
    saved = read_checkpoint(out / _STATE) if (out / _STATE).exists() else None
    if saved is not None and saved.get("plan") != plan:
        raise InputError(f"{out} holds a run with other settings; choose another --out")
    speaker, examples = _prepared(settings)
    network = speaker.network
    optimizers = make_optimizers(network, "muon", weight_decay=0.1)
    parts: list[nn.Module | torch.optim.Optimizer] = [network, *optimizers]
    for part, state in zip(parts, saved["states"] if saved else (), strict=False):
        part.load_state_dict(state)
    for epoch in range(saved["epochs"] if saved else 0, settings.epochs):
        _train_epoch(speaker, examples, optimizers, epoch, settings)
        with replacing(out / _STATE) as draft:
            states = [part.state_dict() for part in parts]
            torch.save({"plan": plan, "epochs": epoch + 1, "states": states}, draft)
        write_speaker(network, out / SPEAKER)


def _prepared(settings: SpeakerSettings) -> tuple[Speaker, list[_Example]]:
    sources = {"reverie": 1, "r2r": 1, "rooms": 0, "objects": 0, "turns": 0}
    recipe = {"sources": sources, "named_boxes_share": 0}
    shape = {"grounding_head": False, "objects": 0}
    corpus = Corpus(Recipe.model_validate(recipe | {"network": shape}), Inputs(data=settings.data))
    reader, examples = corpus.reader, []
    assert isinstance(reader, CaptionFeaturizer)
    for scan in corpus.scans:
        atlases = [RouteFeaturizer(reader, scenery.values()) for scenery, _ in scan.sceneries]
        for source, kind in (("r2r", DIRECTIONS), ("reverie", GOAL_ORIENTED)):
            for episode in scan.episodes[source]:
                route = Route(episode.path, yaw_from_heading(episode.heading))
                words = spoken_words(episode.instruction)
                examples.append(_Example(scan, atlases, route, words, kind))
    counts = Counter(word for example in examples for word in example.words)
    words = sorted(word for word in counts if counts[word] >= min(_LEAST_COUNT, len(examples) / 99))
    torch.manual_seed(settings.seed)
    config = SpeakerConfig(words=(*MARKS, *words), caption_words=corpus.config.vocabulary)
    network = SpeakerNetwork(config)
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = _DROPOUT
    return Speaker(network.train(), reader), examples


def _train_epoch(
    speaker: Speaker,
    examples: list[_Example],
    optimizers: list[torch.optim.Optimizer],
    epoch: int,
    settings: SpeakerSettings,
) -> None:
    rng, total = random.Random(f"{settings.seed}/{epoch}"), 0.0
    torch.manual_seed(rng.getrandbits(32))
    by_length = sorted(examples, key=lambda example: len(example.words) + 4 * rng.random())
    batches = [by_length[i : i + _BATCH] for i in range(0, len(examples), _BATCH)]
    rng.shuffle(batches)
    rivals = settings.rivals * (epoch >= settings.epochs / 2)
    for number, batch in enumerate(progress(batches, f"epoch {epoch + 1}")):
        done = (epoch + (number + 0.5) / len(batches)) / settings.epochs
        surprise, confusion = _losses(speaker, batch, rivals, rng)
        speaker.network.zero_grad()
        (surprise + _RIVAL_WEIGHT * confusion).backward()
        nn.utils.clip_grad_norm_(speaker.network.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = _RATE * min(50 * done, 1, 1.5 * (1 - done))
            optimizer.step()
        total += surprise.item() * len(batch)
    _log.info("%.3f nats a word", total / sum(len(example.words) + 1 for example in examples))


def _losses(
    speaker: Speaker, batch: list[_Example], rivals: int, rng: random.Random
) -> tuple[Tensor, Tensor]:
    """-log p(instruction | route), and the cross-entropy of picking the route among its rivals.

    Half of the examples are mirrored, which teaches left and right twice over.
    """
    sentences, routes = [], list[RouteInputs]()
    for example in batch:
        (atlas,) = rng.choices(example.atlases, [share for _, share in example.scan.sceneries])
        own = [example.route, *(_rival(example, rng) for _ in range(rivals))]
        inputs, words = [atlas.inputs(route) for route in own], example.words
        if rng.random() < 0.5:
            words = [_MIRRORED.get(word, word) for word in words]
            for route in inputs:
                route.motions[:, SIDEWAYS] *= -1
        sentences += [speaker.sentence(words, example.kind)] * len(own)
        routes += inputs
    (sights, motions), network = padded_fields(routes), speaker.network
    kept = torch.rand(len(batch), 1, sights.shape[2]) > _SIGHT_DROPOUT  # Alike for the rivals.
    sights = sights * kept.repeat_interleave(1 + rivals, 0) / (1 - _SIGHT_DROPOUT)
    encoded = network.encode(sights, motions, valid_mask([len(route.sights) for route in routes]))
    chances = network.log_chances(padded(sentences), *encoded).view(len(batch), -1)
    return -chances[:, 0].mean(), -chances.log_softmax(1)[:, 0].mean()


def _rival(example: _Example, rng: random.Random) -> Route:
    """From the same start to a wrong end: the nearer to the right one of two drawn."""
    building, start, goal = example.scan.building, example.route.places[0], example.route.places[-1]
    near = nx.single_source_shortest_path_length(building.graph, start, _RIVAL_EDGES)
    ends = [end for end in near if building.distance(end, goal) >= RADIUS_M] or [start]
    end = min(rng.choices(ends, k=2), key=lambda end: building.distance(end, goal))
    return Route(tuple(nx.shortest_path(building.graph, start, end, "weight")), example.route.yaw)
