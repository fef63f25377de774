"""Recovers the messages of a truncated or damaged MCAP file."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader

from vln_copilot_ros.worlds.bags.entries import MAX_MESSAGE_BYTES, Entry


def salvage_mcap(path: Path) -> Iterator[Entry]:
    """Yield the messages from the file's start up to the first damage. No index is needed."""
    types: dict[int, str] = {}
    channels: dict[int, Channel] = {}
    # Which error the damage raises depends on where it lies, and on the chunks' compression.
    with path.open("rb") as file, suppress(Exception):
        reader = StreamReader(file, validate_crcs=True, record_size_limit=MAX_MESSAGE_BYTES)
        for record in reader.records:
            if isinstance(record, Schema):
                types[record.id] = record.name
            elif isinstance(record, Channel):
                channels[record.id] = record
            elif isinstance(record, Message) and (channel := channels.get(record.channel_id)):
                kind = types.get(channel.schema_id, "")
                yield Entry(channel.topic, kind, record.log_time, record.data)
