"""Watch the robot follow instructions in a simulated house. With no options, it gives a tour."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from importlib.util import find_spec

from vln_copilot_ros.cli._downloads import warn_of_downloads
from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.files import run_folder
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.settings import HouseSettings
from vln_copilot_ros.nodes.bringup.processes import run_nodes
from vln_copilot_ros.profiles.layers import (
    Parameters,
    _with_console,
    house_parameters,
    with_copilot,
    with_recorder,
)
from vln_copilot_ros.profiles.parameters import ConsoleParameters, check_all

# Each option's node, metavar and help.
_OVERRIDES = {
    "policy": ("policy", "POLICY", "default, match, or the path of a bundle or a checkpoint"),
    "captioner": (
        "captioner",
        "auto|blip|vlm|siglip",
        "auto is blip on a GPU, and siglip otherwise",
    ),
    "copilot": (
        "copilot",
        "off|builtin|default|MODEL|URL",
        "who says which room a need means (default: builtin)",
    ),
    "guidance": ("policy", "KIND", "what to ask for: room, none, choice, all, random, or one kind"),
    "threshold": ("policy", "BITS", "the confusion at which the robot asks for guidance"),
    "map": ("topo_map", "FILE", "a file that keeps the map, and is loaded if it exists"),
}
# The house and the instructions of a demo that is given neither.
_TOUR_HOUSE = 81
_TOUR = (
    "go to the kitchen",
    "find the red sofa",
    "where did you see the fridge?",
    "I'm exhausted",
    "find the piano",
)


def configure(parser: ArgumentParser) -> None:
    text = "your own instructions, each in quotes, instead of random ones; - reads the terminal"
    parser.add_argument("own", nargs="*", default=SUPPRESS, metavar="INSTRUCTION", help=text)
    add_options(parser, HouseSettings, "the house", without={"instruction", "instructions"})
    robot = parser.add_argument_group("the robot")
    for name, (_, metavar, text) in _OVERRIDES.items():
        robot.add_argument(f"--{name}", metavar=metavar, help=text)
    page = parser.add_argument_group("the console")
    text = "give the instructions on a web page, whose address is printed"
    page.add_argument("--console", action="store_true", help=text)
    add_options(parser, ConsoleParameters, "with --console", without={"camera_topic"})
    robot.add_argument("--record", action="store_true", help="write a bag, in the report's folder")
    robot.add_argument(
        "--params-file", default="", metavar="FILE", help="a ROS parameter file for the nodes"
    )
    robot.add_argument(
        "--transport",
        type=str.lower,
        choices=("auto", "ros", "one-process", "in-process"),
        default="auto",
        help="ros runs a process for each node, one-process most nodes in one, and in-process "
        "needs no ROS (default: auto, which is ros if ROS 2 is installed, except for the tour and "
        "the console)",
    )


def run(arguments: Namespace) -> None:
    house = read_options(arguments, HouseSettings)
    sensors = vars(arguments).get("sensors", "")
    robot = vars(arguments).get("robot", "")
    parameters = house_parameters(sensors, arguments.params_file, ["demo.yaml"], robot)
    parameters["house_sim"] |= {"lockstep": True, "episodes": house.episodes}
    parameters["house_sim"] |= house.model_dump(mode="json", exclude_unset=True)
    own = vars(arguments).get("own")
    is_tour = not (own or house.model_fields_set - {"out"} or arguments.params_file)
    if is_tour:
        parameters["house_sim"] |= {"house": _TOUR_HOUSE, "brief": True}
    if own := own or (list(_TOUR) if is_tour and not arguments.console else None):
        parameters["house_sim"] |= _instruction_parameters(own)
    for name, (node, *_) in _OVERRIDES.items():
        if (value := getattr(arguments, name)) is not None:
            parameters[node][name] = value
    out = parameters["house_sim"]["out"] = parameters["house_sim"]["out"] or str(run_folder("demo"))
    recorder = parameters["recorder"]
    recorder |= {"bag": recorder["bag"] or f"{out}/bag", "keep_namespace": False}
    parameters = with_recorder(with_copilot(parameters), arguments.record)
    parameters = _add_console(parameters, arguments)
    check_all(parameters)
    require_extra("demo", "the demo")
    warn_of_downloads(parameters)
    needed = ("rclpy", "vln_copilot_interfaces", "tf2_msgs", "kobuki_ros_interfaces")
    prefers_ros = not (is_tour or arguments.console) and all(map(find_spec, needed))
    if arguments.transport in ("ros", "one-process") or (
        arguments.transport == "auto" and prefers_ros
    ):
        run_nodes(parameters, "house_sim", stacked=arguments.transport == "one-process")
    elif arguments.console:
        from vln_copilot_ros.benchmarks.house._with_console import serve_console

        serve_console(parameters)
    else:
        from vln_copilot_ros.benchmarks.house.in_process import evaluate_in_process

        evaluate_in_process(parameters)
    if is_tour:
        print("To talk to it yourself, and watch it live: vln-copilot demo --console")


def _add_console(parameters: Parameters, arguments: Namespace) -> Parameters:
    settings = read_options(arguments, ConsoleParameters)
    if not arguments.console:
        if given := settings.model_fields_set:
            raise InputError(f"--{min(given).replace('_', '-')} needs --console")
        return parameters
    if vars(arguments).keys() & {"own", "episodes", "requests"}:
        raise InputError("with --console, give the instructions on its page")
    parameters["house_sim"] |= {"lockstep": False, "episodes": 0}
    parameters["policy"]["await_nodes"] = "topo_map,captioner,panorama,motion"
    return _with_console(parameters, settings.model_dump(exclude_unset=True))


def _instruction_parameters(own: list[str]) -> dict[str, object]:
    for instruction in own:
        check_instruction(instruction)
    if "-" in own and len(own) > 1:
        raise InputError("give instructions, or - to read them from the terminal, not both")
    lines = (instruction.replace("\n", " ") for instruction in own[1:])
    return {"instruction": own[0], "instructions": "\n".join(lines)}
