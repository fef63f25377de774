"""Runs the stack on a simulated robot in a furnished house."""

from launch import LaunchDescription
from vln_copilot_ros.nodes.bringup.launching import (
    CONSOLE,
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
        "layout": "hallway, or varied for loops, two rooms of a kind and narrow doors",
        "doors": "how many doors shut now and then",
        "people": "how many people walk about",
        "day": "how many days of moving the furniture have passed",
        "localisation": "amcl, slam or new-slam",
        "localiser": "false leaves the robot with its odometry alone",
        "lockstep": "true runs as fast as the nodes can, not in real time",
    }
}
ARGUMENTS = {
    "sensors": "laser (the default), or depth for a stock TurtleBot2",
    "robot": "turtlebot2 (the default) or locobot",
}


def generate_launch_description() -> LaunchDescription:
    return describe(
        __file__, configure, OVERRIDES, ARGUMENTS | CONSOLE | ONE_PROCESS | RECORD | RVIZ
    )


def configure(given: Given) -> tuple[str, Parameters]:
    """Return the namespace and each node's parameters, before the `OVERRIDES` are applied."""
    parameters = house_parameters(given["sensors"], given["params_file"], robot=given["robot"])
    if given["speed_m_s"]:
        parameters["house_sim"]["speed_m_s"] = given["speed_m_s"]
    return given["namespace"], parameters
