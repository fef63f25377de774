"""Runs a benchmark on Matterport3D across ROS, and ends when it is scored."""

from launch import LaunchDescription
from vln_copilot_ros.nodes.bringup.launching import (
    ADAPT,
    ASKING,
    BAG,
    CONSOLE,
    COPILOT,
    RECORD,
    ROBOT_OVERRIDES,
    Given,
    describe,
)
from vln_copilot_ros.profiles.layers import Parameters, overlaid, read_layers

OVERRIDES = {
    "sim_bridge": {
        "data": "the Matterport3D folder",
        "task": "r2r, reverie, cvdn-target or gsa-r2r",
        "split": "the benchmark's split",
        "episodes": "a file of episodes, in place of the split",
        "order": "file or shuffled",
        "orders": "above 1, average over this many shuffled orders",
        "start": "benchmark, anywhere or near",
        "seed": "the seed of random starts and shuffled orders",
        "views": "36, or 12 for the level ones alone",
        "limit": "run only the first episodes",
        "view_features": "an HDF5 file of view features",
        "object_features": "an HDF5 file of object features",
        "images": "a folder of panoramas or skyboxes, for a captioner node to caption",
        "box_names": "show the annotated names of REVERIE's boxes",
        "out": "the folder for the results",
        "scan": "run no benchmark: wait in this scan for instructions",
        "viewpoint": "the viewpoint to start at in that scan",
    },
    "policy": {
        "policy": "default, match, or the path of an ONNX bundle or a checkpoint",
        "provider": "auto, cpu, cuda or tensorrt",
        "max_steps": "the most decisions in an episode",
        **ADAPT,
        **ASKING,
    },
    "copilot": COPILOT,
    "captioner": ROBOT_OVERRIDES["captioner"],
    "recorder": BAG,
    "topo_map": {
        "memory": "fresh, retained or explored",
        "maps": "a folder that keeps each building's map between runs",
    },
}


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, configure, OVERRIDES, CONSOLE | RECORD)


def configure(given: Given) -> tuple[str, Parameters]:
    """Return the namespace and each node's parameters, before the `OVERRIDES` are applied."""
    defaults = read_layers(list(OVERRIDES), ["matterport.yaml"])
    return given["namespace"], overlaid(defaults, given["params_file"])
