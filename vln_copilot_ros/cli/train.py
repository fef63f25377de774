"""Train a policy from a recipe. The same command resumes a run, and torchrun can start it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.files import read_yaml, validate
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.learning.training.recipe import Inputs, Recipe
from vln_copilot_ros.policy.loading import DEFAULT_BUNDLE
from vln_copilot_ros.policy.runtime.bundle import read_manifest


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

    inputs = read_options(arguments, Inputs)
    recipe = _read_recipe(arguments.recipe, inputs.init)
    given = {name: getattr(arguments, name) for name in ("updates", "seed")}
    changes = {name: value for name, value in given.items() if value is not None}
    recipe = validate(recipe.model_dump() | changes, Recipe, "")
    train(recipe, inputs, arguments.out)
    print(f"wrote {arguments.out / LATEST}; `eval --policy` and `export` read it")


def _read_recipe(path: Path | None, init: str) -> Recipe:
    """With `--init default`, what the file leaves unsaid of the network is the shipped one's."""
    shipped = validate(read_manifest(DEFAULT_BUNDLE).source["recipe"], Recipe, "the shipped recipe")
    if path is None:
        return shipped
    recipe = read_yaml(path, Recipe)
    if init.lower() != "default":
        return recipe
    network = shipped.network.model_dump() | recipe.network.model_dump(exclude_unset=True)
    return validate(recipe.model_dump() | {"network": network}, Recipe, str(path))
