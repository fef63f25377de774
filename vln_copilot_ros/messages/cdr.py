"""Serialised messages to objects and back, by ROS's definitions and our own.

A bag's definitions are not used: Humble's have none, and rosbags would make code of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.share import shared_path

OURS = "vln_copilot_interfaces/msg/"


@cache
def definitions() -> Typestore:
    """The standard messages that are read are the same from Humble to Kilted."""
    store, ours = get_typestore(Stores.ROS2_JAZZY), dict[str, Any]()
    for file in sorted(shared_path("interfaces/msg").glob("*.msg")):
        ours |= get_types_from_msg(file.read_text(encoding="utf-8"), OURS + file.stem)
    store.register(ours)
    return store


def decode(kind: str, data: bytes) -> Any:
    store = definitions()
    try:
        return store.deserialize_cdr(data, kind)
    except Exception as error:  # Whatever struct, NumPy or an assertion makes of wrong bytes.
        raise InputError(f"a message is no {kind}") from error


def encode(kind: str, content: object) -> bytes:
    """`content` and its parts are mappings or records, by field name, or tuples in field order.

    A field that is left out is zero or empty.
    """
    return bytes(definitions().serialize_cdr(_built(kind, content), kind))


def _built(kind: str, content: Any) -> Any:
    fields: dict[str, tuple[Nodetype, Any]] = dict(definitions().fielddefs[kind][1])
    if is_dataclass(content):
        content = vars(content)
    elif not isinstance(content, Mapping):
        content = dict(zip(fields, () if content is None else content, strict=False))
    values = {name: _value(*field, content.get(name)) for name, field in fields.items()}
    return definitions().types[kind](**values)


def _value(node: Nodetype, detail: Any, given: Any) -> Any:
    if node == Nodetype.NAME:
        return _built(detail, given)
    if node == Nodetype.BASE:
        return given or {"string": "", "bool": False}.get(detail[0], 0)
    (node_of_item, item), length = detail
    items: Sequence[Any] = [None] * length * (node == Nodetype.ARRAY) if given is None else given
    if node_of_item == Nodetype.NAME or item[0] == "string":
        return [_value(node_of_item, item, one) for one in items]
    if isinstance(items, bytes):
        return np.frombuffer(items, np.uint8)
    return np.zeros(len(items), item[0]) if given is None else np.asarray(items, item[0]).ravel()
