"""The memory bank of GSA-VLN: every instruction, observation, action and path, in order."""

import json
import os
import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.files import validate
from vln_copilot_ros.core.limits import check_observation
from vln_copilot_ros.core.records import (
    Decision,
    Edge,
    KeepOutRule,
    Observation,
    Outcome,
    Step,
    ViewEmbeddings,
)
from vln_copilot_ros.core.settings import UserPath
from vln_copilot_ros.memory import map_file
from vln_copilot_ros.memory.panorama_rows import _pack, _unpack, read_row, write_row

_PAGE = 64  # Observations read in one query.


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
        path: The file, which a writer creates if need be. With None the map lasts until `close`.
        read_only: Open it for reading alone. A file has one writer at a time, and any number of
            readers.

    Attributes:
        id: Identifies the map. It changes when a place is forgotten.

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

    def add_observation(self, step: Step, observation: Observation) -> None:
        """Store what was seen at a step, under the next number.

        Raises:
            InputError: The observation is malformed or exceeds a size limit.
            MapError: The step's episode was not begun.
        """
        check_observation(observation)
        self._check_begun(step.episode)
        with self._commit():
            self._insert(self.observation_count(), step, observation)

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

    def observations(self, first: int = 0, end: int | None = None) -> Iterator[Observation]:
        """Yield stored observations in order, page by page, so as never to hold up the writer.

        Args:
            first: The number of the first.
            end: One more than the number of the last. By default they run to the latest.

        Raises:
            MapError: One of them is damaged.
        """
        end = self.observation_count() if end is None else min(end, self.observation_count())
        query = (
            "SELECT id, yaw, elevation, content, encoder, view_features, box_features "
            "FROM observations JOIN panoramas ON panorama = id "
            "WHERE number >= ? AND number < ? ORDER BY number"
        )
        for start in range(first, end, _PAGE):
            for panorama, *row in self._rows(query, start, min(start + _PAGE, end)):
                try:
                    yield replace(read_row(*row), embeddings=self._embeddings(panorama))
                except (ValueError, EOFError) as error:
                    raise MapError(f"the map {self._name} holds a damaged observation") from error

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
            "ORDER BY rowid LIMIT -1 OFFSET ?"
        )
        steps = (
            "SELECT place, route, stop, confidence FROM decisions WHERE episode = ? ORDER BY step"
        )
        for episode, label, instruction, ending, outcome in self._rows(query, first):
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
            database.execute(map_file.CREATE_TAUGHT_TABLE)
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
            database.execute(map_file.CREATE_RULES_TABLE)
            database.execute("INSERT OR REPLACE INTO rules VALUES (?,?,?)", row)

    def remove_rule(self, words: str) -> None:
        """Remove the rule that has exactly these words, if there is one."""
        with self._commit() as database:
            database.execute(map_file.CREATE_RULES_TABLE)
            database.execute("DELETE FROM rules WHERE words = ?", (words,))

    def home(self) -> str:
        """The id of the robot's home, or an empty string."""
        rows = self._rows("SELECT place FROM home") if self._has_table("home") else []
        return str(rows[0][0]) if rows else ""

    def set_home(self, place: str) -> None:
        """Store the id of the robot's home. An empty one unsets it."""
        with self._commit() as database:
            database.execute(map_file.CREATE_HOME_TABLE)
            database.execute("DELETE FROM home")
            database.execute("INSERT INTO home VALUES (?)", (place,))

    def latest_instructions(self, since: float) -> list[str]:
        """The instructions given after the Unix time `since`: at most 100, the latest first."""
        query = "SELECT instruction, started FROM episodes ORDER BY rowid DESC LIMIT 100"
        return [instruction for instruction, started in self._rows(query) if started > since]

    def block(self, edge: Edge) -> None:
        """Note that an obstacle now separates the edge's two places."""
        with self._commit() as database:
            database.execute("INSERT OR REPLACE INTO blocks VALUES (?,?,?)", (*edge, time.time()))

    def blocks(self, since: float) -> list[Edge]:
        """The edges that were found blocked after the Unix time `since`, the latest first."""
        return self._rows("SELECT a, b FROM blocks WHERE time > ? ORDER BY time DESC", since)

    def forget(self, place: str) -> None:
        """Erase the place with this id: its observations, edges, name and taught requests.

        The other observations are numbered anew. The map gets a new `id`, so that whoever holds its
        observations reads them again.
        """
        steps = self._rows("SELECT episode, step FROM observations ORDER BY number")
        kept = [
            (Step(*step), observation)
            for step, observation in zip(steps, self.observations(), strict=True)
            if observation.place != place
        ]
        new_id = uuid.uuid4().hex
        with self._commit() as database:
            database.execute("DELETE FROM observations")
            database.execute("DELETE FROM panoramas")
            database.execute("DROP TABLE IF EXISTS embeddings")
            database.execute("DELETE FROM names WHERE place = ?", (place,))
            database.execute(map_file.CREATE_TAUGHT_TABLE)
            database.execute("DELETE FROM meanings WHERE place = ?", (place,))
            database.execute(map_file.CREATE_HOME_TABLE)
            database.execute("DELETE FROM home WHERE place = ?", (place,))
            database.execute("DELETE FROM blocks WHERE ? IN (a, b)", (place,))
            database.execute("UPDATE map SET id = ?", (new_id,))
            for number, (step, observation) in enumerate(kept):
                others = tuple(
                    waypoint for waypoint in observation.waypoints if waypoint.place != place
                )
                self._insert(number, step, replace(observation, waypoints=others))
        self.id = new_id

    def _insert(self, number: int, step: Step, observation: Observation) -> None:
        row = write_row(observation)
        self._database.execute("INSERT OR IGNORE INTO panoramas VALUES (NULL,?,?,?,?,?)", row)
        self._database.execute(
            "INSERT OR IGNORE INTO observations SELECT ?,?,?,?,?,id FROM panoramas "
            "WHERE digest = ?",
            (number, step.episode, step.number, observation.yaw, observation.elevation, row[0]),
        )
        if embeddings := observation.embeddings:
            self._database.execute(map_file.CREATE_EMBEDDINGS_TABLE)
            self._database.execute(
                "INSERT OR IGNORE INTO embeddings SELECT id,?,? FROM panoramas WHERE digest = ?",
                (embeddings.encoder, _pack(embeddings.vectors), row[0]),
            )

    def _embeddings(self, panorama: int) -> ViewEmbeddings | None:
        query = "SELECT encoder, vectors FROM embeddings WHERE panorama = ?"
        rows = self._rows(query, panorama) if self._has_table("embeddings") else []
        return ViewEmbeddings(rows[0][0], _unpack(rows[0][1])) if rows else None

    def _has_table(self, name: str) -> bool:
        return bool(self._rows("SELECT 1 FROM sqlite_master WHERE name = ?", name))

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
