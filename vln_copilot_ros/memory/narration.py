"""Tells a recorder of each episode, and of whatever it recalls that the recorder has not heard."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field, replace
from typing import Protocol

from vln_copilot_ros.core.records import Decision, Edge, Observation, Outcome, Step
from vln_copilot_ros.memory.recall import MapSnapshot, Memory

RECORDING_FORMAT = 1


@dataclass(frozen=True)
class EpisodeNote:
    """`ending` is empty while the episode runs."""

    episode: str
    label: str
    instruction: str
    recall: MapSnapshot
    ending: str = ""
    outcome: Outcome = field(default_factory=Outcome)


class Audience(Protocol):
    def listeners(self) -> Set[object]:
        """Something that tells each from the others."""

    def hear_episode(self, note: EpisodeNote) -> None: ...

    def hear_recollection(self, map_id: str, number: int, observation: Observation) -> None: ...


class Narrator:
    """A Memory that passes every call on."""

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
        self._note = EpisodeNote(episode, label, instruction, recall)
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

    def block(self, edge: Edge) -> None:
        self._memory.block(edge)
