"""Measure the time of a decision, parsing, a robot's perception and start-up on this machine."""

import json
import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.errors import InputError, MissingDependencyError
from vln_copilot_ros.core.extras import require, require_extra
from vln_copilot_ros.core.limits import MAX_PLACES
from vln_copilot_ros.core.settings import CaptionSettings, DataSettings, Provider

_DEFAULT_POLICIES = ("default", "duet-torch", "duet-onnx", "duet-int8")
_FULL_SIZE = (*_DEFAULT_POLICIES[1:], "duet-fp16")
_SIZES = (30, 100, 300)
_LARGE = 3000
_log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    text = f"any of {', '.join(_SECTIONS)} (default: all; the last four need ROS 2)"
    parser.add_argument(
        "--sections", nargs="+", type=str.lower, choices=_SECTIONS, metavar="NAME", help=text
    )
    text = f"any of {', '.join(_FULL_SIZE)}, or what `eval --policy` takes"
    text += f" (default: {' '.join(_DEFAULT_POLICIES)})"
    parser.add_argument("--policies", nargs="+", metavar="NAME", help=text)
    text = f"places in each map (default: {_SIZES}, and {_LARGE} for a policy with a window)"
    parser.add_argument("--places", nargs="+", type=int, metavar="N", help=text)
    parser.add_argument(
        "--steps", type=int, default=20, metavar="N", help="steps to time on each map (default: 20)"
    )
    text = "print only {policy: {places: median milliseconds a step}}"
    parser.add_argument("--json", action="store_true", help=text)
    add_options(parser, DataSettings, "the graphs from which maps are made")
    add_options(parser, CaptionSettings, "the models")


def run(arguments: Namespace) -> None:
    if not all(2 <= size <= MAX_PLACES for size in arguments.places or ()):
        raise InputError(f"--places must be from 2 to {MAX_PLACES:,}")
    if not 1 <= arguments.steps <= 1000:
        raise InputError("--steps must be from 1 to 1,000")
    if arguments.json and {*(arguments.sections or ())} - {"steps"}:
        raise InputError("--json prints the section `steps` alone")
    models = read_options(arguments, CaptionSettings)
    with TemporaryDirectory(prefix="vln-copilot-") as folder:
        if arguments.json:
            return print(json.dumps(_time_policies(arguments, models, Path(folder)), indent=2))
        for section in dict.fromkeys(arguments.sections or _SECTIONS):
            try:
                _SECTIONS[section](arguments, models, Path(folder))
            except MissingDependencyError as error:
                if arguments.sections or section == "steps":
                    raise
                _log.warning("leaving out the section %s: %s", section, error)


def _time_policies(
    arguments: Namespace, models: CaptionSettings, scratch: Path
) -> dict[str, dict[str, float]]:
    """Returns the median milliseconds of a step, by policy and then by the map's size."""
    table = {}
    for name in arguments.policies or _DEFAULT_POLICIES:
        try:
            table[name] = _time_policy(name, arguments, models.provider, scratch)
        except MissingDependencyError as error:
            if arguments.policies or name == "default":
                raise
            _log.warning("leaving out %s: %s", name, error)
    return table


def _time_policy(
    name: str, arguments: Namespace, provider: Provider, scratch: Path
) -> dict[str, float]:
    from vln_copilot_ros.benchmarks.speed.steps import Course, time_steps
    from vln_copilot_ros.benchmarks.speed.synthetic_maps import synthetic_graph
    from vln_copilot_ros.policy.loading import load_policy
    from vln_copilot_ros.worlds.matterport.folder import DataFolder

    if name in _FULL_SIZE:
        for module in ("torch", "onnx", "safetensors"):
            require(module, "DUET at full size")
        from vln_copilot_ros.benchmarks.speed.full_size import full_size_policy

        _log.info("making %s", name)
        policy = full_size_policy(name, scratch, provider)
    else:
        policy = load_policy(name, provider)
    _log.info("timing %s on %s", name, policy.info.runtime)
    folder = DataFolder(read_options(arguments, DataSettings).data)
    row = {}
    usual_sizes = (*_SIZES, _LARGE) if policy.info.window else _SIZES
    for size in arguments.places or usual_sizes:
        course = Course(synthetic_graph(size, folder), policy.info.view_width, arguments.steps)
        row[str(size)] = round(1000 * median(time_steps(policy, course)), 2)
    return row


def _show_steps(arguments: Namespace, models: CaptionSettings, scratch: Path) -> None:
    for name, row in _time_policies(arguments, models, scratch).items():
        _show(f"A step of {name} (median ms)", {f"{n} places": ms for n, ms in row.items()})


def _show_start_up(arguments: Namespace, models: CaptionSettings, scratch: Path) -> None:
    from vln_copilot_ros.benchmarks.speed.start_up import time_start_up
    from vln_copilot_ros.benchmarks.speed.steps import Course
    from vln_copilot_ros.benchmarks.speed.synthetic_maps import synthetic_graph
    from vln_copilot_ros.worlds.matterport.folder import DataFolder

    size = max(arguments.places or [_LARGE])
    folder = DataFolder(read_options(arguments, DataSettings).data)
    Course(synthetic_graph(size, folder), 0, 1).memory(scratch / "map.sqlite").close()
    start_up = time_start_up("default", models.provider, scratch / "map.sqlite")
    _show(f"Start-up of default on {size} places", start_up)


def _show_parsing(arguments: Namespace, models: CaptionSettings, scratch: Path) -> None:
    from vln_copilot_ros.benchmarks.speed.parsing import LIMIT_MS, time_parsing

    title = f"Parsing on one core, without PyTorch (processor ms; the limit is {LIMIT_MS})"
    _show(title, time_parsing())


def _show_perception(arguments: Namespace, models: CaptionSettings, scratch: Path) -> None:
    require_extra("vision", "timing perception")
    from vln_copilot_ros.benchmarks.speed.robot_step import time_robot_step

    _show("A robot at a new place (ms)", time_robot_step(models, scratch))


def _show_search(arguments: Namespace, models: CaptionSettings, scratch: Path) -> None:
    from vln_copilot_ros.benchmarks.speed._search import LIMIT_MS, time_search

    size = max(arguments.places or [_LARGE])
    _show(
        f"A search of the pictures of {size} places (ms; the limit is {LIMIT_MS})",
        time_search(size),
    )


def _show_stopping(arguments: Namespace, models: CaptionSettings, scratch: Path) -> None:
    from vln_copilot_ros.nodes._timing.sections import time_nodes

    _show("From each cause to zero velocity, over ROS (ms)", time_nodes("stopping", models))


def _show_nodes(arguments: Namespace, models: CaptionSettings, scratch: Path) -> None:
    from vln_copilot_ros.nodes._timing.sections import time_nodes

    _show("The nodes, over ROS", time_nodes("nodes", models))


def _show_console(arguments: Namespace, models: CaptionSettings, scratch: Path) -> None:
    from vln_copilot_ros.nodes._timing.sections import time_nodes

    _show("The console, over ROS", time_nodes("console", models))


def _show_long_life(arguments: Namespace, models: CaptionSettings, scratch: Path) -> None:
    from vln_copilot_ros.nodes._timing.sections import time_nodes

    _show("A map of 40 places and 36,500 episodes, over ROS", time_nodes("long-life", models))


def _show(title: str, figures: dict[str, float]) -> None:
    print(title, *(f"{value:10,.1f}  {name}" for name, value in figures.items()), sep="\n")


_SECTIONS = {
    "steps": _show_steps,
    "start-up": _show_start_up,
    "parsing": _show_parsing,
    "perception": _show_perception,
    "search": _show_search,
    "stopping": _show_stopping,
    "nodes": _show_nodes,
    "console": _show_console,
    "long-life": _show_long_life,
}
