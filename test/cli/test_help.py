"""The help of every command."""

import subprocess
import sys
from argparse import _SubParsersAction

import pytest

from vln_copilot_ros.cli.main import build_parser, main


def walk(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for command in action.choices.values():
                yield from walk(command)


PARSERS = {parser.prog: parser for parser in walk(build_parser())}


def help_of(capsys, *words):
    with pytest.raises(SystemExit) as ending:
        main(words)
    assert ending.value.code == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("command", PARSERS)
def test_each_command_explains_itself_and_every_argument(capsys, command):
    text = help_of(capsys, *command.split()[1:], "--help")
    assert text.startswith(f"usage: {command} ")
    assert PARSERS[command].description
    for action in PARSERS[command]._actions:
        assert action.help or isinstance(action, _SubParsersAction), action.dest
        assert all(flag in text for flag in action.option_strings)


def test_the_bare_command_lists_every_command_with_everyday_ones_first(capsys):
    text = help_of(capsys)
    assert text == help_of(capsys, "--help")
    assert text.index("everyday:\n  demo ") < text.index("evaluation:") < text.index("training")
    for command in PARSERS.keys() - {"vln-copilot"}:
        assert f"\n  {command.split()[1]} " in text


def test_the_list_of_commands_imports_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "vln_copilot_ros", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "vln_copilot_ros.cli.main" in imported
    assert not any(name in imported for name in ("numpy", "pydantic", "torch"))


def test_stack_lists_its_nodes():
    command = [sys.executable, "-m", "vln_copilot_ros.nodes.stack", "--help"]
    assert "topo_map" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
