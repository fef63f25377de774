"""A program written against a release keeps working. tools/record_api.py recorded each one."""

import ast
import inspect
import re
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from unittest.mock import MagicMock, patch

import pytest

from record_api import LAUNCH_MODULES, command_flags, interface_fields, members, signature
from support import ROOT, HouseWorld, read
from vln_copilot_ros import _compat
from vln_copilot_ros.cli.main import build_parser

RELEASES = sorted((ROOT / "test/compatibility/releases").iterdir())
PACKAGE = "vln_copilot_ros"


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def api(request):
    return read(request.param / "api.json")


def takes_old_arguments(new, old):
    """The old parameters keep their order, names and defaults. Any new one is optional."""
    split = [
        (p[: p.index("*")], p[p.index("*") + 1 :]) if "*" in p else (p, []) for p in (new, old)
    ]
    (positional, keywords), (old_positional, old_keywords) = split
    later = positional[len(old_positional) :] + keywords

    def fits(parameter, was):
        return parameter == was or parameter.startswith(was.removesuffix("=...") + "=")

    return (
        len(positional) >= len(old_positional)
        and all(map(fits, positional, old_positional))
        and all(any(fits(parameter, was) for parameter in later) for was in old_keywords)
        and all("=" in p or p.startswith("*") or p in old_keywords for p in later)
    )


@pytest.mark.parametrize(
    ("new", "fits"),
    [
        ("a b=1", True),
        ("a=0 b=1 c=2 * d=3", True),
        ("a", False),
        ("x b=1", False),
        ("a b=2", False),
        ("a c=0 b=1", False),
        ("a * b=1", False),
        ("a b=1 * c", False),
    ],
)
def test_the_check_of_signatures_tells_a_break(new, fits):
    assert takes_old_arguments(new.split(), ["a", "b=1"]) == fits


def breaks(value, recorded):
    if "call" in recorded and not takes_old_arguments(signature(value), recorded["call"]):
        yield f"takes {signature(value)}, not {recorded['call']}"
    if "required" in recorded:
        required = {name for name, field in value.model_fields.items() if field.is_required()}
        yield from (f"now requires {name}" for name in required - {*recorded["required"]})
    present = members(value) if "members" in recorded else {}
    for name, call in recorded.get("members", {}).items():
        if name not in present:
            yield f"lacks {name}"
        elif call and not takes_old_arguments(present[name], call):
            yield f".{name} takes {present[name]}, not {call}"


def test_every_recorded_name_resolves_and_takes_its_old_arguments(api, monkeypatch):
    for module in LAUNCH_MODULES:
        monkeypatch.setitem(sys.modules, module, MagicMock())
    found, has_ros = [], find_spec("rclpy")
    names = {key: recorded for key, recorded in api.items() if ":" in key}
    for key, recorded in names.items():
        module, name = key.split(":")
        if has_ros or not module.startswith("nodes."):
            value = getattr(import_module(f"{PACKAGE}.{module}".rstrip(".")), name)
            found += [f"{key} {fault}" for fault in breaks(value, recorded)]
    assert len(names) > 1000
    assert not found


def test_every_recorded_flag_and_message_field_remains(api):
    flags, interfaces = dict(command_flags(build_parser())), interface_fields()
    for key, recorded in api.items():
        if key.startswith("vln-copilot"):
            assert set(recorded) <= set(flags[key]), key
        elif key.startswith("interfaces/"):
            remaining = iter(interfaces[key])
            assert all(field in remaining for field in recorded), key


def test_no_name_of_today_hides_an_old_one():
    for module, names in _compat.RENAMED.items():
        path = ROOT / PACKAGE / f"{_compat.MOVED.get(module, module).replace('.', '/')}.py"
        tree = ast.parse(path.read_text())
        bound = {
            alias.asname or alias.name for alias in ast.walk(tree) if isinstance(alias, ast.alias)
        }
        assert not (bound | {getattr(node, "name", "") for node in tree.body}) & names.keys(), (
            module
        )


def test_an_old_path_gives_the_same_module_so_that_patching_it_works():
    old, new = (import_module(f"{PACKAGE}.{m}") for m in ("perception.hub", "inference.hub"))
    with patch(f"{PACKAGE}.perception.hub.model_file", "patched"):
        assert old is new
        assert new.model_file == "patched"
    assert inspect.getmodule(new.model_file).__spec__.name == f"{PACKAGE}.inference.hub"


def test_old_names_come_with_every_form_of_import():
    code = """
from vln_copilot_ros.memory.recall import *
from vln_copilot_ros.learning import settings
import vln_copilot_ros.memory.chart
assert Recall is MapSnapshot and settings.OvernightSettings is settings.OfflineSettings
assert vln_copilot_ros.memory.chart.Chart.__name__ == "MapOverview"
assert not hasattr(settings, "Absent")"""
    assert subprocess.run([sys.executable, "-c", code], timeout=300).returncode == 0


def test_a_program_of_the_first_release_records_a_bag_that_replays(cli, house, tmp_path):
    from vln_copilot_ros.core.settings import MapSettings
    from vln_copilot_ros.memory.narration import Narrator
    from vln_copilot_ros.memory.recall import LocalMemory
    from vln_copilot_ros.navigator import Navigator
    from vln_copilot_ros.policy.errands import choose_scorer, explore, legs
    from vln_copilot_ros.policy.loading import load_policy
    from vln_copilot_ros.worlds.bags.tape import Tape
    from vln_copilot_ros.worlds.bags.writer import BagWriter

    policy, memory = load_policy("match"), LocalMemory(MapSettings(memory="retained"))
    memory.open("home")
    bag, world = BagWriter(tmp_path / "bag"), HouseWorld(house, "kitchen")
    tape = Tape(bag, count(1).__next__, policy.info, 15)
    taped = MagicMock(
        spec=["look", "follow"],
        look=lambda step: tape.look(world.look, step),
        follow=lambda decision: tape.follow(world.follow, decision),
    )
    navigator = Navigator(policy, Narrator(memory, tape))
    for text in ("explore", "find my pills", "no, I meant the bedroom", "go to the kitchen"):
        navigator.navigate(text, taped)
    assert navigator.navigate("find my pills", taped, "label").path[-1] == "bedroom"
    bag.close()
    assert "5 of 5 episodes" in cli("replay", tmp_path / "bag", "--out", tmp_path / "out")

    assert legs("the kitchen, then the sofa", {}) == ["go to the kitchen", "go to the sofa"]
    assert choose_scorer("explore", {}, policy) is explore
    assert choose_scorer("the sofa", {}, policy) == policy.score


def own_files(*patterns):
    folders = (PACKAGE, "docs", "examples", "launch", "test", "tools")
    paths = [ROOT / "README.md"]
    paths += [path for f in folders for pattern in patterns for path in (ROOT / f).rglob(pattern)]
    return [path for path in paths if not {"_compat.py", "compatibility"} & set(path.parts)]


def test_old_paths_appear_nowhere_else():
    paths = "|".join(old.replace(".", "[./]") for old in _compat.MOVED)
    pattern = re.compile(rf"{PACKAGE}[./](?:{paths})\b|\b(?:{paths})\.py\b")
    found = {
        (p.name, old) for p in own_files("*.py", "*.md") for old in pattern.findall(p.read_text())
    }
    assert not found


def test_no_code_imports_an_old_module_or_an_old_name():
    old = {f"{PACKAGE}.{module}" for module in _compat.MOVED}
    for module, names in _compat.RENAMED.items():
        old |= {f"{PACKAGE}.{_compat.MOVED.get(module, module)}.{name}" for name in names}
    for path in own_files("*.py")[1:]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert not old & {f"{node.module}.{alias.name}" for alias in node.names}, path
                assert "_adapters" not in node.module or "_adapters" in path.parts, path


@pytest.mark.parametrize(
    ("instruction", "places"),
    [
        ("The kitchen, then the sofa", ["the kitchen", "the sofa"]),
        (
            "first bedroom and then Tom's desk, and finally office",
            ["bedroom", "toms desk", "office"],
        ),
        ("Go to the kitchen, then clean the sink", None),
        ("Go to the door then turn left", None),
        ("then the kitchen", None),
    ],
)
def test_the_first_releases_legs_splits_only_a_list_of_destinations(instruction, places):
    from vln_copilot_ros.policy.errands import legs

    expected = [f"go to {place}" for place in places] if places else [instruction]
    assert legs(instruction, {"p1": "Tom's desk"}) == expected
