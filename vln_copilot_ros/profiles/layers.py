"""Builds each node's parameters from layers of YAML files, of which later ones win.

`ros2 launch` may run outside the nodes' environment, so this module needs only PyYAML.
"""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.share import shared_path
from vln_copilot_ros.core.sources import checked_source
from vln_copilot_ros.core.user_input import parse_yaml, user_path

Parameters = dict[str, dict[str, object]]

ROBOT_NODES = ("topo_map", "policy", "captioner", "panorama", "motion", "watchdog")
OPTIONAL_NODES = ("copilot", "recorder")  # The rest go on if one of these is lost.
HOUSE_NODES = (*ROBOT_NODES, *OPTIONAL_NODES, "house_sim")
REPLAY_NODES = ("topo_map", "policy", "captioner", "copilot", "bag_bridge")
# The watchdog stays outside, to stop the base if that process dies.
STACKED_NODES = ("topo_map", "policy", "captioner", "panorama", "motion", "copilot")
_PROFILES = {
    ("turtlebot2", "kobuki"): (),
    ("locobot", "create3"): ("locobot.yaml",),
    ("locobot", "kobuki"): ("locobot.yaml", "locobot_kobuki.yaml"),
}
_CAMERA_TOPICS = ("camera_topic", "camera_info_topic")
_MIN_CAPTIONING_TIMEOUTS = (
    ("policy", "look_timeout_s", 600.0),
    ("sim_bridge", "episode_timeout_s", 3600.0),
)
_EVERY_NODE = "/**"
_MAX_BYTES = 2**20


def config_file(name: str) -> Path:
    """Returns the path of a file in the package's config/ folder."""
    return shared_path(f"config/{name}")


def robot_parameters(
    robot: str, base: str, namespace: str, own_file: str
) -> tuple[str, Parameters]:
    """Returns the namespace and the nodes' parameters for a real robot.

    Args:
        robot: turtlebot2 or locobot.
        base: kobuki or create3. Empty means the robot's usual base.
        namespace: Empty means none, or `locobot` for a LoCoBot.
        own_file: The user's parameter file, which overrides the robot's profile. It may be empty.
    """
    robot = robot.lower()
    bases = [fitted for name, fitted in _PROFILES if name == robot]
    if not bases:
        raise InputError(f"the robot {robot!r} is neither turtlebot2 nor locobot")
    if (base := base.lower() or bases[0]) not in bases:
        raise InputError(f"a {robot} has no base {base!r}: give {' or '.join(bases)}")
    parameters = read_layers(
        (*ROBOT_NODES, *OPTIONAL_NODES), ["robot.yaml", *_PROFILES[robot, base]]
    )
    if robot == "locobot":  # Its name is both its namespace and the prefix of its frames.
        namespace = namespace or "locobot"
        for values in parameters.values():
            for key in ("odom_frame", "base_frame"):
                values[key] = str(values[key]).replace("locobot", namespace.strip("/"))
    return namespace, overlaid(parameters, own_file)


def house_parameters(
    sensors: str = "", own_file: str = "", layers: Sequence[str] = (), robot: str = ""
) -> Parameters:
    """Returns the nodes' parameters for the simulated house.

    Args:
        sensors: laser or depth. Empty leaves the choice to the files.
        own_file: The user's parameter file, which is applied last. It may be empty.
        layers: More files of config/, which are applied after house.yaml.
        robot: turtlebot2 or locobot. Empty leaves the choice to the files.
    """

    def read(profile: Sequence[str]) -> Parameters:
        names = ["robot.yaml", *profile, "house.yaml", *layers]
        return overlaid(read_layers(HOUSE_NODES, names), own_file)

    robot = robot or str(read(())["house_sim"]["robot"])
    parameters = read(_PROFILES.get((robot.lower(), "kobuki"), ()))
    limits = {name: parameters["motion"][name] for name in ("speed_m_s", "turn_rad_s")}
    parameters["house_sim"] |= {"robot": robot, **limits}
    parameters["house_sim"]["sensors"] = sensors or parameters["house_sim"]["sensors"]
    if str(parameters["house_sim"]["sensors"]).lower() == "depth":
        for values in parameters.values():
            values["laser_topic"] = "none"
    return parameters


def replay_parameters(
    namespace: str, captioner: str, copilot: str, own_file: str
) -> tuple[str, Parameters]:
    """Returns the namespace and the nodes' parameters for replaying a bag over ROS.

    The nodes run beneath the bag's namespace, where no robot's node receives their decisions.

    Args:
        namespace: The namespace in which the bag is played. Empty leaves it to the files.
        captioner: If given, it captions the recorded panoramas again.
        copilot: If given, the recorded guidance is not used.
        own_file: The user's parameter file. It may be empty.
    """
    layers = read_layers(
        [*ROBOT_NODES, *OPTIONAL_NODES, "bag_bridge"], ["robot.yaml", "replay.yaml"]
    )
    parameters = {n: own for n, own in overlaid(layers, own_file).items() if n in REPLAY_NODES}
    bridge = parameters["bag_bridge"]
    bridge["source"] = "/" + (namespace or str(bridge["source"])).strip("/")
    parameters["topo_map"] |= {"memory": "retained", "map": "", "maps": ""}
    if captioner:
        bridge["panoramas"] = True
        parameters["captioner"]["captioner"] = captioner
    if not bridge["panoramas"]:
        del parameters["captioner"]
    if copilot or checked_source(parameters["copilot"]["copilot"]) != "off":
        bridge["guidance_from_bag"] = False
    if bridge["guidance_from_bag"]:  # The policy asks at every step, and gets the recorded answer.
        parameters["policy"] |= {"ask_copilot": True, "guidance": "choice", "threshold": 0.0}
        parameters["policy"]["copilot_timeout_s"] = parameters["policy"]["look_timeout_s"]
    return f"{str(bridge['source']).rstrip('/')}/replay", parameters


def with_captioner(parameters: Parameters) -> Parameters:
    """Returns the nodes to start, without the captioner if a sim_bridge shows no images.

    If it shows images, the timeouts are raised to leave time for captioning.
    """
    if "sim_bridge" not in parameters:
        return parameters
    nodes = {name: dict(values) for name, values in parameters.items()}
    if not nodes["sim_bridge"]["images"]:
        del nodes["captioner"]
        return nodes
    for node, key, min_s in _MIN_CAPTIONING_TIMEOUTS:
        nodes[node][key] = max(float(str(nodes[node].get(key, 0))), min_s)
    return nodes


def with_copilot(parameters: Parameters) -> Parameters:
    """Returns the nodes to start: a copilot that is off is left out, and one that is on is asked.

    A URL that holds a secret is refused here, before it becomes a parameter.
    """
    source = checked_source(parameters["copilot"]["copilot"])
    if source == "off":
        return {name: values for name, values in parameters.items() if name != "copilot"}
    return parameters | {"policy": parameters["policy"] | {"ask_copilot": True}}


def with_recorder(parameters: Parameters, wanted: bool) -> Parameters:
    """Returns the nodes to start, with the recorder only if it is `wanted`.

    It records the panorama node's camera by default, and a simulator waits for it to start.
    """
    nodes = {name: dict(values) for name, values in parameters.items() if name != "recorder"}
    if not wanted:
        return nodes
    own, camera = parameters["recorder"], nodes.get("panorama", {})
    topics = {key: own[key] or camera[key] for key in _CAMERA_TOPICS if key in camera}
    for simulator in nodes.keys() & {"house_sim", "sim_bridge"}:
        nodes[simulator]["await_recorder"] = True
    return {"recorder": own | topics} | nodes


def _with_console(parameters: Parameters, given: Mapping[str, object]) -> Parameters:
    """Returns the nodes with a console that has the `given` parameters, and shows the camera."""
    camera = parameters.get("panorama", {})
    own = {key: camera[key] for key in ("camera_topic", "use_sim_time") if key in camera}
    return parameters | {"console": own | dict(given)}


def write_parameters(parameters: Parameters, file: Path) -> None:
    """Writes a ROS parameter file.

    Values are quoted, which keeps ROS from guessing their types. The nodes convert them.
    """
    lines = []
    for node, values in parameters.items():
        texts = {key: "" if value is None else str(value) for key, value in values.items()}
        simulated = texts.pop("use_sim_time", "false").lower()
        lines += [f"/**/{node}:", "  ros__parameters:", f"    use_sim_time: {simulated}"]
        quoted = yaml.safe_dump(texts, default_style='"') if texts else ""
        lines.append(textwrap.indent(quoted, "    "))
    file.write_text("\n".join(lines), encoding="utf-8")


def read_layers(nodes: Sequence[str], names: Sequence[str]) -> Parameters:
    """Returns the parameters of `nodes` from the files of config/ with these `names`, in order."""
    parameters: Parameters = {node: {} for node in nodes}
    for name in names:
        parameters = overlaid(parameters, str(config_file(name)))
    return parameters


def overlaid(parameters: Parameters, file: str) -> Parameters:
    """Returns `parameters` with those of a ROS parameter file on top. `file` may be empty.

    An unknown node is refused here, since ROS would ignore it silently. The nodes check the rest.
    """
    if not file:
        return parameters
    sections: Parameters = {}
    for node, section in _read(user_path(file)).items():
        name = node if node == _EVERY_NODE else str(node).removeprefix(_EVERY_NODE).lstrip("/")
        is_valid = isinstance(section, dict) and list(section) == ["ros__parameters"]
        values = (section["ros__parameters"] or {}) if is_valid else None  # type: ignore[index]
        if name not in (*parameters, _EVERY_NODE) or not isinstance(values, dict):
            raise InputError(
                f"{file}: {node!r} must be one of {', '.join(parameters)} or {_EVERY_NODE}, "
                "and hold only a mapping named ros__parameters"
            )
        for key, value in values.items():
            if not isinstance(value, str | int | float):
                raise InputError(f'{file}: {node}: {key} needs a word, a number or ""')
        sections[name] = values
    shared = sections.get(_EVERY_NODE, {})
    return {node: old | shared | sections.get(node, {}) for node, old in parameters.items()}


def _read(path: Path) -> dict[str, object]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of 1 MiB")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    sections = parse_yaml(content, path) or {}
    if not isinstance(sections, dict):
        raise InputError(f"{path} must map nodes' names to their ros__parameters")
    return sections
