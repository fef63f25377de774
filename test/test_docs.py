"""The manual agrees with the code. `make docs` checks its links."""

import re
import shlex
import subprocess
import sys

import pytest

from support import ROOT
from vln_copilot_ros.cli.main import build_parser
from vln_copilot_ros.profiles.layers import robot_parameters
from vln_copilot_ros.profiles.parameters import check_all

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def code_blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [block for page in PAGES for block in pattern.findall(page.read_text())]


def test_every_page_that_a_file_names_exists():
    folders = (
        "config",
        "docs",
        "examples",
        "interfaces",
        "launch",
        "requirements",
        "test",
        "tools",
    )
    paths = [*ROOT.iterdir(), ROOT / ".ci/run", *(ROOT / "vln_copilot_ros").rglob("*")]
    paths += [path for folder in folders for path in (ROOT / folder).rglob("*")]
    named = {
        (path.name, page.decode())
        for path in paths
        if path.is_file() and path.suffix != ".pyc"
        for page in re.findall(rb"(?<![\w/])docs/[\w/]+\.(?:md|png|gif)", path.read_bytes())
    }
    assert ("Dockerfile", "docs/guides/jetson.md") in named
    assert not {(name, page) for name, page in named if not (ROOT / page).is_file()}


def test_every_command_in_the_manual_parses():
    script = "".join(code_blocks("bash")).replace("\\\n", " ").replace("$sample", "")
    commands = re.findall(r"^(?:ros2 run \w+ )?vln-copilot (?!--help)(.*)", script, re.MULTILINE)
    assert len(commands) > 50
    parser = build_parser()
    for command in commands:
        assert parser.parse_args(shlex.split(command, comments=True)).run


def test_every_parameter_file_in_the_manual_is_valid(tmp_path):
    files = [block for block in code_blocks("yaml") if "ros__parameters" in block]
    assert files
    for text in files:
        (tmp_path / "own.yaml").write_text(text)
        check_all(robot_parameters("turtlebot2", "", "", str(tmp_path / "own.yaml"))[1])


def test_a_strict_build_copies_linked_sources_and_names_each_broken_link(tmp_path):
    pytest.importorskip("mkdocs")
    (tmp_path / "docs").mkdir()
    (tmp_path / "mkdocs.yml").write_text(
        f"site_name: x\nhooks: [{ROOT}/tools/docs_hook.py]\nvalidation: {{anchors: warn}}"
    )
    (tmp_path / "code.py").write_text("def present(): ...")
    (tmp_path / "README.md").write_text("[anchor](docs/index.md#nowhere)")
    (tmp_path / "docs/index.md").write_text(
        "[`present`](../code.py) [`absent`](../code.py) [file](../gone.py) [readme](../README.md)"
    )
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "-f", tmp_path / "mkdocs.yml"]
    built = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert built.returncode == 1
    warnings = [line for line in built.stderr.splitlines() if line.startswith("WARNING")]
    assert len(warnings) == 3
    assert all(name in "".join(warnings) for name in ("absent", "gone.py", "#nowhere"))
    assert "def present" in (tmp_path / "site/source/code.py/index.html").read_text()
