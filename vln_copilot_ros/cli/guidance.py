"""Collect the copilot's guidance for steps where a policy is confused, for `train --guidance`."""

from argparse import ArgumentParser, Namespace

from vln_copilot_ros.cli.unaided import add_sample_options, sample_confused_steps


def configure(parser: ArgumentParser) -> None:
    add_sample_options(parser, "the file to write the guidance to")


def run(arguments: Namespace) -> None:
    from vln_copilot_ros.learning.data.guidance import write_guidance

    steps, copilot, sample = sample_confused_steps(arguments)
    count = write_guidance(steps, copilot, sample.copilot_timeout_s, arguments.out)
    print(f"wrote guidance for {count:,} steps to {arguments.out}")
