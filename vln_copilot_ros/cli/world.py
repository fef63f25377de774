"""Make a world for `eval` from posed panoramas, or from Matterport3D's skyboxes."""

from argparse import ArgumentParser, Namespace

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.settings import CaptionSettings, WorldSettings
from vln_copilot_ros.core.user_input import user_path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=user_path, metavar="FOLDER", help="the pictures")
    add_options(parser, WorldSettings, "the world")
    add_options(parser, CaptionSettings, "captions, or with --feature-model features instead")


def run(arguments: Namespace) -> None:
    settings, models = (
        read_options(arguments, WorldSettings),
        read_options(arguments, CaptionSettings),
    )
    require_extra("vision", "reading pictures")
    from vln_copilot_ros.worlds.photos.making import make_world

    for path in make_world(arguments.folder, settings, models):
        print(f"wrote {path}")
