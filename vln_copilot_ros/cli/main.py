"""The entry point: parses the command, and turns errors into a message and a status."""

import logging
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from io import TextIOWrapper

from vln_copilot_ros import __version__
from vln_copilot_ros.cli import (
    adapt,
    analyse,
    bench,
    calibrate,
    compare,
    data,
    demo,
    doctor,
    evaluate,
    export,
    guidance,
    instructions,
    maps,
    replay,
    report,
    score,
    speaker,
    train,
    world,
)
from vln_copilot_ros.core.errors import VlnError

_COMMANDS = {
    "demo": demo,
    "doctor": doctor,
    "eval": evaluate,
    "score": score,
    "compare": compare,
    "replay": replay,
    "report": report,
    "map": maps,
    "world": world,
    "bench": bench,
    "train": train,
    "speaker": speaker,
    "adapt": adapt,
    "export": export,
    "data": data,
    "instructions": instructions,
    "calibrate": calibrate,
    "analyse": analyse,
    "guidance": guidance,
}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="vln-copilot", description="Follow instructions through buildings.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        text = module.__doc__
        command = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vln_copilot_ros").setLevel(logging.INFO)
    if isinstance(sys.stdout, TextIOWrapper):  # Users' words may not fit the locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments.run(arguments)
    except (VlnError, OSError) as error:
        print(f"vln-copilot: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("vln-copilot: interrupted", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0
