"""Recording by wrapping a Memory. Today a recorder listens to the agent's events."""

from collections.abc import Iterable, Set
from dataclasses import replace
from typing import Protocol

from vln_copilot_ros.core.errors import DeclinedError
from vln_copilot_ros.core.records import (
    Decision,
    Edge,
    KeepOutRule,
    MapSnapshot,
    Observation,
    Outcome,
    Step,
)
from vln_copilot_ros.language.parser import parse
from vln_copilot_ros.memory.recall import Memory, TeachableMemory
from vln_copilot_ros.messages.episodes import EpisodeNote, with_own_taught_request


class Audience(Protocol):
    """What a Narrator tells of episodes, and of the stored observations that they start from."""

    def listeners(self) -> Set[object]:
        """Something that tells each from the others."""

    def hear_episode(self, note: EpisodeNote) -> None: ...

    def hear_recollection(self, map_id: str, number: int, observation: Observation) -> None: ...


class Narrator:
    """A Memory that passes every call on, and tells an audience of each episode."""

    def __init__(self, memory: Memory, audience: Audience) -> None:
        self._memory, self._audience = memory, audience
        self._listeners: Set[object] = set()
        self._told = MapSnapshot("", 0, 0)

    def begin_episode(self, episode: str, label: str, instruction: str) -> MapSnapshot:
        recall = self._memory.begin_episode(episode, label, instruction)
        listeners, told = self._audience.listeners(), self._told
        goes_on = (told.map_id, told.first) == (recall.map_id, recall.first)
        first = told.end if goes_on and listeners <= self._listeners else recall.first
        if listeners:
            for number, seen in enumerate(self._memory.observations(first, recall.end), first):
                self._audience.hear_recollection(recall.map_id, number, seen)
        self._listeners, self._told = listeners, recall
        intent = parse(instruction, recall.names, recall.taught)
        recorded = with_own_taught_request(recall, instruction, intent)
        self._note = EpisodeNote(episode, label, instruction, recorded)
        self._audience.hear_episode(self._note)
        return recall

    def add_observation(self, step: Step, observation: Observation) -> None:
        self._memory.add_observation(step, observation)
        self._told = replace(self._told, end=self._told.end + 1)

    def end_episode(self, episode: str, ending: str, outcome: Outcome) -> None:
        self._audience.hear_episode(replace(self._note, ending=ending, outcome=outcome))
        self._memory.end_episode(episode, ending, outcome)

    def observations(self, first: int, end: int) -> Iterable[Observation]:
        return self._memory.observations(first, end)

    def add_decision(self, decision: Decision) -> None:
        self._memory.add_decision(decision)

    def teach(self, request: str, place: str) -> None:
        if isinstance(self._memory, TeachableMemory):
            self._memory.teach(request, place)

    def name_place(self, place: str, name: str) -> None:
        self._teachable.name_place(place, name)

    def set_home(self, place: str) -> None:
        self._teachable.set_home(place)

    def add_rule(self, rule: KeepOutRule) -> None:
        self._teachable.add_rule(rule)

    def remove_rule(self, words: str) -> None:
        self._teachable.remove_rule(words)

    def block(self, edge: Edge) -> None:
        self._memory.block(edge)

    @property
    def _teachable(self) -> TeachableMemory:
        if not isinstance(self._memory, TeachableMemory):
            raise DeclinedError("my map cannot keep that")
        return self._memory
