"""The entry point of `vln-copilot`: runs a command, and turns an error into a message."""

import logging
import signal
import sys
from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Container, Sequence
from importlib import import_module
from io import TextIOWrapper

from vln_copilot_ros import __version__
from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.user_input import check_nested_text

# The commands and their summaries, as `--help` lists them. Each is a module of this package, with
# `configure(parser)` and `run(arguments)`. The module's docstring opens the command's own help.
_GROUPS = {
    "everyday": {
        "demo": "Watch the robot follow instructions in a simulated house",
        "doctor": "Check that a real robot is ready, and say what to fix",
        "map": "Show, search, edit, import or export a saved map",
        "replay": "Run a policy on a recorded bag, or make a map from one",
        "report": "Turn a finished run into an HTML page or a drawing",
    },
    "evaluation": {
        "data": "Download the Matterport3D benchmarks",
        "eval": "Run a policy on a benchmark, and score it",
        "score": "Score a result file with the official metrics",
        "compare": "Compare runs with a baseline, with confidence intervals",
        "world": "Make a building for `eval` from your own panoramas",
        "instructions": "Generate instructions to evaluate on",
        "month": "Simulate a month of requests in houses that change",
        "bench": "Measure speed and memory on this machine",
    },
    "training and adaptation": {
        "train": "Train a policy from a recipe",
        "export": "Convert a checkpoint to an ONNX bundle for the robot",
        "adapt": "Fine-tune a policy on a robot's saved map",
        "speaker": "Train the model that describes routes in words",
        "parser": "Train the model that reads instructions",
    },
    "copilot studies": {
        "calibrate": "Choose how confused the policy must be to ask the copilot",
        "analyse": "Find which kinds of guidance would help at confused steps",
        "guidance": "Collect the copilot's guidance, to train a policy with it",
    },
}
_SUMMARIES = {name: text for group in _GROUPS.values() for name, text in group.items()}
_MODULES = {"eval": "evaluate", "map": "maps"}  # The others have their command's name.


def build_parser() -> ArgumentParser:
    """Builds the parser of every command."""
    return _build_parser(_SUMMARIES)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command in `argv`, or on the command line. With none, it prints the help.

    Returns:
        The exit status: 0 for success, 2 for an error, and 130 if interrupted.
    """
    words = sys.argv[1:] if argv is None else argv
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vln_copilot_ros").setLevel(logging.INFO)
    if isinstance(sys.stdout, TextIOWrapper):  # Users' text may not fit the locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments = _build_parser(words).parse_args(words or ["--help"])
        check_nested_text(vars(arguments), "an argument")
        arguments.run(arguments)
    except (VlnError, OSError) as error:
        return _fail(str(error))
    except UnicodeEncodeError as error:  # The name of a file that was found may be any bytes.
        excerpt = error.object[max(error.start - 40, 0) : error.end + 40]
        return _fail(f"{excerpt!r} cannot be written as {error.encoding}: {error.reason}")
    except KeyboardInterrupt:
        print("vln-copilot: interrupted", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return 0


def _fail(reason: str) -> int:
    print(
        f"vln-copilot: error: {reason}".encode(errors="backslashreplace").decode(), file=sys.stderr
    )
    return 2


def _build_parser(wanted: Container[str]) -> ArgumentParser:
    """Lists every command, but imports only the `wanted` ones, so that start-up is quick."""
    parser = ArgumentParser(
        prog="vln-copilot",
        usage="%(prog)s COMMAND [ARGUMENTS]",
        description=_describe_commands(),
        epilog="Start with `vln-copilot demo`. `vln-copilot COMMAND --help` explains a command.",
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(
        prog=parser.prog, metavar="COMMAND", required=True, help=SUPPRESS
    )
    for name, summary in _SUMMARIES.items():
        command = commands.add_parser(name, help=summary, allow_abbrev=False)
        if name in wanted:
            module = import_module(f"{__package__}.{_MODULES.get(name, name)}")
            command.description = module.__doc__
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def _describe_commands() -> str:
    lines = ["A robot that follows spoken-style instructions through buildings."]
    for title, group in _GROUPS.items():
        lines += ["", f"{title}:", *(f"  {name:14}{text}" for name, text in group.items())]
    return "\n".join(lines)
