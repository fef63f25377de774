"""Writes the manual's reference pages as Markdown, from the code itself. It needs no ROS."""

import os
from argparse import ArgumentParser, _SubParsersAction
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, get_args
from unittest.mock import patch

import vln_copilot_ros
from vln_copilot_ros import events
from vln_copilot_ros.cli.main import build_parser
from vln_copilot_ros.core import errors
from vln_copilot_ros.language import intents
from vln_copilot_ros.profiles.layers import robot_parameters
from vln_copilot_ros.profiles.parameters import KINDS

_ROOT = Path(__file__).resolve().parents[1]
_LANGUAGES = {".py": "python", ".yaml": "yaml", ".sh": "bash"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_TYPES = {"boolean": "true, false", "integer": "integer", "number": "number", "string": "text"}
_OPTIONS = {"MapStore": "\n    options:\n      inherited_members: true"}


def code_block(path: Path) -> str:
    """A file's text as a fenced block. The long fence lets the file hold fences of its own."""
    text = path.read_text(encoding="utf-8").rstrip()
    return f"`````{_LANGUAGES.get(path.suffix, 'text')}\n{text}\n`````"


def python_api() -> str:
    """A mkdocstrings directive for each exported name, event, intent and error."""
    homes = {name: home for home, names in vln_copilot_ros._EXPORTS.items() for name in names}
    exported = [f"vln_copilot_ros.{homes[name]}.{name}" for name in vln_copilot_ros.__all__]
    error_classes = [kind for kind in vars(errors).values() if isinstance(kind, type)]
    families = {
        "Records": [path for path in exported if ".core.records." in path],
        "Events": [*map(_dotted_path, get_args(events.Event))],
        "Intents": [*map(_dotted_path, get_args(intents.Intent))],
        "Errors": [*map(_dotted_path, error_classes)],
    }
    rest = [path for path in exported if not any(path in paths for paths in families.values())]
    sections = {
        "Classes and functions": rest,
        "The map of an agent": ["vln_copilot_ros.memory.recall.LocalMemory"],
        **families,
    }
    return "\n\n".join(
        "\n\n".join(
            [
                f"## {title}",
                *(f"::: {path}{_OPTIONS.get(path.split('.')[-1], '')}" for path in paths),
            ]
        )
        for title, paths in sections.items()
    )


def commands() -> str:
    """The `--help` of the program, and of each command under a heading of its own."""
    with patch.dict(os.environ, COLUMNS="92", NO_COLOR="1"):
        return "\n\n".join(_describe_command(build_parser(), ()))


def parameters() -> str:
    """A table for each node, with each default and what the TurtleBot2's profile sets instead."""
    _, profile = robot_parameters("turtlebot2", "", "", "")
    lines = []
    for node in dict.fromkeys([*profile, *KINDS]):  # A robot's nodes come first.
        lines += ["", f"## `{node}`", "", "| Parameter | Values | Default | Meaning |"]
        lines.append("|---|---|---|---|")
        for name, schema in KINDS[node].model_json_schema()["properties"].items():
            default = _format_value(schema.get("default"))
            on_robot = _format_value(profile.get(node, {}).get(name, schema.get("default")))
            if on_robot != default:
                default += f"; on a robot {on_robot}"
            meaning = schema.get("description", "").replace("<", "&lt;").replace("|", "&#124;")
            lines.append(f"| `{name}` | {_describe_values(schema)} | {default} | {meaning} |")
    return "\n".join(lines)


def interfaces() -> str:
    """The definition of each action, service and message."""
    paths = sorted((_ROOT / "interfaces").glob("*/*"))
    return "\n\n".join(f"### `{path.name}`\n\n{code_block(path)}" for path in paths)


def _dotted_path(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def _describe_command(parser: ArgumentParser, words: tuple[str, ...]) -> Iterator[str]:
    if words:
        yield f"{'#' * (len(words) + 1)} `{' '.join(words)}`"
    yield f"```text\n{parser.format_help()}```"
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for name, command in action.choices.items():
                yield from _describe_command(command, (*words, name))


def _describe_values(schema: dict[str, Any]) -> str:
    if options := schema.get("anyOf"):
        return " or ".join(_describe_values(one) for one in options if one.get("type") != "null")
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    bounds = [f"{sign}&nbsp;{schema[key]:g}" for key, sign in _BOUNDS.items() if key in schema]
    return ", ".join([_TYPES[schema["type"]], *bounds])


def _format_value(value: object) -> str:
    if value is None or value == "":
        return "empty"
    if isinstance(value, bool):
        return "`true`" if value else "`false`"
    return f"`{value:g}`" if isinstance(value, float) else f"`{value}`"


GENERATORS: dict[str, Callable[[], str]] = {
    "commands": commands,
    "interfaces": interfaces,
    "parameters": parameters,
    "python_api": python_api,
}
