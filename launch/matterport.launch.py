"""Runs a benchmark on Matterport3D with the three nodes, and ends when it is scored."""

# Only ROS's own libraries are imported: `ros2 launch` may run outside the nodes' environment.
import sys
from pathlib import Path

import yaml
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchContext, LaunchDescription

PACKAGE = "vln_copilot_ros"
BUILT_IN_ARGUMENTS = ("launch-prefix", "emulate_tty", "sigterm_timeout", "sigkill_timeout")
OVERRIDES = {
    "sim_bridge": {
        "data": "the Matterport3D folder",
        "task": "r2r, reverie, cvdn-target or gsa-r2r",
        "split": "the benchmark's split",
        "episodes": "a file of episodes, in place of the split",
        "order": "file or shuffled",
        "seed": "the seed of a shuffled order",
        "limit": "run only the first episodes",
        "view_features": "an HDF5 file of view features",
        "object_features": "an HDF5 file of object features",
        "box_names": "show the annotated names of REVERIE's boxes",
        "out": "the folder for the results",
        "scan": "run no benchmark: stand in this scan for anyone's instructions",
        "start": "the viewpoint to stand on in that scan",
    },
    "policy": {
        "policy": "default, match, or the path of an ONNX bundle or a checkpoint",
        "provider": "auto, cpu or cuda",
        "max_steps": "the most decisions in an episode",
    },
    "topo_map": {
        "memory": "fresh or retained",
        "maps": "a folder that keeps each building's map between runs",
    },
}


def generate_launch_description() -> LaunchDescription:
    defaults = PathJoinSubstitution([FindPackageShare(PACKAGE), "config", "matterport.yaml"])
    return LaunchDescription(
        [
            DeclareLaunchArgument("params_file", default_value=defaults, description="parameters"),
            DeclareLaunchArgument("namespace", default_value="", description="of all the nodes"),
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for arguments in OVERRIDES.values()
                for name, text in arguments.items()
            ),
            OpaqueFunction(function=start_nodes),
        ]
    )


def start_nodes(context: LaunchContext) -> list[Node]:
    check_arguments(context.argv)
    given = context.launch_configurations
    sections = read_sections(Path(given["params_file"]).expanduser())
    nodes = []
    for node, arguments in OVERRIDES.items():
        values = sections.get(node, {}) | {name: given[name] for name in arguments if given[name]}
        parameters = {
            name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
            for name, value in values.items()
        }
        nodes.append(
            Node(
                package=PACKAGE,
                executable=node,
                namespace=given["namespace"],
                parameters=[parameters],
                output="screen",
                on_exit=end_launch,
            )
        )
    return nodes


def check_arguments(argv: list[str]) -> None:
    """Launch would pass over a misspelt argument. A file that includes this one has its own."""
    if not any(word.endswith(Path(__file__).name) for word in sys.argv):
        return
    known = ["params_file", "namespace", *(name for node in OVERRIDES.values() for name in node)]
    for name in (word.partition(":=")[0] for word in argv):
        if name not in known and not name.startswith(BUILT_IN_ARGUMENTS):
            raise ValueError(f"unknown argument {name!r}; the arguments are {', '.join(known)}")


def read_sections(path: Path) -> dict[str, dict[str, object]]:
    """ROS would pass over a misspelt node name in silence. The nodes check the rest."""
    sections = yaml.safe_load(path.read_bytes()) or {}
    for node, section in sections.items():
        if node not in OVERRIDES or list(section or ()) != ["ros__parameters"]:
            raise ValueError(
                f"{path}: {node!r} must be one of {', '.join(OVERRIDES)}, "
                "and hold only ros__parameters"
            )
    return {node: section["ros__parameters"] or {} for node, section in sections.items()}


def end_launch(event: ProcessExited, context: LaunchContext) -> list[Shutdown]:
    if context.is_shutdown:
        return []
    if event.returncode:  # Raising is the one way to give `ros2 launch` a failing status.
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}")
    return [Shutdown(reason=f"{event.process_name} has finished")]
