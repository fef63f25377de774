"""Computes the benchmarks' official metrics, with every distance measured along the graph.

The keys are success rate (sr), oracle success rate (osr), success weighted by path length (spl),
normalised dynamic time warping (ndtw), success weighted by it (sdtw), coverage weighted by length
score (cls), remote grounding success (rgs) and its path-weighted form (rgspl), trajectory length
(tl), navigation error (ne) and goal progress (gp).
"""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import fmean

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.core.settings import Task
from vln_copilot_ros.worlds.matterport.building import Building

RADIUS_M = 3.0  # R2R's success radius, which also scales nDTW and CLS.
PERCENTAGES = ("sr", "osr", "spl", "ndtw", "sdtw", "cls", "rgs", "rgspl")
METRES = ("tl", "ne", "gp")


def episode_metrics(
    task: Task, building: Building, episode: Episode, places: Sequence[str], box: str | None
) -> dict[str, float]:
    """Scores one episode.

    Args:
        task: The benchmark whose rules apply.
        building: The episode's navigation graph.
        episode: Its ground truth.
        places: Every viewpoint that the agent passed, from the start.
        box: The id of the object that the agent named, if any.

    Returns:
        The metrics that are defined for this episode. Those in PERCENTAGES are fractions from 0 to
            1 here, and the others are in metres.
    """
    walk = [place for place, _ in groupby(places)]  # Turns in place repeat a viewpoint.
    metrics = {"tl": path_length(building, walk)}
    if episode.goals is None:
        return metrics
    to_goal = [_measure_to_goal(building, episode, place) for place in walk]
    metrics |= {"ne": to_goal[-1], "gp": to_goal[0] - to_goal[-1]}
    if task == "cvdn-target":
        return metrics

    if task == "reverie":
        arrived = [place in episode.goals for place in walk]
    else:
        arrived = [distance < RADIUS_M for distance in to_goal]
    success = float(arrived[-1])
    directness = efficiency(to_goal[0], metrics["tl"])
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
    """Averages each metric, in percent or metres, over the episodes that define it, if any."""
    means: dict[str, float | None] = {}
    for key in PERCENTAGES + METRES:
        values = [metrics[key] for metrics in episodes if key in metrics]
        means[key] = fmean(values) * (100 if key in PERCENTAGES else 1) if values else None
    return means


def shown_figures(metrics: dict[str, float]) -> dict[str, float]:
    """Picks and rounds the few figures that a report shows for one episode."""
    keys = [key for key in ("spl", "ndtw", "rgs", "tl", "ne", "seconds") if key in metrics]
    return {key: round(metrics[key] * (100 if key in PERCENTAGES else 1), 2) for key in keys}


def path_length(building: Building, path: Sequence[str]) -> float:
    """Returns the length of a path through the graph, in metres."""
    return math.fsum(building.distance(a, b) for a, b in pairwise(path))


def efficiency(reference_m: float, walked_m: float) -> float:
    """Returns SPL's weight, reference / max(reference, walked), which is 1 if both are 0."""
    return reference_m / walked_m if walked_m > reference_m else 1.0


def ndtw(building: Building, walk: Sequence[str], annotated: Sequence[str]) -> float:
    """Returns the normalised dynamic time warping between a walk and the annotated path.

    nDTW = exp(-DTW / (3 m x the number of places on the annotated path)).
    """
    previous_row = [0.0] + [math.inf] * len(annotated)
    for place in walk:
        row = [math.inf]
        for j, other in enumerate(annotated):
            row.append(
                building.distance(place, other) + min(previous_row[j], previous_row[j + 1], row[j])
            )
        previous_row = row
    return math.exp(-previous_row[-1] / (RADIUS_M * len(annotated)))


def cls(building: Building, walk: Sequence[str], annotated: Sequence[str]) -> float:
    """Returns the coverage weighted by length score of a walk, against the annotated path.

    CLS = C x E / (E + |E - walked length|). The coverage C is the mean of exp(-d / 3 m) over the
    annotated places, where d is the distance to the walk, and E = C x the annotated length.
    """
    gaps = (min(building.distance(place, other) for place in walk) for other in annotated)
    coverage = fmean(math.exp(-gap / RADIUS_M) for gap in gaps)
    expected = coverage * path_length(building, annotated)
    total = expected + abs(expected - path_length(building, walk))
    return coverage * expected / total if total else coverage


def _measure_to_goal(building: Building, episode: Episode, place: str) -> float:
    """Returns the metres from a place to the nearest goal.

    REVERIE measures to the annotated path's end, though other places see the target too.
    """
    annotated = episode.target is not None and len(episode.path) > 1
    goals = episode.goals if episode.goals and not annotated else episode.path[-1:]
    return min(building.distance(place, goal) for goal in goals)
