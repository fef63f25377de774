"""Runs the stack on a simulated TurtleBot2 in a furnished house."""

from launch import LaunchDescription
from vln_copilot_ros.nodes.bringup.launching import (
    ONE_PROCESS,
    RECORD,
    ROBOT_OVERRIDES,
    RVIZ,
    Given,
    describe,
)
from vln_copilot_ros.profiles.layers import Parameters, house_parameters

OVERRIDES = ROBOT_OVERRIDES | {
    "house_sim": {
        "house": "the seed of the house",
        "start": "the seed of the robot's start",
        "episodes": "run this many episodes, score them and end; 0 waits for your instructions",
        "instruction": "run this one instruction, score it and end",
        "out": "the folder for their report",
        "localiser": "false leaves the robot with its odometry alone",
        "lockstep": "true runs as fast as the nodes can, not in real time",
    }
}
ARGUMENTS = {"sensors": "laser (the default), or depth for a stock TurtleBot2"}


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, configure, OVERRIDES, ARGUMENTS | ONE_PROCESS | RECORD | RVIZ)


def configure(given: Given) -> tuple[str, Parameters]:
    """Return the namespace and each node's parameters, before the `OVERRIDES` are applied."""
    return given["namespace"], house_parameters(given["sensors"], given["params_file"])
