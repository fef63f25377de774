"""Stores a map's instructions, with their decisions and how they ended."""

import json
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from pydantic import TypeAdapter

from vln_copilot_ros.core.records import Decision, Outcome
from vln_copilot_ros.memory import _blocks
from vln_copilot_ros.memory._store.tables import Tables

_PAGE = 64  # Episodes read in one query.
_OUTCOME = TypeAdapter(Outcome)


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


class PastEpisode(NamedTuple):
    """An instruction, its Unix time, and how it ended. A running one has no `outcome`."""

    id: str
    instruction: str
    started_at: float
    outcome: Outcome | None


class EpisodeTables(Tables):
    """The episodes and their decisions."""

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

    def latest_instructions(self, since: float) -> list[str]:
        """The instructions given after the Unix time `since`: at most 100, the latest first."""
        query = "SELECT instruction, started FROM episodes ORDER BY rowid DESC LIMIT 100"
        return [instruction for instruction, started in self._rows(query) if started > since]

    def _latest_episodes(self, count: int) -> list[PastEpisode]:
        """The latest first."""
        query = "SELECT id, instruction, started, outcome FROM episodes ORDER BY rowid DESC LIMIT ?"
        return [
            PastEpisode(episode, text, started, outcome and _OUTCOME.validate_json(outcome))
            for episode, text, started, outcome in self._rows(query, count)
        ]
