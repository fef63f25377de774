"""Evaluates the network during training, with the navigation loop that is deployed."""

import random
from contextlib import suppress
from dataclasses import replace

from vln_copilot_ros.agent import Agent
from vln_copilot_ros.benchmarks.datasets.episodes import load_benchmark
from vln_copilot_ros.benchmarks.evaluation import by_scan
from vln_copilot_ros.benchmarks.scores.metrics import episode_metrics, mean_metrics
from vln_copilot_ros.core.errors import BlockedError, InputError, NotFoundError
from vln_copilot_ros.core.settings import EpisodeSettings, MapSettings
from vln_copilot_ros.learning.data.corpus import Corpus
from vln_copilot_ros.learning.training.distributed import Ranks
from vln_copilot_ros.learning.training.recipe import Recipe
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.runtime.torch_runtime import torch_runtime
from vln_copilot_ros.policy.transformer import TransformerPolicy
from vln_copilot_ros.worlds.matterport.observations import load_observations
from vln_copilot_ros.worlds.matterport.world import MatterportWorld


class Validator:
    """Holds this rank's part of the validation scans."""

    def __init__(self, corpus: Corpus, recipe: Recipe, ranks: Ranks) -> None:
        self._corpus = corpus
        self._recipe = recipe
        self._ranks = ranks
        settings = recipe.validation
        which = EpisodeSettings(task=settings.task, split=settings.split)
        episodes = list(load_benchmark(which, corpus.folder).episodes)
        if settings.task == "cvdn-target" or any(episode.goals is None for episode in episodes):
            raise InputError(f"{settings.task} {settings.split} has no success to validate by")
        random.Random(0).shuffle(episodes)
        scans = sorted(by_scan(episodes[: settings.episodes or None]).items())
        spec = corpus.senses
        if settings.task != "reverie":
            spec = replace(spec, annotated_boxes=None, object_features=None)
        self._scans = [
            (scan, load_observations(corpus.folder, scan, spec), scan_episodes)
            for scan, scan_episodes in scans[ranks.own :: ranks.count]
        ]

    def score(self, network: Network) -> dict[str, float]:
        """Return the mean metrics over every rank's episodes. All ranks must call it."""
        settings = self._recipe.validation
        corpus = self._corpus
        scores = []
        runtime = torch_runtime(network, "cuda" if self._ranks.device.type == "cuda" else "cpu")
        policy = TransformerPolicy("", "", network.config, corpus.reader, runtime)
        maps = MapSettings(memory=settings.memory)
        with Agent.load(policy, map=maps, max_steps=self._recipe.max_steps) as agent:
            for scan, observations, episodes in self._scans:
                agent.map.open(scan)
                building = corpus.folder.building(scan)
                for episode in episodes:
                    world = MatterportWorld(observations, episode.path[0], episode.heading)
                    with suppress(BlockedError, NotFoundError):  # It is scored where it stands.
                        agent.navigate(episode.instruction, world, may_ask=False, check=True)
                    places = [stance.place for stance in world.trajectory]
                    box = agent.outcome.box
                    scores.append(episode_metrics(settings.task, building, episode, places, box))
        network.train()
        means = mean_metrics([row for rows in self._ranks.gather(scores) for row in rows])
        return {name: value for name, value in means.items() if value is not None}
