"""The memory bank of GSA-VLN: every instruction, observation, action and path, in order."""

import json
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
from vln_copilot_ros.core.limits import check_observation
from vln_copilot_ros.core.records import Decision, Edge, Observation, Outcome, Step
from vln_copilot_ros.memory import map_file
from vln_copilot_ros.memory.panorama_rows import read_row, write_row

_PAGE = 64


@dataclass(frozen=True)
class Action:
    place: str
    route: tuple[str, ...]
    stop: bool
    confidence: float


@dataclass(frozen=True)
class StoredEpisode:
    """`ending` and `outcome` are None if the episode is running, or its process died."""

    id: str
    label: str
    instruction: str
    actions: tuple[Action, ...]
    ending: str | None
    outcome: Outcome | None


_OUTCOME = TypeAdapter(Outcome)


class MapStore:
    """A map's SQLite file: every episode, observation and decision, with names and blocked edges.

    Each call that writes is one commit, and repeating it changes nothing.

    With no path the store lasts as long as the process. A file has one writer at a time.
    """

    def __init__(self, path: Path | None = None, *, read_only: bool = False) -> None:
        self.path, self._name = path, path or "in memory"
        self._lock = None
        if path is None:
            self._database = map_file.open_in_memory()
        elif read_only:
            self._database = map_file.open_to_read(path)
        else:
            self._database, self._lock = map_file.open_to_write(path)
        self.id: str = self._rows("SELECT id FROM map")[0][0]

    def close(self) -> None:
        self._database.close()
        if self._lock is not None:
            self._lock.close()

    def observation_count(self) -> int:
        return int(self._rows("SELECT coalesce(max(number) + 1, 0) FROM observations")[0][0])

    def begin_episode(self, episode: str, label: str, instruction: str) -> int:
        """Returns the number that the episode's first observation has."""
        row = (episode, label, instruction, time.time(), self.observation_count())
        with self._commit() as database:
            database.execute("INSERT OR IGNORE INTO episodes VALUES (?,?,?,?,?,NULL,NULL)", row)
        return int(self._rows("SELECT first_observation FROM episodes WHERE id = ?", episode)[0][0])

    def add_observation(self, step: Step, observation: Observation) -> None:
        check_observation(observation)
        self._check_begun(step.episode)
        with self._commit():
            self._insert(self.observation_count(), step, observation)

    def add_decision(self, decision: Decision) -> None:
        step, route = decision.step, json.dumps(decision.route)
        self._check_begun(step.episode)
        action = (decision.place, route, decision.stop, decision.scores.confidence)
        with self._commit() as database:
            database.execute(
                "INSERT OR IGNORE INTO decisions VALUES (?,?,?,?,?,?)",
                (step.episode, step.number, *action),
            )

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None:
        self._check_begun(episode)
        with self._commit() as database:
            database.execute(
                "UPDATE episodes SET ending = ?, outcome = ? WHERE id = ?",
                (ending, json.dumps(asdict(outcome)), episode),
            )

    def observations(self, first: int = 0, end: int | None = None) -> Iterator[Observation]:
        """Read page by page, so that a slow reader never holds up the writer."""
        end = self.observation_count() if end is None else min(end, self.observation_count())
        query = (
            "SELECT yaw, elevation, content, encoder, view_features, box_features "
            "FROM observations JOIN panoramas ON panorama = id "
            "WHERE number >= ? AND number < ? ORDER BY number"
        )
        for start in range(first, end, _PAGE):
            for row in self._rows(query, start, min(start + _PAGE, end)):
                try:
                    yield read_row(*row)
                except (ValueError, EOFError) as error:
                    raise MapError(f"the map {self._name} holds a damaged observation") from error

    def observations_of(self, episode: str) -> list[Observation]:
        numbers = self._rows("SELECT number FROM observations WHERE episode = ?", episode)
        return [seen for (n,) in sorted(numbers) for seen in self.observations(n, n + 1)]

    def episodes(self, first: int = 0) -> Iterator[StoredEpisode]:
        query = (
            "SELECT id, label, instruction, ending, outcome FROM episodes "
            "ORDER BY rowid LIMIT -1 OFFSET ?"
        )
        steps = (
            "SELECT place, route, stop, confidence FROM decisions WHERE episode = ? ORDER BY step"
        )
        for episode, label, instruction, ending, outcome in self._rows(query, first):
            actions = tuple(
                Action(place, tuple(json.loads(route)), bool(stop), confidence)
                for place, route, stop, confidence in self._rows(steps, episode)
            )
            outcome = outcome and _OUTCOME.validate_json(outcome)
            yield StoredEpisode(episode, label, instruction, actions, ending, outcome)

    def names(self) -> dict[str, str]:
        """The name that a user gave to each of some places."""
        return dict(self._rows("SELECT place, name FROM names"))

    def set_name(self, place: str, name: str) -> None:
        """An empty name removes the place's."""
        with self._commit() as database:
            database.execute("INSERT OR REPLACE INTO names VALUES (?,?)", (place, name))
            database.execute("DELETE FROM names WHERE name = ''")

    def meanings(self) -> dict[str, str]:
        """The place that a user confirmed for each of some requests, the oldest first."""
        if not self._rows("SELECT 1 FROM sqlite_master WHERE name = 'meanings'"):
            return {}
        return dict(self._rows("SELECT request, place FROM meanings ORDER BY rowid"))

    def set_meaning(self, request: str, place: str) -> None:
        """An empty place removes the request's."""
        with self._commit() as database:
            database.execute(map_file.CREATE_TAUGHT_TABLE)
            database.execute("INSERT OR REPLACE INTO meanings VALUES (?,?)", (request, place))
            database.execute("DELETE FROM meanings WHERE place = ''")

    def latest_instructions(self, since: float) -> list[str]:
        """Of the last 100 episodes, those that began after a Unix time. The latest is first."""
        query = "SELECT instruction, started FROM episodes ORDER BY rowid DESC LIMIT 100"
        return [instruction for instruction, started in self._rows(query) if started > since]

    def block(self, edge: Edge) -> None:
        with self._commit() as database:
            database.execute("INSERT OR REPLACE INTO blocks VALUES (?,?,?)", (*edge, time.time()))

    def blocks(self, since: float) -> list[Edge]:
        """The edges that were found blocked after a Unix time, the latest first."""
        return self._rows("SELECT a, b FROM blocks WHERE time > ? ORDER BY time DESC", since)

    def forget(self, place: str) -> None:
        """Erase what was seen from a place, and every edge to it. The map gets a new id, so
        that whoever holds its observations reads them again."""
        steps = self._rows("SELECT episode, step FROM observations ORDER BY number")
        kept = [
            (Step(*step), seen)
            for step, seen in zip(steps, self.observations(), strict=True)
            if seen.place != place
        ]
        new_id = uuid.uuid4().hex
        with self._commit() as database:
            database.execute("DELETE FROM observations")
            database.execute("DELETE FROM panoramas")
            database.execute("DELETE FROM names WHERE place = ?", (place,))
            database.execute(map_file.CREATE_TAUGHT_TABLE)
            database.execute("DELETE FROM meanings WHERE place = ?", (place,))
            database.execute("DELETE FROM blocks WHERE ? IN (a, b)", (place,))
            database.execute("UPDATE map SET id = ?", (new_id,))
            for number, (step, seen) in enumerate(kept):
                others = tuple(waypoint for waypoint in seen.waypoints if waypoint.place != place)
                self._insert(number, step, replace(seen, waypoints=others))
        self.id = new_id

    def _insert(self, number: int, step: Step, observation: Observation) -> None:
        row = write_row(observation)
        self._database.execute("INSERT OR IGNORE INTO panoramas VALUES (NULL,?,?,?,?,?)", row)
        self._database.execute(
            "INSERT OR IGNORE INTO observations SELECT ?,?,?,?,?,id FROM panoramas "
            "WHERE digest = ?",
            (number, step.episode, step.number, observation.yaw, observation.elevation, row[0]),
        )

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
