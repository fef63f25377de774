"""Train a policy from a recipe. The same command resumes a run, and torchrun can start it."""

from argparse import ArgumentParser, Namespace

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.files import read_yaml, validate
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.learning.training.recipe import Inputs, Recipe


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--recipe",
        type=user_path,
        metavar="FILE",
        help="a YAML recipe (default: that of the shipped policy)",
    )
    parser.add_argument(
        "--updates", metavar="N", help="fine-tuning updates (default: the recipe's)"
    )
    parser.add_argument("--seed", metavar="N", help="the random seed (default: the recipe's)")
    parser.add_argument(
        "--out", type=user_path, required=True, metavar="DIR", help="the folder for the checkpoints"
    )
    add_options(parser, Inputs, "the inputs")


def run(arguments: Namespace) -> None:
    for module in ("torch", "safetensors", "tensorboardX"):
        require(module, "training")
    from vln_copilot_ros.learning.training.trainer import LATEST, train

    recipe = read_yaml(arguments.recipe, Recipe) if arguments.recipe else Recipe()
    given = {name: getattr(arguments, name) for name in ("updates", "seed")}
    changes = {name: value for name, value in given.items() if value is not None}
    recipe = validate(recipe.model_dump() | changes, Recipe, "")
    train(recipe, read_options(arguments, Inputs), arguments.out)
    print(f"wrote {arguments.out / LATEST}; `eval --policy` and `export` read it")
