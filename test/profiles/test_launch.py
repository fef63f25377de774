"""The launch files and their parameter files, checked without running ROS."""

import runpy
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import yaml

from record_api import LAUNCH_MODULES
from support import ROOT
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.profiles.layers import (
    house_parameters,
    read_layers,
    replay_parameters,
    robot_parameters,
)
from vln_copilot_ros.profiles.parameters import KINDS, SHARED, check_parameters

PACKAGE = "vln_copilot_ros"
FILES = sorted(path.name.partition(".")[0] for path in (ROOT / "launch").glob("*.launch.*"))


@pytest.fixture
def launch(monkeypatch):
    """What a launch file asks for. ROS's wheels lack `launch`, so a recorder stands in for it."""

    def nodes(name, lacking="", **arguments):
        def find(executable, package):
            return MagicMock(**{"perform.side_effect": LookupError if package == lacking else None})

        ros, path = MagicMock(), ROOT / f"launch/{name}.launch.py"
        ros.ParameterValue = lambda value, value_type: value_type(value)
        ros.Node = SimpleNamespace
        ros.ExecutableInPackage = find
        for module in LAUNCH_MODULES:
            monkeypatch.setitem(sys.modules, module, ros)
        monkeypatch.delitem(sys.modules, f"{PACKAGE}.nodes.bringup.launching", raising=False)
        content = runpy.run_path(path)
        content["generate_launch_description"]()
        declared = {call.args[0]: call.kwargs for call in ros.DeclareLaunchArgument.call_args_list}
        assert all(options["description"] for options in declared.values())
        for node, names in content.get("OVERRIDES", content.get("ROBOT_OVERRIDES")).items():
            assert names.keys() <= KINDS[node].model_fields.keys()
        given = {key: options["default_value"] for key, options in declared.items()} | arguments
        argv = [f"{key}:={value}" for key, value in arguments.items()]
        monkeypatch.setattr(sys, "argv", ["ros2", "launch", PACKAGE, path.name, *argv])
        start = ros.OpaqueFunction.call_args.kwargs["function"]
        return {
            n.executable: n for n in start(SimpleNamespace(launch_configurations=given, argv=argv))
        }

    return nodes


@pytest.mark.parametrize("name", FILES)
def test_a_launch_files_executables_files_and_parameters_exist(launch, name):
    scripts = {point.name: point for point in metadata.distribution(PACKAGE).entry_points}
    nodes = launch(name)
    assert len(nodes) >= 3
    for executable, node in nodes.items():
        assert node.package == PACKAGE
        assert callable(scripts[executable].load())
        assert check_parameters(node.parameters[0], KINDS[executable])


def test_the_parameter_files_list_every_parameter():
    nodes = ["sim_bridge", "policy", "topo_map", "copilot", "captioner"]
    layers = read_layers([*nodes, "recorder"], ["matterport.yaml"])
    for node, values in ((node, layers[node]) for node in nodes):
        assert values.keys() == KINDS[node].model_fields.keys()
        off = {"copilot": "off"} if node == "copilot" else {}
        assert KINDS[node](**values).model_dump() == KINDS[node](**off).model_dump()
    for node, values in (house_parameters() | replay_parameters("", "", "", "")[1]).items():
        assert values.keys() - {"use_sim_time"} == KINDS[node].model_fields.keys() | SHARED


@pytest.mark.parametrize("name", FILES)
def test_a_copilot_is_started_and_asked_only_if_named(launch, name):
    assert "copilot" not in launch(name)
    nodes = launch(name, copilot="http://127.0.0.1:8080")
    assert check_parameters(nodes["policy"].parameters[0], KINDS["policy"]).ask_copilot
    assert check_parameters(nodes["copilot"].parameters[0], KINDS["copilot"]).copilot.endswith(
        ":8080"
    )
    killed = SimpleNamespace(returncode=-9), SimpleNamespace(is_shutdown=False)
    assert nodes["copilot"].on_exit(*killed) == []


@pytest.mark.parametrize("name", sorted({*FILES} - {"replay"}))
def test_a_recorder_is_started_only_if_asked_for(launch, name):
    assert "recorder" not in launch(name)
    settings = check_parameters(
        launch(name, record="True")["recorder"].parameters[0], KINDS["recorder"]
    )
    assert settings.camera_topic == "camera/color/image_raw" * settings.sensors


def test_a_replay_has_no_node_that_drives_and_keeps_out_of_the_robots_namespace(launch):
    nodes = launch("replay", namespace="locobot", captioner="siglip")
    assert nodes.keys() == {"bag_bridge", "captioner", "policy", "topo_map"}
    assert {node.namespace for node in nodes.values()} == {"/locobot/replay"}
    assert all(node.parameters[0]["use_sim_time"] for node in nodes.values())


def test_one_process_holds_all_but_the_watchdog_each_with_its_own_parameters(launch):
    nodes = launch("robot", one_process="true", copilot="default", speed_m_s="0.2")
    assert nodes.keys() == {"stack", "watchdog"}
    sections = yaml.safe_load(Path(nodes["stack"].parameters[0]).read_text())
    own = {
        n: check_parameters(sections[f"/**/{n}"]["ros__parameters"], KINDS[n])
        for n in nodes["stack"].arguments
    }
    assert (own["motion"].speed_m_s, own["policy"].ask_copilot, len(own)) == (0.2, True, 6)


def test_rviz_shows_the_markers(launch):
    rviz = launch("robot", rviz="True", use_sim_time="1")["rviz2"]
    content = yaml.safe_load(Path(rviz.arguments[1]).read_text())
    displays = content["Visualization Manager"]["Displays"]
    assert "markers" in [display.get("Topic", {}).get("Value") for display in displays]
    assert rviz.parameters == [{"use_sim_time": True}]


def test_profiles_files_and_arguments_are_layered(launch, tmp_path):
    own = tmp_path / "mine.yaml"
    text = "/**:\r\n  ros__parameters: {radius_m: 0.3}\r\n"
    text += "/motion:\r\n  ros__parameters: {speed_m_s: 0.1, patience_s: 1}\r\n"
    own.write_text(text, encoding="utf-8-sig")
    options = {"namespace": "rosie", "params_file": str(own), "speed_m_s": "0.2"}
    motion = launch("robot", robot="LoCoBot", base="kobuki", **options)["motion"]
    settings = check_parameters(motion.parameters[0], KINDS["motion"])
    assert (motion.namespace, settings.odom_frame) == ("rosie", "rosie/odom")
    assert (settings.velocity_topic, settings.hazards) == ("commands/velocity", "kobuki")
    assert (settings.radius_m, settings.patience_s, settings.speed_m_s) == (0.3, 1, 0.2)
    assert launch("house", sensors="depth")["motion"].parameters[0]["laser_topic"] == "none"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"polcy": "match"}, "unknown argument 'polcy'"),
        ({"robot": "spot"}, "neither turtlebot2 nor locobot"),
        ({"base": "create3"}, "a turtlebot2 has no base 'create3'"),
        ({"copilot": "http://me:secret@127.0.0.1"}, "no login or query"),
        ({"rviz": "true", "lacking": "rviz2"}, "nothing was started, since the ROS package rviz2"),
        ({"rviz": "please"}, "must be true or false"),
        ({"params_file": "absent.yaml"}, "cannot read absent.yaml"),
    ],
)
def test_a_bad_argument_is_an_error(launch, arguments, cause):
    with pytest.raises(InputError, match=cause):
        launch("robot", **arguments)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("polcy: {ros__parameters: {max_steps: 3}}", "'polcy' must be one of"),
        ("policy: {max_steps: 3}", "named ros__parameters"),
        ("policy: {ros__parameters: {max_steps: }}", "max_steps needs a word"),
        ("- policy", "must map nodes' names"),
        ("policy: [", "not valid YAML"),
        ("#" * 2**21, "limit of 1 MiB"),
    ],
    ids=range(6),
)
def test_a_bad_parameter_file_is_an_error(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        robot_parameters("turtlebot2", "", "", str(tmp_path / "mine.yaml"))


@pytest.mark.parametrize("name", sorted({*FILES} - {"replay"}))
def test_the_console_starts_only_if_asked_for_and_on_loopback(launch, name):
    assert "console" not in launch(name)
    node = launch(name, console="true")["console"]
    assert check_parameters(node.parameters[0], KINDS["console"]).console_host == "127.0.0.1"
