"""The memory bank of GSA-VLN: every instruction, observation, action and path, in order."""

import json
import os
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from vln_copilot_ros.core.errors import InputError, MapError
from vln_copilot_ros.core.files import validate
from vln_copilot_ros.core.geometry import Position, wrap
from vln_copilot_ros.core.limits import MAX_LEARNT_BYTES, check_observation
from vln_copilot_ros.core.records import (
    Contact,
    Decision,
    Edge,
    KeepOutRule,
    Observation,
    Outcome,
    Step,
    ViewEmbeddings,
)
from vln_copilot_ros.core.settings import UserPath
from vln_copilot_ros.memory import _blocks, _place_poses, _present, map_file
from vln_copilot_ros.memory._forgetting import erase_place
from vln_copilot_ros.memory._moving import make_moved_id
from vln_copilot_ros.memory.panorama_rows import (
    read_embeddings,
    read_row,
    write_embeddings,
    write_row,
)

_PAGE = 64  # Episodes read in one query.
_MAX_SUPERSEDED = 128  # Observations that a restarted agent may read in vain, at about 3 ms each.

_OBSERVATION = (
    "SELECT id, yaw, elevation, content, encoder, view_features, box_features "
    "FROM observations JOIN panoramas ON panorama = id WHERE number = ?"
)
_OF_PANORAMA = (
    "SELECT encoder, vectors FROM observations JOIN embeddings USING (panorama) WHERE number = ?"
)
_OF_LATEST = f"{_OF_PANORAMA} AND EXISTS (SELECT 1 FROM places WHERE latest_observation = number)"
_ANY_MOVED = "SELECT 1 FROM places WHERE moved_after IS NOT NULL LIMIT 1"
_LATEST_AND_TURN = (
    "SELECT number, panorama, places.yaw - panorama_poses.yaw FROM places "
    "JOIN observations ON number = latest_observation JOIN panorama_poses USING (panorama) "
    "WHERE places.id = ?"
)
_SET_EMBEDDINGS = (  # A robot recalls an unchanged panorama at each visit, which writes nothing.
    "INSERT INTO embeddings VALUES (?,?,?) ON CONFLICT (panorama) "
    "DO UPDATE SET encoder = excluded.encoder, vectors = excluded.vectors "
    "WHERE encoder != excluded.encoder OR vectors != excluded.vectors"
)


@dataclass(frozen=True)
class Action:
    """What the map keeps of a `Decision`.

    Attributes:
        place: The id of the place where the agent stood.
        route: The places that it chose to move through, without `place`.
        stop: Whether the walk was to end at the route's end.
        confidence: From 0 to 1, how good an ending `place` would have been.
    """

    place: str
    route: tuple[str, ...]
    stop: bool
    confidence: float


@dataclass(frozen=True)
class StoredEpisode:
    """An episode as the map keeps it.

    Attributes:
        id: The episode's id.
        label: The caller's own name for it, or an empty string.
        instruction: The text, as it was given.
        actions: Its decisions, in order.
        ending: One of `EpisodeEnded`'s endings. None if it is running, or its process died.
        outcome: How far it came. None whenever `ending` is.
    """

    id: str
    label: str
    instruction: str
    actions: tuple[Action, ...]
    ending: str | None
    outcome: Outcome | None


_OUTCOME = TypeAdapter(Outcome)


class MapStore:
    """A map's SQLite file: every episode, observation and decision, with names and blocked edges.

    Each call that writes is one commit, and repeating it changes nothing. A call raises MapError if
    the file cannot be read or written. Observations are numbered from 0, across episodes. A `with`
    block closes the file.

    Args:
        path: The file, which a writer creates, or upgrades from format 1, if need be. With None the
            map lasts until `close`.
        read_only: Open it for reading alone. A file has one writer at a time, and any number of
            readers.

    Attributes:
        id: Identifies the map. It changes when a place is forgotten or moved.

    Raises:
        MapError: The file is no map, is damaged or has a newer format; or, for a writer, it cannot
            be written or has another writer.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, read_only: bool = False
    ) -> None:
        self.path = path = None if path is None else validate(Path(path), UserPath, "map")
        self._name = path or "in memory"
        self._lock = None
        if path is None:
            self._database = map_file.open_in_memory()
        elif read_only:
            self._database = map_file.open_to_read(path)
        else:
            self._database, self._lock = map_file.open_to_write(path)
        self.id: str = self._rows("SELECT id FROM map")[0][0]

    def close(self) -> None:
        """Close the file, so that another writer can open it."""
        self._database.close()
        if self._lock is not None:
            self._lock.close()

    def __enter__(self) -> "MapStore":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def observation_count(self) -> int:
        """The number of stored observations, which is also the number that the next one gets."""
        return int(self._rows("SELECT coalesce(max(number) + 1, 0) FROM observations")[0][0])

    def episode_count(self) -> int:
        """The number of stored episodes."""
        return int(self._rows("SELECT coalesce(max(rowid), 0) FROM episodes")[0][0])

    def begin_episode(self, episode: str, label: str, instruction: str) -> int:
        """Store a new episode.

        Args:
            episode: A unique id.
            label: The caller's own name for it, or an empty string.
            instruction: The text, as it was given.

        Returns:
            The number of the episode's first observation.
        """
        row = (episode, label, instruction, time.time(), self.observation_count())
        with self._commit() as database:
            database.execute("INSERT OR IGNORE INTO episodes VALUES (?,?,?,?,?,NULL,NULL)", row)
        return int(self._rows("SELECT first_observation FROM episodes WHERE id = ?", episode)[0][0])

    def add_observation(self, step: Step | None, observation: Observation) -> None:
        """Store what was seen under the next number. It replaces what was known of its place.

        Args:
            step: The step that looked, or None for what was seen between episodes.
            observation: What was seen.

        Raises:
            InputError: The observation is malformed or exceeds a size limit.
            MapError: The step's episode was not begun.
        """
        check_observation(observation)
        if step:
            self._check_begun(step.episode)
            query = "SELECT 1 FROM observations WHERE episode = ? AND step = ?"
            if self._rows(query, step.episode, step.number):
                return
        with self._commit() as database:
            self._insert(step, observation)
            if clear := observation.in_reach:
                _blocks.lift_blocks(database, ((observation.place, place) for place in clear))

    def add_decision(self, decision: Decision) -> None:
        """Store a decision, as an `Action`.

        Raises:
            MapError: Its episode was not begun.
        """
        step = decision.step
        route = json.dumps(decision.route)
        self._check_begun(step.episode)
        action = (decision.place, route, decision.stop, decision.scores.confidence)
        with self._commit() as database:
            database.execute(
                "INSERT OR IGNORE INTO decisions VALUES (?,?,?,?,?,?)",
                (step.episode, step.number, *action),
            )

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None:
        """Store how an episode ended. `EpisodeEnded` lists the endings.

        Raises:
            MapError: The episode was not begun.
        """
        self._check_begun(episode)
        stored = asdict(replace(outcome, sightings=()))  # The observations hold their images.
        with self._commit() as database:
            database.execute(
                "UPDATE episodes SET ending = ?, outcome = ? WHERE id = ?",
                (ending, json.dumps(stored), episode),
            )
            _blocks.lift_passed_blocks(database, episode, outcome.path)

    def observations(self, first: int = 0, end: int | None = None) -> Iterator[Observation]:
        """Yield stored observations in order, one by one, so as never to hold up the writer.

        Only a place's latest panorama keeps its embeddings.

        Args:
            first: The number of the first.
            end: One more than the number of the last. By default they run to the latest.

        Raises:
            MapError: One of them is damaged.
        """
        for _, observation in self._read(self._numbers(first, end), _OF_PANORAMA):
            yield observation

    def current_observations(
        self, first: int = 0, *, embeddings: bool = True
    ) -> Iterator[tuple[int, Observation]]:
        """Yield the observations that make up the map as it is now, in order, with their numbers.

        They are the latest of each place, and the first to show each place and each edge. So they
        give the same graph as the whole history, and are no more however long that is.

        Args:
            first: The lowest number to yield. Give the last `observation_count` to get the changes.
            embeddings: Whether each place's latest observation comes with its embeddings.

        Raises:
            MapError: One of them is damaged.
        """
        with map_file.as_map_error(self._name):
            numbers = _present.current_numbers(self._database, first)
        return self._read(numbers, _OF_LATEST if embeddings else "")

    def set_embeddings(self, place: str, embeddings: ViewEmbeddings) -> None:
        """Give the latest panorama of the place with this id these embeddings, in place of any.

        Raises:
            InputError: They do not fit its views.
            MapError: The place is not mapped.
        """
        rows = self._rows(
            "SELECT number, panorama FROM places JOIN observations ON number = latest_observation "
            "WHERE id = ?",
            place,
        )
        if not rows:
            raise MapError(f"the map {self._name} has no panorama of {place[:100]!r}")
        ((number, panorama),) = rows
        for _, seen in self._read([number], ""):
            check_observation(replace(seen, embeddings=embeddings))
        with self._commit() as database:
            database.execute(_SET_EMBEDDINGS, (panorama, *write_embeddings(embeddings)))

    def observations_of(self, episode: str) -> list[Observation]:
        """The observations of the episode with this id, in order. An unknown id has none."""
        numbers = self._rows("SELECT number FROM observations WHERE episode = ?", episode)
        return [
            observation for (n,) in sorted(numbers) for observation in self.observations(n, n + 1)
        ]

    def episodes(self, first: int = 0) -> Iterator[StoredEpisode]:
        """Yield the episodes in the order in which they began, skipping the `first` oldest."""
        query = (
            "SELECT id, label, instruction, ending, outcome FROM episodes "
            "WHERE rowid > ? ORDER BY rowid LIMIT ?"
        )
        starts = range(first, self.episode_count(), _PAGE)
        rows = (row for start in starts for row in self._rows(query, start, _PAGE))
        steps = (
            "SELECT place, route, stop, confidence FROM decisions WHERE episode = ? ORDER BY step"
        )
        for episode, label, instruction, ending, outcome in rows:
            actions = tuple(
                Action(
                    place=place,
                    route=tuple(json.loads(route)),
                    stop=bool(stop),
                    confidence=confidence,
                )
                for place, route, stop, confidence in self._rows(steps, episode)
            )
            outcome = outcome and _OUTCOME.validate_json(outcome)
            yield StoredEpisode(
                id=episode,
                label=label,
                instruction=instruction,
                actions=actions,
                ending=ending,
                outcome=outcome,
            )

    def names(self) -> dict[str, str]:
        """The name of each place that the owner has named, by the place's id."""
        return dict(self._rows("SELECT place, name FROM names"))

    def set_name(self, place: str, name: str) -> None:
        """Name the place with this id, or with an empty `name` remove its name.

        It checks neither argument, as `LocalMemory.name_place` does.
        """
        with self._commit() as database:
            database.execute("INSERT OR REPLACE INTO names VALUES (?,?)", (place, name))
            database.execute("DELETE FROM names WHERE name = ''")

    def meanings(self) -> dict[str, str]:
        """The id of the place that each taught request leads to, the oldest first."""
        if not self._has_table("meanings"):
            return {}
        return dict(self._rows("SELECT request, place FROM meanings ORDER BY rowid"))

    def set_meaning(self, request: str, place: str) -> None:
        """Make a request lead to the place with this id, or with an empty `place` remove it.

        It checks neither argument, as `LocalMemory.teach` does.
        """
        with self._commit() as database:
            database.execute("INSERT OR REPLACE INTO meanings VALUES (?,?)", (request, place))
            database.execute("DELETE FROM meanings WHERE place = ''")

    def rules(self) -> list[KeepOutRule]:
        """The rooms that the robot must keep out of, the oldest first."""
        query = "SELECT words, kind, places FROM rules ORDER BY rowid"
        rows = self._rows(query) if self._has_table("rules") else []
        return [KeepOutRule(words, kind, tuple(json.loads(places))) for words, kind, places in rows]

    def add_rule(self, rule: KeepOutRule) -> None:
        """Store a rule, in place of one with exactly the same words."""
        row = rule.words, rule.kind, json.dumps(rule.places)
        with self._commit() as database:
            database.execute("INSERT OR REPLACE INTO rules VALUES (?,?,?)", row)

    def remove_rule(self, words: str) -> None:
        """Remove the rule that has exactly these words, if there is one."""
        with self._commit() as database:
            database.execute("DELETE FROM rules WHERE words = ?", (words,))

    def home(self) -> str:
        """The id of the robot's home, or an empty string."""
        rows = self._rows("SELECT place FROM home") if self._has_table("home") else []
        return str(rows[0][0]) if rows else ""

    def set_home(self, place: str) -> None:
        """Store the id of the robot's home. An empty one unsets it."""
        with self._commit() as database:
            database.execute("DELETE FROM home")
            database.execute("INSERT INTO home VALUES (?)", (place,))

    def latest_instructions(self, since: float) -> list[str]:
        """The instructions given after the Unix time `since`: at most 100, the latest first."""
        query = "SELECT instruction, started FROM episodes ORDER BY rowid DESC LIMIT 100"
        return [instruction for instruction, started in self._rows(query) if started > since]

    def block(self, edge: Edge) -> None:
        """Note that an obstacle now separates the edge's two places."""
        with self._commit() as database:
            _blocks.add_block(database, edge, time.time())

    def blocks(self, since: float) -> list[Edge]:
        """The edges that were found blocked after the Unix time `since`, the latest first."""
        return self._rows("SELECT a, b FROM blocks WHERE time > ? ORDER BY time DESC", since)

    def contacts(self) -> list[Contact]:
        """The obstacles that were only felt within the last 90 days, the oldest first."""
        if not self._has_table("contacts"):
            return []
        with map_file.as_map_error(self._name):
            return _blocks.read_contacts(self._database, time.time())

    def set_contact(self, contact: Contact, remove: bool = False) -> None:
        """Store an obstacle that was only felt, or `remove` one that has gone."""
        with self._commit() as database:
            _blocks.set_contact(database, contact, remove)

    def learnt(self, learner: str) -> bytes:
        """What a reranker of this name has stored of the building. Empty if nothing."""
        query = "SELECT content FROM learnt WHERE learner = ?"
        rows = self._rows(query, learner) if self._has_table("learnt") else []
        return bytes(rows[0][0]) if rows else b""

    def set_learnt(self, learner: str, content: bytes) -> None:
        """Store what a reranker has learnt, in its own encoding. Forgetting a place erases it.

        Raises:
            InputError: It exceeds 64 MiB.
        """
        if len(content) > MAX_LEARNT_BYTES:
            raise InputError(
                f"{learner} has learnt {len(content):,} bytes; the limit is {MAX_LEARNT_BYTES:,}"
            )
        with self._commit() as database:
            database.execute("INSERT OR REPLACE INTO learnt VALUES (?,?)", (learner, content))

    def move_places(self, moves: Mapping[str, tuple[Position, float]]) -> None:
        """Move places, as after a loop closure, with all that was ever seen from them.

        A frontier that is not given moves with a neighbour that is. The map gets a new `id`, so
        that whoever holds its observations reads them again.

        Args:
            moves: By a place's id, its new position, and the radians by which it turns to the left.

        Raises:
            MapError: A place is unknown, or a number is not finite. Nothing has moved.
        """
        with self._commit_under_new_id(make_moved_id(self.id)) as database:
            _place_poses.move_places(database, moves)

    def forget(self, place: str) -> None:
        """Erase the place with this id: its observations, edges, name and taught requests.

        The other observations are numbered anew. The map gets a new `id`, so that whoever holds its
        observations reads them again.
        """
        with self._commit_under_new_id(uuid.uuid4().hex) as database:
            erase_place(database, place)

    def _held_blocks(self) -> list[Edge]:
        with map_file.as_map_error(self._name):
            return _blocks.held_blocks(self._database, time.time())

    def _checkpoint(self) -> int:
        """The number from which the observations give the whole map."""
        return int(self._rows("SELECT first_observation FROM checkpoint")[0][0])

    def _renew_checkpoint(self) -> None:
        """Write a new checkpoint, if many of the observations since the last are superseded."""
        since = self.observation_count() - self._checkpoint()
        if since > _MAX_SUPERSEDED:
            with self._commit() as database:
                current = _present.current_numbers(database)
                if since - len(current) > max(_MAX_SUPERSEDED, len(current) // 2):
                    _present.write_checkpoint(database, current)

    def _recall(self, first: int, end: int) -> Iterator[Observation]:
        """As `observations`, but a place's embeddings come once, with its latest observation."""
        return (seen for _, seen in self._read(self._numbers(first, end), _OF_LATEST))

    def _numbers(self, first: int, end: int | None) -> range:
        count = self.observation_count()
        return range(first, count if end is None else min(end, count))

    def _read(self, numbers: Iterable[int], embeddings: str) -> Iterator[tuple[int, Observation]]:
        """`embeddings` is the query that finds those of an observation, or is empty for none."""
        is_indexed = self._has_table("places")
        has_moved = is_indexed and self._rows(_ANY_MOVED)
        for number in numbers:
            for panorama, *row in self._rows(_OBSERVATION, number):
                found = self._rows(embeddings, number) if embeddings and is_indexed else []
                try:
                    seen = read_row(*row)
                    if found:
                        seen = replace(seen, embeddings=read_embeddings(*found[0]))
                except (ValueError, EOFError) as error:
                    raise MapError(f"the map {self._name} holds a damaged observation") from error
                if has_moved:
                    with map_file.as_map_error(self._name):
                        seen = _place_poses.at_present_poses(self._database, panorama, seen)
                yield number, seen

    def _insert(self, step: Step | None, observation: Observation) -> None:
        row = write_row(observation)
        panorama, yaw = self._find_moved(observation, row) or (self._keep(row), observation.yaw)
        when = (step.episode, step.number) if step else (None, None)
        self._database.execute(
            "INSERT INTO observations VALUES (?,?,?,?,?,?)",
            (self.observation_count(), *when, yaw, observation.elevation, panorama),
        )
        if embeddings := observation.embeddings:
            self._database.execute(_SET_EMBEDDINGS, (panorama, *write_embeddings(embeddings)))
        _present.update_index(self._database)

    def _keep(self, row: tuple[object, ...]) -> int:
        """Store a panorama's row unless it is there, and return its id."""
        self._database.execute("INSERT OR IGNORE INTO panoramas VALUES (NULL,?,?,?,?,?)", row)
        return int(self._rows("SELECT id FROM panoramas WHERE digest = ?", row[0])[0][0])

    def _find_moved(self, seen: Observation, row: tuple[object, ...]) -> tuple[int, float] | None:
        """For a panorama that was recalled after a move: its id, and the yaw in its old frame.

        It no longer reads as it was written, and would otherwise be stored again.
        """
        if self._rows(_ANY_MOVED):
            for number, panorama, turn_rad in self._rows(_LATEST_AND_TURN, seen.place):
                if any(write_row(latest) == row for _, latest in self._read([number], "")):
                    return panorama, wrap(seen.yaw - turn_rad) if turn_rad else seen.yaw
        return None

    def _has_table(self, name: str) -> bool:
        with map_file.as_map_error(self._name):
            return _present.has_table(self._database, name)

    def _check_begun(self, episode: str) -> None:
        if not self._rows("SELECT 1 FROM episodes WHERE id = ?", episode):
            raise MapError(f"the episode {episode} was not begun on the map {self._name}")

    def _rows(self, query: str, *values: object) -> list[Any]:
        with map_file.as_map_error(self._name):
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _commit(self) -> Iterator[sqlite3.Connection]:
        with map_file.as_map_error(self._name), self._database:
            yield self._database

    @contextmanager
    def _commit_under_new_id(self, new_id: str) -> Iterator[sqlite3.Connection]:
        with self._commit() as database:
            database.execute("UPDATE map SET id = ?", (new_id,))
            yield database
        self.id = new_id
