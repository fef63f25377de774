"""Trains a caption policy on REVERIE's training split."""

import logging
import math
import random
from collections import defaultdict
from pathlib import Path

import torch
from torch import nn

from vln_copilot_ros.benchmarks.episodes import Episode, load_benchmark
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, replacing
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.settings import EpisodeSettings
from vln_copilot_ros.learning.lessons import TrainingScan, all_captions, common_words, draw_lessons
from vln_copilot_ros.learning.optimizer import make_optimizers
from vln_copilot_ros.learning.recipe import Recipe
from vln_copilot_ros.learning.rollout import Rollout
from vln_copilot_ros.perception.sentences import SentenceEncoder
from vln_copilot_ros.policy.checkpoints import checkpoint_content, read_checkpoint
from vln_copilot_ros.policy.config import NetworkConfig
from vln_copilot_ros.policy.network import Network
from vln_copilot_ros.policy.readers import CaptionReader
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.scenery import Senses, load_scenery

_log = logging.getLogger(__name__)


def train(recipe: Recipe, data: Path, checkpoint: Path) -> None:
    """Train until `checkpoint` holds the recipe's last update, resuming from it if it exists."""
    make_folder(checkpoint.parent)
    saved = read_checkpoint(checkpoint) if checkpoint.exists() else None
    if saved is not None and saved.get("recipe") != recipe.model_dump():
        raise InputError(f"{checkpoint} was trained with another recipe; choose another --out")
    scans, encoder = _load_scans(data), SentenceEncoder()
    vocabulary = common_words(scans, encoder, recipe.network.words)
    reader = _warm_reader(scans, encoder, vocabulary)
    torch.set_flush_denormal(True)  # Attention to far places underflows, which is slow on a CPU.
    torch.manual_seed(recipe.seed)
    network = _new_network(recipe.network.network_config(vocabulary))
    optimizers = make_optimizers(network, recipe.weight_decay)
    if saved is not None:
        if saved["network"] != network.config.model_dump():
            raise InputError(f"{checkpoint} was trained on other data; choose another --out")
        network.load_state_dict(saved["weights"])
        for optimizer, state in zip(optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)

    done, losses = saved["updates"] if saved else 0, []
    for update in progress(
        range(done, recipe.updates), "training", initial=done, total=recipe.updates
    ):
        # Seeding each update anew is what makes a resumed run equal an unbroken one.
        rng = random.Random(f"{recipe.seed}/{update}")
        torch.manual_seed(rng.getrandbits(63))
        rollouts = [Rollout(network, reader, recipe, b) for b in draw_lessons(scans, recipe, rng)]
        loss = torch.stack([rollout.loss(rng) for rollout in rollouts]).sum()
        loss = loss / (recipe.fresh_episodes + recipe.retained_episodes)
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(
            network.parameters(), recipe.gradient_norm, error_if_nonfinite=True
        )
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(recipe, update)
            optimizer.step()
        losses.append(loss.item())
        if (update + 1) % recipe.checkpoint_every == 0 or update + 1 == recipe.updates:
            _log.info("update %d: mean loss %.3f", update + 1, sum(losses) / len(losses))
            losses.clear()
            state = {
                "recipe": recipe.model_dump(),
                "updates": update + 1,
                "optimizers": [optimizer.state_dict() for optimizer in optimizers],
            }
            with replacing(checkpoint) as draft:
                torch.save(checkpoint_content(network) | state, draft)


def learning_rate(recipe: Recipe, update: int) -> float:
    """A linear warm-up under a cosine decay."""
    warmup = min(1.0, (update + 1) / max(recipe.warmup_share * recipe.updates, 1))
    return recipe.learning_rate * warmup * (1 + math.cos(math.pi * update / recipe.updates)) / 2


def _load_scans(data: Path) -> list[TrainingScan]:
    folder = DataFolder(data)
    benchmark = load_benchmark(EpisodeSettings(data=data, task="reverie", split="train"), folder)
    by_scan: dict[str, list[Episode]] = defaultdict(list)
    for episode in benchmark.episodes:
        if episode.goals:
            by_scan[episode.scan].append(episode)
    if not by_scan:
        raise InputError(f"no episode of {benchmark.file} has a goal")
    if skipped := [episode.id for episode in benchmark.episodes if not episode.goals]:
        _log.warning("left out, since no place sees their target: %s", ", ".join(skipped))
    return [
        TrainingScan(
            folder.building(scan),
            load_scenery(folder, scan, Senses(annotated_boxes="captioned")),
            load_scenery(folder, scan, Senses(annotated_boxes="named")),
            tuple(episodes),
        )
        for scan, episodes in progress(by_scan.items(), "reading scans")
    ]


def _warm_reader(
    scans: list[TrainingScan], encoder: SentenceEncoder, vocabulary: tuple[str, ...]
) -> CaptionReader:
    captions = sorted(all_captions(scans))
    reader = CaptionReader(encoder, vocabulary, capacity=10 * len(captions))
    for first in progress(range(0, len(captions), 1000), "embedding captions", unit_scale=1000):
        reader.features(captions[first : first + 1000])
    return reader


def _new_network(config: NetworkConfig) -> Network:
    network = Network(config)
    for module in network.modules():
        if isinstance(module, nn.Embedding):
            nn.init.normal_(module.weight, std=0.02)
    # Attention starts out local. A positive slope would give it all to unreachable places.
    nn.init.constant_(network.planner.distance_bias.weight, -0.3)
    if network.planner.goal_head is not None:  # Few places are goals.
        nn.init.constant_(network.planner.goal_head.get_parameter("3.bias"), -3)
    return network
