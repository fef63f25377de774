"""Find the confusion threshold at which a policy asks the copilot as often as you allow."""

from argparse import ArgumentParser, Namespace

from pydantic import Field

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.cli.unaided import add_run_options, unaided_run
from vln_copilot_ros.copilot.confusion import threshold_for
from vln_copilot_ros.core.limits import MAX_STEPS
from vln_copilot_ros.core.settings import RunSettings, Settings


class _Budget(Settings):
    questions: float = Field(
        default=1.0,
        ge=0,
        le=MAX_STEPS,
        description="how many times an average episode may ask for guidance",
    )


def configure(parser: ArgumentParser) -> None:
    add_options(parser, _Budget, "the budget")
    add_run_options(parser, RunSettings)


def run(arguments: Namespace) -> None:
    budget = read_options(arguments, _Budget).questions
    episodes = [[step.confusion for step in steps] for steps in unaided_run(arguments, RunSettings)]
    confusions = [bits for episode in episodes for bits in episode]
    chosen = threshold_for(confusions, int(budget * len(episodes)))
    print(f"{len(episodes):,} unaided episodes\n    bits  questions an episode")
    for threshold in sorted({0.5, 1.0, 1.5, 2.0, 3.0, chosen}):
        asked = sum(bits >= threshold for bits in confusions) / len(episodes)
        print(f"{threshold:8.2f}{asked:8.2f}")
    print(f"for {budget:g} an episode, give --threshold {chosen:.2f}")
