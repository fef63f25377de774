"""Checks results against the navigation graphs, scores them and formats the report."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from vln_copilot_ros import __version__
from vln_copilot_ros.benchmarks.datasets.episodes import Benchmark, Episode
from vln_copilot_ros.benchmarks.scores.copilot_usage import question_summary
from vln_copilot_ros.benchmarks.scores.metrics import (
    METRES,
    PERCENTAGES,
    episode_metrics,
    mean_metrics,
)
from vln_copilot_ros.benchmarks.scores.results import Result
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import sha256
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.folder import DataFolder

FORMAT_VERSION = 1
Report = dict[str, Any]  # The content of metrics.json.
_LABELS = {"ndtw": "nDTW"}


def score(results: Sequence[Result], benchmark: Benchmark, folder: DataFolder) -> Report:
    """Returns the mean metrics of the episodes that have a result, and counts what is left out.

    Raises:
        InputError: No result is for this benchmark, an episode has several, or a trajectory starts
            at the wrong place or leaves the graph.
    """
    episodes = {episode.id: episode for episode in benchmark.episodes}
    known = [result for result in results if result.episode in episodes]
    if not known:
        raise InputError(
            f"no result is for an episode of {benchmark.file}, whose ids look like "
            f"{benchmark.episodes[0].id}; check --task and --split"
        )
    name, count = Counter(result.episode for result in known).most_common(1)[0]
    if count > 1:
        raise InputError(f"episode {name} has {count} results")
    scores = []
    for result in known:
        episode = episodes[result.episode]
        building = folder.building(episode.scan)
        _check_walk(building, episode, result.places)
        scores.append(episode_metrics(benchmark.task, building, episode, result.places, result.box))
    return {
        "episodes": len(known),
        **mean_metrics(scores),
        "missing_episodes": len(episodes) - len(known),
        "unknown_episodes": len(results) - len(known),
        "episodes_without_boxes": sum(episodes[result.episode].goals == () for result in known),
        **provenance(benchmark),
    }


def provenance(benchmark: Benchmark) -> Report:
    """Returns the entries of a report that say which format, release and episodes it is of."""
    return {
        "format_version": FORMAT_VERSION,
        "produced_by": {
            "package": f"vln_copilot_ros {__version__}",
            "task": benchmark.task,
            "start": benchmark.start,
            "annotations": str(benchmark.file),
            "annotations_sha256": sha256([benchmark.file]),
        },
    }


def over_orders(reports: Sequence[Report]) -> Report:
    """Averages the reports of two or more episode orders, and adds the standard errors."""
    keys = [key for key in PERCENTAGES + METRES if reports[0][key] is not None]
    values = {key: [report[key] for report in reports] for key in keys}
    errors = {key: stdev(values[key]) / len(reports) ** 0.5 for key in keys}
    return reports[-1] | {key: fmean(values[key]) for key in keys} | {"standard_error": errors}


def count_statuses(statuses: Iterable[str]) -> Report:
    """Returns the report's entry "statuses", the commonest first. If all arrived, there is none."""
    counts = dict(Counter(statuses).most_common())
    return {"statuses": counts} if counts.keys() - {"arrived"} else {}


def summary(report: Report, out: Path | None = None) -> str:
    """Formats a report for a terminal. `out` is the folder that the run was written to."""
    keys = [key for key in PERCENTAGES + METRES if report[key] is not None]
    labels = (_LABELS.get(key, key.upper()) + (" (m)" if key in METRES else "") for key in keys)
    source = report["produced_by"]
    total = report["episodes"] + report["missing_episodes"]
    total += sum(report.get("excluded", {}).values())
    kind = "drivable episodes" if source.get("drivable") else "episodes"
    counted = f"{report['episodes']:,} of the {total:,} {kind}"
    lines = [f"{source['task']}: {counted} in {source['annotations']}"]
    if source["start"] != "benchmark":
        lines.append(f"random starts ({source['start']}), not the benchmark's")
    if "policy" in source:
        lines.append(
            f"policy {source['policy']} on {source['input']} of {source['views']} views, "
            f"{source['memory']} map, "
            f"{source['order']} order, {source['runtime']}"
        )
        if source["adapt"] != "none":
            lines.append(f"adapted by {source['adapt']}")
        lines += [f"ground truth given: {given}" for given in source["ground_truth_given"]]
    if "copilot" in report:
        lines.append(question_summary(report["copilot"]))
    lines += ["".join(f"{label:>8}" for label in labels)]
    lines += ["".join(f"{report[key]:8.2f}" for key in keys)]
    if errors := report.get("standard_error"):
        spread = "".join(f"{errors[key]:8.2f}" for key in keys)
        lines.append(f"{spread}  standard errors over {source['orders']} orders")
    if adaptation := report.get("adaptation"):
        lines.append(f"graph coverage at the end: {adaptation['coverage']:.1f}%")
        if adaptation["slope"] is not None:
            lines[-1] += f"; adaptation slope: {adaptation['slope']:+.1f} SR for each 50 episodes"
    if statuses := report.get("statuses"):
        counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
        lines.append(f"endings: {counts}; outcomes.json has the replies")
    partial = source.get("limit") or source.get("shard", "1/1") != "1/1"
    missing = "MISSING episodes, which the means leave out"
    for count, note in (
        (report["missing_episodes"], "episodes not asked for" if partial else missing),
        (report["unknown_episodes"], "results for episodes not in that file, which were ignored"),
        (report["episodes_without_boxes"], "episodes whose target no place sees, which fail"),
        (source.get("observations_recalled"), "observations recalled from earlier runs"),
    ):
        if count:
            lines.append(f"{note}: {count:,}")
    if out is not None:
        lines.append(f"the results and metrics.json are in {out}, which `vln-copilot report` shows")
    return "\n".join(lines)


def _check_walk(building: Building, episode: Episode, places: Sequence[str]) -> None:
    for place in places:
        if place not in building.positions:
            raise InputError(
                f"episode {episode.id} names {place[:64]!r}, not a viewpoint of {episode.scan}"
            )
    if places[0] != episode.path[0]:
        raise InputError(f"episode {episode.id} starts at {places[0]}, not at {episode.path[0]}")
    for a, b in pairwise(places):
        if a != b and not building.graph.has_edge(a, b):
            raise InputError(f"episode {episode.id} jumps from {a} to {b}, which are not joined")
