"""Train a caption policy on REVERIE's training split. The same command resumes a run."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.files import read_yaml, validate
from vln_copilot_ros.core.settings import DataSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--recipe", type=Path, metavar="FILE", help="a YAML recipe (default: the shipped policy's)"
    )
    parser.add_argument("--updates", metavar="N", help="train for this long, not the recipe's")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the folder for checkpoint.pt"
    )
    add_options(parser, DataSettings, "the data")


def run(arguments: Namespace) -> None:
    require("torch", "training")
    from vln_copilot_ros.learning.recipe import Recipe
    from vln_copilot_ros.learning.trainer import train

    recipe = read_yaml(arguments.recipe, Recipe) if arguments.recipe else Recipe()
    if arguments.updates is not None:
        recipe = validate(recipe.model_dump() | {"updates": arguments.updates}, Recipe, "")
    checkpoint = arguments.out / "checkpoint.pt"
    train(recipe, read_options(arguments, DataSettings).data, checkpoint)
    print(f"wrote {checkpoint}; `eval --policy` and `export` read it")
