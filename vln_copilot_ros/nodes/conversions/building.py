"""Builds an rclpy message from its fields.

rosidl_runtime_py's `set_message_fields` does the same, but copies every array element by element.
"""

import re
from array import array
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

_FIELD_TYPE = re.compile(r"(?P<sequence>sequence<)?(?P<element>[\w/]+)(?P<array>\[)?")
_SCALARS: dict[str, type] = {"double": float, "float": float, "boolean": bool, "string": str}
_TYPE_CODES = {"double": "d", "float": "f", "int8": "b"}  # The same to `array` and to NumPy.


def build(kind: Any, fields: Any) -> Any:
    """A message of the class `kind`. Numbers are cast, since Humble asserts their types.

    `fields` maps names to values, as the functions of `messages.encode` give them. A message may
    stand in place of it, or of a nested one's fields.
    """
    if not isinstance(fields, Mapping):
        return fields
    converters = _converters(kind)
    return kind(**{name: converters[name](value) for name, value in fields.items()})


@cache
def _converters(kind: Any) -> dict[str, Callable[[Any], Any]]:
    return {name: _converter(text) for name, text in kind.get_fields_and_field_types().items()}


def _converter(field_type: str) -> Callable[[Any], Any]:
    """`field_type` is such as "double", "double[9]" or "sequence<geometry_msgs/Point>"."""
    parsed = _FIELD_TYPE.match(field_type)
    assert parsed is not None
    element = parsed["element"]
    convert: Callable[[Any], Any] = _SCALARS.get(element, int)
    if "/" in element:
        package, name = element.split("/")
        convert = partial(build, getattr(import_module(f"{package}.msg"), name))
    if parsed["sequence"] and element == "uint8":
        return partial(array, "B")
    if parsed["sequence"] and (code := _TYPE_CODES.get(element)):
        return lambda values: array(code, np.asarray(values, code).tobytes())
    if parsed["sequence"] or parsed["array"]:
        return lambda values: [*map(convert, values)]
    return convert
