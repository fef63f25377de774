"""Has live nodes decide a recording's episodes again, while `ros2 bag play --clock` plays it.

Nothing that could move a base is started, and the nodes keep to a namespace of their own.
"""

from launch import LaunchDescription
from vln_copilot_ros.nodes.bringup.launching import ASKING, COPILOT, Given, describe
from vln_copilot_ros.profiles.layers import Parameters, replay_parameters

OVERRIDES = {
    "bag_bridge": {"out": "the folder for the report"},
    "policy": {
        "policy": "default, match, or the path of an ONNX bundle or a checkpoint",
        "provider": "auto, cpu, cuda or tensorrt",
        "max_steps": "the most decisions in an episode",
        "min_confidence": "a stop with less confidence ends the goal as NOT_FOUND",
        **ASKING,
    },
    "copilot": COPILOT,
}
ARGUMENTS = {"captioner": "auto, blip, vlm or siglip captions the panoramas anew"}


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, configure, OVERRIDES, ARGUMENTS)


def configure(given: Given) -> tuple[str, Parameters]:
    """Return the namespace and each node's parameters, before the `OVERRIDES` are applied."""
    return replay_parameters(
        given["namespace"], given["captioner"], given["copilot"], given["params_file"]
    )
