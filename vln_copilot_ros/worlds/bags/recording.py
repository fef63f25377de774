"""One of our own recordings, by episode and step. It is kept on disk, so memory stays flat."""

import sqlite3
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

from vln_copilot_ros.core.errors import InputError, MapError, WorldError
from vln_copilot_ros.core.limits import check_observation
from vln_copilot_ros.core.records import Decision, Guidance, Observation, Situation, Step
from vln_copilot_ros.core.settings import AskingSettings
from vln_copilot_ros.memory.panorama_rows import read_row, write_row
from vln_copilot_ros.messages.cdr import decode
from vln_copilot_ros.messages.decode import (
    read_asking,
    read_decision,
    read_guidance,
    read_observation,
    read_outcome,
)
from vln_copilot_ros.messages.episodes import RECORDING_FORMAT, EpisodeNote, read_episode_snapshot
from vln_copilot_ros.messages.faults import read_fault
from vln_copilot_ros.messages.topics import OWN_TOPICS

_SCHEMA = """
CREATE TABLE messages (topic, owner, number, data, PRIMARY KEY (topic, owner, number));
CREATE TABLE episodes (id UNIQUE, map_id, first_own, data);
CREATE INDEX by_map ON episodes (map_id, first_own);
CREATE TABLE revisions (place, taken_at, content, encoder, views, boxes, UNIQUE (place, taken_at));
"""


class FormatError(InputError):
    """A recording is of a later release."""


@dataclass(frozen=True)
class RecordedEpisode(EpisodeNote):
    """With the settings under which it ran."""

    policy: str = ""
    policy_digest: str = ""
    window: int = 0
    max_steps: int = 1
    min_confidence: float = 0.0
    asking: AskingSettings | None = None


class Recording:
    """Takes messages in any order, and repeats of them. It is also a Copilot, which says again
    what was said at each step; `unanswered` counts the questions that were never asked then."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)
        self._lock = Lock()
        self.unanswered = 0

    def close(self) -> None:
        self._database.close()

    def add(self, topic: str, data: bytes) -> None:
        """`topic` is one of OWN_TOPICS."""
        if topic == "episode":
            return self._add_episode(data)
        message = decode(OWN_TOPICS[topic], data)
        if topic == "recollection":
            key = message.map_id, message.number
        else:
            key = message.step.episode, message.step.number
        self._run("INSERT OR IGNORE INTO messages VALUES (?,?,?,?)", topic, *key, data)

    def __len__(self) -> int:
        return int(self._run("SELECT count(*) FROM episodes")[0][0])

    def episode(self, number: int) -> RecordedEpisode:
        """They are numbered from 1."""
        ((data,),) = self._run("SELECT data FROM episodes WHERE rowid = ?", number)
        message = decode(OWN_TOPICS["episode"], data)
        policy = message.policy
        return RecordedEpisode(
            episode=message.episode,
            label=message.label,
            instruction=message.instruction,
            recall=read_episode_snapshot(message),
            ending=message.ending,
            outcome=read_outcome(message.outcome),
            policy=policy.name,
            policy_digest=policy.digest,
            window=policy.window,
            max_steps=policy.max_steps,
            min_confidence=policy.min_confidence,
            asking=next(map(read_asking, policy.asking), None),
        )

    def serialised(self, topic: str, step: Step) -> bytes:
        """Empty if there is no such message."""
        query = "SELECT data FROM messages WHERE topic = ? AND owner = ? AND number = ?"
        rows = self._run(query, topic, step.episode, step.number)
        return rows[0][0] if rows else b""

    def message(self, topic: str, step: Step) -> Any:
        data = self.serialised(topic, step)
        return decode(OWN_TOPICS[topic], data) if data else None

    def observation(self, step: Step) -> Observation | None:
        message = self.message("observation", step)
        return message and _checked(message)

    def decision(self, step: Step) -> Decision | None:
        message = self.message("decision", step)
        return message and read_decision(message)

    def fault(self, topic: str, step: Step) -> WorldError | None:
        """Why the step's look or move failed, if it did."""
        message = self.message(topic, step)
        error = message and read_fault(message.fault)
        return error if isinstance(error, WorldError | None) else WorldError(str(error))

    def recalled(self, map_id: str, first: int, end: int) -> Iterator[Observation]:
        """Each was either told, or made by an episode of this recording."""
        latest = (
            "SELECT id, first_own FROM episodes WHERE map_id = ? AND first_own <= ? "
            "ORDER BY first_own DESC, rowid DESC LIMIT 1"
        )
        for number in range(first, end):
            if told := self.message("recollection", Step(map_id, number)):
                yield self.revised(_checked(told.observation))
                continue
            made = (Step(id, 1 + number - own) for id, own in self._run(latest, map_id, number))
            if not (seen := next(map(self.observation, made), None)):
                raise MapError(f"the bag lacks observation {number} of the map that it recalls")
            yield self.revised(seen)

    def revise(self, recorded: Observation, new: Observation) -> None:
        """Wherever that panorama is recalled, it now has the new captions and features."""
        _, *row = write_row(replace(new, taken_at=recorded.taken_at))
        key = recorded.place, recorded.taken_at
        self._run("INSERT OR IGNORE INTO revisions VALUES (?,?,?,?,?,?)", *key, *row)

    def revised(self, seen: Observation) -> Observation:
        query = "SELECT content, encoder, views, boxes FROM revisions WHERE place=? AND taken_at=?"
        rows = self._run(query, seen.place, seen.taken_at)
        return read_row(seen.yaw, seen.elevation, *rows[0]) if rows else seen

    def said(self, step: Step) -> Guidance | None:
        """A decision knows whether the answer came in time."""
        if decision := self.decision(step):
            return decision.guidance
        message = self.message("guidance", step)
        return message and read_guidance(message)

    def ask(self, step: Step, kind: str, situation: Situation, timeout_s: float) -> Guidance:
        said = self.said(step)
        if said and kind in (said.kind, "choice", "random"):
            return replace(said, cached=True)
        self.unanswered += 1
        return Guidance(kind, cached=True)

    def _add_episode(self, data: bytes) -> None:
        (version,) = struct.unpack_from("<H" if data[1:2] == b"\1" else ">H", data.ljust(6), 4)
        if version != RECORDING_FORMAT and data.startswith(b"\0"):
            raise FormatError(
                f"the recording has format {version}, and this release reads {RECORDING_FORMAT}; "
                "a newer format needs a newer vln_copilot_ros"
            )
        message = decode(OWN_TOPICS["episode"], data)
        again = "UPDATE SET data = excluded.data" if message.ending else "NOTHING"
        row = message.episode, message.map_id, message.end, data
        self._run(f"INSERT INTO episodes VALUES (?,?,?,?) ON CONFLICT (id) DO {again}", *row)

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._database.execute(query, values).fetchall()
            except (sqlite3.Error, OverflowError) as error:
                raise InputError(f"cannot index the bag in a temporary file: {error}") from error


def _checked(message: Any) -> Observation:
    observation = read_observation(message)
    check_observation(observation)
    return observation
