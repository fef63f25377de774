"""Plainly wrong input gives status 2, and a message that names the cause."""

import json
import os
from argparse import _SubParsersAction
from pathlib import Path

import pytest

from support import row
from vln_copilot_ros.cli.main import build_parser
from vln_copilot_ros.core.errors import InputError, InstructionError
from vln_copilot_ros.core.files import read_json, read_yaml, validate
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.settings import RunSettings
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.inference.hub import model_file
from vln_copilot_ros.profiles.layers import house_parameters

BAD_PATHS = {
    "~nobody-here/a": "no user's home",
    "a\0b": "no file's name may",
    "a" * 300: "too long",
    "caf\udce9": "not valid Unicode",
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def path_options(parser):
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for command in action.choices.values():
                yield from path_options(command)
        elif action.option_strings and action.metavar in ("FILE", "DIR", "PATH"):
            house = ["1"] if parser.prog.endswith("month") else []
            yield [*parser.prog.split()[1:], *house, action.option_strings[0]]


@pytest.mark.parametrize(("path", "cause"), BAD_PATHS.items(), ids=range(4))
def test_every_path_option_refuses_an_impossible_path(cli, house, path, cause):
    commands = list(path_options(build_parser()))
    commands += [["eval", "--data", house, "--policy"], ["map", "info"], ["replay"], ["report"]]
    assert len(commands) > 50
    for command in commands:
        message = cli(*command, path, status=2)
        assert cause in message or "NUL" in message, command


@pytest.mark.parametrize(("path", "cause"), BAD_PATHS.items(), ids=range(4))
def test_settings_and_parameter_files_refuse_an_impossible_path(path, cause):
    with pytest.raises(InputError, match=f"out: .*{cause}"):
        validate({"out": path}, RunSettings, "")
    with pytest.raises(InputError, match=cause):
        house_parameters(own_file=path)


def test_variables_refuse_the_home_of_an_unknown_user(cli, monkeypatch):
    monkeypatch.setenv("VLN_COPILOT_DATA", "~nobody-here/a")
    assert "no user's home" in cli("eval", status=2)
    monkeypatch.setenv("VLN_COPILOT_MODELS", "~nobody-here/a")
    with pytest.raises(InputError, match="no user's home"):
        model_file("a/b", "c")


def test_a_tilde_is_the_home_folder_unless_a_file_has_that_name(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("~draft.csv").touch()
    assert user_path("~/a") == tmp_path / "a"
    assert user_path("~draft.csv") == Path("~draft.csv")


def test_text_that_is_not_unicode_is_refused_wherever_it_enters(cli, house):
    latin_1 = os.fsdecode(b"caf\xe9")
    assert "'caf\\udce9' holds" in cli("map", "name", "a.sqlite", "hall1", latin_1, status=2)
    Path("cut.json").write_text(json.dumps([row(id=1, objId=2, instructions=["go \ud83d"])]))
    assert "cut.json is not valid" in cli(
        "eval", "--data", house, "--episodes", "cut.json", status=2
    )
    Path("cut.yaml").write_text('policy: {ros__parameters: {policy: "\\ud83d"}}')
    assert "not valid Unicode" in cli("doctor", "--params-file", "cut.yaml", status=2)
    with pytest.raises(InstructionError, match="not valid Unicode"):
        check_instruction(latin_1)
    with pytest.raises(InputError, match="split: the text is not valid Unicode"):
        validate({"split": latin_1}, RunSettings, "")


def test_a_whole_emoji_in_json_is_kept():
    Path("a.json").write_text(json.dumps(["go 🙂"]))
    assert read_json(Path("a.json"), list[str]) == ["go 🙂"]


@pytest.mark.parametrize(
    "value", ["2026-13-45", "!!int ''", "!!bool maybe", "!!timestamp soon", '"\\UFFFFFFFF"']
)
def test_a_yaml_value_that_cannot_be_built_is_refused(value):
    Path("a.yaml").write_text(f"seed: {value}")
    with pytest.raises(InputError, match=r"a\.yaml is not valid YAML"):
        read_yaml(Path("a.yaml"), dict)
    with pytest.raises(InputError, match=r"a\.yaml is not valid YAML"):
        house_parameters(own_file="a.yaml")


def test_a_number_that_is_too_large_is_refused(cli):
    for command in (["eval"], ["speaker", "--out", "a"], ["train", "--out", "a"]):
        assert "seed: Input should be less" in cli(*command, "--seed", 10**30, status=2)
    with pytest.raises(InputError, match=r"^a\.yaml: .*digits"):
        validate({"split": 16**5000}, RunSettings, "a.yaml")
