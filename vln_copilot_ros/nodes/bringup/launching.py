"""What the launch files share. Like `profiles`, it needs only what ROS itself brings."""

import atexit
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

from launch import LaunchDescription
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.profiles.layers import (
    OPTIONAL_NODES,
    STACKED_NODES,
    Parameters,
    _with_console,
    config_file,
    with_captioner,
    with_copilot,
    with_recorder,
    write_parameters,
)

Given = Mapping[str, str]
Descriptions = dict[str, str]

# Arguments that set the parameter of the same name, by node.
COPILOT = {
    "copilot": "off, default, builtin, a transformers model or folder, or an OpenAI-compatible URL",
    "served_model": "the model to ask for, if the server has several",
    "request_fields": "a JSON object of further fields for each request to the server",
}
ASKING = {
    "guidance": "what a confused policy asks for: room, none, choice, all, random or a fixed one",
    "threshold": "the confusion, in bits, at which it asks",
}
ADAPT = {"adapt": "auto learns the building from past instructions; none does not"}
BAG = {"bag": "a new folder to record into, in place of one in runs/"}
ROBOT_OVERRIDES = {
    "recorder": BAG,
    "copilot": COPILOT,
    "topo_map": {"map": "a file that keeps the map between runs; it needs a localiser"},
    "policy": {
        "policy": "default, match, or the path of an ONNX bundle or a checkpoint",
        **ADAPT,
        **ASKING,
    },
    "captioner": {"captioner": "auto, blip, vlm or siglip"},
    "motion": {"driver": "auto, nav2 or builtin", "speed_m_s": "the built-in driver's top speed"},
}
RECORD = {"record": "true writes a bag that `vln-copilot replay` reads"}
ONE_PROCESS = {"one_process": "true runs the nodes in one process, to save memory"}
RVIZ = {"rviz": "true also starts RViz"}
_CONSOLE = {
    "console_host": "the console's address; 0.0.0.0 lets in a phone on your network",
    "console_port": "its port, by default 8765",
    "voice": "default, or another Whisper model, lets the console take speech",
}
CONSOLE = {"console": "true serves the console, and prints its address", **_CONSOLE}
_COMMON = {"params_file": "parameters, over those of config/", "namespace": "of all the nodes"}
_AWAITED = ("topo_map", "captioner", "panorama", "motion", "copilot")
_BUILT_IN = ("launch-prefix", "emulate_tty", "sigterm_timeout", "sigkill_timeout")


def describe(
    file: str,
    configure: Callable[[Given], tuple[str, Parameters]],
    overrides: dict[str, Descriptions],
    others: Descriptions,
) -> LaunchDescription:
    """Builds a launch file's description.

    The launch ends when a node that is not optional does, and fails if that node failed.

    Args:
        file: The launch file's path.
        configure: Takes the arguments' values, and returns the namespace and each node's
            parameters.
        overrides: By node, the arguments that set its parameter of the same name, with their help.
        others: The remaining arguments, with their help.
    """
    arguments = others | _COMMON | {k: v for node in overrides.values() for k, v in node.items()}

    def start_nodes(context: Any) -> list[Node]:
        _check_arguments(file, context.argv, arguments)
        given = {name: context.launch_configurations[name] for name in arguments}
        namespace, parameters = configure(given)
        for node, names in overrides.items():
            if values := {name: given[name] for name in names if given[name]}:
                parameters[node] |= values
        recording = is_set(given, "record") or bool(given.get("bag") and not given["record"])
        parameters = with_recorder(with_captioner(with_copilot(parameters)), recording)
        awaited = (name for name in parameters if name in _AWAITED)
        parameters["policy"] = parameters["policy"] | {"await_nodes": ",".join(awaited)}
        own = {name: given[name] for name in _CONSOLE if given.get(name)}
        if is_set(given, "console") or (own and not given["console"]):
            parameters = _with_console(parameters, own)
        stacked = STACKED_NODES if is_set(given, "one_process") else ()
        together = {name: values for name, values in parameters.items() if name in stacked}
        _check_installed(context, "vln_copilot_ros", *parameters)
        if is_set(given, "rviz"):
            _check_installed(context, "rviz2", "rviz2")
        nodes = [
            _make_node(n, namespace, values) for n, values in parameters.items() if n not in stacked
        ]
        nodes += [_make_stack(namespace, together)] if together else []
        return [*nodes, _make_rviz(namespace, parameters)] if is_set(given, "rviz") else nodes

    declarations = (
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in arguments.items()
    )
    return LaunchDescription([*declarations, OpaqueFunction(function=start_nodes)])


def is_set(given: Given, name: str) -> bool:
    """Returns whether a true-or-false launch argument is true. An empty one is false."""
    value = given.get(name, "").lower()
    if value not in ("", "true", "false", "1", "0"):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return value in ("true", "1")


def _make_node(name: str, namespace: str, values: dict[str, object]) -> Node:
    parameters = {
        key: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for key, value in values.items()
    }
    return Node(
        package="vln_copilot_ros",
        executable=name,
        namespace=namespace,
        parameters=[parameters],
        output="screen",
        on_exit=_end_unless_lost if name in (*OPTIONAL_NODES, "console") else _end_launch,
    )


def _make_stack(namespace: str, parameters: Parameters) -> Node:
    """Makes one process of several nodes.

    launch_ros would give them all the same parameters, so those go in a file.
    """
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="vln-copilot-"))
    write_parameters(parameters, file := Path(folder, "stack.yaml"))
    return Node(
        package="vln_copilot_ros",
        executable="stack",
        namespace=namespace,
        arguments=list(parameters),
        parameters=[str(file)],
        output="screen",
        on_exit=_end_launch,
    )


def _make_rviz(namespace: str, parameters: Parameters) -> Node:
    camera = parameters["panorama"]
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["-d", str(config_file("robot.rviz")), "-f", camera["map_frame"]],
        parameters=[{"use_sim_time": camera.get("use_sim_time", False)}],
    )


def _check_installed(context: Any, package: str, *executables: str) -> None:
    """Refuses to begin without an executable. Launch would leave the earlier nodes running."""
    for executable in executables:
        try:
            ExecutableInPackage(executable, package).perform(context)
        except Exception as error:  # Launch's and the ament index's share no base class.
            raise InputError(
                f"nothing was started, since the ROS package {package} with its {executable} is "
                "not installed, or its workspace is not sourced"
            ) from error


def _check_arguments(file: str, argv: list[str], known: Descriptions) -> None:
    """Refuses a misspelt argument, which launch would ignore.

    Nothing is checked if another launch file includes this one, since that has its own arguments.
    """
    if not any(word.endswith(Path(file).name) for word in sys.argv):
        return
    for name in (word.partition(":=")[0] for word in argv):
        if name not in known and not name.startswith(_BUILT_IN):
            raise InputError(f"unknown argument {name!r}; the arguments are {', '.join(known)}")


def _end_launch(event: Any, context: Any) -> list[Shutdown]:
    if context.is_shutdown:
        return []
    if event.returncode:  # Raising is the one way to give `ros2 launch` a failing status.
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}")
    return [Shutdown(reason=f"{event.process_name} has finished")]


def _end_unless_lost(event: Any, context: Any) -> list[Shutdown]:
    """Ends the launch only if an optional node failed to start, which is status 2."""
    return _end_launch(event, context) if event.returncode == 2 else []
