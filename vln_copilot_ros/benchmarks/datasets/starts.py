"""Episodes from other starts. The benchmarks' own all lie 4 to 7 edges from the goal."""

import math
import random
from dataclasses import replace

from vln_copilot_ros.benchmarks.datasets.episodes import Benchmark, Episode, load_benchmark
from vln_copilot_ros.benchmarks.scores.metrics import RADIUS_M
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.settings import EpisodeSettings
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.folder import DataFolder

NEAR_M = 3.0
ANYWHERE_M = (1.0, 25.0)


def load_episodes(settings: EpisodeSettings, folder: DataFolder) -> Benchmark:
    """The benchmark from the starts asked for. Each depends on the seed and its episode alone."""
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
    """From a random place at least `margin_m` from every goal, and within `radius_m` more of one.

    Where there is none so near, from the nearest. The annotated path no longer applies.
    """
    gaps = building.distances_to(episode.goals or ())
    gaps = {p: gaps[p] for p in building.positions if gaps.get(p, -math.inf) >= margin_m}
    if not gaps:
        return episode
    reach_m = max(margin_m + radius_m, min(gaps.values()))
    start = rng.choice([place for place, gap in gaps.items() if gap <= reach_m])
    return replace(episode, path=(start,), heading=rng.uniform(0, math.tau))
