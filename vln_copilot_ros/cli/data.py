"""Download Matterport3D's public graphs, floor plans, captions and instructions."""

import sys
from argparse import ArgumentParser, Namespace

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.settings import DataSettings
from vln_copilot_ros.core.terms import MATTERPORT_TERMS

_FILES = "https://raw.githubusercontent.com"
_ARCHIVES = "https://codeload.github.com"
_NOTICE = (
    "These files derive from Matterport3D, which is for non-commercial academic use under "
    f"its Terms of Use: {MATTERPORT_TERMS}"
)


def configure(parser: ArgumentParser) -> None:
    text = "download what is missing (191 MB), and check every hash"
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    fetch = actions.add_parser("fetch", help=text, description=text, allow_abbrev=False)
    fetch.add_argument(
        "--accept-terms", action="store_true", help="accept Matterport's terms without being asked"
    )
    fetch.add_argument(
        "--mirror",
        default=_FILES,
        metavar="URL",
        help="a server that has the files at OWNER/REPOSITORY/COMMIT/PATH (default: %(default)s)",
    )
    fetch.add_argument(
        "--archives",
        metavar="URL",
        help="a server that has OWNER/REPOSITORY/tar.gz/COMMIT, for REVERIE's many small files "
        "(default: GitHub's, unless --mirror is given)",
    )
    fetch.add_argument(
        "--task",
        type=str.lower,
        choices=("reverie", "r2r", "cvdn-target"),
        help="fetch only what evaluating on this benchmark needs",
    )
    add_options(fetch, DataSettings, "the data")


def run(arguments: Namespace) -> None:
    from vln_copilot_ros.worlds.matterport.sources import fetch

    folder = read_options(arguments, DataSettings).data
    print(_NOTICE, file=sys.stderr)
    if not arguments.accept_terms and not _accepted():
        raise InputError("nothing was downloaded: read the terms, then pass --accept-terms")
    archives = arguments.archives or (_ARCHIVES if arguments.mirror == _FILES else "")
    fetch(folder, arguments.mirror, archives, arguments.task or "")
    print(f"{folder} is complete" + (f" for {arguments.task}" if arguments.task else ""))


def _accepted() -> bool:
    if not sys.stdin.isatty():
        return False
    print("Do you accept them? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
