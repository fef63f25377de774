"""Prints the package's public names, signatures, flags and message fields as JSON.

Run it on each release, and keep its output in test/compatibility/releases/. The compatibility
tests then hold every later commit to it. It needs ROS, since it imports every module.
"""

import ast
import inspect
import json
import sys
from argparse import ArgumentParser, _SubParsersAction
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

from pydantic import BaseModel

import vln_copilot_ros
from vln_copilot_ros.cli.main import build_parser

PACKAGE = Path(vln_copilot_ros.__file__).parent
# Mocks stand in for these, which the ROS wheels lack.
LAUNCH_MODULES = (
    "launch",
    "launch.actions",
    "launch_ros.actions",
    "launch_ros.parameter_descriptions",
    "launch_ros.substitutions",
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def signature(function: Any) -> list[str]:
    """Each parameter as in a `def`: `name`, `name=default`, `*name`, `**name` or a bare `*`.

    A default that is not a plain literal stands as `...`.
    """
    written: list[str] = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(p[0] == "*" for p in written):
            written.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        default = ""
        if parameter.default is not parameter.empty:
            is_literal = isinstance(parameter.default, str | int | float | tuple | None)
            default = f"={parameter.default!r}" if is_literal else "=..."
        written.append(stars + parameter.name + default)
    return written


def members(kind: type) -> dict[str, list[str] | None]:
    """A class's public methods, with their signatures, and its public attributes."""
    found: dict[str, list[str] | None] = {}
    for base in reversed(kind.__mro__):
        if not base.__module__.startswith(PACKAGE.name):
            continue
        tree = ast.parse(inspect.getsource(base))
        for node in ast.walk(tree):
            is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if is_set and ast.unparse(node.value) == "self":
                found[node.attr] = None
        for name in _defined_names(tree.body[0]):
            value = inspect.getattr_static(kind, name, None)
            is_method = inspect.isroutine(value) and not hasattr(value, "attrname")
            found[name] = signature(getattr(kind, name)) if is_method and _is_public(name) else None
    return {name: found[name] for name in sorted(found) if _is_public(name)}


def describe(value: object) -> dict[str, Any]:
    """What a caller relies on. A constant or a type alias need only exist."""
    if inspect.isfunction(inspect.unwrap(value) if callable(value) else value):
        return {"call": signature(value)}
    if not inspect.isclass(value) or hasattr(value, "__origin__"):
        return {}
    if not value.__module__.startswith(PACKAGE.name):
        return {}
    described: dict[str, Any] = {"members": members(value)}
    is_protocol = getattr(value, "_is_protocol", False)
    if issubclass(value, BaseModel):
        required = [name for name, field in value.model_fields.items() if field.is_required()]
        described["required"] = required
    elif not is_protocol and (issubclass(value, tuple) or inspect.isfunction(value.__init__)):
        described["call"] = signature(value)
    return described


def public_api() -> dict[str, dict[str, Any]]:
    """For each public module, the public names that it defines."""
    api = {}
    for path in sorted(PACKAGE.rglob("*.py")):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        if all(map(_is_public, parts)) and "__main__" not in parts:
            module = import_module(".".join([PACKAGE.name, *parts]))
            names = _defined_names(ast.parse(path.read_text(encoding="utf-8")))
            api[".".join(parts)] = {
                name: describe(getattr(module, name)) for name in names if _is_public(name)
            }
    return api


def command_flags(parser: ArgumentParser) -> Iterator[tuple[str, list[str]]]:
    """The flags of a command, and of each of its subcommands."""
    yield parser.prog, [flag for action in parser._actions for flag in action.option_strings]
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for command in action.choices.values():
                yield from command_flags(command)


def interface_fields() -> dict[str, list[str]]:
    """The lines of each message, service and action, without their comments."""
    root = PACKAGE.parent
    return {
        str(path.relative_to(root)): [
            field
            for line in path.read_text(encoding="utf-8").splitlines()
            if (field := " ".join(line.partition("#")[0].split()))
        ]
        for path in sorted(root.glob("interfaces/*/*"))
    }


def _defined_names(scope: Any) -> list[str]:
    names = []
    for node in scope.body:
        if isinstance(node, _DEFINITIONS):
            names.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            parts = (part for target in targets for part in ast.walk(target))
            stored = (p for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store))
            names += [part.id for part in stored]
    return names


def _is_public(name: str) -> bool:
    return not name.startswith("_") or (name.endswith("__") and name != "__post_init__")


if __name__ == "__main__":
    sys.modules.update(dict.fromkeys(LAUNCH_MODULES, MagicMock()))
    entries = {
        f"{module}:{name}": described
        for module, names in public_api().items()
        for name, described in (names or {"__name__": {}}).items()
    }
    entries |= dict(command_flags(build_parser())) | interface_fields()
    print("{\n" + ",\n".join(json.dumps(dict([row]))[1:-1] for row in entries.items()) + "\n}")
