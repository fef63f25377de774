"""Compare runs with a baseline, and give paired 95% confidence intervals of the differences."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pydantic import BaseModel, Field

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.files import read_json
from vln_copilot_ros.core.settings import EpisodeSettings
from vln_copilot_ros.core.user_input import user_path


class _Source(BaseModel):
    orders: int = Field(default=1, ge=1, le=100)


class _Metrics(BaseModel):
    produced_by: _Source


def configure(parser: ArgumentParser) -> None:
    text = "a result file, or the folder of an `eval`"
    parser.add_argument("baseline", type=user_path, metavar="BASELINE", help=text)
    parser.add_argument(
        "runs",
        type=user_path,
        nargs="+",
        metavar="RUN",
        help="the runs to compare with it, in the same form",
    )
    parser.add_argument("--json", action="store_true", help="print every metric as JSON")
    add_options(parser, EpisodeSettings, "the episodes, as `eval` was given them")


def _find_result_files(path: Path) -> list[Path]:
    """Returns a run's result files, one for each order of its episodes.

    metrics.json says how many there are, since an earlier run may have left more in the folder.
    """
    if not path.is_dir():
        return [path]
    count = 1
    if (path / "metrics.json").exists():
        count = read_json(path / "metrics.json", _Metrics).produced_by.orders
    return [path / "results.json", *(path / f"results-{n}.json" for n in range(2, count + 1))]


def run(arguments: Namespace) -> None:
    from vln_copilot_ros.benchmarks.datasets.starts import load_episodes
    from vln_copilot_ros.benchmarks.scores.comparison import compare
    from vln_copilot_ros.benchmarks.scores.results import read_results
    from vln_copilot_ros.worlds.matterport.folder import DataFolder

    settings = read_options(arguments, EpisodeSettings)
    folder = DataFolder(settings.data)
    benchmark = load_episodes(settings, folder)
    paths = [arguments.baseline, *arguments.runs]
    baseline, *others = ([*map(read_results, _find_result_files(path))] for path in paths)
    report = {}
    for path, results in zip(arguments.runs, others, strict=True):
        count, differences = compare(baseline, results, benchmark, folder)
        report[str(path)] = {"episodes": count} | {k: d._asdict() for k, d in differences.items()}
        if not arguments.json:
            print(f"{path} against {arguments.baseline}, on the {count:,} episodes of both")
            for key, d in differences.items():
                interval = f"{d.change:+7.2f}  ({d.low:+.2f} to {d.high:+.2f})"
                print(f"{key.upper():>8}{d.before:8.2f} ->{d.after:7.2f} {interval}")
    if arguments.json:
        print(json.dumps(report, indent=2))
