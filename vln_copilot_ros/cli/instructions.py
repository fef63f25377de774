"""Generate instructions to evaluate on: short goals, or routes in several speaking styles."""

import random
from argparse import ArgumentParser, Namespace
from pathlib import Path

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.files import make_folder, write_json
from vln_copilot_ros.core.settings import CopilotSettings, EpisodeSettings
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.learning.settings import WritingSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=user_path,
        required=True,
        metavar="PATH",
        help="the file to write; for routes, a folder",
    )
    parser.add_argument(
        "--kind",
        type=str.lower,
        choices=("rooms", "turns", "needs", "things", "routes"),
        help='rooms name a room, turns give a direction, needs such as "I\'m thirsty" only imply a '
        "room, things ask for what is usually kept in one, and routes are described by the speaker "
        "(default: routes if any of its options is given, and rooms otherwise)",
    )
    parser.epilog = "An episode for a room starts in that room, so use `eval --start anywhere`."
    add_options(parser, EpisodeSettings, "the episodes whose buildings are used", {"start"})
    parser.add_argument("--scans", nargs="+", metavar="SCAN", help="use these buildings instead")
    add_options(parser, WritingSettings, "routes")
    add_options(parser, CopilotSettings, "the language model that corrects and rephrases routes")


def run(arguments: Namespace) -> None:
    given = vars(arguments).keys() & {*WritingSettings.model_fields, *CopilotSettings.model_fields}
    if arguments.kind == "routes" or (given and arguments.kind is None):
        return _write_routes(arguments)
    if given:
        raise InputError(f"--{min(given).replace('_', '-')} is for --kind routes")
    return _write_from_templates(arguments)


def _choose_scans(arguments: Namespace, settings: EpisodeSettings) -> list[str]:
    """Returns the buildings to write for. A data folder with no benchmark is used whole."""
    from vln_copilot_ros.benchmarks.datasets.episodes import load_benchmark
    from vln_copilot_ros.benchmarks.datasets.splits import list_splits
    from vln_copilot_ros.worlds.matterport.folder import DataFolder

    folder = DataFolder(settings.data)
    if arguments.scans:
        return list(dict.fromkeys(arguments.scans))
    if not (settings.episodes or list_splits(folder, settings.task)) and folder.scans():
        return folder.scans()
    return sorted({episode.scan for episode in load_benchmark(settings, folder).episodes})


def _write_routes(arguments: Namespace) -> None:
    for module in ("torch", "safetensors"):
        require(module, "the speaker")
    from vln_copilot_ros.copilot.loading import load_copilot
    from vln_copilot_ros.learning.instructions.output import SUMMARY
    from vln_copilot_ros.learning.instructions.pipeline import Writer, read_styles
    from vln_copilot_ros.learning.instructions.sites import site_of_map, site_of_scan
    from vln_copilot_ros.worlds.matterport.folder import DataFolder

    episodes = read_options(arguments, EpisodeSettings)
    out = arguments.out
    settings = read_options(arguments, WritingSettings)
    copilot = read_options(arguments, CopilotSettings)
    read_styles(settings)
    needing = settings.model_fields_set & {"styles", "profiles", "send_images"}
    if needing and copilot.copilot == "off":
        raise InputError(f"--{min(needing).replace('_', '-')} needs --copilot")
    if settings.map and (arguments.scans or settings.images):
        raise InputError("--map takes the place of --scans and --images")
    if (out / "gsa-r2r").exists() and not (out / SUMMARY).exists():
        raise InputError(f"{out / 'gsa-r2r'} was not made by this command; choose another --out")
    make_folder(out)
    if settings.map:
        sites = [site_of_map(settings.map, out)]
    else:
        folder = DataFolder(episodes.data)
        sites = [
            site_of_scan(folder, s, settings.images, out)
            for s in _choose_scans(arguments, episodes)
        ]
    model = None if copilot.copilot == "off" else load_copilot(copilot)
    files = Writer(settings, model, out).write(sites, episodes.seed)["files"]
    for name, figures in files.items():
        print(f"{name}: " + ", ".join(f"{key} {value:g}" for key, value in figures.items()))
    if model is None:
        print("these are drafts: --copilot has them corrected, and rephrased in other styles")
    split = Path("Validation", next(iter(files))).parent
    print(f"evaluate with: vln-copilot eval --task gsa-r2r --data {out} --split {split}")


def _write_from_templates(arguments: Namespace) -> None:
    from vln_copilot_ros.learning.data.templates import (
        as_rows,
        need_instructions,
        room_instructions,
        turn_instructions,
    )
    from vln_copilot_ros.worlds.matterport.folder import DataFolder
    from vln_copilot_ros.worlds.matterport.regions import room_kinds

    settings = read_options(arguments, EpisodeSettings)
    folder = DataFolder(settings.data)
    rng = random.Random(settings.seed)
    episodes = []
    scans = _choose_scans(arguments, settings)
    is_implied = arguments.kind in ("needs", "things")
    if is_implied:
        buildings = [(folder.building(s), room_kinds(folder, s)) for s in scans]
        episodes = need_instructions(buildings, rng, arguments.kind == "things")
    for scan in scans:
        if arguments.kind == "turns":
            episodes += turn_instructions(folder.building(scan), rng)
        elif not is_implied:
            rooms = room_kinds(folder, scan)
            episodes += room_instructions(folder.building(scan), rooms, rng, held_out=True)
    make_folder(arguments.out.parent)
    write_json(arguments.out, as_rows(episodes), indent=None)
    print(f"wrote {len(episodes):,} requests to {arguments.out}")
