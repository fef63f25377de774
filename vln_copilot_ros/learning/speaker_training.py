"""Trains a speaker on the training scans' instructions, and can resume after any epoch."""

import logging
import math
import random
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import networkx as nx
import torch
from torch import Tensor, nn

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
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
from vln_copilot_ros.policy.speaker._export import export_scorer
from vln_copilot_ros.policy.speaker._scorer import DEFAULT_SCORER
from vln_copilot_ros.policy.speaker.network import (
    DIRECTIONS,
    GOAL_ORIENTED,
    MARKS,
    SpeakerConfig,
    SpeakerNetwork,
)
from vln_copilot_ros.policy.speaker.routes import SIDEWAYS, Route, RouteFeaturizer, RouteInputs
from vln_copilot_ros.policy.speaker.speaker import (
    Speaker,
    load_speaker,
    spoken_words,
    write_speaker,
)

SPEAKER = "speaker.safetensors"
_STATE = "state.pt"
_BATCH = 64
_LEARNING_RATE = 3e-3
_DROPOUT = 0.1
_CAPTION_DROPOUT = 0.3
_MIN_WORD_COUNT = 8  # Rarer words are left out of the vocabulary.
# A rival is a wrong route from the same start, which the speaker learns to score lower.
_RIVAL_WEIGHT = 4.0  # Of that loss, against the likelihood of the words.
_RIVAL_EDGES = 10  # The furthest that a rival ends from the start.
# The benchmarks' routes all have 4 to 7 edges. These keep the speaker from learning that.
_TEMPLATE_ROUTES = 100  # In each building: of 1 to 10 edges, with directions made from templates.
_MOVED_SHARE = 0.6  # Of goal-oriented instructions, which get a random start each time.
_MOVED_M = 20.0
_PHOTOGRAPHED_SCAN = "17DRP5sb8fy"  # The tests use its real photographs.
_MIRRORED = {"left": "right", "right": "left"}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Example:
    scan: TrainingScan
    featurizers: list[RouteFeaturizer]  # One for each variant of the scan's observations.
    route: Route
    words: list[str]
    kind: int


def train_speaker(settings: SpeakerSettings, out: Path) -> None:
    """Train a speaker on R2R and REVERIE into the folder `out`, resuming any run there."""
    make_folder(out)
    plan = settings.model_dump(exclude={"data"})
    saved = read_checkpoint(out / _STATE) if (out / _STATE).exists() else None
    if saved is not None and saved.get("plan") != plan:
        raise InputError(f"{out} holds a run with other settings; choose another --out")
    speaker, examples = _prepare(settings)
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
    export_scorer(load_speaker(out / SPEAKER).network, out / DEFAULT_SCORER.name)


def _prepare(settings: SpeakerSettings) -> tuple[Speaker, list[_Example]]:
    sources = {"reverie": 1, "r2r": 1, "rooms": 0, "objects": 0, "turns": 0, "directions": 1}
    recipe = {"sources": sources, "named_boxes_share": 0, "held_out": [_PHOTOGRAPHED_SCAN]}
    shape = {"grounding_head": False, "objects": 0}
    corpus = Corpus(Recipe.model_validate(recipe | {"network": shape}), Inputs(data=settings.data))
    caption_featurizer = corpus.reader
    examples = []
    assert isinstance(caption_featurizer, CaptionFeaturizer)
    for scan in corpus.scans:
        featurizers = [
            RouteFeaturizer(caption_featurizer, observations.values())
            for observations, _ in scan.sceneries
        ]
        directions = [*scan.episodes["r2r"], *_draw_template_routes(scan)]
        for episodes, kind in ((directions, DIRECTIONS), (scan.episodes["reverie"], GOAL_ORIENTED)):
            for episode in episodes:
                route = Route(episode.path, yaw_from_heading(episode.heading))
                words = spoken_words(episode.instruction)
                examples.append(
                    _Example(
                        scan=scan, featurizers=featurizers, route=route, words=words, kind=kind
                    )
                )
    counts = Counter(word for example in examples for word in example.words)
    words = sorted(
        word for word in counts if counts[word] >= min(_MIN_WORD_COUNT, len(examples) / 99)
    )
    torch.manual_seed(settings.seed)
    config = SpeakerConfig(words=(*MARKS, *words), caption_words=corpus.config.vocabulary)
    network = SpeakerNetwork(config)
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = _DROPOUT
    return Speaker(network.train(), caption_featurizer), examples


def _draw_template_routes(scan: TrainingScan) -> list[Episode]:
    episodes = scan.episodes["directions"]
    return random.Random(0).sample(episodes, min(_TEMPLATE_ROUTES, len(episodes)))


def _train_epoch(
    speaker: Speaker,
    examples: list[_Example],
    optimizers: list[torch.optim.Optimizer],
    epoch: int,
    settings: SpeakerSettings,
) -> None:
    rng = random.Random(f"{settings.seed}/{epoch}")
    total = 0.0
    torch.manual_seed(rng.getrandbits(32))
    by_length = sorted(examples, key=lambda example: len(example.words) + 4 * rng.random())
    batches = [by_length[i : i + _BATCH] for i in range(0, len(examples), _BATCH)]
    rng.shuffle(batches)
    rivals = settings.rivals if epoch >= settings.epochs / 2 else 0
    for number, batch in enumerate(progress(batches, f"epoch {epoch + 1}")):
        done = (epoch + (number + 0.5) / len(batches)) / settings.epochs
        word_loss, route_loss = _compute_losses(speaker, batch, rivals, rng)
        speaker.network.zero_grad()
        (word_loss + _RIVAL_WEIGHT * route_loss).backward()
        nn.utils.clip_grad_norm_(speaker.network.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min(50 * done, 1, 1.5 * (1 - done))
            optimizer.step()
        total += word_loss.item() * len(batch)
    _log.info("%.3f nats a word", total / sum(len(example.words) + 1 for example in examples))


def _compute_losses(
    speaker: Speaker, batch: list[_Example], rivals: int, rng: random.Random
) -> tuple[Tensor, Tensor]:
    """Return -log p(instruction | route), and the loss of picking the route among its rivals.

    Half of the examples are mirrored, so that each teaches both left and right.
    """
    sentences = []
    routes = list[RouteInputs]()
    for example in (_maybe_move_start(example, rng) for example in batch):
        (featurizer,) = rng.choices(
            example.featurizers, [fraction for _, fraction in example.scan.sceneries]
        )
        candidates = [example.route, *(_draw_rival(example, rng) for _ in range(rivals))]
        inputs = [featurizer.inputs(route) for route in candidates]
        words = example.words
        if rng.random() < 0.5:
            words = [_MIRRORED.get(word, word) for word in words]
            for route in inputs:
                route.motions[:, SIDEWAYS] *= -1
        sentences += [speaker.sentence(words, example.kind)] * len(candidates)
        routes += inputs
    captions, motions = padded_fields(routes)
    network = speaker.network
    kept = torch.rand(len(batch), 1, captions.shape[2]) > _CAPTION_DROPOUT  # Alike for the rivals.
    captions = captions * kept.repeat_interleave(1 + rivals, 0) / (1 - _CAPTION_DROPOUT)
    encoded = network.encode(captions, motions, valid_mask([len(route.sights) for route in routes]))
    log_likelihoods = network.log_chances(padded(sentences), *encoded).view(len(batch), -1)
    return -log_likelihoods[:, 0].mean(), -log_likelihoods.log_softmax(1)[:, 0].mean()


def _maybe_move_start(example: _Example, rng: random.Random) -> _Example:
    if example.kind != GOAL_ORIENTED or rng.random() > _MOVED_SHARE:
        return example
    graph = example.scan.building.graph
    paths = nx.single_source_dijkstra_path(
        graph, example.route.places[-1], rng.uniform(0, _MOVED_M)
    )
    route = Route(tuple(reversed(rng.choice([*paths.values()]))), rng.uniform(0, math.tau))
    return replace(example, route=route)


def _draw_rival(example: _Example, rng: random.Random) -> Route:
    """Draw a route from the same start to a wrong end: of three ends, the nearest to the goal."""
    building = example.scan.building
    start = example.route.places[0]
    goal = example.route.places[-1]
    near = nx.single_source_shortest_path_length(building.graph, start, _RIVAL_EDGES)
    ends = [end for end in near if building.distance(end, goal) >= RADIUS_M] or [start]
    end = min(rng.choices(ends, k=3), key=lambda end: building.distance(end, goal))
    return Route(tuple(nx.shortest_path(building.graph, start, end, "weight")), example.route.yaw)
