"""Stores a map's observations, and reads them back at their places' present poses."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.limits import check_observation
from vln_copilot_ros.core.records import Observation, Step, ViewEmbeddings
from vln_copilot_ros.memory import _blocks, _place_poses, _present, map_file
from vln_copilot_ros.memory._store.tables import Tables
from vln_copilot_ros.memory.panorama_rows import (
    read_embeddings,
    read_row,
    write_embeddings,
    write_row,
)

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


class ObservationTables(Tables):
    """The observations, with their panoramas, embeddings and checkpoint."""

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
