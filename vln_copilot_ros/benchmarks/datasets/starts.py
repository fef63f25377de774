"""Moves episodes to random starts. The benchmarks' own all lie 4 to 7 edges from the goal."""

import math
import random
from dataclasses import replace

from vln_copilot_ros.benchmarks.datasets.episodes import Benchmark, Episode, load_benchmark
from vln_copilot_ros.benchmarks.scores.metrics import RADIUS_M
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.settings import EpisodeSettings
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.folder import DataFolder

NEAR_M = 3.0  # The radius of `--start near`.
ANYWHERE_M = (1.0, 25.0)  # `--start anywhere` draws its radius from this range.


def load_episodes(settings: EpisodeSettings, folder: DataFolder) -> Benchmark:
    """Reads a benchmark, with the starts that the settings ask for.

    A random start depends only on the seed and on its episode.
    """
    benchmark = load_benchmark(settings, folder)
    if settings.start == "benchmark":
        return benchmark
    if any(episode.goals is None for episode in benchmark.episodes):
        raise InputError(f"--start {settings.start} needs goals, which {benchmark.file} hides")
    margin_m = RADIUS_M if settings.task in ("r2r", "gsa-r2r") else 1e-9  # No start is a success.
    episodes = []
    for episode in benchmark.episodes:
        rng = random.Random(f"{settings.seed}/{episode.id}")
        radius_m = NEAR_M if settings.start == "near" else rng.uniform(*ANYWHERE_M)
        episodes.append(
            with_random_starts(episode, folder.building(episode.scan), radius_m, rng, margin_m)
        )
    return replace(benchmark, episodes=tuple(episodes), start=settings.start)


def with_random_starts(
    episode: Episode, building: Building, radius_m: float, rng: random.Random, margin_m: float
) -> Episode:
    """Returns the episode with a random start and heading, and without its annotated path.

    The start is at least `margin_m` from every goal along the graph, and within `radius_m` more
    of one. If no place is so near, it is the nearest beyond the margin.
    """
    distances = building.distances_to(episode.goals or ())
    distances = {
        p: distances[p] for p in building.positions if distances.get(p, -math.inf) >= margin_m
    }
    if not distances:
        return episode
    reach_m = max(margin_m + radius_m, min(distances.values()))
    start = rng.choice([place for place, distance in distances.items() if distance <= reach_m])
    return replace(episode, path=(start,), heading=rng.uniform(0, math.tau))
