"""Run a policy on a benchmark, and score it."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from vln_copilot_ros.cli.options import add_options, read_copilot, read_options
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.settings import (
    AskingSettings,
    CaptionSettings,
    CopilotSettings,
    MapSettings,
    PolicySettings,
    RunSettings,
)


def configure(parser: ArgumentParser) -> None:
    add_options(parser, RunSettings, "the run")
    add_options(parser, PolicySettings, "the policy")
    add_options(parser, MapSettings, "the map")
    add_options(parser, CopilotSettings, "the copilot", without={"provider"})
    add_options(parser, AskingSettings, "asking it")
    add_options(parser, CaptionSettings, "the captioner, with --images", without={"provider"})
    parser.add_argument("--ros", action="store_true", help="run as ROS 2 nodes")


def run(arguments: Namespace) -> None:
    from vln_copilot_ros.benchmarks.evaluation import Evaluation, LocalAgent
    from vln_copilot_ros.benchmarks.scoring import summary
    from vln_copilot_ros.nodes.processes import evaluate_over_ros

    settings = read_options(arguments, RunSettings)
    policy, maps = read_options(arguments, PolicySettings), read_options(arguments, MapSettings)
    copilot, asking = read_copilot(arguments)
    captions = read_options(arguments, CaptionSettings)
    if captions.model_fields_set - {"provider"} and not settings.images:
        raise InputError("the captioner's options need --images")
    if settings.images and not arguments.ros:
        raise InputError("--images needs --ros. Without ROS, `vln-copilot world` captions them")
    if arguments.ros:
        evaluate_over_ros(settings, policy, maps, copilot, asking, captions)
        return
    evaluation = Evaluation(settings)
    with closing(LocalAgent(policy, maps, copilot, asking)) as agent:
        print(summary(evaluation.run(agent), evaluation.out))
