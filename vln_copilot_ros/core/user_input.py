"""Checks the text, the paths and the YAML that users give.

Launch files use this module too, so it needs no library but PyYAML, which ROS brings.
"""

import errno
import os
import re
from pathlib import Path

from vln_copilot_ros.core.errors import InputError

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_EXCERPT_CHARS = 20


def check_text(text: str, subject: str, error: type[Exception] = InputError) -> None:
    """Refuses text with a lone surrogate, which SQLite, tokenizers and ROS cannot take.

    Python makes one of each byte of an argument that is not UTF-8, and of a JSON or YAML escape
    that is half of an emoji.

    Args:
        text: The text to check.
        subject: What the message calls the text, such as "the instruction".
        error: The exception to raise.
    """
    if found := _SURROGATE.search(text):
        excerpt = text[max(found.start() - _EXCERPT_CHARS, 0) : found.end() + _EXCERPT_CHARS]
        raise error(
            f"{subject} is not valid Unicode: {excerpt!r} holds half of a character, "
            "or a byte that is not UTF-8"
        )


def check_nested_text(content: object, subject: str) -> None:
    """Applies `check_text` to every key and value of nested lists and mappings."""
    pending = [content]
    visited = set[int]()  # YAML's aliases let a list hold itself, or appear a billion times.
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            check_text(value, subject)
        elif isinstance(value, list | tuple | set | dict) and id(value) not in visited:
            visited.add(id(value))
            pending += [*value, *value.values()] if isinstance(value, dict) else value


def check_path(path: Path) -> None:
    """Refuses a path that no file can have: one with a NUL, too long, or in a loop of links."""
    shown = repr(str(path)[:200])
    try:
        path.stat()
    except ValueError as error:
        raise InputError(f"the path {shown} holds a character that no file's name may") from error
    except OSError as error:
        if error.errno in (errno.ENAMETOOLONG, errno.ELOOP):
            raise InputError(f"cannot use the path {shown}: {error.strerror}") from error


def user_path(name: str | Path) -> Path:
    """Returns the path that a user means, with `~` or `~user` expanded. It need not exist.

    Raises:
        InputError: No file can have this path, it is not UTF-8, or it names an unknown user's home.
    """
    check_text(str(name), "the path")  # ONNX, traces and ROS parameters hold paths as text.
    check_path(Path(name))
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises on an unknown user)
    if str(path).startswith("~") and not os.path.lexists(path.parts[0]):
        raise InputError(
            f"the path {path} starts with {path.parts[0]}, which is no user's home folder; "
            "for your own, start it with ~/"
        )
    return path


def parse_yaml(content: bytes, path: Path) -> object:
    """Returns the plain values that the YAML holds. `path` names the file in an InputError."""
    import yaml

    try:
        values = yaml.safe_load(content)
    except Exception as error:  # A date such as 2026-13-45, or a misused tag, raises other kinds.
        raise InputError(f"{path} is not valid YAML: {error}") from error
    check_nested_text(values, f"a text in {path}")
    return values
