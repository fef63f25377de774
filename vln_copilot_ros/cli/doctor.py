"""Check a robot's topics, transforms and models, and say what to fix. The robot does not move."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.nodes.bringup.findings import Finding, attempt
from vln_copilot_ros.nodes.common.availability import require_ros
from vln_copilot_ros.profiles.layers import Parameters, robot_parameters
from vln_copilot_ros.profiles.parameters import PolicyParameters, check_all, check_parameters


def configure(parser: ArgumentParser) -> None:
    for flag, default, metavar, text in (
        ("--robot", "turtlebot2", "turtlebot2|locobot", "the profile (default: turtlebot2)"),
        ("--base", "", "create3|kobuki", "a LoCoBot's base (default: create3)"),
        ("--namespace", "", "NAME", "the robot's namespace"),
        ("--params-file", "", "FILE", "the parameter file that you launch with"),
    ):
        parser.add_argument(flag, default=default, metavar=metavar, help=text)
    parser.add_argument("--use-sim-time", action="store_true", help="take the time from /clock")


def run(arguments: Namespace) -> None:
    namespace, parameters = robot_parameters(
        arguments.robot, arguments.base, arguments.namespace, arguments.params_file
    )
    check_all(parameters)
    simulated = arguments.use_sim_time or bool(parameters["motion"].get("use_sim_time"))
    faults = 0
    for finding in _examine(namespace, parameters, simulated):
        print(f"{finding.level:<5}{finding.subject:<12}{finding.text}", flush=True)
        faults += finding.level == "FIX"
    if faults:
        raise VlnError(f'the robot is not ready: {faults} to fix; see "First day on a robot"')


def _examine(namespace: str, parameters: Parameters, simulated: bool) -> Iterator[Finding]:
    yield attempt("policy", _load_policy, parameters)
    yield attempt("captioner", _load_captioner, parameters)
    yield (ros := attempt("ROS", _find_ros))
    if ros.level == "ok":
        from vln_copilot_ros.nodes.bringup.doctor import examine_graph

        yield _describe_network()
        yield from examine_graph(namespace, parameters, simulated)


def _describe_network() -> Finding:
    """What must be the same here as where the drivers run, or nothing is heard."""
    server = os.environ.get("ROS_DISCOVERY_SERVER")
    text = f"domain {os.environ.get('ROS_DOMAIN_ID') or 0}, "
    text += f"discovery server {server}" if server else "no discovery server"
    if os.geteuid():
        return Finding("ok", "network", text)
    hint = "as root, Fast DDS hears nothing from drivers that a user runs on this computer"
    return Finding("note", "network", f"{text}; {hint}")


def _load_policy(parameters: Parameters) -> str:
    from vln_copilot_ros.policy.loading import load_policy

    settings = check_parameters(parameters["policy"], PolicyParameters)
    info = load_policy(settings.policy, settings.provider, settings.window).info
    if info.view_width and not parameters["captioner"]["feature_model"]:
        raise VlnError(f"{info.name} reads image features: set the captioner's feature_model")
    return f"{info.name} on {info.runtime}"


def _load_captioner(parameters: Parameters) -> str:
    require_extra("vision", "the captioner")
    from vln_copilot_ros.perception.observer import Observer

    observer = Observer(check_parameters(parameters["captioner"], CaptionSettings))
    return f"{observer.captioner.name} on {observer.captioner.device}"


def _find_ros() -> str:
    require_ros()
    require_extra("vision", "reading the robot's sensors")
    return "rclpy and vln_copilot_interfaces are there"
