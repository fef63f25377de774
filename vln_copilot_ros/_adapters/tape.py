"""Recording by wrapping a World. Today that is `EpisodeRecorder`, a listener."""

from collections.abc import Callable

from vln_copilot_ros import events
from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.records import Decision, Guidance, Observation, Step
from vln_copilot_ros.core.settings import AskingSettings
from vln_copilot_ros.messages.encode import Fields, header_fields, policy_info_fields, step_fields
from vln_copilot_ros.messages.encode_sensors import panorama_fields
from vln_copilot_ros.messages.episodes import (
    EpisodeNote,
    episode_fields,
    recollection_fields,
    start_fields,
    step_message,
)
from vln_copilot_ros.messages.topics import OWN_TOPICS
from vln_copilot_ros.perception.panorama import Panorama
from vln_copilot_ros.policy.base import PolicyInfo
from vln_copilot_ros.worlds.bags.writer import BagWriter


class Tape:
    """Writes to a bag what a Narrator tells it, and what passes through `look` and `follow`."""

    def __init__(
        self,
        bag: BagWriter,
        now: Callable[[], float],
        policy: PolicyInfo,
        max_steps: int,
        min_confidence: float = 0,
        asking: AskingSettings | None = None,
    ) -> None:
        self._bag = bag
        self._now = now
        self._step = Step("", 0)
        self._policy = policy_info_fields(policy, max_steps, min_confidence, asking)

    def listeners(self) -> set[object]:
        return {self}

    def hear_episode(self, note: EpisodeNote) -> None:
        if not note.ending:
            self.write("episode_start", start_fields(note))
        self.write("episode", episode_fields(note, self._policy))

    def hear_recollection(self, map_id: str, number: int, observation: Observation) -> None:
        self.write("recollection", recollection_fields(map_id, number, observation))

    def look(self, look: Callable[[Step], Observation], step: Step) -> Observation:
        self._step = step
        try:
            observation = look(step)
        except VlnError as error:
            self._record(events.LookFailed(step, error))
            raise
        self._record(events.Observed(step, observation))
        return observation

    def follow(self, follow: Callable[[Decision], None], decision: Decision) -> None:
        self._record(events.Decided(decision))
        try:
            follow(decision)
        except VlnError as error:
            self._record(events.MoveFailed(decision.step, error))
            raise
        self._record(events.Arrived(decision.step, decision.target))

    def panorama(self, panorama: Panorama) -> Panorama:
        self.write("panorama", panorama_fields(panorama) | {"step": step_fields(self._step)})
        return panorama

    def guidance(self, step: Step, guidance: Guidance) -> None:
        self._record(events.Guided(step, guidance))

    def write(self, topic: str, fields: Fields) -> None:
        now = self._now()
        self._bag.write(f"/{topic}", OWN_TOPICS[topic], now, fields | header(now, "map"))

    def _record(self, event: events.Event) -> None:
        if message := step_message(event):
            self.write(*message)


def header(stamp: float, frame: str) -> Fields:
    return {"header": header_fields(stamp, frame)}
