"""What an episode remembers: all of its building's store, or only its own part."""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.limits import MAX_NAME_CHARS, check_instruction
from vln_copilot_ros.core.records import Decision, Edge, Observation, Outcome, Step
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.language.paraphrase import (
    MAX_TAUGHT,
    corrected,
    is_confirmation,
    is_feedback,
    is_relative,
    normalise,
    taught_place,
)
from vln_copilot_ros.language.words import find_phrase, words_of
from vln_copilot_ros.memory.places import PlaceIndex, PlaceList
from vln_copilot_ros.memory.store import MapStore

_BLOCKED_S = 20 * 3600  # So an edge is tried again at about the same hour on the next day.
_FEEDBACK_S = 3600


@dataclass(frozen=True)
class MapSnapshot:
    """An episode starts from the observations numbered `first` up to `end` of this map,
    with the `names` of some of its places, and the edges that were lately `blocked`."""

    map_id: str
    first: int
    end: int
    names: Mapping[str, str] = field(default_factory=dict)
    blocked: tuple[Edge, ...] = ()


def read_snapshot(message: Any) -> MapSnapshot:
    """From an Episode message, or the response of BeginEpisode."""
    names, ends = zip(message.named_places, message.names, strict=False), message.blocked_ends
    blocked = tuple(zip(ends[::2], ends[1::2], strict=False))
    return MapSnapshot(message.map_id, message.first, message.end, dict(names), blocked)


def snapshot_fields(recall: MapSnapshot) -> dict[str, Any]:
    """For the same two."""
    return {
        "map_id": recall.map_id,
        "first": recall.first,
        "end": recall.end,
        "named_places": list(recall.names),
        "names": list(recall.names.values()),
        "blocked_ends": [place for edge in recall.blocked for place in edge],
    }


class Memory(Protocol):
    """The map as the navigator uses it. A call returns once its content is committed."""

    def begin_episode(self, episode: str, label: str, instruction: str) -> MapSnapshot: ...

    def observations(self, first: int, end: int) -> Iterable[Observation]: ...

    def add_observation(self, step: Step, observation: Observation) -> None: ...

    def add_decision(self, decision: Decision) -> None: ...

    def block(self, edge: Edge) -> None: ...

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None: ...


@dataclass(frozen=True)
class FixedMemory:
    """Gives every episode the same recall, and keeps nothing."""

    recall: MapSnapshot = field(default_factory=lambda: MapSnapshot("", 0, 0))
    read: Callable[[int, int], Iterable[Observation]] = lambda first, end: ()

    def begin_episode(self, episode: str, label: str, instruction: str) -> MapSnapshot:
        return self.recall

    def observations(self, first: int, end: int) -> Iterable[Observation]:
        return self.read(first, end)

    def add_observation(self, step: Step, observation: Observation) -> None: ...

    def add_decision(self, decision: Decision) -> None: ...

    def block(self, edge: Edge) -> None: ...

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None: ...


class LocalMemory:
    """The store of one building at a time. A fresh memory records all, and recalls nothing."""

    def __init__(self, settings: MapSettings) -> None:
        self.settings = settings
        self._building: str | None = None
        self._store: MapStore | None = None
        self._first = 0
        self._index = PlaceIndex("", 0)

    def open(self, building: str, file: Path | None = None) -> int:
        """Turn to a building's map, in `file` or else among the settings' `maps`.

        Returns how many observations an episode would recall.
        """
        if building != self._building:
            if not re.fullmatch(r"\w[\w. -]{0,99}", building):
                raise MapError(
                    f"{building[:100]!r} cannot name a map: use up to 100 letters, digits, "
                    "spaces, dots and dashes"
                )
            folder = self.settings.maps
            store = MapStore(file or (folder / f"{building}.sqlite" if folder else None))
            self.close()
            self._building, self._store, self._first = building, store, 0
        return self.store.observation_count() if self.settings.memory != "fresh" else 0

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
        self._building = self._store = None

    @property
    def store(self) -> MapStore:
        if self._store is None:
            raise MapError("no building's map is open")
        return self._store

    def begin_episode(self, episode: str, label: str, instruction: str) -> MapSnapshot:
        if is_confirmation(instruction) and not self._last_request():
            raise MapError("there is no request of the last hour to confirm")
        end = self.store.begin_episode(episode, label, instruction)
        if self.settings.memory == "fresh":
            self._first = end
            return MapSnapshot(self.store.id, end, end)
        blocked = tuple(self.store.blocks(since=time.time() - _BLOCKED_S))
        names = self.store.names()
        if place := self._meant(instruction, names):  # For this episode, its words name the place.
            names[place] = instruction
        return MapSnapshot(self.store.id, 0, end, names, blocked)

    def observations(self, first: int, end: int) -> Iterable[Observation]:
        return self.store.observations(first, end)

    def add_observation(self, step: Step, observation: Observation) -> None:
        self.store.add_observation(step, observation)

    def add_decision(self, decision: Decision) -> None:
        self.store.add_decision(decision)

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None:
        self.store.end_episode(episode, ending, outcome)
        said = self._recent_words() if ending == "stopped" and outcome.path else []
        request = self._last_request() if said and is_feedback(said[0]) else ""
        if request and not is_relative(request):
            self.teach(request, outcome.path[-1])

    def block(self, edge: Edge) -> None:
        self.store.block(edge)

    def observation(self, number: int) -> Observation:
        for observation in self.store.observations(number, number + 1):
            return observation
        raise MapError(f"the map has no observation {number}")

    def directory(self) -> PlaceList:
        """The places that the latest episode knows."""
        if (self._index.map_id, self._index.first) != (self.store.id, self._first):
            self._index = PlaceIndex(self.store.id, self._first)
        self._index.extend(self.store.observations(self._index.end))
        places = self._index.places(self.store.names())
        return PlaceList(self.store.id, self.store.path is not None, places)

    def name_place(self, place: str, name: str) -> None:
        """An empty name removes the place's. A name that is taken is refused."""
        if len(name) > MAX_NAME_CHARS or (name and not words_of(name)):
            raise MapError(f"a name needs a word, and at most {MAX_NAME_CHARS} characters")
        place = self._find(place)
        for other, taken in self.store.names().items():
            if other != place and words_of(taken) == words_of(name):
                raise MapError(f"{taken!r} already names {other}; remove that name first")
        self.store.set_name(place, name.strip())

    def teach(self, request: str, place: str) -> None:
        """The request, or if it is empty the latest, now leads to the place. No place undoes it."""
        request = request.strip() or self._last_request()
        if not request:
            raise MapError("no request was made within the last hour; give its words")
        check_instruction(request)
        place, known = place and self._find(place), self.store.meanings()
        same = [words for words in known if normalise(words) == normalise(request)]
        if not (place or same):
            raise MapError(f"{request[:MAX_NAME_CHARS]!r} has no meaning to remove")
        if not same and len(known) >= MAX_TAUGHT:
            raise MapError(f"the map has reached its limit of {MAX_TAUGHT:,} taught requests")
        self.store.set_meaning(request, place)
        for words in {*same} - {request}:
            self.store.set_meaning(words, "")

    def forget_place(self, place: str) -> None:
        self.store.forget(self._find(place))
        self._first = min(self._first, self.store.observation_count())

    def _meant(self, instruction: str, names: Mapping[str, str]) -> str | None:
        """A place's name is only overruled by a request that holds that name too."""
        request = corrected(instruction) or instruction
        named = [name for name in names.values() if find_phrase(name, request) >= 0]
        meanings = {
            words: place
            for words, place in self.store.meanings().items()
            if all(find_phrase(name, words) >= 0 for name in named)
        }
        return taught_place(request, meanings)

    def _recent_words(self) -> list[str]:
        retained = self.settings.memory != "fresh"
        return self.store.latest_instructions(since=time.time() - _FEEDBACK_S) if retained else []

    def _last_request(self) -> str:
        return next((words for words in self._recent_words() if not is_feedback(words)), "")

    def _find(self, id_or_name: str) -> str:
        for place in self.directory().places:
            named = place.name and words_of(place.name) == words_of(id_or_name)
            if named or place.id == id_or_name:
                return place.id
        raise MapError(f"the map has no place {id_or_name[:MAX_NAME_CHARS]!r}")
