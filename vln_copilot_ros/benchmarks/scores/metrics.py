"""The benchmarks' official metrics. Every distance is measured along the graph."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import fmean

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.core.settings import Task
from vln_copilot_ros.worlds.matterport.building import Building

RADIUS_M = 3.0
PERCENTAGES = ("sr", "osr", "spl", "ndtw", "sdtw", "cls", "rgs", "rgspl")
METRES = ("tl", "ne", "gp")


def episode_metrics(
    task: Task, building: Building, episode: Episode, places: Sequence[str], box: str | None
) -> dict[str, float]:
    """The metrics that are defined for this episode, with shares from 0 to 1."""
    walk = [place for place, _ in groupby(places)]  # Turns in place repeat a viewpoint.
    metrics = {"tl": path_length(building, walk)}
    if episode.goals is None:
        return metrics
    to_goal = [_distance_to_goal(building, episode, place) for place in walk]
    metrics |= {"ne": to_goal[-1], "gp": to_goal[0] - to_goal[-1]}
    if task == "cvdn-target":
        return metrics

    if task == "reverie":
        arrived = [place in episode.goals for place in walk]
    else:
        arrived = [distance < RADIUS_M for distance in to_goal]
    success, directness = float(arrived[-1]), efficiency(to_goal[0], metrics["tl"])
    metrics |= {"sr": success, "osr": float(any(arrived)), "spl": success * directness}
    if episode.target is not None:
        grounded = float(box == episode.target)
        metrics |= {"rgs": grounded, "rgspl": grounded * directness}
    if len(episode.path) > 1:
        fidelity = ndtw(building, walk, episode.path)
        coverage = cls(building, walk, episode.path)
        metrics |= {"ndtw": fidelity, "sdtw": success * fidelity, "cls": coverage}
    return metrics


def mean_metrics(episodes: Sequence[dict[str, float]]) -> dict[str, float | None]:
    """Each metric over the episodes that define it, and None where none does."""
    means: dict[str, float | None] = {}
    for key in PERCENTAGES + METRES:
        values = [metrics[key] for metrics in episodes if key in metrics]
        means[key] = fmean(values) * (100 if key in PERCENTAGES else 1) if values else None
    return means


def shown_figures(metrics: dict[str, float]) -> dict[str, float]:
    """The few that a report gives for one episode."""
    keys = [key for key in ("spl", "ndtw", "rgs", "tl", "ne", "seconds") if key in metrics]
    return {key: round(metrics[key] * (100 if key in PERCENTAGES else 1), 2) for key in keys}


def path_length(building: Building, path: Sequence[str]) -> float:
    return math.fsum(building.distance(a, b) for a, b in pairwise(path))


def efficiency(reference_m: float, walked_m: float) -> float:
    """reference / max(reference, walked), which is 1 for staying where one should."""
    return reference_m / walked_m if walked_m > reference_m else 1.0


def ndtw(building: Building, walk: Sequence[str], annotated: Sequence[str]) -> float:
    """exp(-DTW / (3 m x the annotated path's places))."""
    above = [0.0] + [math.inf] * len(annotated)
    for place in walk:
        row = [math.inf]
        for j, other in enumerate(annotated):
            row.append(building.distance(place, other) + min(above[j], above[j + 1], row[j]))
        above = row
    return math.exp(-above[-1] / (RADIUS_M * len(annotated)))


def cls(building: Building, walk: Sequence[str], annotated: Sequence[str]) -> float:
    """C x E / (E + |E - walked|), for coverage C and E = C x the annotated length."""
    gaps = (min(building.distance(place, other) for place in walk) for other in annotated)
    coverage = fmean(math.exp(-gap / RADIUS_M) for gap in gaps)
    expected = coverage * path_length(building, annotated)
    total = expected + abs(expected - path_length(building, walk))
    return coverage * expected / total if total else coverage


def _distance_to_goal(building: Building, episode: Episode, place: str) -> float:
    """REVERIE measures to the annotated path's end, though other places see the target too."""
    annotated = episode.target is not None and len(episode.path) > 1
    goals = episode.goals if episode.goals and not annotated else episode.path[-1:]
    return min(building.distance(place, goal) for goal in goals)
