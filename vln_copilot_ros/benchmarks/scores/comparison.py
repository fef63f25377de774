"""Compares two runs of the same episodes, with paired confidence intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import bootstrap

from vln_copilot_ros.benchmarks.datasets.episodes import Benchmark
from vln_copilot_ros.benchmarks.scores.metrics import METRES, PERCENTAGES, episode_metrics
from vln_copilot_ros.benchmarks.scores.results import Result
from vln_copilot_ros.benchmarks.scores.scoring import score
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.worlds.matterport.folder import DataFolder

# One run: its results for each order in which the episodes were given.
Orders = Sequence[Sequence[Result]]
_RESAMPLES = 10_000
_MAX_DRAWS_AT_ONCE = 2**18  # Bounds the memory: a batch of resamples draws this many groups.


class Difference(NamedTuple):
    """How one metric differs between two runs.

    Attributes:
        before: Its mean in the baseline.
        after: Its mean in the other run.
        change: `after` minus `before`.
        low: The lower end of the change's 95% confidence interval.
        high: The upper end.
    """

    before: float
    after: float
    change: float
    low: float
    high: float


def compare(
    baseline: Orders, other: Orders, benchmark: Benchmark, folder: DataFolder
) -> tuple[int, dict[str, Difference]]:
    """Compares two runs on the episodes that both have.

    An episode's metric is first averaged over the run's orders. The instructions of one path
    succeed and fail together, so whole paths are resampled.

    Returns:
        The number of those episodes, and the difference in each metric that they define, in
            percentage points or metres.

    Raises:
        InputError: A result is impossible, or the runs have no episode in common.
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
        pairs = np.column_stack(
            [orders.mean(axis=1) for orders in np.hsplit(values, [len(baseline)])]
        )
        if (defined := np.isfinite(pairs).all(axis=1)).any():
            scale = 100 if key in PERCENTAGES else 1
            differences[key] = paired_difference(scale * pairs[defined], paths[defined])
    return len(shared), differences


def paired_difference(pairs: Array, groups: Array) -> Difference:
    """Returns the mean change from the first column to the second, with a 95% confidence interval.

    The interval is a percentile bootstrap of 10,000 resamples with a fixed seed, so the same input
    gives the same interval. With a single group it has no width.

    Args:
        pairs: A metric before and after, (n, 2).
        groups: A label for each row, (n,). Rows with the same label are resampled together.
    """
    _, labels = np.unique(groups, return_inverse=True)
    sums = np.bincount(labels, pairs[:, 1] - pairs[:, 0])
    counts = np.bincount(labels)
    if len(sums) < 2:  # SciPy refuses a single group, every resample of which is the same.
        low = high = _average_over_rows(sums, counts)
    else:
        low, high = bootstrap(
            (sums, counts),
            _average_over_rows,
            paired=True,
            vectorized=True,
            n_resamples=_RESAMPLES,
            batch=max(_MAX_DRAWS_AT_ONCE // len(sums), 1),
            confidence_level=0.95,
            method="percentile",
            random_state=np.random.default_rng(0),  # `rng` would need SciPy 1.15.
        ).confidence_interval
    before, after = map(float, pairs.mean(axis=0))
    return Difference(
        before=before, after=after, change=after - before, low=float(low), high=float(high)
    )


def _average_over_rows(sums: Array, counts: Array, axis: int = -1) -> Array:
    """Returns the mean of all rows, from each group's sum and number of rows."""
    return np.asarray(sums.sum(axis=axis) / counts.sum(axis=axis))
