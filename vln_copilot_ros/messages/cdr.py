"""Serialises ROS 2 messages to CDR bytes and back, without ROS.

It uses ROS's standard definitions and those in interfaces/. A bag's own definitions are not used:
Humble's bags have none, and rosbags would turn them into code and run it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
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
# The fields that the messages of a format 1 recording lack.
_ADDED_IN_FORMAT_2 = {
    OURS + "Decision": ("object_position", "contacts", "probes"),
    OURS + "Observation": ("embeddings", "warning", "in_reach"),
    OURS + "Panorama": ("warning", "earlier", "in_reach"),
    OURS + "PolicyInfo": ("adapt",),
    OURS + "Shot": ("geometry",),
    OURS + "Sighting": ("object_position",),
    OURS + "View": ("geometry", "taken_at"),
}


@cache
def definitions() -> Typestore:
    """The message types that can be read and written: ROS's standard ones, and this package's.

    Jazzy's are loaded. Those that we read are the same from Humble to Kilted.
    """
    return _definitions_without({})


@cache
def _format_1_definitions() -> Typestore:
    return _definitions_without(_ADDED_IN_FORMAT_2)


def _definitions_without(left_out: Mapping[str, Sequence[str]]) -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    ours = dict[str, Any]()
    for file in sorted(shared_path("interfaces/msg").glob("*.msg")):
        ours |= get_types_from_msg(file.read_text(encoding="utf-8"), OURS + file.stem)
    for kind, names in left_out.items():
        constants, fields = ours[kind]
        ours[kind] = constants, [field for field in fields if field[0] not in names]
    store.register(ours)
    return store


def decode(kind: str, data: bytes) -> Any:
    """Deserialise a message of the type `kind`, such as "sensor_msgs/msg/Image".

    A message of a format 1 recording gains the fields that were added since, zero or empty.

    Raises:
        InputError: The bytes are not a message of that type.
    """
    store = definitions()
    try:
        return store.deserialize_cdr(data, kind)
    except Exception as error:  # Whatever struct, NumPy or an assertion makes of wrong bytes.
        if kind.startswith(OURS):
            # A message does not say its format, but only its own definition uses up its bytes.
            with suppress(Exception):
                return _build_message(kind, _format_1_definitions().deserialize_cdr(data, kind))
        raise InputError(f"a message is no {kind}") from error


def encode(kind: str, content: object) -> bytes:
    """Serialise a message.

    Args:
        kind: Its type, such as "sensor_msgs/msg/Image".
        content: Its fields: a mapping or a dataclass by name, or a tuple in order. So are those of
            nested messages. A field that is left out is zero or empty.
    """
    return bytes(definitions().serialize_cdr(_build_message(kind, content), kind))


def _build_message(kind: str, content: Any) -> Any:
    fields: dict[str, tuple[Nodetype, Any]] = dict(definitions().fielddefs[kind][1])
    if is_dataclass(content):
        content = vars(content)
    elif not isinstance(content, Mapping):
        content = dict(zip(fields, () if content is None else content, strict=False))
    values = {name: _build_field(*field, content.get(name)) for name, field in fields.items()}
    return definitions().types[kind](**values)


def _build_field(node: Nodetype, detail: Any, given: Any) -> Any:
    if node == Nodetype.NAME:
        return _build_message(detail, given)
    if node == Nodetype.BASE:
        return given or {"string": "", "bool": False}.get(detail[0], 0)
    (node_of_item, item), length = detail
    items: Sequence[Any] = given
    if given is None:
        items = [None] * length if node == Nodetype.ARRAY else []
    if node_of_item == Nodetype.NAME or item[0] == "string":
        return [_build_field(node_of_item, item, one) for one in items]
    if isinstance(items, bytes):
        return np.frombuffer(items, np.uint8)
    return np.zeros(len(items), item[0]) if given is None else np.asarray(items, item[0]).ravel()
