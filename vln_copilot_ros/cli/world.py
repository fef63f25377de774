"""Make a building for `eval` from panoramas with known poses, or from Matterport3D's skyboxes."""

from argparse import ArgumentParser, Namespace

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.settings import CaptionSettings, WorldSettings
from vln_copilot_ros.core.user_input import user_path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=user_path, metavar="FOLDER", help="the folder of panoramas")
    add_options(parser, WorldSettings, "the world")
    add_options(parser, CaptionSettings, "captions, or features if --feature-model is given")


def run(arguments: Namespace) -> None:
    settings = read_options(arguments, WorldSettings)
    models = read_options(arguments, CaptionSettings)
    require_extra("vision", "reading images")
    from vln_copilot_ros.worlds.photos.making import make_world

    for path in make_world(arguments.folder, settings, models):
        print(f"wrote {path}")
