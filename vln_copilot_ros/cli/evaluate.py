"""Run a policy on a benchmark, and score it."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from typing import TYPE_CHECKING, Literal

from vln_copilot_ros.benchmarks.floors.settings import MAX_STEPS_ON_FLOORS, WorldSettings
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

if TYPE_CHECKING:
    from vln_copilot_ros.benchmarks.evaluation import Evaluation


def configure(parser: ArgumentParser) -> None:
    add_options(parser, RunSettings, "the run")
    add_options(parser, WorldSettings, "the world")
    add_options(parser, PolicySettings, "the policy")
    add_options(parser, MapSettings, "the map")
    add_options(parser, AdaptSettings, "adapting to each building")
    add_options(parser, CopilotSettings, "the copilot", without={"provider"})
    add_options(parser, AskingSettings, "asking the copilot")
    add_options(parser, CaptionSettings, "the captioner, with --images", without={"provider"})
    parser.add_argument("--ros", action="store_true", help="run as ROS 2 nodes, not in one process")


def run(arguments: Namespace) -> None:
    from vln_copilot_ros.benchmarks.evaluation import LocalAgent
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
    world = _read_world(arguments)
    if world.world == "floors" and "max_steps" not in policy.model_fields_set:
        policy = policy.model_copy(update={"max_steps": MAX_STEPS_ON_FLOORS})
    built_in: Literal["none", "auto"] = "auto" if adapt.adapt == "auto" else "none"
    needs_torch = adapt.adapt != built_in or adapt.speaker
    if arguments.ros:
        if needs_torch:
            raise InputError("with --ros, --adapt can only be auto, with the shipped speaker")
        evaluate_over_ros(settings, policy, maps, copilot, asking, captions, built_in)
        return
    evaluation = _make_evaluation(settings, world)
    if not needs_torch:
        agent = LocalAgent(policy, maps, copilot, asking, built_in)
    else:
        for module in ("torch", "safetensors"):
            require(module, "--adapt")
        from vln_copilot_ros.learning.adaptation.agent import AdaptingAgent

        agent = AdaptingAgent(adapt, settings.seed, policy, maps, copilot, asking)
    with closing(agent):
        print(evaluation.summarise(evaluation.run(agent)))


def _read_world(arguments: Namespace) -> WorldSettings:
    world = read_options(arguments, WorldSettings)
    if arguments.ros and (world.world == "floors" or world.drivable):
        raise InputError("--world floors and --drivable run without --ros")
    if world.explorations and world.world != "floors":
        raise InputError("--explorations needs --world floors")
    if world.explorations and (unused := vars(arguments).keys() & {"memory", "orders", "drivable"}):
        raise InputError(f"--explorations takes no --{min(unused)}: each starts from an empty map")
    if world.world == "floors" or world.drivable:
        for module in ("cv2", "skimage"):
            require(module, "reading floor plans")
    return world


def _make_evaluation(settings: RunSettings, world: WorldSettings) -> "Evaluation":
    from vln_copilot_ros.benchmarks.evaluation import Evaluation

    if world.world == "graph":
        return Evaluation(settings, world.drivable)
    from vln_copilot_ros.benchmarks.floors.evaluation import FloorEvaluation
    from vln_copilot_ros.benchmarks.floors.exploration import ExplorationEvaluation

    if world.explorations:
        return ExplorationEvaluation(settings, world.explorations)
    return FloorEvaluation(settings, world.drivable)
