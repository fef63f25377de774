"""Train a speaker, which writes instructions for routes. The same command resumes a run."""

from argparse import ArgumentParser, Namespace

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.learning.settings import SpeakerSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=user_path, required=True, metavar="DIR", help="the run's folder"
    )
    add_options(parser, SpeakerSettings, "the training")


def run(arguments: Namespace) -> None:
    for module in ("torch", "safetensors", "onnx"):
        require(module, "training a speaker")
    from vln_copilot_ros.learning.speaker_training import SPEAKER, train_speaker

    train_speaker(read_options(arguments, SpeakerSettings), arguments.out)
    print(f"wrote {arguments.out / SPEAKER}; `--speaker` takes it")
