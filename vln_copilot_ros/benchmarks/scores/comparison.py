"""The difference between two runs of the same episodes, with a paired confidence interval."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.benchmarks.datasets.episodes import Benchmark
from vln_copilot_ros.benchmarks.scores.metrics import METRES, PERCENTAGES, episode_metrics
from vln_copilot_ros.benchmarks.scores.results import Result
from vln_copilot_ros.benchmarks.scores.scoring import score
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.worlds.matterport.folder import DataFolder

Orders = Sequence[Sequence[Result]]
_RESAMPLES = 10_000


class Difference(NamedTuple):
    """`change` is `after` less `before`, and 95% of resamples put it from `low` to `high`."""

    before: float
    after: float
    change: float
    low: float
    high: float


def compare(
    baseline: Orders, other: Orders, benchmark: Benchmark, folder: DataFolder
) -> tuple[int, dict[str, Difference]]:
    """How many episodes both have, and each metric over those, as the mean of a run's orders.

    The instructions of one path succeed and fail together, so whole paths are resampled.
    """
    episodes = {episode.id: episode for episode in benchmark.episodes}
    runs = []
    for results in (*baseline, *other):
        score(results, benchmark, folder)  # It refuses impossible walks.
        runs.append({result.episode: result for result in results})
    shared = [episodes[name] for name in sorted(set(episodes).intersection(*runs))]
    if not shared:
        raise InputError("the two runs have no episode in common")
    rows = [
        [
            episode_metrics(
                benchmark.task, folder.building(e.scan), e, run[e.id].places, run[e.id].box
            )
            for run in runs
        ]
        for e in shared
    ]
    paths = np.array([episode.id.rpartition("_")[0] or episode.id for episode in shared])
    differences = {}
    for key in PERCENTAGES + METRES:
        values = np.array([[metrics.get(key, np.nan) for metrics in row] for row in rows])
        pairs = np.column_stack([own.mean(axis=1) for own in np.hsplit(values, [len(baseline)])])
        if (defined := np.isfinite(pairs).all(axis=1)).any():
            scale = 100 if key in PERCENTAGES else 1
            differences[key] = paired_difference(scale * pairs[defined], paths[defined])
    return len(shared), differences


def paired_difference(pairs: Array, groups: Array) -> Difference:
    """A percentile bootstrap over the `groups` of the rows of `pairs` (n, 2)."""
    _, labels = np.unique(groups, return_inverse=True)
    sums, counts = np.bincount(labels, pairs[:, 1] - pairs[:, 0]), np.bincount(labels)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    low, high = np.percentile([sums[d].sum() / counts[d].sum() for d in draws], [2.5, 97.5])
    before, after = pairs.mean(axis=0)
    return Difference(*map(float, (before, after, after - before, low, high)))
