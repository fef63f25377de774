"""What calibrate, analyse and guidance share: they study a run that has no copilot."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder
from vln_copilot_ros.core.settings import (
    CopilotSettings,
    MapSettings,
    PolicySettings,
    RunSettings,
    Seconds,
    Settings,
)
from vln_copilot_ros.core.user_input import user_path

if TYPE_CHECKING:
    from vln_copilot_ros.benchmarks.confusions import UnaidedStep
    from vln_copilot_ros.copilot.local_copilot import LocalCopilot


class _Run(RunSettings):
    split: str = Field(default="train", description="the benchmark's split")


class Sample(Settings):
    """Which confused steps are sampled, and how long the copilot has for each."""

    steps: int = Field(
        default=200, ge=1, le=100_000, description="how many confused steps to sample"
    )
    threshold: float = Field(
        default=1.0,
        ge=0,
        description="the confusion, in bits, from which a step counts as confused",
    )
    copilot_timeout_s: Seconds = Field(
        default=120, description="how long to wait for the copilot's answer"
    )


def add_run_options(parser: ArgumentParser, kind: type[RunSettings] = _Run) -> None:
    """Adds the options of a run without a copilot."""
    add_options(
        parser, kind, "the run without a copilot", without={"out", "order", "orders", "box_names"}
    )
    add_options(parser, PolicySettings, "the policy")
    add_options(parser, MapSettings, "the map", without={"maps"})


def add_sample_options(parser: ArgumentParser, written: str) -> None:
    """Adds the options of `sample_confused_steps`. `written` is the help of --out."""
    parser.add_argument("--out", type=user_path, required=True, metavar="FILE", help=written)
    add_run_options(parser)
    add_options(parser, Sample, "the sample")
    add_options(parser, CopilotSettings, "the copilot", without={"provider", "copilot"})
    text = "default (the default), a transformers model or folder, or an OpenAI-compatible URL"
    parser.add_argument("--copilot", default="default", metavar="MODEL|URL", help=text)


def unaided_run(
    arguments: Namespace, kind: type[RunSettings] = _Run
) -> Iterator[list["UnaidedStep"]]:
    """Runs shuffled episodes without a copilot, and yields the steps of each."""
    from vln_copilot_ros.benchmarks.confusions import unaided_steps

    run = read_options(arguments, kind).model_copy(update={"order": "shuffled"})
    policy = read_options(arguments, PolicySettings)
    maps = read_options(arguments, MapSettings)
    return unaided_steps(run, policy, maps)


def sample_confused_steps(
    arguments: Namespace,
) -> tuple[list["UnaidedStep"], "LocalCopilot", Sample]:
    """Returns a sample of confused steps, the copilot to ask about them, and the sample's settings.

    Without --limit, twice as many episodes are run as steps are wanted.
    """
    from vln_copilot_ros.benchmarks.confusions import confused_steps
    from vln_copilot_ros.copilot.loading import load_copilot

    sample = read_options(arguments, Sample)
    seed = read_options(arguments, _Run).seed
    make_folder(arguments.out.parent)
    if arguments.out.is_dir():
        raise InputError(f"--out names a file, and {arguments.out} is a folder")
    copilot = load_copilot(read_options(arguments, CopilotSettings))
    episodes = unaided_run(Namespace(**{"limit": 2 * sample.steps} | vars(arguments)))
    return confused_steps(episodes, sample.threshold, sample.steps, seed), copilot, sample
