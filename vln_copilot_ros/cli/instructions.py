"""Write plain requests, such as "kitchen, please" or "turn left", for `eval --episodes`."""

import random
from argparse import ArgumentParser, Namespace
from pathlib import Path

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.files import make_folder, write_json
from vln_copilot_ros.core.settings import EpisodeSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the episodes")
    parser.add_argument(
        "--kind",
        type=str.lower,
        choices=("rooms", "turns", "needs"),
        default="rooms",
        help='needs, such as "I\'m thirsty", only imply a room',
    )
    parser.epilog = "A request for a room starts in it: `eval --start anywhere` moves it."
    add_options(parser, EpisodeSettings, "the episodes whose buildings are used", {"start"})


def run(arguments: Namespace) -> None:
    from vln_copilot_ros.benchmarks.episodes import load_benchmark
    from vln_copilot_ros.learning.instructions import (
        as_rows,
        need_requests,
        room_requests,
        turn_requests,
    )
    from vln_copilot_ros.worlds.matterport.folder import DataFolder
    from vln_copilot_ros.worlds.matterport.regions import room_kinds

    settings = read_options(arguments, EpisodeSettings)
    folder, rng, episodes = DataFolder(settings.data), random.Random(settings.seed), []
    scans = sorted({episode.scan for episode in load_benchmark(settings, folder).episodes})
    if arguments.kind == "needs":
        episodes = need_requests([(folder.building(s), room_kinds(folder, s)) for s in scans], rng)
    for scan in scans:
        if arguments.kind == "turns":
            episodes += turn_requests(folder.building(scan), rng)
        elif arguments.kind == "rooms":
            rooms = room_kinds(folder, scan)
            episodes += room_requests(folder.building(scan), rooms, rng, held_out=True)
    make_folder(arguments.out.parent)
    write_json(arguments.out, as_rows(episodes), indent=None)
    print(f"wrote {len(episodes):,} requests to {arguments.out}")
