"""Makes command-line options from settings, so that names, defaults and checks exist once."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Container
from pathlib import Path
from typing import Literal, TypeVar, get_args, get_origin

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import validate
from vln_copilot_ros.core.settings import AskingSettings, CopilotSettings, Settings
from vln_copilot_ros.core.user_input import user_path

S = TypeVar("S", bound=Settings)
_METAVARS = {"data": "DIR", "out": "DIR", "maps": "DIR", "split": "NAME", "policy": "POLICY"}
_METAVARS |= {
    "house": "SEED",
    "start": "SEED",
    "shard": "K/N",
    "caption_model": "MODEL",
    "embedding_model": "MODEL",
    "feature_model": "MODEL",
    "copilot": "off|default|builtin|MODEL|URL",
    "served_model": "NAME",
    "request_fields": "JSON",
    "threshold": "BITS",
    "questions": "N",
    "instruction": "WORDS",
    "namespace": "NAME",
    "name": "NAME",
    "init": "POLICY",
    "images": "DIR",
    "styles": "NAMES",
    "building_type": "WORDS",
    "copilot_timeout_s": "SECONDS",
}


def add_options(
    parser: ArgumentParser, kind: type[Settings], title: str, without: Container[str] = ()
) -> None:
    """Adds a group called `title`, with an option for each field of `kind` not in `without`."""
    group = parser.add_argument_group(title)
    for name, field in kind.model_fields.items():
        if name in without:
            continue
        flag = "--" + name.replace("_", "-")
        text = (field.description or "").replace("%", "%%")
        if field.annotation is bool:
            action = BooleanOptionalAction if field.default else "store_true"
            group.add_argument(flag, action=action, default=SUPPRESS, help=text)
            continue
        if isinstance(field.default, str | int | float) and field.default != "":
            text += f" (default: {field.default})"
        if get_origin(field.annotation) is Literal:
            metavar = "|".join(map(str, get_args(field.annotation)))
        else:
            metavar = _METAVARS.get(name) or _metavar(name, field.annotation)
        convert = _optional_path if _is_path(field.annotation) else str
        group.add_argument(flag, type=convert, default=SUPPRESS, metavar=metavar, help=text)


def _is_path(annotation: object) -> bool:
    return annotation is Path or any(map(_is_path, get_args(annotation)))


def _optional_path(text: str) -> Path | str:
    """Converts a path option. An empty value stays empty, since it stands for the default."""
    return user_path(text) if text else text


def _metavar(name: str, kind: object) -> str:
    if name.endswith(("_topic", "_frame")):
        return name.rpartition("_")[2].upper()
    if _is_path(kind):
        return "FILE"
    return "NAME" if kind is str else "N"


def read_options(arguments: Namespace, kind: type[S]) -> S:
    """Validates the options that were given as a `kind`. The rest take its defaults."""
    given = {name: value for name, value in vars(arguments).items() if name in kind.model_fields}
    if "split" in given and "episodes" in given:
        raise InputError("give --split or --episodes, not both")
    return validate(given, kind, "")


def read_copilot(arguments: Namespace) -> tuple[CopilotSettings, AskingSettings]:
    """Reads the copilot's options, and refuses them if there is no --copilot.

    They would be ignored, and the run mistaken for one with a copilot.
    """
    copilot = read_options(arguments, CopilotSettings)
    asking = read_options(arguments, AskingSettings)
    given = asking.model_fields_set | copilot.model_fields_set - {"copilot", "provider"}
    if given and "copilot" not in arguments and copilot.copilot == "off":
        raise InputError(f"--{min(given).replace('_', '-')} needs --copilot")
    return copilot, asking
