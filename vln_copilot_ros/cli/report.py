"""Show a run, or any agent's results, as one HTML page, or draw one of its routes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder
from vln_copilot_ros.core.settings import EpisodeSettings
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.reports.layout import Layout, layouts
from vln_copilot_ros.reports.trace import (
    RECORDED_TRACE,
    EpisodeRecord,
    Title,
    find_trace,
    read_trace,
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "first", type=user_path, metavar="RUN", help="a run's --out folder, or a results file"
    )
    parser.add_argument(
        "other", type=user_path, metavar="OTHER", nargs="?", help="a second run to show beside it"
    )
    parser.add_argument(
        "--route", metavar="ID", help="draw this episode, instead of writing the page"
    )
    text = "an .html file, or with --route a .png, .svg or .pdf (default: in RUN)"
    parser.add_argument("--out", type=user_path, metavar="FILE", help=text)
    add_options(parser, EpisodeSettings, "the episodes of a results file")


def run(arguments: Namespace) -> None:
    with TemporaryDirectory(prefix="vln-copilot-") as scratch:
        runs = enumerate(filter(None, (arguments.first, arguments.other)))
        _show([_trace_of(run, arguments, Path(scratch, str(n))) for n, run in runs], arguments)


def _trace_of(run: Path, arguments: Namespace, scratch: Path) -> Path:
    """Returns a run's trace, or writes one to `scratch` from a results file."""
    if not (run.is_file() and _holds_results(run)):
        return find_trace(run)
    from vln_copilot_ros.benchmarks.trace import _trace_results

    _trace_results(run, read_options(arguments, EpisodeSettings), scratch)
    return scratch


def _holds_results(file: Path) -> bool:
    if file.suffix.lower() != ".jsonl":
        return file.suffix.lower() in (".json", ".gz")
    with file.open("rb") as lines:
        return b'"instruction_id"' in lines.readline(2**20)


def _show(traces: list[Path], arguments: Namespace) -> None:
    from vln_copilot_ros.reports.page import write_report

    folder = arguments.first if arguments.first.is_dir() else arguments.first.parent
    if not arguments.other and arguments.first.is_dir() and (folder / RECORDED_TRACE).is_file():
        traces.append(folder / RECORDED_TRACE)
    if arguments.route is not None:
        _draw_route(traces, arguments.route, out := arguments.out or folder / "route.svg")
    else:
        out = arguments.out or folder / ("comparison.html" if arguments.other else "report.html")
        if out.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{out} must end in .html; --route draws an image")
        make_folder(out.parent)
        write_report(traces, out)
    print(f"wrote {out}")


def _draw_route(traces: list[Path], episode: str, out: Path) -> None:
    from vln_copilot_ros.reports.drawing import draw

    routes = [_find_episode(trace, episode) for trace in traces]
    whole = Layout()
    for trace, (_, record) in zip(traces, routes, strict=True):
        layout = layouts(read_trace(trace))[record.building]
        edges = whole.edges + layout.edges
        shapes = whole.shapes or layout.shapes
        whole = Layout(layout.places | whole.places, edges, shapes)
    draw(whole, out, f"“{routes[0][1].instruction}”", routes)


def _find_episode(trace: Path, episode: str) -> tuple[str, EpisodeRecord]:
    title = ""
    example = ""
    for line in read_trace(trace):
        if isinstance(line, Title):
            title = line.text
        elif isinstance(line, EpisodeRecord):
            if line.id == episode:
                return title, line
            example = example or f"; its first is {line.id!r}"
    raise InputError(f"{trace} has no episode {episode!r}{example}")
