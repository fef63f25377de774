"""What an episode remembers: all of its building's store, or only its own part."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.records import Decision, Observation, Outcome, Step
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.memory.store import MapStore


@dataclass(frozen=True)
class Recall:
    """An episode starts from the observations numbered `first` up to `end` of this map."""

    map_id: str
    first: int
    end: int


class Memory(Protocol):
    """The map as the navigator uses it. A call returns once its content is committed."""

    def begin_episode(self, episode: str, label: str, instruction: str) -> Recall: ...

    def observations(self, first: int, end: int) -> Iterable[Observation]: ...

    def add_observation(self, step: Step, observation: Observation) -> None: ...

    def add_decision(self, decision: Decision) -> None: ...

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None: ...


class LocalMemory:
    """The store of one building at a time. A fresh memory records all, and recalls nothing."""

    def __init__(self, settings: MapSettings) -> None:
        self.settings = settings
        self._building: str | None = None
        self._store: MapStore | None = None

    def open(self, building: str) -> int:
        """Turn to a building's map. Returns how many observations an episode would recall."""
        if building != self._building:
            if not re.fullmatch(r"\w[\w. -]{0,99}", building):
                raise MapError(
                    f"{building[:100]!r} cannot name a map: use up to 100 letters, digits, "
                    "spaces, dots and dashes"
                )
            folder = self.settings.maps
            store = MapStore(folder / f"{building}.sqlite" if folder else None)
            self.close()
            self._building, self._store = building, store
        return self.store.observation_count() if self.settings.memory == "retained" else 0

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
        self._building = self._store = None

    @property
    def store(self) -> MapStore:
        if self._store is None:
            raise MapError("no building's map is open")
        return self._store

    def begin_episode(self, episode: str, label: str, instruction: str) -> Recall:
        end = self.store.begin_episode(episode, label, instruction)
        return Recall(self.store.id, 0 if self.settings.memory == "retained" else end, end)

    def observations(self, first: int, end: int) -> Iterable[Observation]:
        return self.store.observations(first, end)

    def add_observation(self, step: Step, observation: Observation) -> None:
        self.store.add_observation(step, observation)

    def add_decision(self, decision: Decision) -> None:
        self.store.add_decision(decision)

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None:
        self.store.end_episode(episode, ending, outcome)
