"""Run a policy on a benchmark, and score it."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from vln_copilot_ros.cli.options import add_options, read_copilot, read_options
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.settings import (
    AskingSettings,
    CaptionSettings,
    CopilotSettings,
    MapSettings,
    PolicySettings,
    RunSettings,
)
from vln_copilot_ros.learning.settings import AdaptSettings


def configure(parser: ArgumentParser) -> None:
    add_options(parser, RunSettings, "the run")
    add_options(parser, PolicySettings, "the policy")
    add_options(parser, MapSettings, "the map")
    add_options(parser, AdaptSettings, "adapting to each building")
    add_options(parser, CopilotSettings, "the copilot", without={"provider"})
    add_options(parser, AskingSettings, "asking the copilot")
    add_options(parser, CaptionSettings, "the captioner, with --images", without={"provider"})
    parser.add_argument("--ros", action="store_true", help="run as ROS 2 nodes, not in one process")


def run(arguments: Namespace) -> None:
    from vln_copilot_ros.benchmarks.evaluation import Evaluation, LocalAgent
    from vln_copilot_ros.benchmarks.scores.scoring import summary
    from vln_copilot_ros.nodes.bringup.processes import evaluate_over_ros

    settings = read_options(arguments, RunSettings)
    policy, maps = read_options(arguments, PolicySettings), read_options(arguments, MapSettings)
    copilot, asking = read_copilot(arguments)
    captions = read_options(arguments, CaptionSettings)
    if captions.model_fields_set - {"provider"} and not settings.images:
        raise InputError("the captioner's options need --images")
    if settings.images and not arguments.ros:
        raise InputError("--images needs --ros. Without ROS, `vln-copilot world` captions them")
    adapt = read_options(arguments, AdaptSettings)
    if adapt.speaker and adapt.adapt not in ("auto", "back-translation"):
        raise InputError("--speaker needs --adapt auto or back-translation")
    if adapt.adapt == "auto" and "memory" not in maps.model_fields_set:
        maps = maps.model_copy(update={"memory": "retained"})
    if arguments.ros:
        if adapt.adapt != "none":
            raise InputError("--adapt runs without --ros. For a robot, see `vln-copilot adapt`")
        evaluate_over_ros(settings, policy, maps, copilot, asking, captions)
        return
    evaluation = Evaluation(settings)
    if adapt.adapt == "none":
        agent = LocalAgent(policy, maps, copilot, asking)
    else:
        for module in ("torch", "safetensors"):
            require(module, "--adapt")
        from vln_copilot_ros.learning.adaptation.agent import AdaptingAgent

        agent = AdaptingAgent(adapt, settings.seed, policy, maps, copilot, asking)
    with closing(agent):
        print(summary(evaluation.run(agent), evaluation.out))
