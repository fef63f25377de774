"""Looks up the messages of one of this package's own recordings, by episode and step."""

import sqlite3
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

from vln_copilot_ros.core.errors import CancelledError, InputError, MapError, WorldError
from vln_copilot_ros.core.limits import check_observation
from vln_copilot_ros.core.records import Decision, Guidance, Observation, RobotPose, Situation, Step
from vln_copilot_ros.core.settings import AskingSettings
from vln_copilot_ros.messages.cdr import decode, encode
from vln_copilot_ros.messages.decode import (
    read_asking,
    read_contact,
    read_decision,
    read_guidance,
    read_observation,
    read_outcome,
    read_pose,
    read_rule,
)
from vln_copilot_ros.messages.encode import observation_fields
from vln_copilot_ros.messages.episodes import RECORDING_FORMAT, EpisodeNote, read_episode_snapshot
from vln_copilot_ros.messages.faults import read_fault
from vln_copilot_ros.messages.topics import OWN_TOPICS
from vln_copilot_ros.perception._close_views import ends_in_close_view

_SCHEMA = """
CREATE TABLE messages (topic, owner, number, data, PRIMARY KEY (topic, owner, number));
CREATE TABLE episodes (id UNIQUE, map_id, first_own, data);
CREATE INDEX by_map ON episodes (map_id, first_own);
CREATE TABLE revisions (place, taken_at, views, data, UNIQUE (place, taken_at, views));
"""


class FormatError(InputError):
    """The recording has a format that only a later release reads."""


@dataclass(frozen=True)
class RecordedEpisode(EpisodeNote):
    """A recorded episode, with the policy and the settings under which it ran."""

    policy: str = ""
    policy_digest: str = ""
    window: int = 0
    max_steps: int = 1
    min_confidence: float = 0.0
    asking: AskingSettings | None = None
    may_ask: bool = False
    pose: RobotPose | None = None


class Recording:
    """An index of recorded messages, in a temporary file so that memory use stays flat.

    Messages may be added in any order, and more than once. It is also a `Copilot`, which repeats
    the guidance that was recorded at each step. Its length is the number of episodes.

    Attributes:
        unanswered: How many questions `ask` has had for which no answer was recorded.
        has_episode_starts: False for a recording of release 0.1.0, which had no rules, no
            questions back, and no rooms among the policy's evidence.
    """

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)
        self._lock = Lock()
        self.unanswered = 0
        self.has_episode_starts = False

    def close(self) -> None:
        self._database.close()

    def add(self, topic: str, data: bytes) -> None:
        """Index a serialised message. `topic` is a key of `OWN_TOPICS`.

        Raises:
            FormatError: The recording has another format.
            InputError: The message cannot be read.
        """
        if topic == "episode":
            return self._add_episode(data)
        message = decode(OWN_TOPICS[topic], data)
        if topic == "recollection":
            key = message.map_id, message.number
        elif topic in ("episode_start", "reply"):
            key = message.episode, 0
        else:
            key = message.step.episode, message.step.number
        self._run("INSERT OR IGNORE INTO messages VALUES (?,?,?,?)", topic, *key, data)
        self.has_episode_starts |= topic == "episode_start"

    def __len__(self) -> int:
        return int(self._run("SELECT count(*) FROM episodes")[0][0])

    def episode(self, number: int) -> RecordedEpisode:
        """Read an episode. They are numbered from 1, in the order in which they were added."""
        ((data,),) = self._run("SELECT data FROM episodes WHERE rowid = ?", number)
        message = decode(OWN_TOPICS["episode"], data)
        policy = message.policy
        snapshot = read_episode_snapshot(message)
        outcome = read_outcome(message.outcome)
        if start := self.message("episode_start", Step(message.episode, 0)):
            snapshot = replace(snapshot, rules=tuple(map(read_rule, start.rules)), home=start.home)
            snapshot = replace(snapshot, contacts=tuple(map(read_contact, start.contacts)))
        if reply := self.message("reply", Step(message.episode, 0)):
            outcome = replace(outcome, status=reply.status, reply=reply.reply, room=reply.room)
        return RecordedEpisode(
            episode=message.episode,
            label=message.label,
            instruction=message.instruction,
            recall=snapshot,
            ending=message.ending,
            outcome=outcome,
            policy=policy.name,
            policy_digest=policy.digest,
            window=policy.window,
            max_steps=policy.max_steps,
            min_confidence=policy.min_confidence,
            asking=next(map(read_asking, policy.asking), None),
            may_ask=bool(start and start.may_ask),
            pose=read_pose(start.pose) if start else None,
        )

    def serialised(self, topic: str, step: Step) -> bytes:
        """The bytes of a step's message on a topic. Empty if there is none."""
        query = "SELECT data FROM messages WHERE topic = ? AND owner = ? AND number = ?"
        rows = self._run(query, topic, step.episode, step.number)
        return rows[0][0] if rows else b""

    def message(self, topic: str, step: Step) -> Any:
        """A step's deserialised message on a topic, or None."""
        data = self.serialised(topic, step)
        return decode(OWN_TOPICS[topic], data) if data else None

    def observation(self, step: Step) -> Observation | None:
        message = self.message("observation", step)
        return message and _read_checked(message)

    def has_close_view(self, step: Step, place: str) -> bool:
        """Whether the robot, having driven to an object, added a view to `place` at this step."""
        before = self.decision(replace(step, number=step.number - 1))
        if not (before and before.object_position and (seen := self.observation(step))):
            return False
        return ends_in_close_view(seen, place)

    def has_glance(self, step: Step) -> bool:
        """Whether this step's observation was made on the move.

        A look has a decision, unless it is the last. A glance has one only if that replaced a move.
        """
        earlier = (replace(step, number=number) for number in range(step.number - 1, 0, -1))
        move = next((each for each in earlier if self.serialised("decision", each)), None)
        seen = move and self.observation(step)
        if not (move and seen and ends_in_close_view(seen, seen.place)):
            return False
        arrival = self.message("arrival", move)
        has_ended = arrival and not isinstance(read_fault(arrival.fault), CancelledError)
        goes_on = self.serialised("observation", replace(step, number=step.number + 1))
        return not has_ended or bool(goes_on and not self.serialised("decision", step))

    def decision(self, step: Step) -> Decision | None:
        message = self.message("decision", step)
        return message and read_decision(message)

    def fault(self, topic: str, step: Step) -> WorldError | None:
        """Why the step's look or move failed, if it did."""
        message = self.message(topic, step)
        error = message and read_fault(message.fault)
        return error if isinstance(error, WorldError | None) else WorldError(str(error))

    def move_fault(self, episode: RecordedEpisode, decision: Decision) -> WorldError | None:
        """Why the agent did not see a recorded decision carried out, if it did not.

        An agent that is stopped does not wait for the world's answer, so there may be none, or even
        an arrival. The episode's path then tells.
        """
        step = decision.step
        if fault := self.fault("arrival", step):
            return fault
        is_last = not self.serialised("observation", replace(step, number=step.number + 1))
        was_cut_short = episode.ending in ("cancelled", "failed")
        if is_last and was_cut_short and episode.outcome.path[-1:] != (decision.target,):
            return WorldError("the recording ends here")
        return None

    def recalled(self, map_id: str, first: int, end: int) -> Iterator[Observation]:
        """Yield the observations of the map `map_id` numbered from `first` up to `end`.

        Each comes from the `recollection` topic, or from the recorded episode that made it.

        Raises:
            MapError: The recording lacks one.
        """
        latest = (
            "SELECT id, first_own FROM episodes WHERE map_id = ? AND first_own <= ? "
            "ORDER BY first_own DESC, rowid DESC LIMIT 1"
        )
        for number in range(first, end):
            if recollection := self.message("recollection", Step(map_id, number)):
                yield self.revised(_read_checked(recollection.observation))
                continue
            made = (Step(id, 1 + number - own) for id, own in self._run(latest, map_id, number))
            if not (seen := next(map(self.observation, made), None)):
                raise MapError(f"the bag lacks observation {number} of the map that it recalls")
            yield self.revised(seen)

    def revise(self, recorded: Observation, new: Observation) -> None:
        """Replace a recorded panorama's captions and features, wherever it is recalled later."""
        views = new.views
        if len(views) == len(recorded.views):
            pairs = zip(views, recorded.views, strict=True)
            views = tuple(replace(view, taken_at=then.taken_at) for view, then in pairs)
        fields = observation_fields(replace(new, views=views, taken_at=recorded.taken_at))
        row = *_panorama_key(recorded), encode(OWN_TOPICS["observation"], fields)
        self._run("INSERT OR IGNORE INTO revisions VALUES (?,?,?,?)", *row)

    def panorama(self, step: Step) -> Any:
        """A step's Panorama message, or None. That of a close view has its `earlier` as revised."""
        message = self.message("panorama", step)
        if message and message.earlier:
            kind = OWN_TOPICS["observation"]
            earlier = self.revised(_read_checked(message.earlier[0]))
            message.earlier = [decode(kind, encode(kind, observation_fields(earlier)))]
        return message

    def revised(self, seen: Observation) -> Observation:
        """An observation as `revise` has changed it, or else as it is."""
        query = "SELECT data FROM revisions WHERE place = ? AND taken_at = ? AND views = ?"
        for (data,) in self._run(query, *_panorama_key(seen)):
            new = read_observation(decode(OWN_TOPICS["observation"], data))
            return replace(new, yaw=seen.yaw, elevation=seen.elevation, warning=seen.warning)
        return seen

    def said(self, step: Step) -> Guidance | None:
        """The guidance that the agent had at a step, if any.

        The step's decision is preferred to the `guidance` topic, where an answer may have come too
        late to be used.
        """
        if decision := self.decision(step):
            return decision.guidance
        message = self.message("guidance", step)
        return message and read_guidance(message)

    def ask(self, step: Step, kind: str, situation: Situation, timeout_s: float) -> Guidance:
        """Repeat the step's recorded guidance. With none of this kind, the answer is empty."""
        guidance = self.said(step)
        if guidance and kind in (guidance.kind, "choice", "random"):
            return replace(guidance, cached=True)
        self.unanswered += 1
        return Guidance(kind, cached=True)

    def _add_episode(self, data: bytes) -> None:
        (version,) = struct.unpack_from("<H" if data[1:2] == b"\1" else ">H", data.ljust(6), 4)
        if not 1 <= version <= RECORDING_FORMAT and data.startswith(b"\0"):
            raise FormatError(
                f"the recording has format {version}, and this release reads 1 to "
                f"{RECORDING_FORMAT}; a newer format needs a newer vln_copilot_ros"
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


def _panorama_key(seen: Observation) -> tuple[str, float, str]:
    """Tells a panorama from a later one, and from itself after it has gained a close view."""
    return seen.place, seen.taken_at, repr([view.taken_at for view in seen.views])


def _read_checked(message: Any) -> Observation:
    observation = read_observation(message)
    check_observation(observation)
    return observation
