"""Runs the stack on a robot whose own drivers are already running."""

from launch import LaunchDescription
from vln_copilot_ros.nodes.bringup.launching import (
    CONSOLE,
    ONE_PROCESS,
    RECORD,
    ROBOT_OVERRIDES,
    RVIZ,
    Given,
    describe,
    is_set,
)
from vln_copilot_ros.profiles.layers import Parameters, robot_parameters

ARGUMENTS = {
    "robot": "turtlebot2 (the default) or locobot",
    "base": "a LoCoBot's base: create3 (the default) or kobuki",
    "use_sim_time": "true follows /clock",
}


def generate_launch_description() -> LaunchDescription:
    return describe(
        __file__, configure, ROBOT_OVERRIDES, ARGUMENTS | CONSOLE | ONE_PROCESS | RECORD | RVIZ
    )


def configure(given: Given) -> tuple[str, Parameters]:
    """Return the namespace and each node's parameters, before the `OVERRIDES` are applied."""
    namespace, parameters = robot_parameters(
        given["robot"] or "turtlebot2", given["base"], given["namespace"], given["params_file"]
    )
    if given["use_sim_time"]:
        for values in parameters.values():
            values["use_sim_time"] = is_set(given, "use_sim_time")
    return namespace, parameters
