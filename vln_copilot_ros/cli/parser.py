"""Train the parser of instructions, on sentences that the package's templates generate."""

from argparse import ArgumentParser, Namespace

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.user_input import user_path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=user_path,
        required=True,
        metavar="DIR",
        help="the folder for the weights; the package reads vln_copilot_ros/weights/parser",
    )
    parser.add_argument("--epochs", type=int, default=6, help="passes over the sentences (6)")
    parser.add_argument(
        "--scale", type=float, default=1.0, help="multiplies the number of sentences (0.01 to 10)"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the sentences and the training")


def run(arguments: Namespace) -> None:
    if arguments.epochs < 1 or not 0.01 <= arguments.scale <= 10:
        raise InputError("--epochs must be at least 1, and --scale between 0.01 and 10")
    if not 0 <= arguments.seed < 2**63:
        raise InputError("--seed must be at least 0, and less than 2^63")
    for module in ("torch", "onnx"):
        require(module, "training the parser")
    from vln_copilot_ros.learning.parser.generator import generate
    from vln_copilot_ros.learning.parser.trainer import train_parser

    examples = generate(arguments.seed, arguments.scale)
    train_parser(examples, arguments.out, arguments.epochs, arguments.seed)
    print(f"wrote {arguments.out}, from {len(examples)} sentences")
