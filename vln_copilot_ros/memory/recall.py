"""The `Memory` protocol through which an agent uses its map, and its in-process implementations."""

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, runtime_checkable

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.limits import MAX_NAME_CHARS, MAX_RULES, check_instruction
from vln_copilot_ros.core.records import (
    Contact,
    Decision,
    Edge,
    KeepOutRule,
    MapSnapshot,
    Observation,
    Outcome,
    Step,
)
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.language.paraphrase import MAX_TAUGHT, normalise
from vln_copilot_ros.language.parser import latest_request
from vln_copilot_ros.language.words import words_of
from vln_copilot_ros.memory._moving import Moves
from vln_copilot_ros.memory.places import PlaceIndex, PlaceList
from vln_copilot_ros.memory.store import MapStore

_FEEDBACK_S = 3600  # How long after an instruction the owner can confirm or correct it.


class Memory(Protocol):
    """The map, as an agent reads and writes it.

    A call returns once its content is committed, and raises MapError if it cannot be.
    """

    def begin_episode(self, episode: str, label: str, instruction: str) -> MapSnapshot:
        """Store a new episode under the id `episode`, and say what it starts from."""

    def observations(self, first: int, end: int) -> Iterable[Observation]:
        """The stored observations numbered from `first` up to, but not including, `end`."""

    def add_observation(self, step: Step, observation: Observation) -> None:
        """Store what was seen at a step, under the next number."""

    def add_decision(self, decision: Decision) -> None:
        """Store a decision, before the world carries it out."""

    def block(self, edge: Edge) -> None:
        """Note that an obstacle parts the edge's two places."""

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None:
        """Store how an episode ended. `EpisodeEnded` lists the endings."""


@runtime_checkable
class TeachableMemory(Protocol):
    """A memory that also keeps what the owner tells the robot. `LocalMemory` explains each call."""

    def teach(self, request: str, place: str) -> None:
        """Have the request lead to the place. An empty place undoes that."""

    def name_place(self, place: str, name: str) -> None:
        """Name the place. An empty name removes its name."""

    def set_home(self, place: str) -> None:
        """Make the place the robot's home."""

    def add_rule(self, rule: KeepOutRule) -> None:
        """Keep a rule, in place of any that has the same words."""

    def remove_rule(self, words: str) -> None:
        """Lift the rule that has these words."""


@runtime_checkable
class ContactMemory(Protocol):
    """A memory that also keeps the obstacles which a robot only felt, such as glass."""

    def set_contact(self, contact: Contact, remove: bool = False) -> None:
        """Store one, or `remove` one that has gone."""


@dataclass(frozen=True)
class FixedMemory:
    """A memory that starts every episode from the same snapshot, and stores nothing.

    Attributes:
        recall: The snapshot. By default that of an empty map.
        read: Gives the observations numbered from its first argument up to its second.
    """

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
    """A `Memory` in this process, in which places can also be listed, named, taught and forgotten.

    It is what `Agent.map` returns. It holds one building's `MapStore` at a time. A method raises
    MapError if no map is open, or if the file cannot be read or written.

    Args:
        settings: The folder of the maps, and the kind of memory. A "fresh" one stores every
            episode, but starts each from an empty map.
    """

    def __init__(self, settings: MapSettings) -> None:
        self.settings = settings
        self._building: str | None = None
        self._store: MapStore | None = None
        self._first = 0
        self._has_begun = False
        self._index = PlaceIndex("", 0)

    def open(self, building: str, file: Path | None = None) -> int:
        """Open a building's map, creating it if need be, and close the previous building's.

        Args:
            building: Its name: up to 100 letters, digits, spaces, dots and dashes. If that building
                is open already, nothing changes.
            file: The SQLite file. By default `<building>.sqlite` in the settings' `maps` folder.
                With neither, the map lasts until it is closed.

        Returns:
            The number of stored observations, or 0 if episodes start from an empty map.

        Raises:
            MapError: The name is invalid, or the file is no map, cannot be written or has another
                writer. The previous map stays open.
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
            self._building = building
            self._store = store
            self._first = 0
            self._has_begun = False
        return self.store.observation_count() if self.settings.memory != "fresh" else 0

    def close(self) -> None:
        """Close the map, if one is open, so that another writer can open its file."""
        if self._store is not None:
            self._store.close()
        self._building = self._store = None

    @property
    def store(self) -> MapStore:
        """The open map's store, from which past episodes and observations can be read."""
        if self._store is None:
            raise MapError("no building's map is open")
        return self._store

    def begin_episode(self, episode: str, label: str, instruction: str) -> MapSnapshot:
        if self.settings.memory == "fresh":
            self._first = end = self.store.begin_episode(episode, label, instruction)
            return MapSnapshot(self.store.id, end, end, recent=())
        # Later, a new checkpoint would cost the agent its conversation and all it has learnt.
        if not self._has_begun:
            self.store._renew_checkpoint()
        self._has_begun = True
        end = self.store.begin_episode(episode, label, instruction)
        return MapSnapshot(
            map_id=self.store.id,
            first=self.store._checkpoint(),
            end=end,
            names=self.store.names(),
            blocked=tuple(self.store._held_blocks()),
            taught=self.store.meanings(),
            recent=self._recent_instructions(),
            rules=tuple(self.store.rules()),
            home=self.store.home(),
            contacts=tuple(self.store.contacts()),
        )

    def observations(self, first: int, end: int) -> Iterable[Observation]:
        return self.store._recall(first, end)

    def add_observation(self, step: Step, observation: Observation) -> None:
        self.store.add_observation(step, observation)

    def add_decision(self, decision: Decision) -> None:
        self.store.add_decision(decision)

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None:
        self.store.end_episode(episode, ending, outcome)

    def block(self, edge: Edge) -> None:
        self.store.block(edge)

    def set_contact(self, contact: Contact, remove: bool = False) -> None:
        self.store.set_contact(contact, remove)

    def learnt(self, learner: str) -> bytes:
        """What a reranker of this name has stored of the building. A fresh memory has nothing."""
        return b"" if self.settings.memory == "fresh" else self.store.learnt(learner)

    def set_learnt(self, learner: str, content: bytes) -> None:
        """Store what a reranker has learnt, as `MapStore.set_learnt` does, unless it is fresh."""
        if self.settings.memory != "fresh":
            self.store.set_learnt(learner, content)

    def observation(self, number: int) -> Observation:
        """Read the stored observation of this number, such as a `KnownPlace.observation`.

        Raises:
            MapError: There is none.
        """
        for observation in self.store.observations(number, number + 1):
            return observation
        raise MapError(f"the map has no observation {number}")

    def directory(self) -> PlaceList:
        """List the mapped places and frontiers. A fresh memory lists the latest episode's alone."""
        if (self._index.map_id, self._index.first) != (self.store.id, self._first):
            self._index = PlaceIndex(self.store.id, self._first)
        if self._first:
            self._index.extend(self.store._recall(self._index.end, self.store.observation_count()))
        else:
            for numbered in self.store.current_observations(self._index.end, embeddings=False):
                self._index.add(*numbered)
        places = self._index.places(self.store.names())
        contacts = () if self.settings.memory == "fresh" else tuple(self.store.contacts())
        return PlaceList(self.store.id, self.store.path is not None, places, contacts)

    def map_id(self) -> str:
        """The open map's id, which changes when a place is forgotten or moved."""
        return self.store.id

    def move_places(self, map_id: str, moves: Moves) -> None:
        """Move places with all that was seen from them, as `MapStore.move_places` does.

        Args:
            map_id: The id of the map for which the moves were worked out.
            moves: By a place's id, its new position, and the radians by which it turns to the left.

        Raises:
            MapError: The map has another id by now, or a move is invalid. Nothing has moved.
        """
        if map_id != self.store.id:
            raise MapError("the map changed while its places were being aligned, so none moved")
        self.store.move_places(moves)

    def name_place(self, place: str, name: str) -> None:
        """Name a place, so that an instruction can send the agent there by name.

        Args:
            place: Its id, or its present name.
            name: The new name. An empty one removes the present name.

        Raises:
            MapError: There is no such place, or the name has no word, is too long, or is another
                place's.
        """
        if len(name) > MAX_NAME_CHARS or (name and not words_of(name)):
            raise MapError(f"a name needs a word, and at most {MAX_NAME_CHARS} characters")
        place = self._find(place)
        for other, taken in self.store.names().items():
            if other != place and words_of(taken) == words_of(name):
                raise MapError(f"{taken!r} already names {other}; remove that name first")
        self.store.set_name(place, name.strip())

    def teach(self, request: str, place: str) -> None:
        """Make a request, and its paraphrases, lead to a place from now on.

        Args:
            request: What the owner would say. If empty, the latest request of the last hour.
            place: An id or a name. If empty, the taught request is removed.

        Raises:
            InstructionError: The request is too long.
            MapError: There is no such place, no recent request or nothing to remove, or the map
                holds as many taught requests as it can.
        """
        request = request.strip() or latest_request(self._recent_instructions())
        if not request:
            raise MapError("no request was made within the last hour; give its words")
        check_instruction(request)
        place = place and self._find(place)
        taught = self.store.meanings()
        same = [text for text in taught if normalise(text) == normalise(request)]
        if not (place or same):
            raise MapError(f"{request[:MAX_NAME_CHARS]!r} has no meaning to remove")
        if not same and len(taught) >= MAX_TAUGHT:
            raise MapError(f"the map has reached its limit of {MAX_TAUGHT:,} taught requests")
        self.store.set_meaning(request, place)
        for text in {*same} - {request}:
            self.store.set_meaning(text, "")

    def set_home(self, place: str) -> None:
        """Set where "go home" leads. Without a home, that is the first place of the map.

        Args:
            place: An id or a name. If empty, the home is unset.

        Raises:
            MapError: There is no such place.
        """
        self.store.set_home(place and self._find(place))

    def add_rule(self, rule: KeepOutRule) -> None:
        """Keep the robot out of a room from now on, in place of any rule with the same words.

        Raises:
            MapError: The rule has no word, is too long, names an unknown place, or is one too many.
        """
        if max(len(rule.words), len(rule.kind)) > MAX_NAME_CHARS or not words_of(rule.words):
            raise MapError(f"a rule needs a word, and at most {MAX_NAME_CHARS} characters")
        rule = replace(rule, places=tuple(map(self._find, rule.places)))
        same = self._rules_called(rule.words)
        if not same and len(self.store.rules()) >= MAX_RULES:
            raise MapError(f"the map has reached its limit of {MAX_RULES} rules")
        self.store.add_rule(rule)
        for words in same - {rule.words}:
            self.store.remove_rule(words)

    def remove_rule(self, words: str) -> None:
        """Lift the rule that has these words, in any letter case. There need not be one."""
        for own in self._rules_called(words):
            self.store.remove_rule(own)

    def forget_place(self, place: str) -> None:
        """Erase a place for good, with its observations, edges, name and taught requests.

        Args:
            place: Its id or its name.

        Raises:
            MapError: There is no such place.
        """
        self.store.forget(self._find(place))
        self._first = min(self._first, self.store.observation_count())

    def _renew_checkpoint_if_idle(self) -> None:
        """For a map whose agent is another process, which may restart at any time."""
        if self.settings.memory != "fresh" and not self._recent_instructions():
            self.store._renew_checkpoint()

    def _rules_called(self, words: str) -> set[str]:
        return {
            rule.words for rule in self.store.rules() if words_of(rule.words) == words_of(words)
        }

    def _recent_instructions(self) -> tuple[str, ...]:
        if self.settings.memory == "fresh":
            return ()
        return tuple(self.store.latest_instructions(since=time.time() - _FEEDBACK_S))

    def _find(self, id_or_name: str) -> str:
        """The id of the place that has this id or name."""
        for place in self.directory().places:
            named = place.name and words_of(place.name) == words_of(id_or_name)
            if named or place.id == id_or_name:
                return place.id
        raise MapError(f"the map has no place {id_or_name[:MAX_NAME_CHARS]!r}")
