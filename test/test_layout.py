"""The rules of the package's layout."""

import ast
import re

from support import ROOT
from vln_copilot_ros import __version__

PACKAGE = ROOT / "vln_copilot_ros"
LAYERS = [
    "core",
    "inference",
    "language",
    "events",
    "perception",
    "memory",
    "policy",
    "copilot",
    "robot",
]
LAYERS += [
    "messages",
    "profiles",
    "worlds",
    "_obstacles",
    "navigator",
    "_dialogue",
    "agent",
    "reports",
    "_console",
    "benchmarks",
]
LAYERS += ["replay", "learning", "nodes", "cli", "_adapters", "_compat", "__main__", "__init__"]
UPWARDS = ("navigator", "agent")  # Navigator.navigate hands its text to an Agent.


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
            if top == PACKAGE.name and rest and (layer, rest[0]) != UPWARDS:
                assert LAYERS.index(rest[0]) <= LAYERS.index(layer), f"{path} imports {name}"
            if re.fullmatch(r"rclpy|\w+_(msgs|interfaces)", top):
                assert layer == "nodes", f"{path} imports {name}"


def test_every_manifest_gives_one_version():
    for name in ("package.xml", "interfaces/package.xml"):
        assert f"<version>{__version__}</version>" in (ROOT / name).read_text()
    assert f'version="{__version__}"' in (ROOT / "setup.py").read_text()
