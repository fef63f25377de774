"""The rules of the package's layout, and its launch files, checked without running ROS."""

import ast
import re
import runpy
import sys
from importlib import metadata
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import yaml

from support import ROOT
from vln_copilot_ros import __version__
from vln_copilot_ros.nodes.parameters import (
    PolicyParameters,
    SimBridgeParameters,
    TopoMapParameters,
)

PACKAGE = ROOT / "vln_copilot_ros"
LAYERS = ["core", "perception", "memory", "policy", "worlds", "navigator", "benchmarks", "learning"]
LAYERS += ["nodes", "cli", "__main__", "__init__"]
PARAMETERS = {
    "policy": PolicyParameters,
    "sim_bridge": SimBridgeParameters,
    "topo_map": TopoMapParameters,
}
LAUNCH_FILES = sorted((ROOT / "launch").glob("*.launch.*"))


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_down_and_only_nodes_import_ros():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for name in imports(path):
            top, *rest = name.split(".")
            if top == PACKAGE.name and rest:
                assert LAYERS.index(rest[0]) <= LAYERS.index(layer), f"{path} imports {name}"
            if re.fullmatch(r"rclpy|\w+_(msgs|interfaces)", top):
                assert layer == "nodes", f"{path} imports {name}"


def test_every_manifest_gives_one_version():
    for name in ("package.xml", "interfaces/package.xml"):
        assert f"<version>{__version__}</version>" in (ROOT / name).read_text()
    assert f'version="{__version__}"' in (ROOT / "setup.py").read_text()


def test_the_parameter_file_lists_every_parameter_at_its_default():
    sections = yaml.safe_load((ROOT / "config/matterport.yaml").read_text())
    assert sections.keys() == PARAMETERS.keys()
    for node, kind in PARAMETERS.items():
        values = sections[node]["ros__parameters"]
        assert values.keys() == kind.model_fields.keys()
        assert kind(**values).model_dump() == kind().model_dump()


def launched_nodes(path, monkeypatch, **arguments):
    """What a launch file asks for. ROS's wheels lack `launch`, so a recorder stands in for it."""
    ros = MagicMock()
    ros.FindPackageShare = lambda package: {PACKAGE.name: ROOT}[package]
    ros.PathJoinSubstitution = lambda parts: str(parts[0].joinpath(*parts[1:]))
    ros.ParameterValue = lambda value, value_type: value_type(value)
    ros.Node = SimpleNamespace
    for name in imports(path):
        if name.startswith("launch"):
            monkeypatch.setitem(sys.modules, name, ros)
    runpy.run_path(path)["generate_launch_description"]()
    declared = {call.args[0]: call.kwargs for call in ros.DeclareLaunchArgument.call_args_list}
    assert all(options["description"] for options in declared.values())
    given = {name: options["default_value"] for name, options in declared.items()}
    if arguments.pop("every", False):
        given = {name: value or "1" for name, value in given.items()}
    start = ros.OpaqueFunction.call_args.kwargs["function"]
    argv = [f"{name}:={value}" for name, value in arguments.items()]
    monkeypatch.setattr(sys, "argv", ["ros2", "launch", PACKAGE.name, path.name, *argv])
    return start(SimpleNamespace(launch_configurations=given | arguments, argv=argv))


@pytest.mark.parametrize("path", LAUNCH_FILES, ids=lambda path: path.name)
def test_a_launch_files_executables_files_and_parameters_exist(path, monkeypatch):
    scripts = {point.name: point for point in metadata.distribution(PACKAGE.name).entry_points}
    nodes = launched_nodes(path, monkeypatch)
    assert nodes
    for node in nodes:
        assert node.package == PACKAGE.name
        assert callable(scripts[node.executable].load())
        assert PARAMETERS[node.executable](**node.parameters[0])
    for node in launched_nodes(path, monkeypatch, every=True):
        assert node.parameters[0].keys() <= PARAMETERS[node.executable].model_fields.keys()


def test_a_misspelt_argument_or_node_is_an_error(monkeypatch, tmp_path):
    with pytest.raises(ValueError, match="unknown argument 'memroy'"):
        launched_nodes(LAUNCH_FILES[0], monkeypatch, memroy="retained")
    (tmp_path / "mine.yaml").write_text("polcy: {ros__parameters: {max_steps: 3}}")
    with pytest.raises(ValueError, match="'polcy' must be one of"):
        launched_nodes(LAUNCH_FILES[0], monkeypatch, params_file=str(tmp_path / "mine.yaml"))
