"""Score a result file, from this package or any other, with the official metrics."""

import json
from argparse import ArgumentParser, Namespace

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.settings import EpisodeSettings
from vln_copilot_ros.core.user_input import user_path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        type=user_path,
        metavar="FILE",
        help="a result file, or one for each shard",
    )
    parser.add_argument("--json", action="store_true", help="print the metrics as JSON")
    add_options(parser, EpisodeSettings, "the episodes")


def run(arguments: Namespace) -> None:
    from vln_copilot_ros.benchmarks.datasets.starts import load_episodes
    from vln_copilot_ros.benchmarks.scores.results import read_results
    from vln_copilot_ros.benchmarks.scores.scoring import score, summary
    from vln_copilot_ros.worlds.matterport.folder import DataFolder

    settings = read_options(arguments, EpisodeSettings)
    results = [result for file in arguments.files for result in read_results(file)]
    folder = DataFolder(settings.data)
    report = score(results, load_episodes(settings, folder), folder)
    report["produced_by"]["results"] = ", ".join(map(str, arguments.files))
    print(json.dumps(report, indent=2) if arguments.json else summary(report))
